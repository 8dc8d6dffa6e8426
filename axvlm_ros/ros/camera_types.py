"""The message types that a camera may publish. Those of other packages count where they import."""

from contextlib import suppress
from importlib import import_module

from sensor_msgs.msg import CompressedImage, Image

from axvlm_ros.frames.foreign import FOREIGN_TYPES

IMAGE_TYPES = {'sensor_msgs/msg/Image': Image, 'sensor_msgs/msg/CompressedImage': CompressedImage}


def camera_types() -> dict[str, type]:
    """By name, the usual one first."""
    types = dict(IMAGE_TYPES)
    for name in FOREIGN_TYPES:
        package, _, kind = name.split('/')
        with suppress(ImportError, AttributeError):  # An old release may lack the type.
            types[name] = getattr(import_module(f'{package}.msg'), kind)
    return types


def missing_package(message_type: str) -> str:
    """For one of `FOREIGN_TYPES` that does not import: how to get it."""
    package = message_type.partition('/')[0]
    return (
        f'{message_type} needs the package {package}: '
        f'sudo apt install ros-$ROS_DISTRO-{package.replace("_", "-")}'
    )


def queue_depth(kind: type) -> int:
    """Only the newest picture matters, but video needs every packet, even after a stall."""
    return 5 if kind is Image else 64
