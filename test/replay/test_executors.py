import gc
import weakref
from unittest import mock

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.executors import FrameTask, answer_task
from test.dispatch.fakes import PixelVlm, picture
from test.replay.recordings import IMAGE, image


def test_a_frame_is_freed_with_its_answer_and_waits_for_no_garbage_collection(request):
    messages = [image(picture(0.9))]
    reference = weakref.ref(messages[0])
    binding = CameraBinding('/camera', IMAGE, 'front', 0)
    task = FrameTask(mock.Mock(message=messages.pop), binding, (Query('Red?', yes_no=True),))
    gc.disable()
    request.addfinalizer(gc.enable)
    [answer] = answer_task(PixelVlm(), task, Settings())
    assert (answer.choice, answer.camera, reference()) == ('yes', 'front', None)
