"""The simulator exposes the driver misuse that the other tests rely on it to catch."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ml_dtypes import bfloat16

from axvlm_ros.backends.axera.npu import Npu
from axvlm_ros.errors import ModelError

pytest_plugins = ['test.simulator.fixtures']

HIDDEN = np.ones((1, 1, 256), bfloat16)


@pytest.fixture
def open_post(npu, tiny_minicpm, request):
    def open_on(provider, card=0):
        device = Npu(provider, card)
        request.addfinalizer(device.close)
        return device.open(tiny_minicpm.package() / 'minicpm-v-4_axmodel/llama_post.axmodel')

    return open_on


@pytest.mark.parametrize('missed', [None, '_flush', '_invalidate'])
def test_missed_cache_maintenance_on_the_board_gives_wrong_output(open_post, missed):
    graph = open_post('board')
    expected, io = graph.run({'input': -HIDDEN})['output'], graph.ports
    logits = graph.run({'input': HIDDEN})['output'].copy()
    if missed:
        setattr(io, missed, lambda *_: None)
    io.write(io.inputs[0], -HIDDEN)
    io.execute(0)
    io.read(io.outputs[0], logits)
    assert np.array_equal(logits, expected) == (missed is None)


@pytest.mark.parametrize('provider', ['board', 'card'])
def test_new_memory_is_nan_and_what_is_loaded_is_counted(npu, open_post, provider):
    io, contents = open_post(provider).ports, HIDDEN.copy()
    npu.bytes = 0
    io.read(io.inputs[0], contents)
    assert np.isnan(contents).all()
    assert (npu.bytes, npu.buffers, npu.loads) == (contents.nbytes, 2, 1)


def test_a_copy_past_the_end_of_a_buffer_is_a_fault(npu, open_post):
    io = open_post('card').ports
    with pytest.raises(ModelError, match='refused a copy'):
        io.write(io.inputs[0], np.zeros(HIDDEN.nbytes + 1, np.uint8))
    assert npu.last_fault == b'axclrtMemcpy: not a range of device memory'
    npu.reset()


def test_freeing_twice_is_a_fault(npu, open_post):
    io = open_post('board').ports
    buffer = io.inputs.pop()
    statuses = [io._system.AX_SYS_MemFree(buffer.address, buffer.pointer) for _ in range(2)]
    assert [bool(status) for status in statuses] == [False, True]
    assert npu.faults == 1
    npu.reset()


@pytest.mark.parametrize('provider', ['board', 'card'])
def test_two_threads_in_the_driver_at_once_are_a_fault(npu, open_post, provider):
    def write_to_the_other_graph(*_):  # Hooks run on a thread of their own, in mid-call.
        with pytest.raises(ModelError):
            other.write(other.inputs[0], HIDDEN)

    graph, other = open_post(provider), open_post(provider).ports
    npu.before_run.append(write_to_the_other_graph)
    graph.run({'input': HIDDEN})
    assert npu.last_fault.endswith(b'another thread is in the driver')
    npu.reset()


def test_a_thread_needs_the_context_of_the_models_own_card(npu, open_post):
    npu.cards = 2
    io, other_card = open_post('card').ports, open_post('card', 1).ports
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(io.execute, 0).exception()
        assert npu.last_fault.endswith(b'the thread has no context')
        thread.submit(other_card.attach_thread)
        assert thread.submit(io.execute, 0).exception()
        assert npu.last_fault.endswith(b'the model is on another card')
    npu.reset()
