"""The HTML page of a search: a section for each thing, and a card for each result."""

from pathlib import Path

from axvlm_ros.dispatch import Settings
from axvlm_ros.engine import Answer
from axvlm_ros.replay.outcomes import Sample
from axvlm_ros.replay.reports.page import Section, write_page
from axvlm_ros.replay.search.results import Result, Search
from axvlm_ros.replay.search.wording import counted, whereabouts


def write_contact_sheet(path: Path, source: Path, settings: Settings, found: Search) -> None:
    by_thing: dict[str, list[Result]] = {thing: [] for thing in found.things}
    for result in found.results:
        by_thing.setdefault(result.sighting.label, []).append(result)
    searched = (counted(found.searched, 'frame'), found.recording.topic)
    sections = [
        Section(
            thing,
            '',
            {
                'Result': counted(len(results), 'sighting') if results else 'Not found',
                'Searched': ' of '.join(filter(None, searched)),
                'Least score': f'{settings.finder_min_score:g}',
            },
            [_card(result) for result in results],
            left_out=found.left_out[thing],
        )
        for thing, results in sorted(by_thing.items(), key=lambda item: not item[1])
    ]
    headline = f'{counted(len(found.results), "sighting")} in {source.resolve().name}'
    warnings = [*found.recording.warnings, *found.warnings]
    write_page(path, headline, settings.finder_model, sections, warnings)


def _card(result: Result) -> Sample:
    title = ' · '.join(filter(None, (result.when, f'score {result.sighting.score:.2f}')))
    text = '\n'.join(filter(None, (*whereabouts(result.sighting), result.stay)))
    return Sample(result.seconds or 0.0, Answer(text=text), '', result.thumbnail, title)
