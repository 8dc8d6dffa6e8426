"""A JSON schema as a tree of fields, each of a kind that one plain question can fill."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import unquote

from axvlm_ros.engine.schema import parse_schema

Schema = dict[str, Any]

MAX_FIELDS = 128
MAX_MEANING_LENGTH = 300
MAX_GLOSSARY_LENGTH = 2000

_UNIONS = ('allOf', 'anyOf', 'oneOf')
# Every keyword that constrains a value, in any draft. The rest are annotations.
_CONSTRAINTS = frozenset((
    '$dynamicRef', '$recursiveRef', '$ref', 'additionalItems', 'additionalProperties', 'allOf',
    'anyOf', 'const', 'contains', 'dependencies', 'dependentRequired', 'dependentSchemas',
    'disallow', 'divisibleBy', 'enum', 'exclusiveMaximum', 'exclusiveMinimum', 'extends', 'format',
    'if', 'items', 'maxItems', 'maxLength', 'maxProperties', 'maximum', 'minItems', 'minLength',
    'minProperties', 'minimum', 'multipleOf', 'not', 'oneOf', 'pattern', 'patternProperties',
    'prefixItems', 'properties', 'propertyNames', 'required', 'type', 'unevaluatedItems',
    'unevaluatedProperties', 'uniqueItems',
))  # fmt: skip


class Kind(Enum):
    BOOLEAN = auto()
    ENUM = auto()
    NUMBER = auto()
    TEXT = auto()
    LIST = auto()
    OBJECT = auto()
    OTHER = auto()
    """Whatever only a grammar can keep valid."""


# For each type, its kind and the constraints that filling a field of that kind honours.
_BOUNDS = {'minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'}
_KINDS: dict[str, tuple[Kind, set[str]]] = {
    'boolean': (Kind.BOOLEAN, set()),
    'integer': (Kind.NUMBER, _BOUNDS | {'multipleOf', 'format'}),
    'number': (Kind.NUMBER, _BOUNDS | {'multipleOf', 'format'}),
    'string': (Kind.TEXT, {'minLength', 'maxLength'}),
    'array': (Kind.LIST, {'items', 'minItems', 'maxItems'}),
    'object': (Kind.OBJECT, {'properties', 'required', 'additionalProperties', 'minProperties'}),
}


@dataclass(frozen=True, eq=False)
class Field:
    schema: Schema
    """With references and one-way wrappers resolved, and without its null branch."""
    document: Schema
    """The whole schema, which references point into."""
    name: str = ''
    """Its key; empty for the root and for the items of a list."""
    parent: 'Field | None' = None
    nullable: bool = False
    references: tuple[str, ...] = ()
    """Those followed to get here. One that recurs is left unresolved."""

    @classmethod
    def root(cls, json_schema: str) -> 'Field':
        document = parse_schema(json_schema)
        return _resolved(document, '', None, document)

    @cached_property
    def kind(self) -> Kind:
        schema = self.schema
        constraints = _constraints(schema) - {'type'}
        if constraints in ({'enum'}, {'const'}, {'const', 'enum'}):
            return Kind.ENUM if self.values else Kind.OTHER
        written_type = schema.get('type', 'object' if 'properties' in schema else '')
        kind, honoured = _KINDS.get(str(written_type), (Kind.OTHER, set()))
        if (
            not constraints <= honoured
            or any(isinstance(schema.get(bound), bool) for bound in _BOUNDS)  # Draft 4.
            or max(schema.get('minLength', 0), schema.get('minItems', 0)) > 1
            or (kind is Kind.OBJECT and not self._names_its_properties())
            or (kind is Kind.LIST and not self._lists_things())
        ):
            return Kind.OTHER
        return kind

    @cached_property
    def values(self) -> list[Any]:
        """Those of an enum, or the one of a const, that its type allows."""
        from jsonschema import Draft202012Validator

        schema = self.schema
        values = [schema['const']] if 'const' in schema else schema.get('enum', [])
        typed = Draft202012Validator({'type': schema['type']} if 'type' in schema else {})
        return [value for value in values if typed.is_valid(value)]

    @cached_property
    def children(self) -> list['Field']:
        properties = self.schema.get('properties', {})
        return [_resolved(schema, name, self, self.document) for name, schema in properties.items()]

    @cached_property
    def item(self) -> 'Field':
        return _resolved(self.schema.get('items'), '', self, self.document)

    @property
    def written_children(self) -> list['Field']:
        """Those that an answer holds: all but the optional ones that would start a recursion."""
        return [
            child
            for child in self.children
            if child.is_required or not ('$ref' in child.schema or '$ref' in child.item.schema)
        ]

    @property
    def is_required(self) -> bool:
        return not self.parent or self.name in self.parent.schema.get('required', ())

    @property
    def is_always_written(self) -> bool:
        """Whether it and every field around it are required."""
        return self.is_required and (not self.parent or self.parent.is_always_written)

    @property
    def description(self) -> str:
        return _annotation(self.schema, 'description')

    @property
    def title(self) -> str:
        return _annotation(self.schema, 'title')

    def walk(self, path: str = '') -> Iterator[tuple[str, 'Field']]:
        """It and all the fields within, by path. Definitions that refer to each other give many."""
        yield path, self
        for child in self.children:
            yield from child.walk(f'{path}.{child.name}' if path else child.name)
        if isinstance(self.schema.get('items'), dict):
            yield from self.item.walk(f'{path}[]')
        for keyword in _UNIONS:
            for branch in self.schema.get(keyword, ()):
                yield from _resolved(branch, '', self, self.document).walk(path)

    def standalone(self, **keywords: Any) -> str:
        """Its schema with `keywords` added, as the text of a schema that needs no other."""
        schema = {key: self.schema[key] for key in sorted(_constraints(self.schema))} | keywords
        if '"$ref"' in json.dumps(schema):
            root = {k: v for k, v in self.document.items() if k not in ('$id', '$schema')}
            schema['$defs'] = {'root': root}
        text = printable(json.dumps(schema, separators=(',', ':'), ensure_ascii=False))
        return text.replace('"$ref":"#', '"$ref":"#/$defs/root')

    def _names_its_properties(self) -> bool:
        properties, required = self.schema.get('properties', {}), self.schema.get('required', [])
        return (
            bool(properties)
            and isinstance(required, list)
            and set(required) <= set(properties)
            and self.schema.get('minProperties', 0) <= len(self.written_children)
            and False not in properties.values()
        )

    def _lists_things(self) -> bool:
        if self.item.kind is Kind.OBJECT:
            return any(c.values or c.schema.get('type') == 'string' for c in self.item.children)
        return self.item.kind in (Kind.TEXT, Kind.ENUM)


def separable_root(json_schema: str) -> Field | None:
    """The schema's root, if its fields can be asked one by one.

    For that they must be few enough, and each must mean the same alone: every reference is a
    pointer from the root.
    """
    if not json_schema:
        return None
    root = Field.root(json_schema)
    text = json.dumps(parse_schema(json_schema) | {'$id': None})
    if (
        root.kind is Kind.OTHER
        or re.search(r'"\$(id|anchor|dynamicRef|recursiveRef)": "|"\$ref": "(?!#[/"])', text)
        or any(islice(root.walk(), MAX_FIELDS + 1, None))
    ):
        return None
    return root


def glossary(json_schema: str) -> str:
    """A line for each field and what it means, cut to a length that a small context holds."""
    fields = islice(Field.root(json_schema).walk(), MAX_FIELDS)
    entries = list(dict.fromkeys(filter(None, (_entry(*each) for each in fields))))
    if sum(len(entry) + 1 for entry in entries) > MAX_GLOSSARY_LENGTH:
        width = max(MAX_GLOSSARY_LENGTH // len(entries), 40)
        entries = [entry[: width - 1] for entry in entries[: MAX_GLOSSARY_LENGTH // width]]
    return printable('\n'.join(entries))


def printable(text: str) -> str:
    """JSON allows lone surrogates, which no tokenizer takes."""
    return text.encode(errors='replace').decode()


def _entry(path: str, field: Field) -> str:
    meaning = field.description or (field.title if field.name else '')
    if _letters(meaning) == _letters(field.name):
        meaning = ''
    if len(field.values) > 1:
        options = ', '.join(json.dumps(value, ensure_ascii=False) for value in field.values)
        meaning = f'{meaning} (one of {options[:MAX_MEANING_LENGTH]})'.strip()
    return f'- {": ".join(filter(None, (path, meaning)))}' if meaning or field.name else ''


def _resolved(written: Any, name: str, parent: Field | None, document: Schema) -> Field:
    """Unwrap `$ref`, an `allOf` of one, and a union with null. Outer annotations win."""
    schema: Schema = written if isinstance(written, dict) else {}
    references, nullable = parent.references if parent else ('#',), False
    while True:
        constraints = _constraints(schema)
        keyword = constraints.pop() if len(constraints) == 1 else ''
        if keyword == '$ref' and schema[keyword] not in references:
            inner = _look_up(schema[keyword], document)
            references += (schema[keyword],)
        elif keyword in _UNIONS:
            branches = [b for b in schema[keyword] if keyword == 'allOf' or b != {'type': 'null'}]
            inner = _only_branch(branches, keyword)
            nullable |= inner is not None and len(branches) < len(schema[keyword])
        else:
            inner = None
        if not isinstance(inner, dict):
            break
        # A definition's title is the name of a class, which says less than the field's own.
        inherited = {key: value for key, value in inner.items() if key != 'title'}
        schema = inherited | {key: value for key, value in schema.items() if key != keyword}
    types = schema.get('type')
    if isinstance(types, list) and len(others := [t for t in types if t != 'null']) == 1:
        allows_null = 'const' not in schema and None in schema.get('enum', [None])
        nullable |= 'null' in types and allows_null
        schema = schema | {'type': others[0]}
    return Field(schema, document, name, parent, nullable, references)


def _only_branch(branches: list[Any], keyword: str) -> Schema | None:
    """The one schema that a union comes to, if any: a union of consts is an enum."""
    if not branches or not all(isinstance(branch, dict) for branch in branches):
        return None
    if len(branches) == 1:
        return dict(branches[0])
    if keyword != 'allOf' and all(_constraints(b) - {'type'} == {'const'} for b in branches):
        return {'enum': [value for branch in branches for value in Field(branch, branch).values]}
    return None


def _look_up(reference: Any, document: Schema) -> Any:
    """The target of a JSON pointer; None if it has none."""
    if not str(reference).startswith('#/'):
        return None
    target: Any = document
    for step in unquote(reference).split('/')[1:]:
        key = step.replace('~1', '/').replace('~0', '~')
        target = target.get(key) if isinstance(target, dict) else None
    return target


def _constraints(schema: Schema) -> set[str]:
    return schema.keys() & _CONSTRAINTS


def _annotation(schema: Schema, keyword: str) -> str:
    return printable(' '.join(str(schema.get(keyword, '')).split())[:MAX_MEANING_LENGTH])


def _letters(text: str) -> str:
    return re.sub(r'[\W_]', '', text.casefold())
