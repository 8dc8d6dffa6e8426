"""How long a goal and its result are kept."""

from action_msgs.msg import GoalStatus, GoalStatusArray
from axvlm_interfaces.action import AskStream
from rclpy.action import ActionClient

from axvlm_ros import Status
from axvlm_ros.ros.action_server import AskStreamServer
from test.pictures import RED, plain
from test.ros.colour_server import ENDLESS_QUESTION, description_of


def test_results_outlive_the_entries_of_their_goals_in_the_status_list(robot):
    robot.camera().show(plain(RED))
    lists = robot.subscribe(GoalStatusArray, 'ask_stream/_action/status')
    short, _ = robot.start_goal()
    long, _ = robot.start_goal(question=ENDLESS_QUESTION, timeout=2.5)

    def are_unlisted():
        newer, _ = robot.start_goal(camera='none')  # Only a change publishes the list.
        robot.wait_for(lambda: lists and newer.goal_id in listed(), 'the status list')
        robot.pause(0.1)
        return short.goal_id not in listed() and long.goal_id not in listed()

    def listed():
        return [each.goal_info.goal_id for each in lists[-1].status_list]

    robot.wait_for(are_unlisted, 'the goals to expire')
    status, answer = robot.result_of(long)
    assert (status, answer.status) == (GoalStatus.STATUS_ABORTED, Status.TIMEOUT)
    for _ in range(2):
        status, answer = robot.result_of(short)
        assert (status, answer.text) == (GoalStatus.STATUS_SUCCEEDED, description_of('red'))


def test_the_result_of_an_unknown_goal_is_an_error(robot):
    goal, _ = robot.start_goal()
    goal.goal_id.uuid[0] ^= 1
    status, answer = robot.result_of(goal)
    assert (status, answer.status) == (GoalStatus.STATUS_UNKNOWN, Status.BAD_REQUEST)
    assert 'within 300 s' in answer.error


def test_the_result_of_a_goal_whose_callback_raises_is_an_error(robot):
    async def execute(goal):
        raise KeyError('a bug')

    server = AskStreamServer(robot.node, 'broken', execute)
    client = ActionClient(robot.node, AskStream, 'broken')
    robot.cleanup.callback(server.destroy)
    robot.cleanup.callback(client.destroy)
    robot.wait_for(client.server_is_ready, 'the action')
    sent = client.send_goal_async(AskStream.Goal())
    robot.wait_for(sent.done, 'the goal to be accepted')
    status, answer = robot.result_of(sent.result())
    assert (status, answer.status) == (GoalStatus.STATUS_ABORTED, Status.MODEL_ERROR)
    assert 'a bug' in answer.error
