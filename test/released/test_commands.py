"""Released executables, verbs, arguments and flags stay."""

from importlib.util import find_spec

import pytest

from test.released import ROOT, public, released


@pytest.mark.parametrize('name', released('console scripts'))
def test_a_released_executable_is_still_installed(name):
    assert find_spec(public.console_scripts(ROOT)[name])


@pytest.mark.parametrize('command', released('commands'))
def test_a_released_verb_keeps_its_arguments_and_requires_no_new_one(command):
    before, today = released('commands')[command], public.commands()[command]
    assert {name: today.get(name) for name in before} == before
    assert not [name for name in today.keys() - before if today[name].endswith('required')]
