"""NPU memory is freed however a model or process ends. The `npu` fixture checks for leaks."""

import gc
import logging
import os
import signal
import subprocess
from pathlib import Path

import pytest

import axvlm_ros
from axvlm_ros.backends.axera.board import BoardIo
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import CanceledError, ModelError
from test.backends.axera import programs
from test.simulator.npu import CLEAN, PROVIDERS, environment, read_report

pytest_plugins = ['test.simulator.fixtures']
pytestmark = pytest.mark.filterwarnings('error::pytest.PytestUnraisableExceptionWarning')

SMALL = {'chunk': 32, 'decode': (95,), 'prefill': (0, 32)}


def reset_signals():
    """A shell's background job starts with SIGINT ignored, and one under nohup with SIGHUP."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture
def start(tiny_minicpm, tmp_path, request):
    """Starts one of `programs`. The simulator leaves its report in `tmp_path`."""

    def start_program(provider, program):
        process = subprocess.Popen(
            programs.command(program, tiny_minicpm.package(), provider),
            env=os.environ | environment(report=tmp_path / 'report'),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=reset_signals,
        )
        request.addfinalizer(process.kill)
        return process

    return start_program


@pytest.mark.parametrize('provider', PROVIDERS)
def test_fifty_loads_and_closes_leak_nothing(npu, tiny_minicpm, provider):
    def mappings():
        gc.collect()
        process = Path('/proc/self')
        return (process / 'maps').read_text().count(str(package)), len([*process.glob('fd/*')])

    package = tiny_minicpm.package(**SMALL)
    before = mappings()
    for cycle in range(50):
        mode = ('device', 'host')[cycle % 2]
        with axvlm_ros.load(package, npu_provider=provider, npu_kv_cache=mode) as vlm:
            assert npu.buffers == 3 * 8 + 2 + 3 + 2
        assert npu.leaks == CLEAN
    del vlm
    assert mappings() == before


@pytest.mark.parametrize(
    ('provider', 'call', 'after'),
    [
        ('board', 'AX_ENGINE_CreateHandleV2', 0),
        ('board', 'AX_ENGINE_CreateHandleV2', 5),
        ('board', 'AX_ENGINE_CreateContextV2', 2),
        ('board', 'AX_SYS_MemAllocCached', 3),
        ('board', 'AX_SYS_MemAllocCached', 21),
        ('card', 'axclrtSetDevice', 1),
        ('card', 'axclrtEngineLoadFromFile', 5),
        ('card', 'axclrtEngineCreateContext', 2),
        ('card', 'axclrtEngineCreateIO', 2),
        ('card', 'axclrtMalloc', 3),
        ('card', 'axclrtMalloc', 21),
    ],
)
def test_a_half_failed_load_names_the_file_and_leaks_nothing(
    npu, tiny_minicpm, provider, call, after
):
    npu.fail(call, after)
    with pytest.raises(ModelError, match=r'The NPU cannot load \S+\.axmodel .*simulated'):
        axvlm_ros.load(tiny_minicpm.package(**SMALL), npu_provider=provider)


def test_a_load_reports_progress_and_can_be_canceled(npu, tiny_minicpm, caplog, monkeypatch):
    cancel = Cancel()
    caplog.set_level(logging.INFO, 'axvlm_ros')
    monkeypatch.setattr(caplog.handler, 'filters', [lambda _: npu.loads < 2 or not cancel.set()])
    with pytest.raises(CanceledError):
        axvlm_ros.load(tiny_minicpm.package(**SMALL), cancel=cancel)
    assert caplog.messages == [
        'Loading 1 of 6 on the NPU: llama_p32_l0_together.axmodel',
        'Loading 2 of 6 on the NPU: llama_post.axmodel',
        'Loading 3 of 6 on the NPU: siglip.axmodel',
    ]


@pytest.mark.parametrize('provider', PROVIDERS)
def test_a_model_left_open_is_freed_silently_at_exit(start, tmp_path, provider):
    process = start(provider, programs.exit_without_closing)
    assert (*process.communicate(timeout=120), process.returncode) == ('', '', 0)
    assert read_report(tmp_path / 'report').leaks == CLEAN


@pytest.mark.parametrize(
    ('provider', 'program'),
    [
        ('card', programs.load_on_another_thread),
        ('card', programs.exit_while_a_daemon_thread_loads),
        ('board', programs.exit_while_a_daemon_thread_loads),
    ],
)
def test_the_driver_stops_cleanly_though_the_main_thread_never_used_it(
    start, tmp_path, provider, program
):
    process = start(provider, program)
    assert (*process.communicate(timeout=120), process.returncode) == ('', '', 0)
    report = read_report(tmp_path / 'report')
    assert report.loads
    assert report.leaks == CLEAN


@pytest.mark.parametrize(
    ('provider', 'number'),
    [('board', signal.SIGTERM), ('card', signal.SIGTERM), ('board', signal.SIGHUP)],
)
def test_a_signal_in_mid_answer_leaks_nothing(start, tmp_path, provider, number):
    process = start(provider, programs.answer_forever)
    assert process.stdout.readline() == 'answering\n'
    process.send_signal(number)
    assert (process.communicate(timeout=120)[1], process.returncode) == ('', 128 + number)
    assert read_report(tmp_path / 'report').leaks == CLEAN


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_a_signal_still_reaches_the_handlers_that_rclpy_set(start, tmp_path, number):
    process = start('board', programs.wait_for_rclpy_shutdown)
    assert process.stdout.readline() == 'waiting\n'
    process.send_signal(number)
    assert (process.communicate(timeout=30)[0], process.returncode) == ('shut down\n', 0)
    assert read_report(tmp_path / 'report').leaks == CLEAN


def test_ctrl_c_frees_a_model_that_a_daemon_thread_is_using(start, tmp_path):
    process = start('card', programs.answer_on_a_daemon_thread)
    assert process.stdout.readline() == 'answering\n'
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=120)
    assert read_report(tmp_path / 'report').leaks == CLEAN


@pytest.mark.usefixtures('ctrl_c_raises')
@pytest.mark.parametrize('step', ['__init__', 'free'])
def test_ctrl_c_waits_until_a_graph_is_loaded_or_all_are_freed(
    npu, tiny_minicpm, monkeypatch, step
):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        original(*arguments)

    original = getattr(BoardIo, step)
    monkeypatch.setattr(BoardIo, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        axvlm_ros.load(tiny_minicpm.package(**SMALL), npu_provider='board').close()


def test_a_programs_own_signal_handler_is_left_alone(npu, tiny_minicpm):
    def handler(number, frame):
        pytest.fail('No signal was sent.')

    previous = signal.signal(signal.SIGTERM, handler)
    axvlm_ros.load(tiny_minicpm.package(**SMALL)).close()
    assert signal.signal(signal.SIGTERM, previous) is handler
