"""Ask from inside a callback, without blocking the executor and without waiting for ever."""

import rclpy
from axvlm_interfaces.msg import Answer
from axvlm_interfaces.srv import Ask
from rclpy.node import Node

TIMEOUT = 30.0


class Tourist(Node):
    def __init__(self):
        super().__init__('tourist')
        self.client = self.create_client(Ask, 'vlm/ask')
        self.pending, self.deadline, self.finished = None, 0.0, False
        self.create_timer(0.5, self.ask)

    def ask(self):
        now = self.get_clock().now().nanoseconds / 1e9
        if self.pending and now > self.deadline:  # The node replies by the timeout, unless it died.
            self.client.remove_pending_request(self.pending)
            self.pending = None
        if not self.pending and self.client.service_is_ready():
            request = Ask.Request(question='What is in front of me?', timeout=TIMEOUT)
            self.pending, self.deadline = self.client.call_async(request), now + TIMEOUT + 1
            self.pending.add_done_callback(self.hear)

    def hear(self, future):
        self.pending, answer = None, future.result().answer
        if answer.status == Answer.OK:
            print(answer.text)
            self.finished = True
        else:
            self.get_logger().warning(answer.error)


if __name__ == '__main__':
    rclpy.init()
    tourist = Tourist()
    while not tourist.finished:
        rclpy.spin_once(tourist)
    rclpy.shutdown()
