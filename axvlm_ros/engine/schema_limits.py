"""The limits on a schema's size, each judged in linear time."""

from contextlib import suppress
from typing import Any

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from axvlm_ros.errors import BadRequestError

MAX_DEPTH = 64
MAX_VALUES = 2_000
MAX_LABELS = 5_000
MAX_EXPANDED_SUBSCHEMAS = 10_000


def check_written_size(schema: dict[str, Any]) -> None:
    """Limit the JSON as it is written. It need not be a valid schema."""
    values = labels = 0
    level: list[tuple[str, Any]] = [('', schema)]
    for _ in range(MAX_DEPTH):
        below: list[tuple[str, Any]] = []
        for name, value in level:
            if isinstance(value, dict):
                # The keys of these two are names of properties, and not keywords.
                has_keywords = name not in ('dependencies', 'dependentRequired')
                below += ((key if has_keywords else '', each) for key, each in value.items())
            elif isinstance(value, list):
                counted = [e for e in value if name != 'enum' or isinstance(e, dict | list)]
                labels += len(value) - len(counted)
                below += (('', each) for each in counted)
        values += len(level)
        level = below
        if values + len(level) > MAX_VALUES:
            raise BadRequestError(
                f'json_schema has more than {MAX_VALUES:,} JSON values, apart from those of enums. '
                'Ask for less at a time.'
            )
    if level:
        raise BadRequestError(f'json_schema is more than {MAX_DEPTH} levels deep. Flatten it.')
    if labels > MAX_LABELS:
        raise BadRequestError(f'json_schema has {labels:,} enum values; keep to {MAX_LABELS:,}.')


def check_expanded_size(schema: dict[str, Any]) -> None:
    """Limit a valid schema with each $ref replaced by its target. A recursive one counts once."""
    draft = specification_with(schema.get('$schema', ''), default=DRAFT202012)
    sizes: dict[int, int] = {}
    unfinished: set[int] = set()

    def expand(resource: Resource[Any], resolver: Any) -> tuple[int, bool]:
        """Its number of subschemas, and whether it leads back to one that is being expanded."""
        key = id(resource.contents)
        if key in unfinished or not isinstance(resource.contents, dict):
            return 1, key in unfinished
        if key in sizes:
            return sizes[key], False
        unfinished.add(key)
        parts = [expand(each, resolver.in_subresource(each)) for each in resource.subresources()]
        if '$ref' in resource.contents:
            with suppress(Unresolvable):  # That is an error only if an answer gets there.
                target = resolver.lookup(resource.contents['$ref'])
                parts.append(expand(draft.create_resource(target.contents), target.resolver))
        unfinished.remove(key)
        size = 1 + sum(size for size, _ in parts)
        is_recursive = any(is_recursive for _, is_recursive in parts)
        if size > MAX_EXPANDED_SUBSCHEMAS:
            raise BadRequestError(
                f'json_schema has more than {MAX_EXPANDED_SUBSCHEMAS:,} subschemas once its $refs '
                'are expanded. Use fewer $refs inside $defs.'
            )
        sizes[key] = 1 if is_recursive else size
        return size, is_recursive

    root = draft.create_resource(schema)
    uri = root.id() or ''
    # referencing misreads a few forms of the old drafts. The sandbox still bounds those.
    with suppress(AttributeError):
        expand(root, Registry().with_resource(uri, root).crawl().resolver(uri))
