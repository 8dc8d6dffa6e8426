"""A noisy camera over DDS, and the pixels that reach a server."""

import numpy as np
from axvlm_interfaces.msg import Evidence

from axvlm_ros.frames import decode
from test.frames import sensor
from test.pictures import ASTRONAUT


def test_a_noisy_scene_is_sent_as_the_same_picture_and_evidence_has_it(robot, server):
    rng, view = np.random.default_rng(0), sensor.resized(ASTRONAUT, (160, 120))
    frames = [sensor.noisy(sensor.with_digit(view, digit, 120, 20), rng, 4) for digit in '668']
    robot.override('scene_reuse', 600.0, 10.0)
    camera, evidence = robot.camera(), robot.subscribe(Evidence, 'evidence')
    for frame in frames:
        camera.show(frame)
        answer = robot.ask(question='Is it red?', yes_no=True)
        assert (answer.ok, answer.header.frame_id) == (True, camera.message.header.frame_id)
    first, second, third = (request.pictures for request in server.requests)
    assert (np.array_equal(first, second), np.array_equal(first, third)) == (True, False)

    def shown():
        return [decode(each.frame) for each in evidence if each.frame.data]

    robot.wait_for(lambda: len(shown()) == 3, 'the evidence')
    assert np.array_equal(shown(), [frames[0], frames[0], frames[2]])
