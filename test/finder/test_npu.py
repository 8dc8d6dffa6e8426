"""The vendor's SigLIP 2 package on the simulator. The `npu` fixture checks for leaks and misuse."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import numpy as np
import pytest
import torch
import transformers
from ml_dtypes import bfloat16
from PIL import Image

import axvlm_ros
from axvlm_ros.backends.axera import vendor
from axvlm_ros.engine import Cancel, LoadJob, Options
from axvlm_ros.errors import BadRequestError, CanceledError, ModelError, NotReadyError
from axvlm_ros.finder.npu import NpuSiglip, recognises
from axvlm_ros.finder.siglip_finder import SiglipFinder
from test.backends.axera import programs
from test.backends.axera.test_lifecycle import SMALL
from test.finder.tiny import VOCABULARY, write_tiny_siglip
from test.pictures import CAT, COFFEE
from test.recall.robot import Robot
from test.simulator import packages
from test.simulator.npu import CLEAN, PROVIDERS, environment, read_report

pytest_plugins = ['test.simulator.fixtures']

VISION, TEXT = map(packages.SIGLIP2_GRAPH.format, ('vision', 'text'))
TOKENIZER = 'tokenizer/tokenizer.json'
SENTENCE = 'a photo of a cup.'
LFS_POINTER = b'version https://git-lfs.github.com/spec/v1\n'

on_both = pytest.mark.parametrize('provider', PROVIDERS)


@pytest.fixture(scope='module')
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp('siglip')
    write_tiny_siglip(folder)
    # With the real one's normaliser and special tokens, which the tiny tokenizer lacks.
    spelling = {' ': '\u2581', '~': '<mask>'}
    vocabulary = {spelling.get(token, token): number for number, token in enumerate(VOCABULARY)}
    tokenizer = transformers.Siglip2Tokenizer(vocabulary, add_eos_token=True, padding_side='right')
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def package(checkpoint, tmp_path):
    return packages.siglip2(tmp_path / 'package', checkpoint)


@pytest.fixture
def load(npu, package, request):
    """Gives the model, and the function that closes it."""

    def load_siglip(folder=package, cancel=None, **options):
        job = LoadJob(folder, Options(**options), cancel or Cancel())
        request.addfinalizer(job.resources.close)
        return NpuSiglip(job), job.resources.close

    return load_siglip


def on_a_new_thread(function, *arguments, **keywords):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments, **keywords).result()


@on_both
def test_npu_vectors_equal_those_of_transformers(load, checkpoint, provider):
    reference = transformers.SiglipModel.from_pretrained(checkpoint)
    side = reference.config.vision_config.image_size
    published = {'resample': 2, 'image_mean': [0.5] * 3, 'image_std': [0.5] * 3}
    processor = transformers.SiglipImageProcessorPil(size=(side, side), **published)
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    pictures, sentences = [CAT, COFFEE[:90, ::-1]], [SENTENCE, 'A photo of a RED box.']
    with torch.no_grad():
        expected = reference(
            **processor([Image.fromarray(picture) for picture in pictures], return_tensors='pt'),
            input_ids=tokenizer(
                sentences, padding='max_length', max_length=64, return_tensors='pt'
            ).input_ids,
        )
    siglip, _ = load(npu_provider=provider, npu_channel_order='bgr')  # That is the VLM's.
    vectors = [siglip.embed_picture(picture, Cancel()) for picture in pictures]
    np.testing.assert_allclose(vectors, expected.image_embeds, atol=1e-5)
    vectors = [siglip.embed_sentence(sentence, Cancel()) for sentence in sentences]
    np.testing.assert_allclose(vectors, expected.text_embeds, atol=1e-5)


def test_npu_tensors_are_read_from_the_graphs(load, package, checkpoint):
    siglip, _ = load()
    expected = siglip.embed_picture(CAT, Cancel())
    side = packages.read_config(checkpoint)['vision_config']['image_size']
    other = shutil.copytree(package, package.with_name('other'))
    vector = bfloat16, (1, len(expected))
    picture, sentence = {'x': (bfloat16, (1, 3, side, side))}, {'ids': (np.uint32, (1, 32))}
    packages.write_siglip2_graph(other, checkpoint, 'vision', picture, vector)
    packages.write_siglip2_graph(other, checkpoint, 'text', sentence, vector)
    siglip, _ = load(other)
    assert siglip.embed_picture(CAT, Cancel()) @ expected > 0.999
    assert siglip.embed_sentence(SENTENCE, Cancel()).dtype == np.float32
    with pytest.raises(BadRequestError, match='the finder reads 32'):
        siglip.embed_sentence('a cup ' * 16, Cancel())


@pytest.mark.parametrize(
    ('files', 'expected'),
    [
        ([VISION, TEXT, TOKENIZER], True),
        ([TEXT], True),
        (['ax630c/siglip2-base-patch16-224_vision.axmodel'], True),
        (['siglip2-so400m-patch14-384_vision.axmodel'], True),
        (['siglip.axmodel', 'resampler.axmodel'], False),
        (['siglip2_vision.axmodel', 'model/qwen2_post.axmodel'], False),
        (['ax650/siglip-so400m-patch14-384_vision.axmodel'], False),  # It pads otherwise.
        (['config.json', 'model.safetensors', 'tokenizer.json'], False),
    ],
)
def test_npu_packages_are_told_from_vlms_and_checkpoints(tmp_path, files, expected):
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert recognises(tmp_path) == expected


@pytest.mark.parametrize('graph', [VISION, TEXT])
def test_npu_name_follows_the_weights_and_not_the_folder(load, package, graph):
    copy, other = (shutil.copytree(package, package.with_name(n)) for n in ('copy', 'other'))
    os.utime(copy / graph, (0, 0))
    (other / graph).write_bytes((package / graph).read_bytes().replace(b'": "', b'" :"'))
    assert load(copy, npu_provider='card')[0].name == load()[0].name != load(other)[0].name


@pytest.mark.parametrize(
    ('name', 'contents', 'message'),
    [
        (VISION, None, r'_vision.axmodel is missing\. Download'),
        (TEXT, None, r'_text.axmodel is missing\. Download'),
        (TOKENIZER, None, r'has no tokenizer/tokenizer.json\. Download'),
        (TEXT, b'', r'_text.axmodel is empty\. Download'),
        (TOKENIZER, b'', r'tokenizer.json is empty\. Download'),
        (VISION, LFS_POINTER, r'_vision.axmodel is a Git LFS pointer.*git lfs pull'),
        (TOKENIZER, LFS_POINTER, r'tokenizer.json is a Git LFS pointer.*git lfs pull'),
        (TEXT, b'\x08\x08\x3a\x7f', r'_text.axmodel is cut short.*download it again'),
        ('ax650/siglip2-large_text.axmodel', b'x', r'several builds \(ax650/.*Keep one'),
    ],
)
def test_npu_is_not_touched_for_a_bad_file(npu, load, package, name, contents, message):
    (package / name).unlink(missing_ok=True)
    if contents is not None:
        (package / name).write_bytes(contents)
    with pytest.raises(ModelError, match=message):
        load()
    assert npu.calls == 0


def test_npu_builds_for_another_chip_are_passed_over_or_refused(load, package):
    shutil.copytree(package / 'ax650', package / 'ax630c')
    load()[1]()
    shutil.rmtree(package / 'ax650')
    with pytest.raises(
        ModelError, match=r'only for other chips than the AX650 \(ax630c/.*Download'
    ):
        load()


def test_npu_package_of_a_vlm_is_refused(npu, load, tiny_minicpm):
    with pytest.raises(ModelError, match=r'is not a SigLIP 2 package.*Download the whole of AXERA'):
        load(tiny_minicpm.package(**SMALL))
    assert npu.calls == 0


PICTURE, IDS = (np.float32, (1, 3, 32, 32)), (np.int32, (1, 64))


@pytest.mark.parametrize(
    ('tower', 'inputs', 'output', 'message'),
    [
        ('vision', [(np.uint8, (1, 32, 32, 3))], (1, 7), r'takes uint8 \[1, 32, 32, 3\], not one'),
        ('vision', [(np.uint8, (1, 3, 32, 32))], (1, 7), 'not one picture as float32'),
        ('vision', [(np.float32, (1, 3, 32, 48))], (1, 7), 'not one picture'),
        ('vision', [(np.float32, (4, 3, 32, 32))], (4, 7), 'not one picture'),
        ('vision', [PICTURE], (1, 4, 7), r'gives float32 \[1, 4, 7\], not a vector'),
        ('text', [IDS, IDS], (1, 7), r'takes int32 \[1, 64\] and int32 \[1, 64\], not one'),
        ('text', [(bfloat16, (1, 64))], (1, 7), 'not one sentence as int32'),
        ('text', [IDS], (1, 7), r'gives float32 \[1, 7\], but \S+_vision.axmodel gives'),
    ],
)
def test_npu_graphs_that_do_not_fit_are_refused(
    load, package, checkpoint, tower, inputs, output, message
):
    named = {f'input{index}': tensor for index, tensor in enumerate(inputs)}
    packages.write_siglip2_graph(package, checkpoint, tower, named, (np.float32, output))
    with pytest.raises(ModelError, match=rf'_{tower}.axmodel .*{message}.*one published package'):
        load()


@on_both
def test_npu_driver_refusing_a_graph_names_it(load, package, provider):
    (package / TEXT).write_text('compiled for another chip')
    with pytest.raises(ModelError, match=r'cannot load \S+_text.axmodel.*is for another chip'):
        load(npu_provider=provider)


def test_npu_memory_is_checked_before_loading(npu, load, monkeypatch):
    monkeypatch.setattr(vendor, 'free_board_memory', lambda: 100)
    with pytest.raises(ModelError, match=r'NPU memory \(CMM\), and 0 MiB are free'):
        load(npu_provider='board')
    assert npu.loads == 0


def test_npu_provider_and_device_are_honoured(npu, load, caplog):
    with pytest.raises(ModelError, match='npu_device is 1, but the last card is 0'):
        load(npu_provider='card', npu_device=1)
    npu.cards = 2
    on_cards = [load(npu_provider='card', npu_device=card)[0] for card in (0, 1)]
    for card in (0, 1, 0):
        on_cards[card].embed_picture(CAT, Cancel())
        assert npu.last_card == card
    load(npu_provider='board', npu_device=1)[0].embed_picture(CAT, Cancel())
    assert npu.last_card == 0
    assert 'npu_device is 1, and is ignored' in caplog.text


@pytest.mark.parametrize(
    ('provider', 'call'), [('board', 'AX_ENGINE_RunSyncV2'), ('card', 'axclrtEngineExecute')]
)
def test_npu_failure_is_an_error_and_the_next_picture_is_right(npu, load, provider, call):
    siglip, _ = load(npu_provider=provider)
    expected = siglip.embed_picture(CAT, Cancel())
    npu.fail(call)
    with pytest.raises(ModelError, match=r'failed to run \S+_vision.axmodel'):
        siglip.embed_picture(COFFEE, Cancel())
    assert np.array_equal(siglip.embed_picture(CAT, Cancel()), expected)


@pytest.mark.parametrize('length', ['nan', '0.0'])
def test_npu_output_with_no_direction_is_an_error(npu, load, length):
    npu.instant = length == '0.0'  # New memory is then zero, and else NaN.
    siglip, _ = load(npu_provider='card')
    npu.instant = True
    with pytest.raises(ModelError, match=f'a vector of length {length} from'):
        siglip.embed_picture(CAT, Cancel())


def test_npu_work_is_not_started_once_canceled(npu, load):
    (siglip, _), cancel = load(), Cancel()
    cancel.set()
    with pytest.raises(CanceledError):
        siglip.embed_sentence(SENTENCE, cancel)
    with pytest.raises(CanceledError):
        load(cancel=cancel)
    assert (npu.loads, npu.runs) == (2, [])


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


@pytest.fixture
def robot_with(npu, checkpoint, tmp_path, monkeypatch):
    """A runtime that records with a finder's model. Random weights give only low scores."""

    @contextmanager
    def start(model, **options):
        robot = Robot(tmp_path / 'seen.db', {'finder.min_score': 0.0})
        options = Options(finder_model=str(model), finder_cpu_model=str(checkpoint), **options)
        with closing(SiglipFinder(options)) as robot.vlm.finder, closing(robot.runtime.memory):
            yield robot

    monkeypatch.setenv('AXVLM_CACHE', str(checkpoint / 'converted'))
    return start


