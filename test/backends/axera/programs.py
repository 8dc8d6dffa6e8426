"""Programs that the tests run as processes of their own, to see how each one ends.

python -m test.backends.axera.programs FUNCTION ARGUMENT...
"""

import atexit
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import axvlm_ros
from axvlm_ros.backends.axera import Npu, vendor
from axvlm_ros.engine import Cancel, LoadJob, Options
from axvlm_ros.errors import NotReadyError
from axvlm_ros.finder.npu import NpuSiglip


def command(function, *arguments):
    """The command line that runs one of the functions below."""
    return [sys.executable, '-m', __name__, function.__name__, *arguments]


def start_driver(provider):
    Npu(provider)


def exit_without_closing(package, provider):
    vlm = axvlm_ros.load(package, npu_provider=provider)
    vlm.ask(None, max_tokens=2)
    assert 'torch' not in sys.modules
    return vlm


def load_on_another_thread(package, provider):
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: axvlm_ros.load(package, npu_provider=provider).close()).result()


def exit_while_a_daemon_thread_loads(package, provider):
    def open_until_exit(*arguments, **keywords):
        session = open_session(*arguments, **keywords)
        atexit.register(exiting.set)
        loading.set()
        exiting.wait()
        return session

    def load():
        with suppress(NotReadyError):
            axvlm_ros.load(package, npu_provider=provider)

    loading, exiting, axengine = threading.Event(), threading.Event(), vendor.import_axengine()
    open_session, axengine.InferenceSession = axengine.InferenceSession, open_until_exit
    threading.Thread(target=load, daemon=True).start()
    loading.wait()


def answer_forever(package, provider):
    _stream_forever(axvlm_ros.load(package, npu_provider=provider))


def answer_on_a_daemon_thread(package, provider):
    vlm = axvlm_ros.load(package, npu_provider=provider)
    try:
        threading.Thread(target=_stream_forever, args=[vlm], daemon=True).start()
        while True:  # Python misses a signal that comes just as an endless wait begins.
            threading.Event().wait(0.1)
    except KeyboardInterrupt:
        threading.excepthook = lambda arguments: None


def embed_forever(package, provider):
    with ThreadPoolExecutor() as pool:
        job = LoadJob(Path(package), Options(npu_provider=provider))
        siglip = pool.submit(NpuSiglip, job).result()
    while True:
        siglip.embed_sentence('a cup', Cancel())
        print('embedding', flush=True)


def wait_for_rclpy_shutdown(package, provider):
    import rclpy

    # With no KeyboardInterrupt, only rclpy's own handlers can end the loop.
    signal.signal(signal.SIGINT, lambda *_: None)
    rclpy.init()
    vlm = axvlm_ros.load(package, npu_provider=provider)
    print('waiting', flush=True)
    while rclpy.ok():
        time.sleep(0.05)
    print('shut down')
    return vlm


def _stream_forever(vlm):
    while True:
        for _ in vlm.stream(None, max_tokens=900):
            print('answering', flush=True)


if __name__ == '__main__':
    still_open = globals()[sys.argv[1]](*sys.argv[2:])
