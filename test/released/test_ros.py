"""Released ROS types, parameters and launch arguments stay. test/ros/ checks the node's names."""

import pytest

from test.released import ROOT, public, released


@pytest.mark.parametrize('file', released('ros types'))
def test_a_released_type_has_exactly_its_fields(file):
    """Even one more field changes the type's hash, which breaks built clients and bags."""
    assert public.ros_type(ROOT / 'interfaces' / file) == released('ros types')[file]


def test_released_parameters_keep_their_type_default_and_when_they_may_change():
    before, today = released('parameters'), public.parameters()
    assert {name: today.get(name) for name in before} == before


@pytest.mark.parametrize('file', released('launch arguments'))
def test_a_released_launch_file_keeps_its_arguments_and_requires_no_new_one(file):
    before = released('launch arguments')[file]
    today = public.launch_arguments(ROOT / 'launch' / file)
    assert today.items() >= before.items()
    assert not [name for name in today.keys() - before if today[name] is None]
