import pytest

from axvlm_ros.engine.things import bare_name, check_name, with_article
from axvlm_ros.errors import BadRequestError


@pytest.mark.parametrize(
    'text',
    [
        'red cup', ' red   cup ', 'red_cup', 'the red cup', 'A red cup.', 'Where is my red cup?',
        'Where’s the red cup', 'Please find a red cup in the picture.', 'Is there a red cup?',  # noqa: RUF001
        'Can you see a red cup?', 'Is the red cup here?', 'Is there a red cup in front of me?',
        'Where can I find a red cup, please?', 'Point to the red cup',
    ],
)  # fmt: skip
def test_a_question_gives_the_name_of_its_thing(text):
    assert bare_name(text) == 'red cup'


@pytest.mark.parametrize(
    'name', ['antenna', 'seesaw', 'island', 'finder', 'the', 'anything', '灭火器']
)
def test_a_bare_name_stays(name):
    assert bare_name(name) == name


@pytest.mark.parametrize(
    'phrase', ['a cup', 'an elephant', 'an umbrella', 'a uniform', 'scissors', 'water', '灭火器']
)
def test_only_a_singular_english_name_gets_an_article(phrase):
    assert with_article(phrase.split()[-1]) == phrase


@pytest.mark.parametrize(
    ('text', 'problem'),
    [
        ('What is in front of me?', 'a question'),
        ("Who's at the door?", 'a question'),
        ('Is the door open?', 'a question'),
        ('no cup', 'a negation'),
        ('Is there nobody?', 'a negation'),
        ('elephant, cup', 'several things'),
        ('a cup and a dog', 'several things'),
        ('cat or dog', 'several things'),
    ],
)
def test_what_is_not_one_things_name_is_refused(text, problem):
    with pytest.raises(BadRequestError, match=f' is {problem}'):
        check_name(text)


@pytest.mark.parametrize(
    'text', ['can opener', 'notebook', 'no-entry sign', 'black and white cat', 'Is anybody there?']
)
def test_a_name_that_only_looks_so_is_taken(text):
    assert check_name(text) is None
