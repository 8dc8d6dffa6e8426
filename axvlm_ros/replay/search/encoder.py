"""Frames to the finder's encodings: from the cache, from this process or from a cluster."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.engine import Cancel, Options, Sighting
from axvlm_ros.errors import BadFrameError, BadRequestError, ModelError, spelled
from axvlm_ros.extras import needs
from axvlm_ros.frames import Rgb
from axvlm_ros.replay.search.cache import DEFAULT_MB, EncodingCache, cache_key
from axvlm_ros.replay.search.recordings import SourceFrame

if TYPE_CHECKING:
    from axvlm_ros.finder.siglip_finder import SiglipFinder


def create_finder(**options: Any) -> 'SiglipFinder':
    with needs('cpu'):
        from axvlm_ros.finder.siglip_finder import SiglipFinder
    return SiglipFinder(Options(**options))


@dataclass(frozen=True)
class EncodedFrame:
    source: SourceFrame
    scene: Scene
    picture: Rgb = field(repr=False)
    key: str = ''
    encoding: bytes = field(default=b'', repr=False)


def decoded(frame: SourceFrame) -> EncodedFrame | BadFrameError:
    """The frame's picture, with no encoding yet."""
    try:
        scene = frame.scene()
        [picture] = scene.pictures()
    except BadFrameError as error:
        return error
    except BadRequestError as error:  # A roi outside one of a folder's pictures.
        return BadFrameError(str(error))
    return EncodedFrame(frame, scene, picture)


class FrameEncoder:
    """It needs no VLM, and loads the finder at the first sound frame."""

    def __init__(
        self, settings: Settings, scheduler: str | None = None, cache_mb: float = DEFAULT_MB
    ) -> None:
        with needs('cpu'):
            from axvlm_ros.backends.onnx.cache import cache_folder

        self.encoded = 0
        self.cached = 0
        self._settings = settings
        self._scheduler = scheduler
        self._cache = EncodingCache(cache_folder() / 'encodings', cache_mb)
        self._finder = create_finder(**settings.options)

    def encode(
        self, frames: Iterable[SourceFrame]
    ) -> Generator[EncodedFrame | BadFrameError, None, None]:
        """In order; for a frame that is blind or damaged, its error."""
        waiting: deque[EncodedFrame | BadFrameError] = deque()  # A cluster reads a few ahead.

        def misses() -> Iterator[EncodedFrame | None]:
            for frame in map(self._look_up, frames):
                waiting.append(frame)
                yield frame if isinstance(frame, EncodedFrame) and not frame.encoding else None

        run = self._encode_on_cluster if self._scheduler else self._encode_here
        with closing(run(misses())) as encodings:
            for encoding in encodings:
                frame = waiting.popleft()
                if isinstance(frame, BadFrameError):
                    yield frame
                elif encoding is None:
                    self.cached += 1
                    yield frame
                else:
                    self._cache.put(frame.key, encoding)
                    self.encoded += 1
                    yield replace(frame, encoding=encoding)

    def match(self, frame: EncodedFrame, things: Sequence[str], min_score: float) -> list[Sighting]:
        """Best first, in the pixels of the upright picture."""
        return self._finder.match(frame.encoding, things, min_score, Cancel())

    def close(self) -> None:
        self._finder.close()

    def _look_up(self, source: SourceFrame) -> EncodedFrame | BadFrameError:
        """Its encoding is empty unless the cache has it."""
        if isinstance(frame := decoded(source), BadFrameError):
            return frame
        key = cache_key(self._finder.encoding_space(Cancel()), frame.picture)
        return replace(frame, key=key, encoding=self._cache.get(key) or b'')

    def _encode_here(
        self, frames: Iterable[EncodedFrame | None]
    ) -> Generator[bytes | None, None, None]:
        for frame in frames:
            yield self._finder.encode(frame.picture, Cancel()) if frame else None

    def _encode_on_cluster(
        self, frames: Iterable[EncodedFrame | None]
    ) -> Generator[bytes | None, None, None]:
        with needs('cluster'):
            from axvlm_ros.replay.cluster import encode_on_cluster

        sources = (frame.source if frame else None for frame in frames)
        with closing(encode_on_cluster(str(self._scheduler), sources, self._settings)) as results:
            for result in results:
                if result and result.space != self._finder.encoding_space(Cancel()):
                    raise ModelError(
                        f"A worker's {spelled('finder_model')} has other weights than this "
                        "machine's. Give every machine the same files."
                    )
                yield result.encoding if result else None
