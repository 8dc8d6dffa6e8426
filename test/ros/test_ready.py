import os
import sys
from unittest import mock

import pytest

from axvlm_ros.ros.tools.processes import isolate
from axvlm_ros.ros.tools.wait import main


def test_an_invalid_node_name_prints_the_usage(monkeypatch):
    monkeypatch.setattr(sys, 'argv', ['vlm_wait', '--help'])
    with mock.patch.dict(os.environ):
        isolate()
        with pytest.raises(SystemExit, match='Usage: vlm_wait'):
            main()
