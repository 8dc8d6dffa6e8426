"""The times of a check."""

import math
from dataclasses import dataclass

from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.question_spec import Fields, refuse_both
from axvlm_ros.replay.yaml_fields import Field

MAX_SAMPLES = 100_000
SPAN_KEYS = ('from', 'to', 'every', 'min_share')


@dataclass(frozen=True)
class Span:
    """Seconds from the source's start, both ends included; no `last` means the source's end."""

    first: float
    last: float | None
    every: float = 1.0
    min_share: float = 1.0

    def times(self, duration: float, hint: str = '') -> list[float]:
        last = max(self.first, duration) if self.last is None else self.last
        steps = (last - self.first) / self.every + 1e-9
        if steps >= MAX_SAMPLES:
            raise BadRequestError(
                f"The span has over {MAX_SAMPLES:,} times; shorten it, or raise 'every'.{hint}"
            )
        return [round(self.first + n * self.every, 9) for n in range(math.floor(steps) + 1)]


def read_span(check: Field, fields: Fields, every: float) -> Span:
    refuse_both(fields, ('at',), SPAN_KEYS)
    if 'at' in fields:
        return Span(fields['at'].number(), fields['at'].number())
    if not fields.keys() & {'from', 'to', 'every'}:
        raise check.error(
            "the check has no time; give 'at', or 'from', 'to' and 'every'. 'from: 0' takes the "
            'whole source.'
        )
    first = fields['from'].number() if 'from' in fields else 0.0
    return Span(
        first,
        fields['to'].number(first) if 'to' in fields else None,
        fields['every'].number(0.001) if 'every' in fields else every,
        fields['min_share'].number(0.001, 1) if 'min_share' in fields else 1.0,
    )
