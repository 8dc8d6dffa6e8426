"""A vision-language model, wherever it runs: the Python API."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

from axvlm_ros.engine import grounding
from axvlm_ros.engine.answer import Answer, Region, Usage
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.description import DEFAULT_QUESTION, is_default_question
from axvlm_ros.engine.finder import Finder, check_things
from axvlm_ros.engine.naming import named_things
from axvlm_ros.engine.pieces import drain
from axvlm_ros.engine.request import (
    Request,
    Sampling,
    Turn,
    check_min_score,
    check_one_picture,
    check_picture_count,
)
from axvlm_ros.engine.schema import check_against_schema
from axvlm_ros.engine.sighting import Sighting
from axvlm_ros.engine.things import bare_name
from axvlm_ros.errors import BadRequestError, ModelError, did_you_mean
from axvlm_ros.frames import Picture, Rgb, as_rgb
from axvlm_ros.frames.pictures import pixel_count
from axvlm_ros.frames.pixels import check_total_pixels

Pictures = Picture | Sequence[Picture] | None
_Self = TypeVar('_Self', bound='Vlm')


class Vlm(ABC):
    """A loaded model. It serves one thread at a time; close it, or use it in a `with`.

    A picture is a path, a Pillow image, an RGB array, or a list of them. The keyword `settings`
    are the fields of `Request` and of `Sampling`: `max_tokens`, `json_schema`, `temperature`...
    """

    facts: Mapping[str, str]
    """What was loaded and how it runs, for diagnostics and bug reports."""
    finder: Finder | None = None
    """The model behind `find`. `load` gives every model one, which is closed with it."""
    locates = False
    """Whether the model has grounding of its own. If not, `locate` goes to the finder."""
    finds = False
    """Whether that grounding serves `find` too, in place of the finder."""

    def ask(self, picture: Pictures, question: str = DEFAULT_QUESTION, **settings: Any) -> Answer:
        return self.answer(_build_request(_to_arrays(picture), question, settings))

    def stream(
        self, picture: Pictures, question: str = DEFAULT_QUESTION, **settings: Any
    ) -> Iterator[str]:
        """The answer in pieces, as it is generated. Closing the iterator cancels it."""
        return self._pieces(_build_request(_to_arrays(picture), question, settings), Cancel())

    def choose(
        self, picture: Pictures, question: str, choices: Sequence[str], **settings: Any
    ) -> Answer:
        """An answer with a probability for each choice."""
        if not choices:
            raise BadRequestError('There are no choices; give two or more.')
        return self.ask(picture, question, choices=choices, **settings)

    def check(self, picture: Pictures, questions: Sequence[str]) -> list[float]:
        """The probability of yes for each question, with the picture encoded only once."""
        if isinstance(questions, str):
            raise BadRequestError(f'check takes a list of questions, such as [{questions!r}].')
        pictures = _to_arrays(picture)
        requests = [Request(question, pictures, yes_no=True) for question in questions]
        answers = self.decide(requests, Cancel()) if requests else []
        if not all(answer.probabilities for answer in answers):
            raise ModelError('This model gives no probabilities. Use ask(..., yes_no=True).choice.')
        return [answer.probabilities[0] for answer in answers]

    def find(
        self,
        picture: Picture,
        things: Sequence[str] = (),
        *,
        min_score: float = Request.min_score,
        cancel: Cancel | None = None,
    ) -> list[Sighting]:
        """Where these things are, best first. With none, the things that the model names."""
        find = partial(grounding.find, self) if self.finds else self.require_finder().find
        check_things(things)
        check_min_score(min_score)
        rgb, cancel = as_rgb(picture), cancel or Cancel()
        if len(things):
            return find(rgb, list(map(str, things)), min_score, cancel)
        has_several = named_things(self.answer(Request(pictures=[rgb]), cancel).text)
        found = find(rgb, list(has_several), min_score, cancel)
        # Where the model saw one table, a second sighting is a part of it that lies apart.
        best = {each.label: each for each in reversed(found)}
        return [each for each in found if has_several[each.label] or each is best[each.label]]

    def require_finder(self) -> Finder:
        if self.finder is None:
            raise BadRequestError('This model cannot locate things. Get it from axvlm_ros.load.')
        return self.finder

    def answer(
        self,
        request: Request,
        cancel: Cancel | None = None,
        on_piece: Callable[[str], object] | None = None,
    ) -> Answer:
        """Answer a request of any kind, passing its text to `on_piece` as it is generated."""
        return drain(self._pieces(request, cancel or Cancel()), on_piece)

    def wording(self, request: Request) -> str:
        """What this model is really asked for `request`: the question of a follow-up's `Turn`."""
        return request.wording

    def _with_history_as_asked(self, request: Request) -> Request:
        """A caller's turn may hold the default question as typed, which no model was asked."""
        history = [
            Turn(self.wording(Request(turn.question)), turn.answer)
            if is_default_question(turn.question)
            else turn
            for turn in request.history
        ]
        return replace(request, history=history)

    def _pieces(self, request: Request, cancel: Cancel) -> Generator[str, None, Answer]:
        if request.options:
            [answer] = self.decide([request], cancel)
            yield answer.text
            return answer
        if request.locate and not self.locates:
            answer = self._locate(request, cancel)
            yield answer.text
            return answer
        if request.locate and self.finds:
            return (yield from grounding.locate(self, request, cancel))
        answer = yield from self.generate(request, cancel)
        if request.json_schema:
            check_against_schema(request.json_schema, answer.text, answer.finish_reason, cancel)
        return answer

    def _locate(self, request: Request, cancel: Cancel) -> Answer:
        check_one_picture(request)
        started, things = perf_counter(), [request.question]
        found = self.find(request.pictures[0], things, min_score=request.min_score, cancel=cancel)
        label = bare_name(request.question)
        return Answer(
            question=request.question,
            text=', '.join([label] * len(found)),
            finish_reason='stop',
            regions=tuple(Region(label, sighting.roi) for sighting in found),
            usage=Usage(encode_time=perf_counter() - started),
        )

    @abstractmethod
    def generate(self, request: Request, cancel: Cancel) -> Generator[str, None, Answer]:
        """Yield pieces that add up to the text of the answer that it returns."""

    @abstractmethod
    def decide(self, requests: Sequence[Request], cancel: Cancel) -> list[Answer]:
        """Answer one or more requests that have `options`, as a batch that shares their prefix."""

    @abstractmethod
    def forget(self) -> None:
        """Clear the caches and drafts, so that earlier requests cannot affect later rounding."""

    @abstractmethod
    def close(self) -> None:
        """Free the model. Closing twice is harmless."""
        if self.finder:
            self.finder.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _to_arrays(picture: Pictures) -> list[Rgb]:
    if picture is None:
        return []
    pictures: Sequence[Any] = picture if isinstance(picture, list | tuple) else [picture]
    check_picture_count(len(pictures))
    if len(pictures) > 1:
        check_total_pixels(sum(map(pixel_count, pictures)))
    return [as_rgb(each) for each in pictures]


def _build_request(pictures: Sequence[Rgb], question: str, settings: dict[str, Any]) -> Request:
    sampling_fields = {field.name for field in fields(Sampling)}
    known = sampling_fields | {field.name for field in fields(Request)} - {'pictures', 'sampling'}
    for name in settings.keys() - known:
        raise BadRequestError(f"There is no setting '{name}'.{did_you_mean(name, known)}")
    if isinstance(settings.get('json_schema'), Mapping):
        settings['json_schema'] = json.dumps(settings['json_schema'])
    sampling = Sampling(**{name: settings.pop(name) for name in sampling_fields & settings.keys()})
    return Request(question, pictures, sampling=sampling, **settings)
