"""A py_trees tree that finds a thing, and publishes a goal on /goal_pose, where Nav2 takes it.

    python find_and_go.py --ros-args -p thing:="fire extinguisher"

If the thing is in view, the goal is short of it and faces it. If not, the goal is the pose from
which the robot last saw it, which needs recall.path. Otherwise there is no goal.
"""

import math
from time import monotonic

import rclpy
from axvlm_interfaces.msg import Answer
from axvlm_interfaces.srv import Find, Recall
from geometry_msgs.msg import PoseStamped
from py_trees.behaviour import Behaviour
from py_trees.common import Access, Status
from py_trees.composites import Selector
from rclpy.duration import Duration

STANDOFF = 0.8  # Metres from the robot's base to the thing, at the goal.


def approach(sighting):
    """A pose on the floor that faces the thing, STANDOFF short of it; None if that is unknown."""
    frame = sighting.viewpoint.header.frame_id
    if not frame or sighting.position.header.frame_id != frame:
        return None  # There is no depth, or no transform to the map.
    robot, thing = sighting.viewpoint.pose.position, sighting.position.point
    yaw = math.atan2(thing.y - robot.y, thing.x - robot.x)
    ahead = max(math.hypot(thing.x - robot.x, thing.y - robot.y) - STANDOFF, 0.0)
    goal = PoseStamped(header=sighting.viewpoint.header)
    goal.pose.position.x = robot.x + ahead * math.cos(yaw)
    goal.pose.position.y = robot.y + ahead * math.sin(yaw)
    goal.pose.position.z = robot.z
    goal.pose.orientation.z, goal.pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return goal


def go_back(sighting):
    return sighting.viewpoint if sighting.viewpoint.header.frame_id else None


class SetsGoal(Behaviour):
    """Calls ~/find or ~/recall, and writes its sightings' first goal to the blackboard."""

    def __init__(self, name, client, request, goal_of):
        super().__init__(name)
        self.client, self.request, self.goal_of = client, request, goal_of
        self.blackboard = self.attach_blackboard_client()
        self.blackboard.register_key('goal', access=Access.WRITE)

    def initialise(self):
        self.reply = self.client.call_async(self.request)
        # The node replies by then, unless it has died.
        self.deadline = monotonic() + self.request.timeout + 1

    def update(self):
        if monotonic() > self.deadline or not self.client.service_is_ready():
            self.feedback_message = 'The node does not answer.'
            return Status.FAILURE
        if not self.reply.done():
            return Status.RUNNING
        response = self.reply.result()
        self.feedback_message = response.error or response.summary
        if response.status != Answer.OK or not response.sightings:
            return Status.FAILURE
        for goal in filter(None, map(self.goal_of, response.sightings)):
            self.blackboard.goal = goal
            return Status.SUCCESS
        self.feedback_message += ' Its place on the map is unknown: see /diagnostics.'
        return Status.FAILURE

    def terminate(self, new_status):
        if self.status == Status.RUNNING and not self.reply.done():
            self.client.remove_pending_request(self.reply)


if __name__ == '__main__':
    rclpy.init()
    node = rclpy.create_node('find_and_go')
    thing = node.declare_parameter('thing', 'person').value
    timeout = node.declare_parameter('timeout', 60.0).value
    goals = node.create_publisher(PoseStamped, 'goal_pose', 1)
    find, recall = node.create_client(Find, 'vlm/find'), node.create_client(Recall, 'vlm/recall')
    if find.wait_for_service(timeout_sec=30.0):
        recall.wait_for_service(timeout_sec=30.0)
    in_view = Find.Request(things=[thing], timeout=timeout)
    last_seen = Recall.Request(thing=thing, newest_first=True, timeout=timeout)
    ways = [
        SetsGoal('find', find, in_view, approach),
        SetsGoal('recall', recall, last_seen, go_back),
    ]
    root = Selector('root', memory=True, children=ways)
    while root.status not in (Status.SUCCESS, Status.FAILURE):
        root.tick_once()
        rclpy.spin_once(node, timeout_sec=0.05)
    for way in ways:
        if way.feedback_message:
            node.get_logger().info(f'{way.name}: {way.feedback_message}')
    if root.status == Status.SUCCESS:
        goal = root.tip().blackboard.goal
        deadline = monotonic() + 5  # A subscriber that DDS has yet to discover would miss it.
        while not goals.get_subscription_count() and monotonic() < deadline:
            rclpy.spin_once(node, timeout_sec=0.05)
        goals.publish(goal)
        goals.wait_for_all_acked(Duration(seconds=5))
        print(f'go to ({goal.pose.position.x:.2f}, {goal.pose.position.y:.2f})')
    else:
        print('stay')
    rclpy.shutdown()
