"""The topics, services and action of 0.1.0 stay, with their types."""

from rclpy.action import get_action_server_names_and_types_by_node

from test.ros.robot import start_robot

PUBLISHERS = {
    '/vlm/answer': 'axvlm_interfaces/msg/Answer',
    '/vlm/description': 'std_msgs/msg/String',
    '/vlm/sentence': 'std_msgs/msg/String',
    '/vlm/annotated/compressed': 'sensor_msgs/msg/CompressedImage',
    '/vlm/watch/door': 'std_msgs/msg/Bool',
    '/vlm/watch/door/probability': 'std_msgs/msg/Float32',
    '/diagnostics': 'diagnostic_msgs/msg/DiagnosticArray',
}
SUBSCRIPTIONS = {'/vlm/question': 'std_msgs/msg/String', '/image': 'sensor_msgs/msg/Image'}
SERVICES = {
    '/vlm/ask': 'axvlm_interfaces/srv/Ask',
    '/vlm/describe': 'std_srvs/srv/Trigger',
    '/vlm/change_state': 'lifecycle_msgs/srv/ChangeState',
    '/vlm/get_state': 'lifecycle_msgs/srv/GetState',
    '/vlm/get_parameters': 'rcl_interfaces/srv/GetParameters',
    '/vlm/set_parameters': 'rcl_interfaces/srv/SetParameters',
}
ACTIONS = {'/vlm/ask_stream': 'axvlm_interfaces/action/AskStream'}


def test_the_released_topics_services_and_action_exist_with_their_types(server):
    watch = {'watches': ['door'], 'watch.door.question': 'Is the door open?'}
    with start_robot({'model': server.url, **watch}) as robot:
        robot.camera()
        node = robot.node
        robot.wait_for(lambda: 'vlm' in node.get_node_names(), 'the node')
        for released, on_graph in (
            (PUBLISHERS, node.get_publisher_names_and_types_by_node),
            (SUBSCRIPTIONS, node.get_subscriber_names_and_types_by_node),
            (SERVICES, node.get_service_names_and_types_by_node),
            (ACTIONS, lambda *vlm: get_action_server_names_and_types_by_node(node, *vlm)),
        ):
            for name, kind in released.items():
                robot.wait_for(
                    lambda entry=(name, [kind]), listed=on_graph: entry in listed('vlm', '/'),
                    f'{name} of type {kind}',
                )
