"""A real node whose server or hub comes up after it, and `vlm_wait` beside it."""

from std_msgs.msg import Bool

from axvlm_ros import Status
from test.backends.mock_hub import NAME, MockHub
from test.backends.server.scripted import ScriptedServer, Whole, listing
from test.families import tiny_smolvlm
from test.pictures import CAT
from test.ros.robot import start_robot
from test.ros.test_ready import vlm_wait


def test_the_node_and_vlm_wait_outlast_a_server_that_starts_late():
    with (
        ScriptedServer(late=True) as server,
        start_robot({'model': server.url}, ready=False) as robot,
        vlm_wait() as patient,
        vlm_wait('--patience', '0.5') as hasty,
    ):
        assert 'Cannot reach' in robot.diagnostic('model', 'It will be tried again.').message
        assert robot.ask().status is Status.MODEL_ERROR
        assert (hasty.wait(60), 'Cannot reach' in hasty.stderr.read()) == (1, True)
        assert (robot.latched(Bool, 'ready'), patient.poll()) == (False, None)
        server.start()
        assert patient.wait(60) == 0
        robot.camera().show(CAT)
        assert robot.ask(question='Who?').text == 'Hello'
        assert robot.log.count('did not load') == 1


def test_vlm_wait_has_no_patience_with_a_fault_that_cannot_pass():
    with ScriptedServer() as server:
        server.listings = [Whole(503, 'Starting'), Whole(401, 'No key')]
        with (
            start_robot({'model': server.url}, ready=False),
            vlm_wait('/vlm', '--patience', 'inf') as waiting,
        ):
            assert (waiting.wait(60), 'AXVLM_API_KEY' in waiting.stderr.read()) == (1, True)


def test_vlm_wait_never_gives_up_on_an_attempt_that_is_under_way():
    with ScriptedServer() as server:
        server.listings = [Whole(503, 'Starting'), Whole(503, 'Loading model')]
        with start_robot({'model': server.url}, ready=False) as robot:
            robot.diagnostic('model', 'It is being tried again.')
            with vlm_wait('--patience', '0') as waiting:
                robot.wait_for(lambda: robot.node.count_subscribers('/diagnostics'), 'vlm_wait')
                for _ in range(2):
                    robot.diagnostic('model')
                server.listings = [listing('late')]
                assert waiting.wait(60) == 0


def test_the_node_downloads_its_model_from_a_hub_that_starts_late(tmp_path, monkeypatch):
    monkeypatch.setenv('AXVLM_CACHE', str(tmp_path / 'converted'))
    (folder := tmp_path / 'model').mkdir()
    tiny_smolvlm.write(folder)
    with MockHub(tmp_path, monkeypatch) as hub, start_robot({'model': NAME}, ready=False) as robot:
        hub.files = {file.name: file.read_bytes() for file in folder.iterdir()}
        assert 'cannot be downloaded' in robot.diagnostic('model', 'tried again').message
        hub.start()
        robot.wait_until_ready(patience=60)
        robot.camera().show(CAT)
        assert robot.ask(question='What is it?', max_tokens=2).ok
