"""JUnit XML, which every CI system can show: a suite for each spec, a case for each check."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.expectations import ExpectedThings
from axvlm_ros.replay.outcomes import Outcome, Suite, unreviewed_note
from axvlm_ros.replay.reports.files import atomic_write, explain_write_errors

_MAX_TIMES = 50
_NOT_XML = re.compile('[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]')


def write_junit(path: Path, suites: Sequence[Suite], cause: str = '') -> None:
    """`cause` says why the run ended early. Then the file always has an error that names it."""
    outcomes = [outcome for suite in suites for outcome in suite.outcomes]
    root = Element('testsuites', _totals(outcomes), name='axvlm')
    for suite in suites:
        element = SubElement(root, 'testsuite', _totals(suite.outcomes), name=str(suite.spec.path))
        element.extend(_case(outcome, suite.spec.path, cause) for outcome in suite.outcomes)
        if note := unreviewed_note(suite.outcomes):
            SubElement(element, 'system-out').text = note
        if suite.warnings:
            SubElement(element, 'system-err').text = '\n'.join(suite.warnings)
    if cause and all(outcome.is_finished for outcome in outcomes):
        root.attrib.update(tests=str(len(outcomes) + 1), errors='1')
        element = SubElement(root, 'testsuite', _totals([]), name='axvlm', tests='1', errors='1')
        case = SubElement(element, 'testcase', name='the run', classname='axvlm', time='0.000')
        SubElement(case, 'error', message=cause).text = cause
    indent(root)
    text = '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, 'unicode') + '\n'
    with atomic_write(path) as file:
        file.write(_NOT_XML.sub('\ufffd', text).encode())


def is_junit(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open('rb') as file:
                return bool(re.match(rb'(<\?xml[^>]*>)?\s*<testsuite', file.read(200)))
    return False


def withdraw_junit(path: Path, suites: Sequence[Suite], cause: str) -> None:
    """Put errors in the place of an earlier run's verdicts, which CI would take for this run's."""
    try:
        write_junit(path, suites, cause)
    except BadRequestError as error:
        if not is_junit(path):
            raise
        with explain_write_errors(path):  # A full disk still lets a file be renamed.
            kept = path.rename(f'{path}.earlier')
        raise BadRequestError(f"{error} The earlier report is now '{kept}'.") from error


def _case(outcome: Outcome, spec: Path, cause: str) -> Element:
    case = Element(
        'testcase',
        name=outcome.check.name,
        classname=spec.stem,
        file=str(spec),
        time=f'{outcome.inference_time:.3f}',
    )
    if outcome.check.is_unreviewed:
        SubElement(SubElement(case, 'properties'), 'property', name='unreviewed', value='true')
    if not outcome.is_finished:
        SubElement(case, 'error', message=f'{outcome.summary}. {cause}').text = '\n'.join(
            [*outcome.explanation(_MAX_TIMES), cause]
        )
    elif not outcome.passed:
        message = '; '.join(outcome.explanation(1)[1:])
        SubElement(case, 'failure', message=message).text = '\n'.join(
            outcome.explanation(_MAX_TIMES)
        )
    if isinstance(outcome.check.expectation, ExpectedThings):
        SubElement(case, 'system-out').text = '\n'.join(
            f'at {sample.when}: {line}'
            for sample in outcome.samples[:_MAX_TIMES]
            for line in sample.answer.text.splitlines()
        )
    return case


def _totals(outcomes: Sequence[Outcome]) -> dict[str, str]:
    return {
        'tests': str(len(outcomes)),
        'failures': str(sum(outcome.verdict == 'failed' for outcome in outcomes)),
        'errors': str(sum(not outcome.is_finished for outcome in outcomes)),
        'time': f'{sum(outcome.inference_time for outcome in outcomes):.3f}',
    }
