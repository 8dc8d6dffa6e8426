"""Loading, running and stopping a graph."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.engine import Cancel, LoadJob
from axvlm_ros.errors import CanceledError, ModelError
from test.backends.onnx.tiny import session_of

SMALL = np.eye(2, dtype=np.float32)


def powers(graph, x):
    for _ in range(2000):
        x = graph.op('MatMul', x, x)
    return x


def test_a_cancel_interrupts_a_running_graph_and_the_next_run_works(tmp_path, capfd):
    session, cancel = session_of(tmp_path, powers, SMALL), Cancel()
    threading.Timer(0.1, cancel.set).start()
    with pytest.raises(CanceledError) as caught:
        session.run({'x': np.eye(1500, dtype=np.float32)}, cancel)  # Minutes of work.
    assert 'terminate' in str(caught.value.__context__)
    np.testing.assert_array_equal(session.run({'x': SMALL}, Cancel())[0], SMALL)
    assert capfd.readouterr().err == ''


def test_a_failed_run_is_a_model_error(tmp_path):
    session = session_of(tmp_path, lambda graph, x: graph.op('MatMul', x, x), SMALL)
    with pytest.raises(ModelError, match=r'failed to run .*part\.onnx'):
        session.run({'x': np.ones((2, 3), np.float32)}, Cancel())


def test_a_damaged_graph_is_a_model_error(tmp_path):
    (tmp_path / 'bad.onnx').write_text('not a graph')
    with pytest.raises(ModelError, match=r'cannot load .*bad\.onnx'):
        Session(tmp_path / 'bad.onnx', LoadJob(tmp_path))


def test_telemetry_is_off_before_the_runtime_is_imported():
    environment = {k: v for k, v in os.environ.items() if k != 'ORT_DISABLE_TELEMETRY'}
    script = Path(__file__).with_name('import_backend.py')
    output = subprocess.check_output([sys.executable, script], env=environment, text=True)
    assert output.split() == ['1', 'False']
