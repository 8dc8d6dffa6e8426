"""Describe the public interface as plain data, alike for a release and for today's code."""

import ast
import dataclasses
import inspect
import pkgutil
import runpy
import sys
from enum import Enum
from pathlib import Path
from unittest import mock

import typer

_LITERALS = (type(None), bool, int, float, str, bytes)
_LAUNCH_MODULES = (
    'launch', 'launch.actions', 'launch.launch_description_sources',
    'launch_ros', 'launch_ros.actions', 'launch_ros.parameter_descriptions',
)  # fmt: skip


class _Verbatim(str):
    """A default that a signature shows without quotes."""

    __repr__ = str.__str__


def own_classes(cls):
    """The class and its bases, without those of Python itself."""
    return [base for base in cls.__mro__ if base.__module__.startswith('axvlm_ros')]


def members(cls):
    """The names of its public fields, methods and properties, and of its `with` and call hooks."""
    if issubclass(cls, Enum):
        return list(cls.__members__)
    names = [
        name
        for base in reversed(own_classes(cls))
        for name in (*inspect.get_annotations(base), *vars(base))
        if not name.startswith('_') or name in ('__call__', '__enter__', '__exit__')
    ]
    return list(dict.fromkeys(names))


def describe(name):
    """The kind of thing at a dotted name, and its signature or None."""
    owner_name, _, attribute = name.rpartition('.')
    owner = pkgutil.resolve_name(owner_name)
    if inspect.isclass(owner):
        return _describe_member(owner, attribute)
    value = getattr(owner, attribute)
    if inspect.isclass(value) and own_classes(value):
        is_builtin = issubclass(value, Enum | Exception)
        return 'class', None if is_builtin else _signature(value)
    if inspect.isfunction(value):
        return 'function', _signature(value)
    return f'constant {value!r}' if isinstance(value, _LITERALS) else 'object', None


def _describe_member(cls, name):
    if name not in members(cls):
        raise AttributeError(f'{cls.__name__} has no {name}')
    if issubclass(cls, Enum):
        return f'member {cls[name].value!r}', None
    member = inspect.getattr_static(cls, name, None)
    if isinstance(member, classmethod | staticmethod):
        return 'classmethod', _signature(getattr(cls, name))
    if inspect.isfunction(member):
        return 'method', None if name in ('__enter__', '__exit__') else _signature(member)
    return 'attribute', None


def _signature(function):
    """Without annotations. That of a dataclass lists its fields in order."""
    factories = {
        field.name: field.default_factory()
        for field in (dataclasses.fields(function) if dataclasses.is_dataclass(function) else ())
        if field.default_factory is not dataclasses.MISSING
    }
    return inspect.Signature(
        each.replace(annotation=each.empty, default=_pinned(factories.get(name, each.default)))
        for name, each in inspect.signature(function).parameters.items()
    )


def _pinned(default):
    """Literals and enum members are pinned; any other default is `...`."""
    if isinstance(default, Enum):
        return _Verbatim(f'{type(default).__name__}.{default.name}')
    items = default if isinstance(default, tuple) else [default]
    is_literal = all(isinstance(item, _LITERALS) for item in items)
    return default if is_literal or default is inspect.Parameter.empty else _Verbatim('...')


def without_additions(signature, released):
    """`signature` less the new arguments that break no call to the `released` one, its text."""
    tree = ast.parse(f'def released{released}: ...')
    known = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    arguments = list(signature.parameters.values())

    def is_harmless(number, new):
        is_optional = new.default is not new.empty or new.kind == new.VAR_KEYWORD
        displaces = new.kind != new.KEYWORD_ONLY and any(
            later.name in known and later.kind <= later.VAR_POSITIONAL
            for later in arguments[number:]
        )
        return new.name not in known and is_optional and not displaces

    return inspect.Signature(each for n, each in enumerate(arguments) if not is_harmless(n, each))


def console_scripts(root):
    """The module of each, by name."""
    setuptools = mock.Mock()
    with mock.patch.dict(sys.modules, setuptools=setuptools):
        runpy.run_path(str(root / 'setup.py'))
    lines = setuptools.setup.call_args.kwargs['entry_points']['console_scripts']
    return dict(line.partition(':')[0].split(' = ') for line in lines)


def ros_type(path):
    """The fields and constants of a .msg, .srv or .action file, without comments."""
    lines = (' '.join(line.partition('#')[0].split()) for line in path.read_text().splitlines())
    return [line for line in lines if line]


def parameters():
    """The type and default of each, and when it may change."""
    settings = pkgutil.resolve_name('axvlm_ros.dispatch.Settings').read(
        {'cameras': ['NAME'], 'watches': ['NAME'], 'watch.NAME.question': 'Is it required?'}
    )
    return {
        name: f'{type(row.default).__name__} = {row.default!r}, set {row.changes.value}'
        for name, (row, _) in settings.table().items()
    }


def launch_arguments(path):
    """The default of each by name; None if it is required. ROS's wheels lack `launch`."""
    launch, defaults = mock.Mock(), {}

    def declare(name, default_value=None, **_):
        default = default_value and default_value.removeprefix(f'{path.resolve().parents[1]}/')
        defaults.setdefault(name, default)

    def include(source, **_):
        for name, default in launch_arguments(source).items():
            declare(name, default)

    launch.DeclareLaunchArgument, launch.IncludeLaunchDescription = declare, include
    launch.PythonLaunchDescriptionSource = Path
    with mock.patch.dict(sys.modules, dict.fromkeys(_LAUNCH_MODULES, launch)):
        runpy.run_path(str(path))['generate_launch_description']()
    return defaults


def commands():
    """Of `axvlm` and each verb: the options by flag, and the arguments by position."""
    group = typer.main.get_command(pkgutil.resolve_name('axvlm_ros.cli.main:app'))
    verbs = {f'axvlm {verb}': command for verb, command in group.commands.items()}
    return {name: _usage(command) for name, command in ({'axvlm': group} | verbs).items()}


def _usage(command):
    arguments = [each for each in command.params if each.param_type_name == 'argument']
    options = [each for each in command.params if each.param_type_name == 'option']
    return {f'argument {number}': _takes(each) for number, each in enumerate(arguments, 1)} | {
        flag: 'flag' if each.is_flag else _takes(each)
        for each in options
        for flag in (*each.opts, *each.secondary_opts)
    }


def _takes(parameter):
    count = 'many values' if parameter.multiple or parameter.nargs == -1 else 'one value'
    return f'{count}, {"required" if parameter.required else f"default {parameter.default!r}"}'
