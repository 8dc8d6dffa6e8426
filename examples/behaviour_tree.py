"""A py_trees tree that drives on only when the model is sure that it sees nobody."""

import rclpy
from axvlm_interfaces.action import AskStream
from py_trees.behaviour import Behaviour
from py_trees.behaviours import Success
from py_trees.common import Status
from py_trees.composites import Selector, Sequence
from rclpy.action import ActionClient


class Decides(Behaviour):
    """Succeeds when the answer is `expected`. Doubt and errors leave `choice` empty, and fail."""

    def __init__(self, client, question, expected):
        super().__init__(question)
        self.client, self.expected = client, expected

    def initialise(self):
        goal = AskStream.Goal(question=self.name, yes_no=True, timeout=30.0)
        self.sent, self.result = self.client.send_goal_async(goal), None

    def update(self):
        if not self.client.server_is_ready():
            return Status.FAILURE
        if self.sent.done() and not self.result:
            self.result = self.sent.result().get_result_async()
        if not (self.result and self.result.done()):
            return Status.RUNNING
        answer = self.result.result().result.answer
        self.feedback_message = answer.error or answer.text
        return Status.SUCCESS if answer.choice == self.expected else Status.FAILURE

    def terminate(self, new_status):
        if (
            new_status == Status.INVALID and self.status == Status.RUNNING
        ):  # Halted: free the model.
            self.sent.add_done_callback(lambda sent: sent.result().cancel_goal_async())


if __name__ == '__main__':
    rclpy.init()
    node = rclpy.create_node('tree')
    client = ActionClient(node, AskStream, 'vlm/ask_stream')
    client.wait_for_server(timeout_sec=30.0)
    nobody = Decides(client, 'Is there a person?', expected='no')
    go = Sequence('go', memory=True, children=[nobody, Success('drive on')])
    root = Selector('root', memory=True, children=[go, Success('wait')])
    while root.status != Status.SUCCESS:
        root.tick_once()
        rclpy.spin_once(node, timeout_sec=0.05)
    print(root.tip().name)
    rclpy.shutdown()
