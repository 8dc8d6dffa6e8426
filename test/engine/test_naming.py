import pytest

from axvlm_ros.engine.naming import MAX_NAMED, named_things


@pytest.mark.parametrize(
    ('description', 'things'),
    [
        (
            'A cup of coffee with a spoon is placed on a saucer on a wooden table.',
            ['cup', 'spoon', 'saucer', 'wooden table'],
        ),
        ('Two giraffes are standing in a forest.', ['giraffe']),
        ('The image consists of a close-up view of a cat lying on a bed.', ['cat', 'bed']),
        ('A man wearing a hat, holding a pair of scissors.', ['man', 'scissors']),
        ('It shows a long, narrow hallway with a drinking fountain.', ['drinking fountain']),
        ('A blue trash can and a fire extinguisher.', ['blue trash can', 'fire extinguisher']),
        ('A door can be seen. The door is black and shiny.', ['door']),
        ('In the image there are chairs, but no people or animals.', ['chair']),
        ("A woman pushes a cart past the dog's bowl.", ['woman', 'cart', 'dog', 'bowl']),
        ('1. Ladder\n2. Boxes\n3. Ladder', ['ladder', 'box']),
        ('', []),
    ],
)  # fmt: skip
def test_a_description_gives_its_things_once_each(description, things):
    assert list(named_things(description)) == things


def test_a_model_that_runs_on_gives_few_and_short_names():
    assert (
        len(named_things(', '.join(f'a tool{letter}x' for letter in 'abcdefghijklmnop')))
        == MAX_NAMED
    )
    assert named_things('x' * 5000) == {}


def test_a_plural_or_a_second_one_means_several():
    text = 'Two cups stand on a table near a door and a door. The table is round.'
    assert named_things(text) == {'cup': True, 'table': False, 'door': True}
    assert named_things('A red box and a blue box.') == {'red box': False, 'blue box': False}
