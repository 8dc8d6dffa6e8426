"""A structured answer, written from one plain question for each field.

Left to write JSON, a small model fills it with what JSON usually holds, whatever the picture
shows. Asked about each field, it looks. The questions share the picture's encoding and prefill.
"""

import json
import math
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

from axvlm_ros.engine import phrases
from axvlm_ros.engine.answer import Answer, Usage
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.description import is_default_question
from axvlm_ros.engine.field_questions import FieldQuestion, label
from axvlm_ros.engine.fields import MAX_GLOSSARY_LENGTH, Field, Kind
from axvlm_ros.engine.phrases import YesNo
from axvlm_ros.engine.request import MAX_CHOICES, MAX_QUESTION_LENGTH, YES_NO, Request

BATCH_SIZE = 16
MAX_OPTIONS = 256
"""A longer enum is left to the grammar."""
MAX_OPTIONS_LENGTH = 600
"""The characters of the options in one prompt. More are decided in rounds."""
MAX_LABEL_LENGTH = 200

_BRIEF = '\nGive a very brief answer.'


def questions_of(root: Field, question: str) -> str:
    """What the fields are asked, a line each, for the history of a follow-up."""

    def walk(asked: FieldQuestion) -> Iterator[str]:
        if asked.field.kind is Kind.OBJECT:
            for child in asked.children:
                yield from walk(child)
        else:
            is_boolean = asked.field.kind is Kind.BOOLEAN
            yield from (asked.yes_no.question if is_boolean else asked.open).splitlines()

    return '\n'.join(dict.fromkeys(walk(FieldQuestion(root, question))))[:MAX_GLOSSARY_LENGTH]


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
        complete: Callable[[Request], Generator[str, None, Answer]],
        count_tokens: Callable[[str], int],
    ) -> None:
        self._request = request
        self._decide = decide
        self._complete = complete
        self._count_tokens = count_tokens
        self._p_yes: dict[str, float] = {}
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
        return Answer(
            question=self._request.question,
            text=text,
            finish_reason=finish_reason,
            usage=self._usage,
        )

    def _value(self, asked: FieldQuestion) -> Iterator[str]:
        field = asked.field
        is_there = self._is_true(asked.presence) if asked.presence else None
        if is_there is False and (nothing := _nothing(asked)):
            yield self._charged(field, nothing)
        elif field.kind is Kind.OBJECT:
            yield from self._object(asked)
        elif field.kind is Kind.LIST:
            yield from self._list(asked)
        elif field.kind is Kind.TEXT:
            yield _dumps(_fitted(self._text(asked), field))
        elif field.kind is Kind.BOOLEAN:
            yield self._charged(field, _dumps(self._is_true(asked.yes_no)))
        elif options := _options(asked, is_there):
            yield self._charged(field, _dumps(options[self._choose(asked, list(options))]))
        else:
            schema = field.standalone(**_count_bounds(field, is_there) if asked.counted else {})
            yield from self._generate(asked.open, json_schema=schema)

    def _object(self, asked: FieldQuestion, name: str = '') -> Iterator[str]:
        """`name` is what the object is called, if it is an item of a list."""
        children = asked.children
        for number, child in enumerate(children):
            if number % BATCH_SIZE == 0:
                self._check([q for c in children[number:][:BATCH_SIZE] if (q := _first_check(c))])
            key = f'{", " if number else "{"}{_dumps(child.field.name)}:'
            yield f'{self._charged(child.field, key)} '
            if name and child.field.kind is Kind.TEXT and child.names_its_subject:
                yield _dumps(_fitted(name, child.field))
            else:
                yield from self._value(child)
        yield '}'

    def _list(self, asked: FieldQuestion) -> Iterator[str]:
        schema, item = asked.field.schema, asked.field.item
        if item.kind is Kind.ENUM:
            values = self._present(item.values[:MAX_OPTIONS], schema.get('minItems', 0))
        else:
            values = _split_list(self._text(asked))
        yield '['
        for number, value in enumerate(values[: int(schema.get('maxItems', len(values)))]):
            if number:
                yield ', '
            if item.kind is Kind.OBJECT:
                yield from self._object(asked.item(value), value)
            else:
                yield _dumps(_fitted(value, item) if item.kind is Kind.TEXT else value)
        yield ']'

    def _present(self, values: list[Any], at_least: int) -> list[Any]:
        """The values that name something in the picture, the likeliest first."""
        checks = [phrases.presence(label(value)[:MAX_LABEL_LENGTH]) for value in values]
        self._check(checks)
        p_yes = [self._p_yes[check.question] for check in checks]
        ranked = sorted(range(len(values)), key=lambda index: -p_yes[index])
        return [values[i] for rank, i in enumerate(ranked) if p_yes[i] > 0.5 or rank < at_least]

    def _text(self, asked: FieldQuestion) -> str:
        question = asked.open if is_default_question(asked.open) else asked.open + _BRIEF
        enough = asked.field.schema.get('maxLength', math.inf) + 1
        text = ''.join(self._generate(question, enough=enough))
        return text if len(text.split()) > 4 else text.rstrip('.')

    def _choose(self, asked: FieldQuestion, labels: list[str]) -> str:
        if sorted(text.lower() for text in labels) == sorted(YES_NO):
            wanted = 'yes' if self._is_true(asked.yes_no) else 'no'
            return next(text for text in labels if text.lower() == wanted)
        while len(labels) > 1:
            size = min(MAX_OPTIONS_LENGTH * len(labels) // sum(map(len, labels)), MAX_CHOICES)
            groups = [labels[start : start + size] for start in range(0, len(labels), size)]
            labels = [
                self._decided([self._ask(asked.open, choices=group)])[0].text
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

    def _decided(self, requests: list[Request]) -> list[Answer]:
        answers = self._decide(requests)
        self._add_usage(max((answer.usage for answer in answers), key=lambda u: u.prompt_tokens))
        return answers

    def _generate(
        self, question: str, json_schema: str = '', enough: float = math.inf
    ) -> Iterator[str]:
        """Pieces of an answer, of which no more than `enough` tokens are needed."""
        if not (left := self._request.max_tokens - self._usage.generated_tokens):
            raise _CutError('length')
        request = self._ask(question, json_schema=json_schema, max_tokens=int(min(left, enough)))
        answer = yield from self._complete(request)
        self._add_usage(answer.usage)
        if answer.finish_reason != 'stop' and answer.usage.generated_tokens < enough:
            raise _CutError(answer.finish_reason)

    def _ask(self, question: str, **settings: Any) -> Request:
        settings = {'json_schema': ''} | settings
        return replace(self._request, question=question[-MAX_QUESTION_LENGTH:], **settings)

    def _charged(self, field: Field | None, text: str) -> str:
        """`text`, once max_tokens has paid for it, if the field and all around it are required."""
        while field and field.required:
            field = field.parent
        if not field:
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


def _first_check(asked: FieldQuestion) -> YesNo | None:
    return asked.yes_no if asked.field.kind is Kind.BOOLEAN else asked.presence


def _nothing(asked: FieldQuestion) -> str:
    """The JSON for a thing that is absent; '' if the schema has no way to say so."""
    field = asked.field
    if asked.counted and (0 in field.values if field.kind is Kind.ENUM else _allows(field, 0)):
        return '0'
    if field.kind is Kind.LIST and not field.schema.get('minItems'):
        return '[]'
    return 'null' if field.nullable else ''


def _allows(field: Field, number: int) -> bool:
    bound = field.schema.get
    return bool(
        bound('minimum', -math.inf) <= number <= bound('maximum', math.inf)
        and bound('exclusiveMinimum', -math.inf) < number < bound('exclusiveMaximum', math.inf)
    )


def _count_bounds(field: Field, is_there: bool | None) -> dict[str, Any]:
    """A count of something that is there is a whole number from 1."""
    return {'type': 'integer', 'minimum': 1} if is_there and _allows(field, 1) else {}


def _options(asked: FieldQuestion, is_there: bool | None) -> dict[str, Any]:
    """An enum's values by their labels; empty for what cannot be asked as a choice."""
    field = asked.field
    if field.kind is not Kind.ENUM or len(field.values) > MAX_OPTIONS:
        return {}
    values = [value for value in field.values if not (is_there and value == 0)] or field.values
    if field.nullable and not is_there:
        values = [*values, None]
    options: dict[str, tuple[str, Any]] = {}
    for value in values:
        text = label(value)[:MAX_LABEL_LENGTH].strip() or 'none'
        options.setdefault(text.casefold(), (text, value))
    return dict(options.values())


def _split_list(text: str) -> list[str]:
    """'Cups, a plate and a fork.' gives cups, plate and fork. It is never empty."""
    parts = re.split(r'\s*(?:[,;\n，、]|\band\b)\s*', text.rstrip('.'))
    names = (re.sub(r'^(?:[-*]|\d+\.|an?|the) ', '', phrases.uncapitalised(p)) for p in parts)
    return list(dict.fromkeys(filter(None, names))) or [text]


def _fitted(text: str, field: Field) -> str:
    """Within minLength and maxLength, and cut between words where there is more than one."""
    limit = int(field.schema.get('maxLength', len(text)))
    if len(text) > limit:
        text = text[: limit + 1].rpartition(' ')[0].rstrip(',') or text[:limit]
    return text.ljust(int(field.schema.get('minLength', 0)))


def _dumps(value: Any) -> str:
    """Escaped only where JSON or UTF-8 needs it."""
    return json.dumps(value, ensure_ascii=False).encode(errors='backslashreplace').decode()
