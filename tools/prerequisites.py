"""Before anything is installed: name what this machine lacks, with the command that installs it."""

import importlib.util
import os
import platform
import shutil
import sys
import sysconfig
from pathlib import Path


def problems():
    if sys.version_info < (3, 10):  # noqa: UP036
        yield 'Python 3.10 or later is needed. Name one: make PYTHON=python3.12'
    if not importlib.util.find_spec('ensurepip'):
        yield "Python's venv module is missing. Run: sudo apt install python3-venv"
    if not Path(sysconfig.get_path('include'), 'Python.h').exists():
        yield "Python's headers are missing. Run: sudo apt install python3-dev"
    if not shutil.which(os.environ.get('CXX', 'c++')):
        yield 'There is no C++ compiler. Run: sudo apt install g++'
    if os.environ.get('ROS_DISTRO'):
        if not shutil.which('colcon'):
            yield 'colcon is missing. Run: sudo apt install python3-colcon-common-extensions'
    elif (platform.system(), platform.machine()) != ('Linux', 'x86_64'):
        yield (
            'ROS 2 comes as wheels only for x86-64 Linux. Install it (docs.ros.org), '
            'then run: source /opt/ros/<distribution>/setup.bash'
        )


if __name__ == '__main__':
    sys.exit('\n'.join(problems()) or None)
