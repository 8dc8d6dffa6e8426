"""Requests, answers and prompts; generation, decisions and prefix caching."""

from axvlm_ros.engine.answer import Answer, Header, Region, Roi, Stamp, Usage
from axvlm_ros.engine.arrays import Bools, Floats, Ints
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.decoder import Chunk, Decoder
from axvlm_ros.engine.description import DEFAULT_QUESTION
from axvlm_ros.engine.family import Family
from axvlm_ros.engine.local import LocalVlm
from axvlm_ros.engine.options import LoadJob, Options
from axvlm_ros.engine.prompt import Insert, Memory, Prompt, Source
from axvlm_ros.engine.request import Request, Sampling, Turn
from axvlm_ros.engine.sighting import Sighting
from axvlm_ros.engine.tokenizer import JsonTokenizer, Tokenizer
from axvlm_ros.engine.vlm import Vlm

__all__ = [
    'DEFAULT_QUESTION', 'Answer', 'Bools', 'Cancel', 'Chunk', 'Decoder', 'Family', 'Floats',
    'Header', 'Insert', 'Ints', 'JsonTokenizer', 'LoadJob', 'LocalVlm', 'Memory', 'Options',
    'Prompt', 'Region', 'Request', 'Roi', 'Sampling', 'Sighting', 'Source', 'Stamp', 'Tokenizer',
    'Turn', 'Usage', 'Vlm',
]  # fmt: skip
