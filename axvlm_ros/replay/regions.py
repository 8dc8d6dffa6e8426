"""A region of interest as users type it: in a spec, or after --roi."""

import re
from collections.abc import Sequence

import yaml

from axvlm_ros.engine import Roi
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.yaml_fields import Field

_KEYS = ('x_offset', 'y_offset', 'width', 'height')


def parse_roi(text: str) -> Roi:
    """X,Y,WIDTH,HEIGHT, with commas or spaces."""
    return _roi(re.split(r'\s*,\s*|\s+', text.strip()), '--roi', 'X,Y,WIDTH,HEIGHT')


def read_roi(roi: Field) -> Roi:
    """A list, or the fields of sensor_msgs/RegionOfInterest. The node ignores `do_rectify` too."""
    if isinstance(roi.node, yaml.MappingNode):
        fields = roi.mapping((*_KEYS, 'do_rectify'))
        words = [fields[key].text() if key in fields else '0' for key in _KEYS]
    else:
        words = [item.text() for item in roi.items()]
    try:
        return _roi(words, "'roi'", '[x, y, width, height]')
    except BadRequestError as error:
        raise roi.error(str(error)) from error


def _roi(words: Sequence[str], name: str, form: str) -> Roi:
    numbers = [re.fullmatch(r'([0-9]{1,9})(\.0*)?', word) for word in words]
    if len(numbers) != len(_KEYS) or not all(numbers):
        raise BadRequestError(
            f"{name} is '{', '.join(words)[:80]}'; write {form}: four whole numbers of pixels, "
            '0 or more.'
        )
    roi = Roi(*(int(number[1]) for number in numbers if number))
    if roi != Roi() and not (roi.width and roi.height):
        raise BadRequestError(
            f'{name} is {roi.width}x{roi.height} pixels; give it a width and a height.'
        )
    return roi
