"""JUnit XML, which every CI system can show: a suite for each spec, a case for each check."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from axvlm_ros.replay.expectations import ExpectedThings
from axvlm_ros.replay.outcomes import Outcome, Suite
from axvlm_ros.replay.reports.files import atomic_write

_MAX_TIMES = 50
_NOT_XML = re.compile('[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]')


def write_junit(path: Path, suites: Sequence[Suite]) -> None:
    outcomes = [outcome for suite in suites for outcome in suite.outcomes]
    root = Element('testsuites', _totals(outcomes), name='axvlm')
    for suite in suites:
        element = SubElement(root, 'testsuite', _totals(suite.outcomes), name=str(suite.spec.path))
        element.extend(_case(outcome, suite.spec.path) for outcome in suite.outcomes)
        if suite.warnings:
            SubElement(element, 'system-err').text = '\n'.join(suite.warnings)
    indent(root)
    text = '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, 'unicode') + '\n'
    with atomic_write(path) as file:
        file.write(_NOT_XML.sub('\ufffd', text).encode())


def _case(outcome: Outcome, spec: Path) -> Element:
    case = Element(
        'testcase',
        name=outcome.check.name,
        classname=spec.stem,
        file=str(spec),
        time=f'{outcome.inference_time:.3f}',
    )
    if not outcome.passed:
        message = '; '.join(outcome.explanation(1)[1:])
        SubElement(case, 'failure', message=message).text = '\n'.join(
            outcome.explanation(_MAX_TIMES)
        )
    if isinstance(outcome.check.expectation, ExpectedThings):
        SubElement(case, 'system-out').text = '\n'.join(
            f'at {sample.seconds:.3f} s: {line}'
            for sample in outcome.samples[:_MAX_TIMES]
            for line in sample.answer.text.splitlines()
        )
    return case


def _totals(outcomes: Sequence[Outcome]) -> dict[str, str]:
    return {
        'tests': str(len(outcomes)),
        'failures': str(sum(not outcome.passed for outcome in outcomes)),
        'errors': '0',
        'time': f'{sum(outcome.inference_time for outcome in outcomes):.3f}',
    }
