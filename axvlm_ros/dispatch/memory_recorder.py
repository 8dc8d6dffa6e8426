"""The memory worker's side: it keeps the file open, and saves the scenes that have changed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from axvlm_ros.dispatch.memory_sampler import Sample
from axvlm_ros.engine import Cancel
from axvlm_ros.engine.arrays import Floats
from axvlm_ros.engine.finder import Finder
from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Rgb
from axvlm_ros.frames.thumbnail import look_alike, make_thumbnail
from axvlm_ros.geometry.poses import Pose
from axvlm_ros.recall.file import StoreError
from axvlm_ros.recall.index import has_moved
from axvlm_ros.recall.snapshot import Snapshot
from axvlm_ros.recall.store import Store


@dataclass
class _LastScene:
    thumbnail: Rgb
    layout: tuple[int, ...]
    """The picture's shape, and the camera's rotation."""
    vector: Floats
    frame: int | None = None
    """Its id, once it is saved."""
    viewpoint: Pose | None = None


class Recorder:
    """Only tasks of the memory's worker may call it."""

    def __init__(self) -> None:
        self._store: Store | None = None
        self._refusal: tuple[object, str] | None = None
        self._last: dict[str, _LastScene] = {}

    @contextmanager
    def opened(self, name: str, finder: Finder, cancel: Cancel) -> Iterator[Store]:
        """The store, opened anew if its file was deleted or changed from outside.

        A file that is refused, or turns out to be damaged, is left alone until it changes.
        """
        path = Path(os.path.expanduser(name))  # noqa: PTH111 - `Path`'s raises for an unknown user.
        if self._refusal and self._refusal[0] == _signature(path):
            raise StoreError(self._refusal[1])
        try:
            if self._store is None or not self._store.is_current():
                self.close()
                self._store = Store(path, finder.vector_space(cancel))
            yield self._store
        except StoreError as error:
            if not error.transient:
                self.close()
                self._refusal = _signature(path), str(error)
            raise

    def close(self) -> None:
        if self._store:
            self._store.close()
        self._store = self._refusal = None
        self._last.clear()

    def record(
        self, store: Store, sample: Sample, finder: Finder, max_bytes: float, cancel: Cancel
    ) -> bool:
        """Return whether the file was written. Only a scene that has changed is encoded."""
        scene = sample.scene
        try:
            [picture] = scene.pictures()
        except BadFrameError:  # The camera's own diagnostic says why.
            return False
        thumbnail, last = make_thumbnail(picture), self._last.get(scene.camera)
        layout = *picture.shape, scene.rotate
        if not (last and last.layout == layout and look_alike(thumbnail, last.thumbnail)):
            vector = finder.embed_picture(picture, cancel)
            last = self._last[scene.camera] = _LastScene(thumbnail, layout, vector)
        pose = sample.viewpoint
        if pose and (not last.viewpoint or has_moved(last.viewpoint, pose)):
            last.frame = None
        if last.frame is None or not store.see_again(last.frame, sample.seen):
            source = {'seen': sample.seen, 'camera': scene.camera, 'header': scene.header}
            snapshot = Snapshot.of(picture, scene.rotate, viewpoint=pose, **source)
            last.frame, last.viewpoint = store.add(snapshot, last.vector, max_bytes), pose
        return True


def _signature(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
