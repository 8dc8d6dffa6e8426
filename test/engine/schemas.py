"""Schemas that are costly, and schemas that users really write."""

BACKTRACKS = r'^(\w+\s?)*$'
SENTENCE = 'There is a wooden table with two chairs standing beside the kitchen window.'


def doubled(times, keyword='allOf'):
    """Each definition refers twice to the one before it."""
    steps = {f'd{n + 1}': {keyword: [{'$ref': f'#/$defs/d{n}'}] * 2} for n in range(times)}
    return {'$defs': {'d0': {'type': 'integer'}, **steps}, '$ref': f'#/$defs/d{times}'}


def nested(times, wrap, innermost):
    for _ in range(times):
        innermost = wrap(innermost)
    return innermost


def _record(**properties):
    return {'type': 'object', 'properties': properties, 'required': list(properties)}


_OPTIONAL = {  # As pydantic writes it.
    'anyOf': [{'$ref': '#/$defs/Thing'}, {'type': 'null'}],
    'default': None,
    'title': 'Thing',
    'description': 'What is there.',
}
_LABEL = {'enum': [f'label {number}' for number in range(1203)]}
_OPERAND = {'anyOf': [{'type': 'integer'}, *({'$ref': f'#/$defs/op{n}'} for n in range(12))]}

# Each with an answer that it accepts.
REALISTIC = {
    'a model of 100 fields': (
        _record(**{f'f{n}': _OPTIONAL for n in range(100)})
        | {'$defs': {'Thing': _record(label=_LABEL, count={'type': 'integer', 'minimum': 0})}},
        {f'f{n}': {'label': 'label 7', 'count': n} for n in range(100)},
    ),
    'a tree': (
        _record(name={'type': 'string'}, parts={'type': 'array', 'items': {'$ref': '#'}}),
        nested(20, lambda part: {'name': 'a', 'parts': [part]}, {'name': 'b', 'parts': []}),
    ),
    'twelve types that refer to each other': (
        _OPERAND
        | {
            '$defs': {f'op{n}': _record(op={'const': n}, a=_OPERAND, b=_OPERAND) for n in range(12)}
        },
        {'op': 3, 'a': 1, 'b': {'op': 0, 'a': 2, 'b': 3}},
    ),
    'a long array': ({'type': 'array', 'minItems': 5000}, [0] * 5000),
    'a pattern': ({'type': 'string', 'pattern': BACKTRACKS}, 'two chairs'),
}
