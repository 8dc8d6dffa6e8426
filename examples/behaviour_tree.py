"""A py_trees tree that drives on only when the model is sure that it sees nobody.

Whatever else happens, it waits: a covered or silent camera, doubt, an error, a node that dies.
"""

from time import monotonic

import rclpy
from action_msgs.msg import GoalStatus
from axvlm_interfaces.action import AskStream
from axvlm_interfaces.msg import Answer
from py_trees.behaviour import Behaviour
from py_trees.behaviours import Success
from py_trees.common import Status
from py_trees.composites import Selector, Sequence
from rclpy.action import ActionClient


class Decides(Behaviour):
    """Succeeds only on a sure answer of `expected`. `feedback_message` says why it failed.

    Ask for what makes it safe to go on, and never invert it: a failure is not the other answer.
    """

    def __init__(self, client, question, expected, timeout=30.0):
        super().__init__(question)
        self.client, self.expected, self.timeout = client, expected, timeout

    def initialise(self):
        goal = AskStream.Goal(question=self.name, yes_no=True, timeout=self.timeout)
        self.sent, self.result = self.client.send_goal_async(goal), None
        self.deadline = monotonic() + self.timeout + 1  # The node replies by then, unless it died.

    def update(self):
        if monotonic() > self.deadline:  # First, as an answer that is read this late is stale.
            return self.fail(f'The node has not answered in {self.timeout:g} s.')
        if self.result and self.result.done():
            return self.judge(self.result.result())
        if not self.client.server_is_ready():
            return self.fail('The node is not running.')
        if self.sent.done() and not self.result:
            self.result = self.sent.result().get_result_async()
        return Status.RUNNING

    def judge(self, response):
        answer = response.result.answer
        if response.status != GoalStatus.STATUS_SUCCEEDED or answer.status != Answer.OK:
            return self.fail(answer.error or f'The goal ended with status {response.status}.')
        if answer.choice != self.expected:
            return self.fail(f'The answer is {answer.choice or "unsure"}.')
        self.feedback_message = answer.text
        return Status.SUCCESS

    def fail(self, reason):
        self.feedback_message = reason
        return Status.FAILURE

    def terminate(self, new_status):
        halted = new_status == Status.INVALID and self.status == Status.RUNNING
        if halted:  # Free the model.
            self.sent.add_done_callback(lambda sent: sent.result().cancel_goal_async())


if __name__ == '__main__':
    rclpy.init()
    node = rclpy.create_node('tree')
    timeout = node.declare_parameter('timeout', 30.0).value
    client = ActionClient(node, AskStream, 'vlm/ask_stream')
    client.wait_for_server(timeout_sec=30.0)
    nobody = Decides(client, 'Is there a person?', expected='no', timeout=timeout)
    go = Sequence('go', memory=True, children=[nobody, Success('drive on')])
    root = Selector('root', memory=True, children=[go, Success('wait')])
    while root.status != Status.SUCCESS:
        root.tick_once()
        rclpy.spin_once(node, timeout_sec=0.05)
    if root.tip().name == 'wait':
        node.get_logger().warning(f'Waiting. {nobody.name} {nobody.feedback_message}')
    print(root.tip().name)
    rclpy.shutdown()
