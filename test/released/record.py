"""Record what a release promised: python -m test.released.record CHECKOUT

CHECKOUT holds the release's own code. The record goes to the folder named after its version,
which must already hold that release's spec.yaml and robot.yaml. A record is never edited.
"""

import inspect
import pkgutil
import shutil
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from test.released import public

# Named by docs/adding-a-model.md, and by no package's `__all__`.
DOCUMENTED = (
    'axvlm_ros.backends.onnx.cache.converted',
    'axvlm_ros.backends.onnx.convolution.FeatureMap',
    'axvlm_ros.backends.onnx.experts.Experts',
    'axvlm_ros.backends.onnx.llama.Llama',
    'axvlm_ros.backends.onnx.projector.Projector',
    'axvlm_ros.backends.onnx.siglip.Siglip',
    'axvlm_ros.families.CPU_FAMILIES',
    'axvlm_ros.families.NPU_FAMILIES',
)


def exported(checkout):
    for path in sorted(checkout.glob('axvlm_ros/**/__init__.py')):
        package = import_module('.'.join(path.parent.relative_to(checkout).parts))
        yield from (f'{package.__name__}.{name}' for name in getattr(package, '__all__', ()))


def python_api(checkout):
    names, abstract = [], {}
    for name in sorted([*exported(checkout), *DOCUMENTED]):
        names.append(name)
        if public.describe(name)[0] == 'class':
            cls = pkgutil.resolve_name(name)
            names += [f'{name}.{member}' for member in public.members(cls)]
            if inspect.isabstract(cls):
                abstract[name] = sorted(cls.__abstractmethods__)
    described = {name: public.describe(name) for name in names}
    return {
        'names': {
            name: f'{kind}{arguments or ""}' for name, (kind, arguments) in described.items()
        },
        'abstract methods': abstract,
    }


def stored_files(checkout, record):
    """Write the JSONL files, and return what the release makes of the spec and the parameters."""
    from test.families import tiny_smolvlm
    from test.released import stored

    with TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(record, Path(temporary, 'user').resolve()))
        stored.write_bag(folder)
        (folder / stored.MODEL).mkdir()
        tiny_smolvlm.write(folder / stored.MODEL)
        for name, options in stored.REPLAYS.items():
            (folder / name).unlink(missing_ok=True)
            stored.replay(checkout, folder, name, '--model', stored.MODEL, *options)
            rows = (folder / name).read_text()
            (record / name).write_text(rows.replace(str(folder), stored.BAG_FOLDER))
        return {
            'spec.yaml': stored.verdicts(checkout, folder),
            'robot.yaml': stored.parameter_values(folder / 'robot.yaml'),
        }


def main(checkout):
    sys.path.insert(0, str(checkout))
    package = import_module('axvlm_ros')
    assert Path(package.__file__).is_relative_to(checkout)
    record, types = Path(__file__).with_name(f'v{package.__version__}'), checkout / 'interfaces'
    sections = {
        **python_api(checkout),
        'console scripts': list(public.console_scripts(checkout)),
        'commands': public.commands(),
        'ros types': {
            str(path.relative_to(types)): public.ros_type(path)
            for kind in ('msg', 'srv', 'action')
            for path in sorted(types.glob(f'{kind}/*.{kind}'))
        },
        'parameters': public.parameters(),
        'launch arguments': {
            path.name: public.launch_arguments(path)
            for path in sorted(checkout.glob('launch/*.py'))
        },
        **stored_files(checkout, record),
    }
    heading = "# Written by test/released/record.py from the release's own code. Do not edit.\n"
    text = yaml.safe_dump(sections, sort_keys=False, width=10_000)
    (record / 'record.yaml').write_text(heading + text)


if __name__ == '__main__':
    main(Path(sys.argv[1]).resolve())
