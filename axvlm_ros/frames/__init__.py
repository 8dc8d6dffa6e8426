"""Converting camera messages, files and arrays to RGB arrays."""

from axvlm_ros.frames.encodings import Kind
from axvlm_ros.frames.messages import caveat, decode, kind_of
from axvlm_ros.frames.pictures import Picture, as_rgb
from axvlm_ros.frames.pixels import Rgb

__all__ = ['Kind', 'Picture', 'Rgb', 'as_rgb', 'caveat', 'decode', 'kind_of']
