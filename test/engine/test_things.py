import pytest

from axvlm_ros.engine.things import bare_name, with_article


@pytest.mark.parametrize(
    'text',
    [
        'red cup', ' red   cup ', 'red_cup', 'the red cup', 'A red cup.', 'Where is my red cup?',
        'Where’s the red cup', 'Please find a red cup in the picture.', 'Is there a red cup?',  # noqa: RUF001
    ],
)  # fmt: skip
def test_a_question_gives_the_name_of_its_thing(text):
    assert bare_name(text) == 'red cup'


@pytest.mark.parametrize('name', ['antenna', 'finder', 'the', 'anything', '灭火器'])
def test_a_bare_name_stays(name):
    assert bare_name(name) == name


@pytest.mark.parametrize(
    'phrase', ['a cup', 'an elephant', 'an umbrella', 'a uniform', 'scissors', 'water', '灭火器']
)
def test_only_a_singular_english_name_gets_an_article(phrase):
    assert with_article(phrase.split()[-1]) == phrase
