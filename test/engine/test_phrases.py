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
        'Where is the person?',
        'can see person',
        'Whether a person is visible to the robot',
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
        ('A person is close to the camera', 'Is a person close to the camera?'),
        ('Is there water on the camera?', 'Is there water on the camera?'),
        ('all doors closed', 'Are all doors closed?'),
        ('safe to proceed', 'Is it safe to proceed?'),
        ('The trash can is full', 'Is the trash can full?'),
        ('has glasses', 'Are there glasses?'),
        ('Only one person is visible', 'Is there only one person?'),
        ('Door state (true = open, false = closed)', 'Is it open?'),
        ('Is anyone not wearing a helmet?', 'Is a person not wearing a helmet?'),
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
        ("There aren't any people", 'Is there a person?'),
        ('The image does not contain a person', 'Is there a person?'),
        ('True if a person cannot be seen', 'Is there a person?'),
        ('True unless a person is visible', 'Is there a person?'),
        ('Set to false whenever a person is visible', 'Is there a person?'),
        ('Check that there are no people.', 'Is there a person?'),
        ('Neither a person nor a dog is visible', 'Is there a person or a dog?'),
        ('Nothing is blocking the way', 'Is something blocking the way?'),
        ('None of the seats are occupied', 'Are any of the seats occupied?'),
        ('False if the door is closed, true if it is open', 'Is the door closed?'),
        ('door not open', 'Is the door open?'),
        ('Is the door not open?', 'Is the door open?'),
    ],
)
def test_a_negation_is_asked_in_the_positive(text, question):
    assert yes_no(text) == (question, True)


@pytest.mark.parametrize(
    'text',
    [
        'no people and no animals are visible',
        'no person is visible and the door is closed',
        'the door is not open or the light is on',
    ],
)
def test_a_negation_of_one_clause_does_not_turn_the_whole_round(text):
    assert yes_no(text) == (f'Is it true that {text}?', False)


def test_an_open_question_keeps_its_negation():
    assert 'no people' in phrases.open_question('1 if there are no people')


def test_what_a_scale_means_is_no_remark_on_the_format():
    text = 'Clutter (0 = tidy, 5 = messy)'
    assert phrases.main_clause(text) == (text, '')


@pytest.mark.parametrize(
    ('things', 'thing'),
    [
        ('cars, trucks and buses', 'car or truck or bus'),
        ('people with hats and coats', 'people with hats and coats'),
        ('people, excluding children', 'people, excluding children'),
    ],
)
def test_one_of_several_kinds_is_enough_to_count(things, thing):
    assert phrases.any_of(things) == thing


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
        ('Amount of people, -1 if unknown', 'Is there a person?'),
        ('How many people does the image show?', 'Is there a person?'),
        ('How many doors are open?', 'Is there a door that is open?'),
        ('How many people have a helmet?', 'Is there a person with a helmet?'),
        ('Number of people not wearing a hat', 'Is there a person not wearing a hat?'),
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
        'Route number of bus',
        'timeout secs',
        'x pos',
        'How many people can fit in this room?',
        'How many people do not wear a helmet?',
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
