"""The finder and a VLM on one NPU, from several threads."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import axvlm_ros
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import CanceledError, NotReadyError
from test.backends.axera import programs
from test.backends.axera.test_lifecycle import SMALL
from test.finder.test_npu import on_both
from test.pictures import CAT, COFFEE
from test.simulator.npu import CLEAN, environment, read_report

pytest_plugins = ['test.simulator.fixtures']


def on_a_new_thread(function, *arguments, **keywords):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments, **keywords).result()


@on_both
@pytest.mark.parametrize('first', ['finder', 'vlm'])
def test_npu_is_shared_with_a_vlm_and_either_may_close_first(
    npu, load, tiny_minicpm, provider, first
):
    def repeat(name):
        """Until it is closed, always with the result that it gave alone."""
        with suppress(NotReadyError):
            while True:
                assert work[name]() == alone[name]
                rounds[name].release()

    def wait_for_rounds(*names):
        assert all(rounds[name].acquire(timeout=60) for name in names * 3)

    stdout, vlm_package = sys.stdout, tiny_minicpm.package(**SMALL)
    with ThreadPoolExecutor(3) as threads:
        loading = threads.submit(load, npu_provider=provider)
        vlm = on_a_new_thread(axvlm_ros.load, vlm_package, npu_provider=provider)
        siglip, close_finder = loading.result()
        work = {
            'cat': lambda: siglip.embed_picture(CAT, Cancel()).tolist(),
            'finder': lambda: siglip.embed_picture(COFFEE, Cancel()).tolist(),
            'vlm': lambda: vlm.ask(None, max_tokens=2).text,
        }
        vlm.ask(None, max_tokens=2)  # From now on its prompt is cached.
        alone = {name: run() for name, run in work.items()}
        rounds = {name: threading.Semaphore(0) for name in work}
        close = {'finder': close_finder, 'vlm': vlm.close}
        running = [threads.submit(repeat, name) for name in work]
        try:
            wait_for_rounds(*work)
            on_a_new_thread(close.pop(first))
            [other] = close
            assert work[other]() == alone[other]
        finally:
            close_finder()
            vlm.close()
        assert [future.exception() for future in running] == [None] * 3
    assert npu.leaks == CLEAN
    assert sys.stdout is stdout


@on_both
def test_npu_finder_waits_for_a_vlms_pass_until_canceled(npu, load, tiny_minicpm, provider):
    class CancelWhileWaiting(Cancel):
        def check(self):
            if next(checks) == 2:
                self.set()
            super().check()

    def embed_in_mid_pass(*_):
        npu.before_run.clear()
        with pytest.raises(CanceledError):
            siglip.embed_picture(CAT, CancelWhileWaiting())

    (siglip, _), checks = load(npu_provider=provider), iter(range(3))
    with axvlm_ros.load(tiny_minicpm.package(**SMALL), npu_provider=provider) as vlm:
        npu.before_run.append(embed_in_mid_pass)
        vlm.ask(None, max_tokens=1)
    assert not list(checks)
    assert ('siglip_vision', 0) not in npu.runs


def test_npu_finder_beside_no_npu_vlm_is_freed_on_sigterm(package, tmp_path, request):
    process = subprocess.Popen(
        programs.command(programs.embed_forever, package, 'card'),
        env=os.environ | environment(report=tmp_path / 'report'),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    request.addfinalizer(process.kill)
    assert process.stdout.readline() == 'embedding\n'
    process.terminate()
    assert (process.communicate(timeout=120)[1], process.returncode) == ('', 128 + signal.SIGTERM)
    assert read_report(tmp_path / 'report').leaks == CLEAN
