"""The cameras that some page is looking at. The console subscribes to no other."""

from typing import Any

from axvlm_ros.console.live_view import LiveView
from axvlm_ros.console.pictures import Geometry
from axvlm_ros.ros.tools.camera_feed import CameraFeed
from axvlm_ros.ros.tools.remote_node import RemoteNode


def camera_topic(remote: RemoteNode, camera: str) -> str:
    """From the health report, which has it after remapping. Empty while that is unknown."""
    health = remote.health.get(f'camera {camera}')
    return str(health.values.get('topic', '')) if health else ''


class LiveViews:
    def __init__(self, node: Any, remote: RemoteNode) -> None:
        self._node = node
        self._remote = remote
        self._by_camera: dict[str, LiveView] = {}

    def open(self, camera: str) -> LiveView | None:
        """None for a camera that the node has not reported."""
        settings, topic = self._remote.settings, camera_topic(self._remote, camera)
        if camera not in self._by_camera and settings and camera in settings.cameras and topic:
            feed = CameraFeed(self._node, topic, settings.camera[camera])
            feed.tick()
            self._by_camera[camera] = LiveView(feed, settings.max_frame_age)
        if view := self._by_camera.get(camera):
            view.viewers += 1
        return view

    def leave(self, camera: str, view: LiveView) -> None:
        view.viewers -= 1
        if not view.viewers and not view.is_closed:
            self._by_camera.pop(camera).close()

    def geometry(self, camera: str) -> Geometry | None:
        """Of the picture that the pages were last sent."""
        view = self._by_camera.get(camera)
        return view.latest.geometry if view and view.latest else None

    def tick(self) -> None:
        settings = self._remote.settings
        for camera, view in self._by_camera.items():
            if settings and camera in settings.cameras:
                view.feed.settings = settings.camera[camera]
                view.max_frame_age = settings.max_frame_age
            view.feed.tick()

    def close(self) -> None:
        """Their pages then open them anew."""
        while self._by_camera:
            self._by_camera.popitem()[1].close()
