from typing import Any


def is_video(message: Any) -> bool:
    return False


def lone_frame(message: Any) -> Any:
    raise NotImplementedError
