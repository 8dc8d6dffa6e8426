"""The JSON files that describe a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from reprlib import repr as brief
from typing import Any

import numpy as np

from axvlm_ros.backends.config_values import RULES, SIDES
from axvlm_ros.backends.model_files import read_json
from axvlm_ros.errors import ModelError

_OWN_FILE = 'Use the file that came with the weights.'
_SERVE = 'Use the file that came with the weights; if this is it, run the model on a server.'


class Config(dict[str, Any]):
    """A JSON object whose values are checked as they are read. An error names the file.

    A key whose value is null is absent, as transformers has it.
    """

    def __init__(self, values: Mapping[str, Any], path: Path = Path('config.json')) -> None:
        super().__init__({key: value for key, value in values.items() if value is not None})
        self.path: Path = getattr(values, 'path', path)

    @classmethod
    def read(cls, path: Path) -> Config:
        return cls(read_json(path), path)

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise ModelError(f"{self.path} has no '{key}'. {_OWN_FILE}")
        value = super().__getitem__(key)
        if key in SIDES and isinstance(value, list | tuple) and [*value[:1]] * 2 == [*value] != []:
            value = value[0]
        if (rule := RULES.get(key)) and not rule.accepts(value):
            raise self.invalid(key, f'it must be {rule.wanted}')
        if type(value) is dict:
            self[key] = value = Config(value, self.path)
        return value

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def with_defaults(self, **defaults: Any) -> Config:
        """transformers omits the values that equal its defaults."""
        return Config(defaults | self, self.path)

    def require(self, **values: Any) -> None:
        """Refuse a key that asks for another computation than the one value that is built here.

        A tuple lists several names for that value.
        """
        for key, value in values.items():
            allowed = value if isinstance(value, tuple) else (value,)
            if key in self and self[key] not in allowed:
                raise self.unsupported(key, f'the CPU runs only {allowed[0]!r}')

    def require_multiple(self, key: str, of: str, times: int = 1) -> None:
        if self[key] % (self[of] * times):
            factor = f'{times} times ' if times > 1 else ''
            raise self.invalid(key, f'it must be a multiple of {factor}{of}, which is {self[of]}')

    def require_indices(self, key: str, count: int) -> None:
        if len(set(self[key]) & set(range(count))) < len(self[key]):
            raise self.invalid(key, f'they must differ, and be less than {count}')

    def invalid(self, key: str, why: str) -> ModelError:
        return ModelError(f'{self._quote(key)}, but {why}. {_OWN_FILE}')

    def unsupported(self, key: str, why: str) -> ModelError:
        return ModelError(f'{self._quote(key)}, but {why}. {_SERVE}')

    def _quote(self, key: str) -> str:
        return f'{self.path} has the {key} {brief(super().get(key))}'


def require_normalization(folder: Path, mean: Sequence[float], std: Sequence[float]) -> None:
    """Refuse a checkpoint whose processor scales pixels otherwise than its family's graph."""
    numbers: dict[str, Any] = {'image_mean': mean, 'image_std': std, 'rescale_factor': 1 / 255}
    numbers |= {'norm_mean': mean, 'norm_std': std}  # MiniCPM-V's names.
    for path in (folder / 'preprocessor_config.json', folder / 'processor_config.json'):
        if not path.exists():
            continue
        config = Config.read(path)
        config = config.get('image_processor', config)
        config.require(do_normalize=True, normalize=True, do_rescale=True)
        for key, value in numbers.items():
            if not np.allclose(config.get(key, value), value, rtol=5e-3):
                raise config.unsupported(key, f'the CPU runs only {value}')
