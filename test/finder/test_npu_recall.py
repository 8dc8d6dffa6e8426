"""Recall with vectors from the NPU and boxes from the CPU."""

from contextlib import closing, contextmanager

import pytest

from axvlm_ros.engine import Options
from axvlm_ros.finder.siglip_finder import SiglipFinder
from test.finder.test_npu import on_both
from test.pictures import CAT, COFFEE
from test.recall.robot import Robot

pytest_plugins = ['test.simulator.fixtures']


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
