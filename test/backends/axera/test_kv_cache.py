"""The KV cache on the device, and the fallback to axengine's `run`."""

import sys

import pytest

import axvlm_ros
from axvlm_ros.engine import Cancel, Request
from axvlm_ros.errors import ModelError
from test.families.tiny import pattern
from test.simulator.npu import PROVIDERS

pytest_plugins = ['test.simulator.fixtures']


def ask(package, **options):
    with axvlm_ros.load(package, **options) as vlm:
        answer = vlm.ask(pattern(320, 240), max_tokens=24)
        assert answer.usage.generated_tokens == 24
        return vlm.facts['KV cache'], answer.text, vlm.check(pattern(320, 240), ['Is it?', 'Dark?'])


@pytest.mark.parametrize('in_place', [False, True], ids=['appended', 'in_place'])
def test_every_provider_and_mode_gives_the_same_tokens(npu, tiny_minicpm, in_place):
    package = tiny_minicpm.package(in_place=in_place)
    _, *expected = ask(package, npu_kv_cache='host')
    for provider in PROVIDERS:
        for asked, used in {'auto': 'device', 'host': 'host'}.items():
            assert ask(package, npu_provider=provider, npu_kv_cache=asked) == (used, *expected)


@pytest.mark.parametrize('provider', PROVIDERS)
def test_a_token_moves_no_cache_and_makes_three_calls_a_layer_on_a_card(
    npu, tiny_minicpm, provider
):
    with axvlm_ros.load(tiny_minicpm.package(), npu_provider=provider) as vlm:
        pieces = vlm.generate(Request('What?'), Cancel())
        next(pieces)
        npu.runs.clear()
        npu.bytes = npu.calls = 0
        next(pieces)
        tokens = npu.runs.count(('post', 0))
        assert npu.bytes / tokens < 1023 * 64 * 2 / 10  # A tenth of one layer's keys.
        assert npu.calls / tokens == {'board': 3 * 5 + 7, 'card': 3 * 3 + 7}[provider]


@pytest.mark.parametrize('provider', PROVIDERS)
def test_a_driver_that_loses_writes_falls_back_with_a_warning(npu, tiny_minicpm, caplog, provider):
    expected = ask(tiny_minicpm.package(), npu_kv_cache='host')
    npu.lose_writes = 1
    assert ask(tiny_minicpm.package(), npu_provider=provider) == expected
    assert "cannot stay on the device (its logits differ from those of axengine's" in caplog.text


def test_a_refused_binding_is_undone_before_the_fallback(npu, tiny_minicpm, caplog):
    expected = ask(tiny_minicpm.package(), npu_kv_cache='host')
    axengines_own_calls = 3 * 5 + 1 + 2 + 1
    npu.fail('axclrtEngineSetInputBufferByIndex', after=axengines_own_calls + 4)
    assert ask(tiny_minicpm.package(), npu_provider='card') == expected
    assert 'refused to bind a buffer' in caplog.text


@pytest.mark.parametrize(
    ('provider', 'module', 'name'),
    [('board', '_axe_capi', 'sys_lib'), ('card', '_axclrt_capi', 'axclrt_cffi')],
)
def test_an_axengine_with_other_private_names_still_answers(
    npu, tiny_minicpm, monkeypatch, caplog, provider, module, name
):
    expected = ask(tiny_minicpm.package(), npu_provider=provider, npu_kv_cache='host')
    monkeypatch.delattr(sys.modules[f'axengine.{module}'], name)
    assert ask(tiny_minicpm.package(), npu_provider=provider) == expected
    assert 'private names are not those of 0.1.3' in caplog.text
    assert 'NPU memory may stay in use' in caplog.text
    npu.buffers = npu.models = 0


def test_asking_for_the_device_makes_the_fallback_an_error(npu, tiny_minicpm):
    npu.lose_writes = 1
    with pytest.raises(ModelError, match=r'cannot stay on the device .*npu_kv_cache to auto'):
        axvlm_ros.load(tiny_minicpm.package(), npu_kv_cache='device')
