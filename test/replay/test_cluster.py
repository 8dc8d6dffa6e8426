"""A real Dask cluster of two worker processes, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from unittest import mock

import numpy as np
import pytest
from distributed import Client

from axvlm_ros.errors import BadRequestError, ModelError
from axvlm_ros.finder.siglip_finder import SiglipFinder
from axvlm_ros.replay import cluster
from axvlm_ros.replay.reports.result_log import ResultLog
from test.backends.server.scripted import ScriptedServer, listing
from test.finder.tiny import write_tiny_siglip
from test.pictures import ASTRONAUT, CAT, COFFEE
from test.replay.commands import axvlm, check_spot, rows, write_tour
from test.replay.patches import find

LOOPBACK = ['--host', '127.0.0.1', '--no-dashboard', '--dashboard-address', '127.0.0.1:0']


@pytest.fixture(scope='module')
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp('dask')
    with ExitStack() as cleanup:

        def start(*words):
            command = [sys.executable, '-m', 'dask', *words, *LOOPBACK]
            process = subprocess.Popen([*command, '--scheduler-file', 'address'], cwd=folder)
            cleanup.callback(process.wait)
            cleanup.callback(process.kill)

        start('scheduler', '--port', '0')
        for _ in range(2):
            start('worker', '--nthreads', '1', '--no-nanny', '--local-directory', '.')
        file = str(folder / 'address')
        with Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client


def loads(client):
    logs = client.get_worker_logs().items()
    return {worker: sum('axvlm loaded' in line for _, line in log) for worker, log in logs}


def test_a_real_robots_bag_passes_and_fails(test_data, tmp_path, client):
    check_spot(test_data, tmp_path, '--scheduler', client.scheduler.address)


def test_a_model_that_a_worker_cannot_load_is_named(tmp_path, client):
    with pytest.raises(ModelError, match="'nowhere' is no folder"):
        axvlm(
            'test', write_tour(tmp_path), '--scheduler', client.scheduler.address, model='nowhere'
        )


@pytest.fixture
def tiny_finder(client, tmp_path, monkeypatch):
    """The options that give every process a tiny SigLIP, and caches in this test's folder."""

    def use_cache(folder):
        before = os.environ.get('AXVLM_CACHE', '')
        os.environ['AXVLM_CACHE'] = folder
        return before

    monkeypatch.setenv('AXVLM_CACHE', str(tmp_path / 'cache'))
    [before] = set(client.run(use_cache, str(tmp_path / 'workers')).values())
    write_tiny_siglip(folder := tmp_path / 'siglip')
    parameters = tmp_path / 'finder.yaml'
    parameters.write_text(
        f'vlm: {{ros__parameters: {{finder.model: {folder}, finder.min_score: 0.0}}}}'
    )
    yield '--params-file', parameters
    client.run(use_cache, before)


def test_workers_encode_what_the_cache_lacks_and_change_no_result(tmp_path, client, tiny_finder):
    spec = write_tour(tmp_path, [CAT, COFFEE, CAT * 0, ASTRONAUT, CAT[::-1], COFFEE[::-1]])
    command = (tmp_path / 'tour.mcap', *'uvwxyz', '--each-frame', '--count', 0, *tiny_finder)
    on_cluster = ('--scheduler', client.scheduler.address)
    here, _ = find(*command, '--cache-mb', 0)
    assert {row['time'] for row in here} == {0, 1, 3, 4, 5}
    find(*command, '--at', 3)
    with mock.patch.object(SiglipFinder, 'encode', side_effect=AssertionError('Encoded here.')):
        assert find(*command, *on_cluster)[0] == here
        assert find(*command)[0] == here
        shutil.rmtree(tmp_path / 'cache/encodings')
        spec.write_text('bag: tour.mcap\nchecks: [{from: 3, find: [u, v, w, x, y, z], expect: no}]')
        assert 'at 3.000 s: found' in axvlm('test', spec, *tiny_finder, *on_cluster).stdout
    with (
        mock.patch.object(SiglipFinder, 'encoding_space', return_value='other weights'),
        pytest.raises(ModelError, match=r'finder\.model has other weights'),
    ):
        find(*command, *on_cluster)


def test_a_killed_worker_changes_no_result(tmp_path, client, monkeypatch):
    photos = [CAT, COFFEE, ASTRONAUT]
    write_tour(tmp_path, [np.rot90(photo, turns) for turns in range(4) for photo in photos])
    quick = tmp_path / 'quick.yaml'
    quick.write_text('vlm: {ros__parameters: {cpu.resolution: 128, cpu.threads: 1, max_tokens: 6}}')
    command = ('replay', tmp_path / 'tour.mcap', '--params-file', quick, '--jsonl')
    here = axvlm(*command, tmp_path / 'here.jsonl')
    pids, before, killed = client.run(os.getpid), loads(client), []

    def add_and_kill(*arguments, real=ResultLog.add):
        real(*arguments)
        if not killed:
            killed.append(next(worker for worker, tasks in client.processing().items() if tasks))
            os.kill(pids[killed[0]], signal.SIGKILL)

    monkeypatch.setattr(ResultLog, 'add', add_and_kill)
    there = axvlm(*command, tmp_path / 'there.jsonl', '--scheduler', client.scheduler.address)
    assert (there.exit_code, there.stdout) == (0, here.stdout)
    assert rows(tmp_path / 'there.jsonl') == rows(tmp_path / 'here.jsonl')
    [survivor] = pids.keys() - killed
    assert loads(client) == {survivor: before[survivor] + 1}


def test_a_scheduler_that_is_not_there_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, 'CONNECT_SECONDS', 0.3)
    with socket.socket() as reserved:
        reserved.bind(('127.0.0.1', 0))
        address = f'tcp://127.0.0.1:{reserved.getsockname()[1]}'
        with pytest.raises(BadRequestError, match='No Dask scheduler answers'):
            axvlm('test', write_tour(tmp_path), '--scheduler', address)


def test_a_workers_remedy_names_the_parameter(client, tmp_path):
    with ScriptedServer() as server:
        server.listings = [listing('a', 'b')]
        on_cluster = ('--scheduler', client.scheduler.address)
        with pytest.raises(ModelError, match=r'Set server\.model to'):
            axvlm('test', write_tour(tmp_path), *on_cluster, model=server.url)
