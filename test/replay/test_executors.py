import gc
import weakref
from contextlib import closing
from unittest import mock

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.dispatch.listener import Listener
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.executors import FrameTask, answer_task
from axvlm_ros.replay.simulation import Simulation
from test.dispatch.fakes import PixelVlm, picture
from test.finder.fakes import ColourFinder
from test.replay.recordings import image


def test_a_frame_is_freed_with_its_answer_and_waits_for_no_garbage_collection(request):
    messages = [image(picture(0.9))]
    reference = weakref.ref(messages[0])
    binding = CameraBinding('/camera', 'front', 0)
    task = FrameTask(mock.Mock(message=messages.pop), binding, (Query('Red?', yes_no=True),))
    gc.disable()
    request.addfinalizer(gc.enable)
    [answer] = answer_task(PixelVlm(), task, Settings())
    assert (answer.choice, answer.camera, reference()) == ('yes', 'front', None)


def test_a_bag_test_leaves_the_robots_memory_alone(tmp_path):
    vlm = PixelVlm()
    vlm.finder = ColourFinder()
    settings = Settings(recall_path=str(tmp_path / 'recall.db'))
    with closing(Simulation(settings, vlm, Listener())) as simulation:
        simulation.receive(0.0, 'front', image(picture(0.9)))
        simulation.run_until(1.5)
    assert not list(tmp_path.iterdir())
