"""A result as the node's parameters, to paste."""

import itertools
from typing import Any

from axvlm_ros.backends.server import without_secrets
from axvlm_ros.dispatch import Settings
from axvlm_ros.params.writer import params_text
from axvlm_ros.replay.tuning.dataset import Dataset
from axvlm_ros.replay.tuning.ranking import Result


def parameter_text(result: Result, dataset: Dataset, settings: Settings, section: str) -> str:
    """A whole parameter file; or where the parameters have watches, the lines that change."""
    model, watch = result.scores.model, dataset.labels.watch
    # A key in the URL must not reach a report, and the URL would not work without it.
    values: dict[str, Any] = {'model': model} if without_secrets(model) == model else {}
    own = {'question': result.scores.question, **result.thresholds._asdict()}
    advice = ''
    if not watch:
        names = itertools.chain(['tuned'], (f'tuned_{n}' for n in itertools.count(2)))
        watch = next(name for name in names if name not in settings.watches)
        values['watches'] = [*settings.watches, watch]
        cameras = {frame.planned.binding.camera for frame in dataset.frames}
        if len(cameras) == 1 and (camera := cameras.pop()) in settings.cameras[1:]:
            own['camera'] = camera
        if not settings.watches:
            advice = f'# If the robot has watches, add "{watch}" to their list.\n'
        if 'camera' not in own:
            advice += f'# It watches the first camera, unless you set watch.{watch}.camera.\n'
    values |= {f'watch.{watch}.{name}': value for name, value in own.items()}
    return advice + params_text(values, section)
