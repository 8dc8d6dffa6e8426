import pytest
from hypothesis import given
from hypothesis import strategies as st

from axvlm_ros.engine import phrases


def yes_no(text):
    return phrases.yes_no(phrases.main_clause(text)[0])[:2]


def counted(text):
    return phrases.counted(phrases.main_clause(text)[0])


@pytest.mark.parametrize(
    'text',
    [
        'Are there any people in front of me?',
        'Is anyone there?',
        'Do you see any humans?',
        'Does the picture show a person?',
        'Whether or not a person can be seen',
        'True if there is a person in the image, else false.',
        'Set to true when a person appears in the photo; false otherwise',
        'True or false: someone is in view',
        'At least one person is present. False if unsure.',
        'Safety flag. Is a person visible?',
        'Presence of people (boolean)',
        'Is there a person in this photo or not?',
        'Whether a person is present or absent',
        'Yes if a person is there, no if not',
        'Flag indicating that the robot sees any kind of person',
        'Does a person appear in the image?',
        'Person?',
        *map(phrases.name_words, ['person', 'hasPerson', 'is_person_present', 'Person Detected']),
    ],
)
def test_every_way_to_say_that_a_thing_is_there_is_one_question(text):
    assert yes_no(text) == ('Is there a person?', False)


@pytest.mark.parametrize(
    ('text', 'question'),
    [
        ('The door is open', 'Is the door open?'),
        ('door open', 'Is the door open?'),
        ('is door open', 'Is the door open?'),
        ('indoors', 'Is it indoors?'),
        ('Is it raining in the picture?', 'Is it raining in the picture?'),
        ('The person wears a helmet', 'Is it true that the person wears a helmet?'),
        ('A person is present and waving', 'Is a person present and waving?'),
        ('Two cups are visible', 'Are there two cups?'),
        ('has smoke', 'Is there smoke?'),
        ('A no entry sign is visible', 'Is there a no entry sign?'),
        ('There is a person who is not standing', 'Is there a person who is not standing?'),
        ('有人吗？', '有人吗？'),
    ],
)
def test_other_meanings_keep_their_words(text, question):
    assert yes_no(text) == (question, False)


@pytest.mark.parametrize(
    ('text', 'question'),
    [
        ('No people are visible', 'Is there a person?'),
        ('Nobody is there', 'Is there a person?'),
        ('A person is not visible', 'Is there a person?'),
        ('False if there is a dog', 'Is there a dog?'),
        ("The path isn't blocked", 'Is the path blocked?'),
        ('person not visible', 'Is there a person?'),
        ('is not empty', 'Is it empty?'),
    ],
)
def test_a_negation_is_asked_in_the_positive(text, question):
    assert yes_no(text) == (question, True)


@pytest.mark.parametrize(
    ('text', 'question'),
    [
        ('How many people are visible; 0 if there are none', 'Is there a person?'),
        ('The total number of persons present in the scene, or 0', 'Is there a person?'),
        ('How many people do you see?', 'Is there a person?'),
        ('Count how many boxes there are', 'Is there a box?'),
        ('How many children are wearing helmets?', 'Is there a child wearing helmets?'),
        ('Count of red cups on the table', 'Is there a red cup on the table?'),
        ('num batteries', 'Is there a battery?'),
        ('apple count', 'Is there an apple?'),
        ('buses', 'Is there a bus?'),
        ('headcount', 'Is there a person?'),
    ],
)
def test_a_count_says_what_must_be_there(text, question):
    assert phrases.presence(counted(text)).question == question


@pytest.mark.parametrize(
    'text',
    [
        'floor number',
        'The number of the bus',
        'The number the sign shows',
        'Digits on the sign',
        'speed limit',
        'distance meters',
        'How many degrees is it?',
        'total price',
        'status',
    ],
)
def test_other_integers_are_no_counts(text):
    assert counted(text) == ''


@given(st.lists(st.sampled_from('is are not no there the of how many ? . ; ( true 门'.split())))  # noqa: SIM905
def test_any_words_give_a_question(words):
    text = ' '.join(['x', *words])
    for meaning in (text, text[2:] or text):
        assert phrases.yes_no(meaning).question
        assert phrases.open_question(meaning)
        assert phrases.presence(phrases.counted(meaning)).question
