import pytest

from axvlm_ros.backends.server.chat_completion import ChatCompletion, GeneratedToken
from axvlm_ros.backends.server.logprob_scorer import decision_answer
from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.engine import Answer, Request
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.expectations import ExpectedChoice, ExpectedText
from axvlm_ros.replay.spec import Span, read_spec

SPEC = """\
bag: corridor
checks:
  - name: the door starts closed
    at: 3.0
    question: Is the door open?
    expect: no
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding='utf-8', **settings):
        (tmp_path / 'door.yaml').write_bytes(text.encode(encoding))
        return read_spec(tmp_path / 'door.yaml', Settings(**settings))

    return read


@pytest.mark.parametrize(
    ('text', 'encoding'),
    [
        *((SPEC.replace(': no', f': {no}'), 'utf-8') for no in ('No', '"no"', 'false', 'FALSE ')),
        *((SPEC.replace('3.0', three), 'utf-8') for three in ('3', '"3"', '3e0', '03')),
        (SPEC.replace('\n', '\r\n'), 'utf-8-sig'),
        (SPEC, 'utf-16'),
    ],
)
def test_a_spec_reads_the_same_however_it_was_typed_or_saved(text, encoding, read, tmp_path):
    spec = read(text, encoding)
    [check] = spec.checks
    assert spec.bag == tmp_path / 'corridor'
    assert (check.name, check.location) == ('the door starts closed', f'{spec.path}:3')
    assert check.span.times(100) == [3.0]
    assert check.query == Query('Is the door open?', yes_no=True)
    assert check.expectation == ExpectedChoice('no', 0.6)


def test_values_stay_the_text_that_was_typed(read):
    spec = read(SPEC.replace('expect: no', 'choices: [On, off, 007]\n    expect: on'))
    assert spec.checks[0].query.choices == ('On', 'off', '007')
    assert spec.checks[0].expectation.choice == 'On'


def test_what_a_check_leaves_out_comes_from_the_node(read):
    spec = read(SPEC + '  - {at: 1, contains: 42}', default_question='Well?', min_confidence=0.9)
    assert spec.checks[0].expectation.min_confidence == 0.9
    assert spec.checks[1].query.question == 'Well?'
    assert spec.checks[1].expectation == ExpectedText(contains=('42',))


def test_checks_can_share_fields_through_an_anchor(read):
    spec = read(
        'bag: b\nchecks:\n- &a {at: 1, question: Wet?, expect: no}\n- {<<: *a, at: 2}'.replace(
            'Wet?', '"Wet?"'
        )
    )
    assert [(c.span.first, c.query.question) for c in spec.checks] == [(1, 'Wet?'), (2, 'Wet?')]


def test_a_span_includes_both_ends_and_runs_to_the_end_of_the_bag_by_default():
    assert Span(0, 0.3, 0.1).times(9) == [0, 0.1, 0.2, 0.3]
    assert Span(1, None, 2).times(5.5) == [1, 3, 5]
    with pytest.raises(BadRequestError, match='shorten it'):
        Span(0, 1e12).times(9)


@pytest.mark.parametrize(
    ('old', 'new', 'words'),
    [
        (SPEC, '# soon\n', ':1: the spec is empty'),
        (SPEC, 'bag: b\nchecks: []', ":2: 'checks' is an empty list"),
        (SPEC, 'bag: b\nchecks:', ":2: 'checks' is empty"),
        (SPEC, 'bag: b', ":1: the spec has no 'checks'"),
        (SPEC, '- a list', ':1: the spec must be'),
        (SPEC, '&a {<<: *a}', ':1: .*merges itself'),
        ('bag:', 'version: 2\nbag:', ':1: this axvlm reads version 1'),
        ('expect', 'expct', ":6: a check has no key 'expct'. Did you mean 'expect'"),
        ('    at', '\tat', ':4: this is not valid YAML'),
        ('expect: no', 'expect: no\n    at: 4', ":7: 'at' is given twice"),
        ('3.0', '3,5', ":4: 'at' is '3,5'; write a plain number"),
        ('3.0', '-1', ':4: .*0 or more'),
        ('3.0', '.nan', ':4: .*plain number'),
        ('at: 3.0', 'topic: /a', ':3: the check has no time'),
        ('at: 3.0', 'at: 3\n    to: 4', ":5: 'to' does not go with 'at'"),
        ('at: 3.0', 'from: 3\n    to: 2', ':5: .*3 or more'),
        ('at: 3.0', 'every: 0', ':4: .*0.001 or more'),
        (': no', ': maybe', ":6: 'expect' is 'maybe'; it must be one of yes, no"),
        (': no', ': ajr\n    choices: [ajar, shut]', ":6: .*Did you mean 'ajar'"),
        (': no', ': a\n    choices: [a, A]', ':3: .*given twice'),
        (': no', ': no\n    min_confidence: 70', ':7: .*from 0 to 1'),
        (': no', ': no\n    contains: door', ":7: 'contains' does not go with 'expect'"),
        ('    expect: no', '', ':3: the check expects nothing'),
        ('expect: no', 'matches: (door', ':6: .*no regular expression'),
        ('expect: no', 'matches: a{99999999999}', ':6: .*no regular expression'),
        ('corridor', r'"drives\0"', ":1: 'bag' holds a null character"),
        pytest.param(SPEC, '[' * 600, ' is nested too deeply', id='deep'),
        ('Is the door open?', '', ":5: 'question' is empty"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(old, new, words, read):
    with pytest.raises(BadRequestError, match=r'door\.yaml' + words):
        read(SPEC.replace(old, new))


@pytest.mark.parametrize(
    ('text', 'probabilities', 'mismatch'),
    [
        ('no', (0.3, 0.7), ''),
        ('no', (0.4, 0.6), 'got no, but only P(no) = 0.600'),
        ('yes', (0.9, 0.1), 'got yes, P(no) = 0.100'),
        ('no', (), ''),
        ('yes', (), 'got yes'),
    ],
)
def test_a_decision_must_be_right_and_sure_enough(text, probabilities, mismatch):
    answer = Answer(text=text, choice=text, choices=('yes', 'no'), probabilities=probabilities)
    assert ExpectedChoice('no', 0.7).mismatch(answer) == mismatch


def test_a_server_that_leans_to_a_choice_without_making_it_fails():
    likeliest = ((b'box', 0.4), (b'ball', 0.3), (b'b', 0.3))
    reply = ChatCompletion(text='box', tokens=[GeneratedToken(b'box', likeliest)])
    answer = decision_answer(Request(choices=('box', 'ball')), reply)
    assert (answer.text, answer.choice, answer.probabilities) == ('box', '', ())
    assert "below the node's min_confidence" in ExpectedChoice('box', 0.6).mismatch(answer)


@pytest.mark.parametrize(
    ('expected', 'mismatch'),
    [
        (ExpectedText(('red chair', 'TWO'), ('table',), (r'^Two\b',)), ''),
        (ExpectedText(contains=('chair', 'desk')), "which lacks 'desk'"),
        (ExpectedText((), ('RED',), ('^red',)), "which has 'RED' and does not match '^red'"),
    ],
)
def test_words_are_found_whatever_their_case_and_spacing(expected, mismatch):
    assert expected.mismatch(Answer(text='Two Red\nchairs.')).partition('", ')[2] == mismatch


@pytest.mark.parametrize('key', ['contains', 'matches'])
def test_spaces_inside_quotes_count(key, read):
    expected = read(SPEC.replace('expect: no', f"{key}: ' cat '")).checks[0].expectation
    assert expected.mismatch(Answer(text='It is located here.'))
    assert not expected.mismatch(Answer(text='A cat sits here.'))
