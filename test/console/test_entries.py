import asyncio
from dataclasses import replace
from time import monotonic
from types import SimpleNamespace

import pytest

from axvlm_ros.console import entries as module
from axvlm_ros.console.entries import Entries
from axvlm_ros.console.entry import Entry
from axvlm_ros.console.page import MAX_WAITING, Page
from axvlm_ros.dispatch import Scene
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.engine import Answer, Usage
from axvlm_ros.frames.lossless import lossless_file
from axvlm_ros.frames.messages import image_message
from test.pictures import CAT
from test.replay.cases.evidence import decided

FRAME = SimpleNamespace(**lossless_file(image_message(CAT))._asdict())
ASKED = Answer(question='What is it?')


def evidence_of(seconds, route='ask_stream', **fields):
    answer = replace(ASKED, text='A cat.', usage=Usage(decode_time=seconds))
    return Evidence(answer, route, Scene([FRAME]), **fields)


@pytest.mark.parametrize('early', range(3))
def test_a_request_gets_its_own_frame_and_not_that_of_another_clients_like_answer(early):
    entries, own = Entries(lambda _: None), Entry('text', ASKED, pending=True)
    theirs, ours = arriving = evidence_of(0.1), evidence_of(0.2)
    entries.begin(own)
    for evidence in arriving[:early]:
        entries.add_evidence(evidence)
    own.answer = ours.answer
    entries.finish(own)
    for evidence in arriving[early:]:
        entries.add_evidence(evidence)
    shown = [(entry.route, entry.evidence) for entry in entries]
    assert shown == [('console', ours), ('ask_stream', theirs)]


def test_entries_are_bounded_in_bytes_and_no_kind_pushes_out_another(monkeypatch):
    monkeypatch.setattr(module, 'MAX_BYTES', 3.5 * len(FRAME.data))
    entries, waiting = Entries(lambda _: None), Entry('text', Answer(), pending=True)
    entries.begin(waiting)
    entries.finish(waiting)
    waiting.seconds = None
    for seconds in range(1, 11):
        entries.add_evidence(evidence_of(seconds))
    for seconds in range(50):
        entries.add_evidence(evidence_of(seconds, 'watch', watch='door'))
    assert [entry.seconds for entry in entries if not entry.watch] == [None, 8, 9, 10]
    assert sum(entry.watch == 'door' for entry in entries) == module.MAX_WATCH_ENTRIES


def test_another_clients_answer_is_as_old_as_its_frame():
    before = monotonic()
    entry = Entry.of(evidence_of(1, age=8.5))
    assert before - 8.5 <= entry.time <= monotonic() - 8.5


def test_a_watchs_answer_is_shown_as_the_watch_took_it():
    evidence = decided({'yes': 0.2, 'no': 0.8}, watch='door', on_above=0.1, off_below=0.05)
    assert Entry.of(evidence).to_message()['choice'] == 'yes'


def test_a_slow_page_gets_only_the_last_word_on_a_subject_and_is_dropped_when_far_behind():
    async def fall_behind():
        page = Page()
        for number in range(2 * MAX_WAITING):
            page.send({'number': number}, 'state')
        await asyncio.sleep(0)
        assert await page.next_message() == {'number': 2 * MAX_WAITING - 1}
        assert not page.has_fallen_behind.is_set()
        for _ in range(MAX_WAITING + 1):
            page.send({})
        await asyncio.sleep(0)
        assert page.has_fallen_behind.is_set()

    asyncio.run(fall_behind())
