"""Released Python names keep their place, arguments, fields and methods."""

import inspect
import pkgutil

import pytest

from test.released import public, released

NAMES = released('names')


@pytest.mark.parametrize('name', NAMES)
def test_a_released_name_takes_the_same_arguments(name):
    kind, signature = public.describe(name)
    if signature is not None:
        signature = public.without_additions(signature, NAMES[name][NAMES[name].index('(') :])
    assert f'{kind}{signature or ""}' == NAMES[name]


@pytest.mark.parametrize(('name', 'methods'), released('abstract methods').items())
def test_a_users_subclass_needs_no_new_method(name, methods):
    assert pkgutil.resolve_name(name).__abstractmethods__ <= set(methods)


@pytest.mark.parametrize(
    ('today', 'is_compatible'),
    [
        (lambda a, b=1, *, c=2: None, True),
        (lambda a, b=1, new=0, *, newer=0, c=2, **rest: None, True),
        (lambda a, new=0, b=1, *, c=2: None, False),
        (lambda a, b=1, *, c=2, required: None, False),
        (lambda a, *, c=2: None, False),
        (lambda a, renamed=1, *, c=2: None, False),
        (lambda b, a=1, *, c=2: None, False),
        (lambda a, b=5, *, c=2: None, False),
        (lambda a, *, b=1, c=2: None, False),
    ],
)
def test_only_trailing_arguments_with_defaults_count_as_compatible(today, is_compatible):
    before = '(a, b=1, *, c=2)'
    kept = public.without_additions(inspect.signature(today), before)
    assert (str(kept) == before) is is_compatible
