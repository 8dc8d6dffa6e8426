"""Released ROS types, parameters and launch arguments stay. test/ros/ checks the node's names."""

import pytest

from test.released import ROOT, public, released


@pytest.mark.parametrize('file', released('ros types'))
def test_a_released_type_has_exactly_its_fields(file):
    """Even one more field changes the type's hash, which breaks built clients and bags."""
    assert public.ros_type(ROOT / 'interfaces' / file) == released('ros types')[file]


@pytest.mark.parametrize('name', released('parameters'))
def test_a_released_parameter_keeps_its_type_and_default_and_may_change_when_it_could(name):
    before = released('parameters')[name]
    at_any_time = f'{before.rpartition(", set ")[0]}, set any time'
    assert public.parameters().get(name) in (before, at_any_time)


@pytest.mark.parametrize('file', released('launch arguments'))
def test_a_released_launch_file_keeps_its_arguments_and_requires_no_new_one(file):
    before = released('launch arguments')[file]
    today = public.launch_arguments(ROOT / 'launch' / file)
    assert today.items() >= before.items()
    assert not [name for name in today.keys() - before if today[name] is None]
