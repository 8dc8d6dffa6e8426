import pickle
import subprocess
from pathlib import Path

import pytest

REFERENCE = Path(__file__).with_name('ros_reference.py')


@pytest.fixture
def ros_reference():
    """Calls a function of ros_reference.py in the system's Python."""

    def call(name, *arguments):
        command, request = (
            ['env', '/usr/bin/python3', '-I', REFERENCE],
            pickle.dumps((name, arguments)),
        )
        done = subprocess.run(command, input=request, capture_output=True)
        if done.returncode == 127 or b'ModuleNotFoundError' in done.stderr:
            pytest.skip('needs tf2: sudo apt-get install python3-tf2 python3-image-geometry')
        assert not done.returncode, done.stderr.decode()
        return pickle.loads(done.stdout)

    return call