@on_both
def test_npu_gives_recall_its_vectors_and_the_cpu_its_boxes(
    npu, robot_with, package, checkpoint, tmp_path, provider
):
    def record_and_recall(model):
        with robot_with(model, npu_provider=provider) as robot:
            robot.look(CAT)
            robot.look(COFFEE)
        with robot_with(model, npu_provider=provider) as restarted:
            restarted.run_for(1)
            found = [each for thing in things for each in restarted.sightings(thing)]
        return [(each.label, each.seen, each.score, each.roi) for each in found]

    things = ['cup', 'egg', 'fire extinguisher', 'scissors', 'the red box', 'x', 'zebra crossing']
    expected = record_and_recall(checkpoint)
    assert expected
    assert npu.loads == 0
    (tmp_path / 'seen.db').unlink()
    assert record_and_recall(package) == expected
    assert [graph for graph, _ in npu.runs] == ['siglip_vision'] * 2 + ['siglip_text'] * len(things)


def test_npu_vectors_are_never_mixed_with_a_file_of_the_cpus(robot_with, package, checkpoint):
    with robot_with(checkpoint) as robot:
        robot.look(CAT)
    before = robot.path.read_bytes()
    with robot_with(package) as robot:
        robot.look(COFFEE)
        findings = robot.recall('cup')
        assert not findings.ok
        assert "cannot be compared with this finder's, 'siglip2-npu-" in findings.error
        assert robot.recall_health.startswith('ERROR: Not recording.')
    assert robot.path.read_bytes() == before
