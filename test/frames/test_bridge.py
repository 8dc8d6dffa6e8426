"""The real cv_bridge as the reference, and as the fallback."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Kind, bridge, decode, kind_of
from test.frames.cameras import BAYER, PLAIN, QUARTERS, compressed, image, sensor_values

SYSTEM_PYTHON = '/usr/bin/python3'
REFERENCE = Path(__file__).with_name('cv_bridge_reference.py')


@pytest.fixture(scope='module')
def real_bridge():
    """The folder that holds the system's cv_bridge."""
    where = 'import cv_bridge; print(cv_bridge.__path__[0])'
    found = subprocess.run(['env', SYSTEM_PYTHON, '-Ic', where], capture_output=True, text=True)
    if found.returncode:
        pytest.skip('needs the real cv_bridge: sudo apt-get install python3-cv-bridge')
    return Path(found.stdout.strip()).parent


@pytest.fixture
def fresh_bridge():
    bridge._bridge_crashes.cache_clear()
    yield
    bridge._bridge_crashes.cache_clear()
    sys.modules.pop('cv_bridge', None)


def test_every_pixel_matches_cv_bridge(real_bridge):
    random = np.random.default_rng(0)
    messages = {codec: compressed(QUARTERS, codec, codec) for codec in ('jpeg', 'png')}
    for encoding in [*PLAIN, *BAYER, 'yuv422', 'mono8', 'mono16']:
        like = sensor_values(QUARTERS, encoding.replace('mono', 'bayer_rggb'))
        noise = random.integers(0, 256**like.itemsize, like.shape, like.dtype)
        messages[encoding] = image(noise, encoding)
        messages[f'{encoding}, big-endian'] = image(noise, encoding, big_endian=True)
    reference = subprocess.check_output(
        [SYSTEM_PYTHON, '-I', REFERENCE], input=pickle.dumps(list(messages.values()))
    )
    expected = dict(zip(messages, pickle.loads(reference), strict=True))
    assert [name for name in messages if decode(messages[name]).tobytes() != expected[name]] == []


def test_an_unknown_encoding_goes_to_cv_bridge(tmp_path, monkeypatch, fresh_bridge):
    (tmp_path / 'cv_bridge.py').write_text(
        'import numpy\n'
        'class CvBridge:\n'
        '    def imgmsg_to_cv2(self, message, encoding):\n'
        "        return numpy.full((2, 2, 3), 7 * (encoding == 'rgb8'), 'uint8')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert (decode(image(QUARTERS[..., 0], 'future8')) == 7).all()


def test_a_cv_bridge_that_crashes_is_never_imported(tmp_path, monkeypatch, fresh_bridge):
    (tmp_path / 'cv_bridge.py').write_text('import signal; signal.raise_signal(signal.SIGKILL)')
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(BadFrameError, match='crashes with this version of numpy'):
        decode(image(QUARTERS[..., 0], 'future8'))


def test_without_cv_bridge_an_unknown_encoding_lists_the_known(monkeypatch, fresh_bridge):
    monkeypatch.setitem(sys.modules, 'cv_bridge', None)
    message = image(QUARTERS[..., 0], 'future8')
    assert kind_of(message) is Kind.UNKNOWN
    with pytest.raises(BadFrameError, match=r"'future8' is unknown.*rgb8.*nv12"):
        decode(message)


def test_a_cv_bridge_built_for_another_numpy_cannot_crash_us(real_bridge):
    command = [sys.executable, Path(__file__).with_name('decode_unknown_encoding.py'), real_bridge]
    assert "'16UC3' is unknown" in subprocess.check_output(command, text=True)
