"""A random world around a `Runtime`: cameras that fail, clocks that jump, and a moody model.

Each frame carries the truth about itself, so `soak.py` can judge the runtime without its help.
"""

import itertools
from dataclasses import dataclass, field

from axvlm_ros.engine import Header, Stamp
from test.dispatch.fakes import message_of
from test.pictures import plain

CAMERAS = ('front', 'rear')
COLOURS = ('red', 'green')
CONVERSATIONS = ('a', 'b', 'c')
_FAULTS = ('silent', 'black', 'white', 'garbage', 'frozen', 'late')
_SCENES = 24


@dataclass(frozen=True)
class Truth:
    """What stands in a frame's `frame_id`."""

    camera: str
    taken: float
    """Robot time at which it was taken."""
    first_sent: float
    """Earlier than `taken` if a frozen driver repeats it."""
    epoch: int
    """How often time had jumped back."""
    is_good: bool
    replaced: list[float] = field(default_factory=list, compare=False)
    """Robot time at which the next frame came, once it has."""

    def lstrip(self, characters):
        """Its name in TF."""
        return self.camera


class FaultyCamera:
    def __init__(self, name, rng):
        self.name = name
        self.fault = None
        self.faulty_since = 0.0
        self.last_seen = {}
        """By colour and level, the time at which a good frame that had it was last taken."""
        self.newest = None
        self._rng = rng
        self._stamps = itertools.count(1)
        self._scene = 0
        self._repeated = None

    def levels(self):
        """Red and green. No other camera or colour has them, and they recur only slowly."""
        base = 10 * (self._scene % _SCENES + 1) + 4 * CAMERAS.index(self.name)
        return base, base + 2

    def change(self, now):
        roll = self._rng.random()
        if roll < (0.03 if self.fault else 0.006):
            self.fault = None if self.fault else self._rng.choice(_FAULTS)
            self.faulty_since = now
        elif roll > 0.9 and self.fault != 'frozen':
            self._scene += 1

    def forget(self, now):
        self.last_seen.clear()
        self.newest = self._repeated = None
        self.faulty_since = now

    def next_frame(self, now, epoch):
        """The message and its delay; None while it is silent."""
        if self.fault == 'silent':
            return None
        delay = self._rng.choice((1.0, 5.0)) if self.fault == 'late' else 0.0
        if self.fault == 'frozen' and self._repeated:
            stamp, pixels, first_sent = self._repeated
        else:
            colour = {'black': (2, 2, 2), 'white': (255,) * 3}.get(self.fault)
            pixels = plain(colour or (*self.levels(), 100), 16, 12)
            stamp, first_sent = Stamp(next(self._stamps)), now - delay
            self._repeated = (stamp, pixels, first_sent) if self.fault == 'frozen' else None
        is_good = self.fault not in ('black', 'white', 'garbage')
        if self.newest:
            self.newest.replaced.append(now)
        self.newest = Truth(self.name, now - delay, first_sent, epoch, is_good)
        if is_good:
            for key in zip(COLOURS, pixels[0, 0, :2].tolist(), strict=True):
                self.last_seen[key] = max(now - delay, self.last_seen.get(key, -1e9))
        message = message_of(pixels, Header(stamp, self.newest))
        if self.fault == 'garbage':
            message.data = b'short'
        return message, delay


def random_query(rng):
    """The fields of a request, some of them bad."""
    kind = rng.choice(({}, {'yes_no': True}, {'yes_no': True}, {'choices': ['a', 'b']}))
    rare = (
        {'camera': 'nowhere'},
        {'frame_count': 3},
        {'stamp': rng.randrange(1, 10**15)},
        {'conversation': rng.choice(CONVERSATIONS)},
        {'conversation': f'once {rng.random()}'},
        {'images': [message_of(plain((0, 0, 0), 4, 4))]},
        {'timeout': 0.3},
    )
    camera = {'camera': rng.choice(('', *CAMERAS))}
    return {'question': 'Red?'} | camera | kind | (rng.choice(rare) if rng.random() < 0.4 else {})


def random_change(rng, watches):
    """New values for some parameters, as a client might set them."""
    name, camera = rng.choice('abc'), rng.choice(CAMERAS)
    question = {f'watch.{name}.question': f'Is {name} {rng.choice(COLOURS)}?'}
    return rng.choice(
        (
            {'watches': sorted({*watches} ^ {name})},
            {'watches': sorted({*watches, name})} | question,
            question,
            {f'watch.{name}.camera': camera},
            {f'watch.{name}.period': rng.choice((0.1, 0.5, 1.0, 4.0))},
            {f'camera.{camera}.detect_frozen': rng.random() < 0.5},
            {'max_frame_age': rng.choice((0.5, 2.0, 3.0))},
            {'frame_spacing': rng.choice((0.0, 0.5))},
            {'max_stamp_gap': rng.choice((0.0, 100.0))},
            {'conversation_timeout': rng.choice((3.0, 30.0))},
            {'caption_period': rng.choice((0.0, 2.0))},
            {'timeout': rng.choice((2.0, 20.0))},
            {'queue_size': rng.choice((2, 16))},
            {'queue_size': -1},
        )
    )
