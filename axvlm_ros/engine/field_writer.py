"""A structured answer, written from one plain question for each field.

Left to write JSON, a small model fills it with what JSON usually holds, whatever the picture
shows. Asked about each field, it looks. The questions share the picture's encoding and prefill.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from axvlm_ros.engine import field_values, phrases
from axvlm_ros.engine.answer import Answer, Usage
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.description import Finisher
from axvlm_ros.engine.field_questions import FieldQuestion
from axvlm_ros.engine.field_values import MAX_OPTIONS, as_string, dumps, is_none, label
from axvlm_ros.engine.fields import Field, Kind
from axvlm_ros.engine.grammar import compile_schema
from axvlm_ros.engine.phrases import YesNo
from axvlm_ros.engine.request import MAX_CHOICES, MAX_QUESTION_LENGTH, Request, Turn
from axvlm_ros.errors import BadRequestError

BATCH_SIZE = 16
MAX_OPTIONS_LENGTH = 400
"""The characters of the options in one prompt. More are decided in rounds."""


class _CutError(Exception):
    """The answer ends early; the argument is its finish_reason."""


class FieldWriter:
    """Writes one answer, through a model's `decide`, `complete` and `count_tokens`.

    max_tokens pays for what the model generates, and for the rest of the text of required fields.
    """

    def __init__(
        self,
        request: Request,
        decide: Callable[[Sequence[Request]], list[Answer]],
        complete: Callable[[Request, Finisher | None], Generator[str, None, Answer]],
        count_tokens: Callable[[str], int],
    ) -> None:
        self._request = request
        self._decide = decide
        self._complete = complete
        self._count_tokens = count_tokens
        self._p_yes: dict[str, float] = {}
        self._last_decision: Turn | None = None
        self._usage = Usage()

    def write(self, root: Field, cancel: Cancel) -> Generator[str, None, Answer]:
        text, finish_reason = '', 'stop'
        try:
            for piece in self._value(FieldQuestion(root, self._request.question)):
                text += piece
                yield piece
                cancel.check()
        except _CutError as cut:
            [finish_reason] = cut.args
        question = self._request.question
        return Answer(question=question, text=text, finish_reason=finish_reason, usage=self._usage)

    def _value(self, asked: FieldQuestion) -> Iterator[str]:
        field = asked.field
        is_there = self._is_true(asked.presence) if asked.presence else None
        absent = asked.absent
        if field.kind is Kind.BOOLEAN:
            yield self._charged(field, dumps(self._boolean(asked)))
        elif field.kind is Kind.ENUM and len(field.values) <= MAX_OPTIONS:
            yield self._charged(field, dumps(self._enum(asked, is_there, absent)))
        elif is_there is False and absent:
            yield self._charged(field, dumps(absent[0]))
        elif field.kind is Kind.OBJECT:
            yield from self._object(asked)
        elif field.kind is Kind.LIST:
            yield from self._list(asked)
        elif field.kind is Kind.TEXT:
            yield dumps(as_string(self._text(asked), field))
        else:
            schema = field.standalone(**field_values.count_bounds(field) if asked.counted else {})
            yield from self._generate(self._ask(asked.open, json_schema=schema))

    def _object(self, asked: FieldQuestion, name: str = '') -> Iterator[str]:
        """`name` is what the object is called, if it is an item of a list."""
        self._check([child.first_check for child in asked.children if child.first_check])
        opening = '{'
        for child in asked.children:
            yield self._charged(child.field, f'{opening}{dumps(child.field.name)}:') + ' '
            if name and child.field.kind is Kind.TEXT and child.names_its_subject:
                yield dumps(as_string(name, child.field))
            else:
                yield from self._value(child)
            opening = ', '
        yield '}' if asked.children else '{}'

    def _list(self, asked: FieldQuestion) -> Iterator[str]:
        field, item = asked.field, asked.field.item
        if item.kind is Kind.ENUM:
            values = self._present(item.values[:MAX_OPTIONS], field.schema.get('minItems', 0))
            yield dumps(values[: int(field.schema.get('maxItems', len(values)))])
            return
        names = field_values.as_list(self._text(asked))[: field_values.max_items(field)]
        if item.kind is Kind.TEXT:
            yield dumps([as_string(name, item) for name in names])
            return
        yield '['
        for number, name in enumerate(names):
            if number:
                yield ', '
            self._p_yes[phrases.presence(name).question] = 1.0  # Its count is not 0.
            yield from self._object(asked.item(name), name)
        yield ']'

    def _present(self, values: list[Any], at_least: int) -> list[Any]:
        """The values that name something in the picture, the likeliest first."""
        checks = [phrases.presence(label(value)) for value in values]
        self._check(checks)
        p_yes = [
            0.5 if is_none(value) else self._p_yes[check.question]  # Only to make up `at_least`.
            for value, check in zip(values, checks, strict=True)
        ]
        ranked = sorted(range(len(values)), key=lambda index: -p_yes[index])
        return [values[i] for rank, i in enumerate(ranked) if p_yes[i] > 0.5 or rank < at_least]

    def _text(self, asked: FieldQuestion) -> str:
        request = self._ask(asked.brief)
        if asked.is_reason and self._last_decision:
            request = self._ask('Why?', history=[*request.history, self._last_decision])
        finish = partial(field_values.finished_text, field=asked.field)
        return ''.join(self._generate(request, finish))

    def _boolean(self, asked: FieldQuestion) -> bool:
        value = self._is_true(asked.yes_no)
        said = 'Yes.' if value != asked.yes_no.negated else 'No.'
        self._last_decision = Turn(asked.yes_no.question, said)
        return value

    def _enum(self, asked: FieldQuestion, is_there: bool | None, absent: list[Any]) -> Any:
        """A model hardly ever picks "none" from a list, so that is asked apart."""
        values = asked.field.values
        if is_there is not None:
            values = [value for value in values if value not in absent] or values
        options = field_values.options(values)
        by_answer = {text.lower(): value for text, value in options.items()}
        if by_answer.keys() == {'yes', 'no'}:
            return by_answer['yes' if self._boolean(asked) else 'no']
        best = self._choose(asked.open, list(options))
        self._last_decision = Turn(asked.open, best)
        # A model that sees no "obstacle" may still see the "person" that the enum lists as one.
        names_a_thing = not (asked.counted or phrases.is_state(best))
        if is_there is False and absent and not (names_a_thing and self._present([best], 0)):
            return absent[0]
        return options[best]

    def _choose(self, question: str, labels: list[str]) -> str:
        while len(labels) > 1:
            size = min(MAX_OPTIONS_LENGTH * len(labels) // sum(map(len, labels)), MAX_CHOICES)
            groups = [labels[start : start + size] for start in range(0, len(labels), size)]
            labels = [
                self._decided([self._ask(question, choices=group)])[0].text
                if len(group) > 1
                else group[0]
                for group in groups
            ]
        return labels[0]

    def _is_true(self, check: YesNo) -> bool:
        self._check([check])
        return (self._p_yes[check.question] > 0.5) != check.negated

    def _check(self, checks: Sequence[YesNo]) -> None:
        new = list(dict.fromkeys(c.question for c in checks if c.question not in self._p_yes))
        for start in range(0, len(new), BATCH_SIZE):
            batch = new[start : start + BATCH_SIZE]
            answers = self._decided([self._ask(question, yes_no=True) for question in batch])
            self._p_yes |= {q: a.probabilities[0] for q, a in zip(batch, answers, strict=True)}

    def _ask(self, question: str, **settings: Any) -> Request:
        settings = {'json_schema': ''} | settings
        return replace(self._request, question=question[-MAX_QUESTION_LENGTH:], **settings)

    def _decided(self, requests: list[Request]) -> list[Answer]:
        answers = self._decide(requests)
        self._add_usage(max((answer.usage for answer in answers), key=lambda u: u.prompt_tokens))
        return answers

    def _generate(self, request: Request, finish: Finisher | None = None) -> Iterator[str]:
        if not (left := self._request.max_tokens - self._usage.generated_tokens):
            raise _CutError('length')
        answer = yield from self._complete(replace(request, max_tokens=left), finish)
        self._add_usage(answer.usage)
        if answer.finish_reason != 'stop':
            raise _CutError(answer.finish_reason)

    def _charged(self, field: Field, text: str) -> str:
        if field.is_always_written:
            total = self._usage.generated_tokens + self._count_tokens(text)
            if total > self._request.max_tokens:
                raise _CutError('length')
            self._usage.generated_tokens = total
        return text

    def _add_usage(self, part: Usage) -> None:
        usage = self._usage
        if not usage.prompt_tokens:
            usage.reused_tokens = part.reused_tokens
        usage.prompt_tokens = max(usage.prompt_tokens, part.prompt_tokens)
        usage.generated_tokens += part.generated_tokens
        usage.encode_time += part.encode_time
        usage.prefill_time += part.prefill_time
        usage.decode_time += part.decode_time


def is_fillable(root: Field, cancel: Cancel) -> bool:
    """Whether every field has a valid value. An optional one may have none, as with `enum: []`."""
    fields = (field for _, field in root.walk() if field.kind not in (Kind.BOOLEAN, Kind.OBJECT))
    try:
        for schema in {field.standalone() for field in fields}:
            compile_schema(schema, cancel)
    except BadRequestError:
        return False
    return True


def field_requests(asked: FieldQuestion) -> Iterator[Request]:
    """The requests for a field and those within it, as far as they are known without answers."""

    def request(question: str, **settings: Any) -> Request:
        return Request(question[-MAX_QUESTION_LENGTH:], **settings)

    field = asked.field
    if asked.first_check:
        yield request(asked.first_check.question, yes_no=True)
    if field.kind is Kind.OBJECT:
        for child in asked.children:
            yield from field_requests(child)
    elif field.kind in (Kind.TEXT, Kind.LIST):
        yield request(asked.brief)
    elif field.kind is Kind.ENUM:
        labels = list(field_values.options(field.values))[:MAX_CHOICES]
        yield request(asked.open, choices=labels if len(labels) > 1 else ())
    elif field.kind is not Kind.BOOLEAN:
        yield request(asked.open, json_schema=field.standalone())
