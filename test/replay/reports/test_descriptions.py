import math
import re
from pathlib import Path

import pytest
from mcap.reader import make_reader
from PIL import Image

from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay import executors
from test.pictures import BLUE, RED, plain
from test.replay.commands import axvlm
from test.replay.recordings import START
from test.replay.reports.answering import read_topics, write_colours
from test.replay.test_reports import Page

SAID = Path('said.mcap')
BLACK = (0, 0, 0)
# ROS 2's rules for a full topic name, and no repeated underscores.
TOPIC_NAME = re.compile(r'(?!.*__)(?=.{1,247}$)(/[A-Za-z_][A-Za-z0-9_]*)+')


def choosing(*choices):
    return [word for choice in choices for word in ('--choice', choice)]


def test_p_yes_is_at_each_frames_time_and_nan_where_the_frame_failed():
    bag = write_colours(Path('a.mcap'), [RED, BLACK, BLUE])
    axvlm('replay', bag, '--yes-no', '--output-bag', SAID)
    topics = read_topics(SAID)
    assert topics.pop('/vlm/description') == [(START, 'yes'), (START + 2 * 10**9, 'no')]
    times, values = zip(*topics.pop('/vlm/probability'), strict=True)
    assert times == (START, START + 10**9, START + 2 * 10**9)
    assert values == pytest.approx((0.75, math.nan, 0.25), nan_ok=True)
    assert not topics


def test_a_server_with_no_probabilities_gives_nan(monkeypatch):
    answer = Answer(text='yes', choice='yes', choices=('yes', 'no'))
    monkeypatch.setattr(executors, 'answer_task', lambda *_: [answer])
    axvlm('replay', write_colours(Path('a.mcap'), [RED]), '--yes-no', '--output-bag', SAID)
    [(_, value)] = read_topics(SAID)['/vlm/probability']
    assert math.isnan(value)


def test_free_text_gives_only_descriptions():
    axvlm('replay', write_colours(Path('a.mcap'), [RED]), '--output-bag', SAID)
    assert read_topics(SAID) == {'/vlm/description': [(START, 'It is red. That is all.')]}


def test_choices_reach_the_terminal_the_page_and_the_bag():
    outputs = ('--html', 'a.html', '--output-bag', SAID)
    bag = write_colours(Path('a.mcap'), [RED, BLUE])
    result = axvlm('replay', bag, *choosing('Living room', 'hall'), *outputs)
    assert result.stdout.splitlines() == [
        '   0.000 s  Living room (Living room 0.75, hall 0.25)',
        '   1.000 s  hall (Living room 0.25, hall 0.75)',
    ]
    page = Page(Path('a.html'))
    assert re.findall(r'P\(.*?\)', page.text) == ['P(Living room)', 'P(hall)']
    assert [point['cy'] for point in page.all('circle')] == ['25.00%', '75.00%', '75.00%', '25.00%']
    assert {topic: [data for _, data in said] for topic, said in read_topics(SAID).items()} == {
        '/vlm/description': ['Living room', 'hall'],
        '/vlm/choice/living_room/probability': [0.75, 0.25],
        '/vlm/choice/hall/probability': [0.25, 0.75],
    }


def test_any_choices_get_valid_and_distinct_topics():
    choices = ['a b', 'a-b', 'a_b_2', 'a__b', '3', '厨房', '走廊', 'choice 6', 'Küche', '~/{x}']
    choices += ['x' * 99 + end for end in 'ab']
    axvlm('replay', write_colours(Path('a.mcap'), [RED]), *choosing(*choices), '--output-bag', SAID)
    with SAID.open('rb') as file:
        channels = make_reader(file, validate_crcs=True).get_summary().channels.values()
    topics = {each.metadata['choice']: each.topic for each in channels if 'choice' in each.metadata}
    assert (list(topics), len(set(topics.values()))) == (choices, len(choices))
    assert all(TOPIC_NAME.fullmatch(topic) for topic in topics.values())
    assert topics['Küche'] == '/vlm/choice/kuche/probability'


@pytest.mark.parametrize('options', [choosing('one'), [*choosing('a', 'b'), '--yes-no']])
def test_choices_that_make_no_decision_are_refused(options):
    with pytest.raises(BadRequestError, match=r'2 to 64 choices|--yes-no and --choice'):
        axvlm('replay', write_colours(Path('a.mcap')), *options)


def test_times_may_start_at_zero_and_sources_that_share_them_are_told(caplog):
    Path('photos').mkdir()
    for name, colour in {'photos/1.png': RED, 'photos/2.png': BLUE, 'red.png': RED}.items():
        Image.fromarray(plain(colour)).save(name)
    axvlm('replay', 'photos', '--yes-no', '--output-bag', SAID)
    assert read_topics(SAID)['/vlm/probability'] == [(0, 0.75), (10**9, 0.25)]
    with SAID.open('rb') as file:
        totals = make_reader(file).get_summary().statistics
    assert (totals.message_start_time, totals.message_end_time) == (0, 10**9)
    assert 'same times' not in caplog.text
    axvlm('replay', 'photos', 'red.png', '--output-bag', SAID)
    assert "'red.png' and 'photos' cover the same times" in caplog.text
