"""CameraInfo, depth and transform messages, with the fields that rclpy and rosbags give them."""

from types import SimpleNamespace

import numpy as np

BODY_TO_OPTICAL = (-0.5, 0.5, -0.5, 0.5)


def header(seconds=0.0, frame_id=''):
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=frame_id)


def transform(parent, child, seconds=0.0, position=(0, 0, 0), orientation=(0, 0, 0, 1)):
    translation = SimpleNamespace(**dict(zip('xyz', map(float, position), strict=True)))
    rotation = SimpleNamespace(**dict(zip('xyzw', map(float, orientation), strict=True)))
    return SimpleNamespace(
        header=header(seconds, parent),
        child_frame_id=child,
        transform=SimpleNamespace(translation=translation, rotation=rotation),
    )


def window(x_offset=0, y_offset=0, width=0, height=0):
    return SimpleNamespace(**locals(), do_rectify=False)


def camera_info(width=640, height=480, focal=500.0, **fields):
    """An ideal camera whose axis goes through the middle of the image."""
    k = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    ideal = {
        'header': header(),
        'distortion_model': 'plumb_bob',
        'd': [0.0] * 5,
        'k': k.ravel().tolist(),
        'r': np.eye(3).ravel().tolist(),
        'p': np.column_stack([k, np.zeros(3)]).ravel().tolist(),
        'binning_x': 0,
        'binning_y': 0,
        'roi': window(),
    }
    return SimpleNamespace(width=width, height=height, **ideal | fields)


def depth_image(metres, seconds=0.0, frame_id='', encoding='32FC1', order='<', padding=0):
    values = metres if encoding == '32FC1' else np.nan_to_num(metres * 1000).round()
    rows = values.astype(order + ('f4' if encoding == '32FC1' else 'u2')).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=7)
    return SimpleNamespace(
        header=header(seconds, frame_id),
        height=metres.shape[0],
        width=metres.shape[1],
        encoding=encoding,
        is_bigendian=int(order == '>'),
        step=rows.shape[1],
        data=rows.tobytes(),
    )
