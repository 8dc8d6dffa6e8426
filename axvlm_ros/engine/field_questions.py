"""What to ask the model about each field of a schema."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from axvlm_ros.engine import phrases
from axvlm_ros.engine.description import DEFAULT_QUESTION, is_default_question
from axvlm_ros.engine.field_values import absent_values, two_way_thing
from axvlm_ros.engine.fields import MAX_MEANING_LENGTH, Field, Kind, printable
from axvlm_ros.engine.phrases import YesNo

# fmt: off
# A name or a description of only these words says nothing of what is wanted.
_VAGUE = frozenset((
    'a', 'an', 'the', 'to', 'of', 'or', 'is', 'it', 'if', 'so', 'in', 'your', 'final', 'question',
    'answer', 'response', 'reply', 'result', 'results', 'output', 'value', 'data', 'decision',
    'verdict', 'choice', 'option', 'label', 'name', 'class', 'category', 'type', 'flag', 'yes',
    'no', 'true', 'false', 'bool', 'boolean', 'integer', 'int', 'count', 'number', 'num', 'n',
    'total', 'quantity', 'amount', 'how', 'many', 'present', 'visible', 'found', 'detected',
    'exists', 'seen', 'view', 'there', 'whether', 'set', 'one', 'was', 'success', 'required',
    'default',
))
# With the vague ones, the words of "Describe the scene" and the like, which add no meaning.
_GENERAL = _VAGUE | frozenset((
    'describe', 'description', 'summary', 'caption', 'short', 'brief', 'scene', 'image', 'picture',
    'photo', 'frame', 'this', 'what', 's', 'do', 'can', 'you', 'see', 'front', 'me', 'look', 'at',
    'analyze', 'analyse', 'fill', 'out', 'report', 'form', 'fields', 'schema', 'json', 'as', 'on',
    'please', 'and',
))
_REASONS = ('reason', 'reasoning', 'explanation', 'justification', 'rationale', 'why')
_COMMENTS = (*_REASONS, 'confidence', 'probability', 'description', 'details', 'notes')
_ITEM_NAMES = ('object', 'item', 'thing', 'object name', 'kind')
# Nouns that a picture neither has nor lacks, so that "Is there a ...?" tells nothing.
_ABSTRACT = frozenset((
    'object', 'thing', 'item', 'element', 'entity', 'content', 'detection', 'result', 'answer',
    'detail', 'description', 'summary', 'caption', 'reason', 'explanation', 'note', 'comment',
    'tag', 'keyword', 'label', 'name', 'type', 'kind', 'category', 'class', 'color', 'colour',
    'action', 'activity', 'attribute', 'feature', 'scene', 'location', 'confidence', 'score',
    'state', 'status', 'size', 'shape', 'position', 'weather', 'lighting', 'setting', 'level',
    'side', 'direction', 'distance', 'age', 'temperature', 'material', 'brand', 'emotion', 'time',
    'day', 'severity',
))
# fmt: on
_ABOUT_ALL = {Kind.TEXT: DEFAULT_QUESTION, Kind.LIST: 'What are the objects in the image?'}
_ASKS_YES_NO = re.compile(r'\s*(is|are|was|do|does|did|can|has)\b', re.IGNORECASE)
_ASKS_OPENLY = re.compile(r'\s*(how|what|which|where|count)\b', re.IGNORECASE)
_NEGATES = re.compile(r"\b(?:no|not|without|free of)\b|n't", re.IGNORECASE)
_REFERS_BACK = re.compile(r'\b(it|them|one|target|goal|object|item|thing|match)\b')


@dataclass(frozen=True, eq=False)
class FieldQuestion:
    """A field, with what the request and the fields around it add to its meaning."""

    field: Field
    question: str
    """The request's."""
    subject: str = ''
    """What the enclosing object is about: 'door' for the fields of {"door": {...}}."""
    is_alone: bool = True
    """Whether the answer has no other value, but for comments on this one."""

    @cached_property
    def children(self) -> list['FieldQuestion']:
        field = self.field
        subject = self.subject if _is_general(_owner(self._name)) else self._name
        answers = [c for c in field.children if c.name.lower() not in _COMMENTS] or field.children
        return [
            FieldQuestion(child, self.question, subject, self.is_alone and answers == [child])
            for child in field.written_children
        ]

    def item(self, subject: str) -> 'FieldQuestion':
        """For the item of this list that is about `subject`."""
        return FieldQuestion(self.field.item, DEFAULT_QUESTION, subject, is_alone=False)

    @property
    def first_check(self) -> YesNo | None:
        return self.yes_no if self.field.kind is Kind.BOOLEAN else self.presence

    @cached_property
    def presence(self) -> YesNo | None:
        """The question whose "no" makes the value 0, empty or null; None if there is none."""
        field = self.field
        if self.counted:
            return self._placed(phrases.presence(phrases.any_of(self.counted)))
        is_checklist = field.kind is Kind.LIST and field.item.kind is Kind.ENUM
        meaning = self._name if field.kind is Kind.OBJECT else self._meaning
        if is_checklist or len(meaning) > MAX_MEANING_LENGTH:
            return None
        things = two_way_thing(field.values)
        if not things and not _is_general(meaning):
            # An enum can count too: "none", "few" or "many".
            counted = phrases.counted(meaning) if field.kind is Kind.ENUM else ''
            things = _owner(counted or phrases.noun_phrase(meaning))
        if _is_vague(things) or phrases.is_question(things):
            return None
        asked = phrases.presence(phrases.any_of(things))
        return self._placed(asked) if absent_values(field, asked.thing, is_count=False) else None

    @property
    def absent(self) -> list[Any]:
        """The values for a "no" to `presence`, the most fitting first."""
        thing = self.presence.thing if self.presence else ''
        return absent_values(self.field, thing, bool(self.counted))

    @cached_property
    def counted(self) -> str:
        """The things that the field counts; '' if it is no count."""
        field = self.field
        is_integers = field.kind is Kind.ENUM and all(type(v) is int for v in field.values)
        if field.kind is not Kind.NUMBER and not is_integers:
            return ''
        if self.subject and _is_vague(self._own):
            return phrases.counted(f'{self.subject} {self._name}') or phrases.counted(self.subject)
        things = phrases.counted(self._meaning)
        if not things and self._name == 'count' and _ASKS_YES_NO.match(self._meaning):
            things = phrases.yes_no(self._meaning).thing
        elif not things and not _overrules_name(self._meaning):
            things = phrases.counted(self._name)
        return '' if _is_vague(things) else things

    @cached_property
    def yes_no(self) -> YesNo:
        return self._placed(phrases.yes_no(self._meaning))

    @property
    def open(self) -> str:
        """The question whose answer is the value itself."""
        meaning = self._meaning
        if self.counted and not meaning.lower().startswith('how many'):
            meaning = f'How many {phrases.plural(self.counted)} are there?'
        if not _is_general(meaning):
            return self._in_context(phrases.open_question(meaning))
        if self.subject and not self._is_the_question:
            return f'Describe the {self.subject}.'
        if not _is_general(self.question):
            return self.question
        return _ABOUT_ALL.get(self.field.kind, 'What is in the image?')

    @property
    def brief(self) -> str:
        """The question for a string or a list."""
        question = self.open
        return (
            question if is_default_question(question) else f'{question}\nGive a very brief answer.'
        )

    @property
    def is_reason(self) -> bool:
        """Whether it explains the field before it."""
        return self._name in _REASONS

    @property
    def names_its_subject(self) -> bool:
        """Whether it is the `name` or `label` of what the enclosing object is about."""
        return bool(self.subject) and (_is_vague(self._name) or self._name in _ITEM_NAMES)

    @cached_property
    def _name(self) -> str:
        return phrases.name_words(printable(self.field.name[:MAX_MEANING_LENGTH]))

    @cached_property
    def _own(self) -> str:
        """What the schema says: the description, else the title, else the name."""
        field = self.field
        title = phrases.name_words(field.title) if field.name else ''
        texts = phrases.main_clause(field.description)[0], title, self._name
        return next((text for text in texts if not _is_vague(text)), '')

    @cached_property
    def _is_the_question(self) -> bool:
        """Whether the request's question is what the field means."""
        if not self._own:
            return not self.subject
        is_boolean = self.field.kind is Kind.BOOLEAN
        asks = (_ASKS_YES_NO if is_boolean else _ASKS_OPENLY).match(self.question)
        if not self.is_alone or not asks or _is_general(self.question):
            return False
        # `helmet` is not what "Is there a person without a helmet?" asks, nor `open` a choice.
        affirmed = '' if ' or ' in self.question else _NEGATES.split(self.question)[0]
        named = set(_words(self._own)) - _VAGUE <= set(_words(affirmed))
        return named or (not self.field.name and not phrases.is_question(self._own))

    @cached_property
    def _meaning(self) -> str:
        if self._is_the_question:
            return phrases.main_clause(self.question)[0] or self.question
        return self._own or self.subject

    def _placed(self, asked: YesNo) -> YesNo:
        """A plain "Is there a cup?" needs no context, and is answered best without."""
        if asked.thing and not _REFERS_BACK.search(asked.thing):
            return asked._replace(question=self._in_context(asked.question, only_remarks=True))
        return asked._replace(question=self._in_context(asked.question))

    def _in_context(self, question: str, only_remarks: bool = False) -> str:
        source = self.question if self._is_the_question else self.field.description
        lines = [phrases.main_clause(source)[1], question]
        if not only_remarks:
            if self.subject and self._own:
                lines.insert(0, f'Look at the {self.subject}.')
            if not self._is_the_question and not _is_general(self.question):
                lines.insert(0, self.question.strip())
        return '\n'.join(filter(None, lines))


def _overrules_name(meaning: str) -> bool:
    """Whether `hazards` is no count with this meaning: "Severity, 1 to 5", "1 if there is one"."""
    is_measure = phrases.head(meaning).lower() in _ABSTRACT
    return is_measure or phrases.is_question(meaning) or 'if' in _words(meaning)


def _owner(things: str) -> str:
    """What must be there for `things` to be: 'car' for 'car colour' and for 'colour of the car'."""
    noun = phrases.head(things)
    if phrases.singular(noun).lower() not in _ABSTRACT:
        return things
    before, _, after = things.partition(noun)
    if link := re.match(' (?:of|to) ', after):
        return _owner(after[link.end() :])
    ranks = r'\b(main|primary|dominant|overall|detected|next|nearest|closest|largest)\b'
    return _owner(re.sub(ranks, '', before).strip())


def _is_vague(text: str) -> bool:
    return set(_words(text)) <= _VAGUE


def _is_general(text: str) -> bool:
    return is_default_question(text) or set(_words(text)) <= _GENERAL


def _words(text: str) -> list[str]:
    return re.findall(r'\w+', text.lower())
