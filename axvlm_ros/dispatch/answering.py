"""From a scene and queries to answers: what every job runs on the worker."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.engine import Answer, Cancel, Region, Turn, Vlm
from axvlm_ros.errors import BadRequestError, ModelError, VlmError, parameter_spelling
from axvlm_ros.frames import Rgb

logger = logging.getLogger(__name__)


@parameter_spelling()
def answer_all(
    vlm: Vlm,
    scene: Scene,
    queries: Sequence[Query],
    settings: Settings,
    *,
    cancel: Cancel | None = None,
    history: Sequence[Turn] = (),
    on_piece: Callable[[str], object] | None = None,
    decode: Callable[[], Sequence[Rgb]] | None = None,
) -> list[Answer]:
    """An answer to each query, in order; a failure is an answer too.

    The frames are decoded once, and the decisions are made together. `decode` gives the
    model other pictures than the scene's own; the answers still have the scene's header and age.
    """
    cancel = cancel or Cancel()

    def attempt(group: Sequence[Query], pictures: Sequence[Rgb]) -> list[Answer]:
        try:
            requests = [query.request(settings, pictures, history) for query in group]
            if len(requests) > 1:
                return vlm.decide(requests, cancel)
            return [vlm.answer(requests[0], cancel, on_piece)]
        except Exception as error:
            if isinstance(error, BadRequestError) and len(group) > 1:  # Find which one is bad.
                return [attempt([query], pictures)[0] for query in group]
            return _failures(error, group, settings)

    try:
        pictures = (decode or scene.pictures)()
    except Exception as error:
        return [_with_scene(answer, scene, ()) for answer in _failures(error, queries, settings)]
    decisions = [query for query in queries if query.is_decision]
    decided = iter(attempt(decisions, pictures) if decisions else ())
    answers = [next(decided) if q.is_decision else attempt([q], pictures)[0] for q in queries]
    return [_with_scene(answer, scene, pictures) for answer in answers]


def as_vlm_error(error: Exception) -> VlmError:
    """Errors raised on purpose stay as they are; any other is logged and becomes MODEL_ERROR."""
    if isinstance(error, VlmError):
        return error
    logger.error('The model failed unexpectedly.', exc_info=error)
    return ModelError(
        f'The model failed ({type(error).__name__}: {error}). '
        'If it does so again, check it with: axvlm doctor --model MODEL'
    )


def _failures(error: Exception, queries: Sequence[Query], settings: Settings) -> list[Answer]:
    failure = as_vlm_error(error)
    return [Answer.failed(failure, query.asked(settings)) for query in queries]


def _with_scene(answer: Answer, scene: Scene, pictures: Sequence[Rgb]) -> Answer:
    """The answer with its frame's header and age, and its regions in the camera's pixels."""
    regions = tuple(Region(r.label, scene.to_camera(r.roi, pictures[-1])) for r in answer.regions)
    return replace(
        answer, header=scene.header, camera=scene.camera, frame_age=scene.age, regions=regions
    )
