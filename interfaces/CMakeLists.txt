cmake_minimum_required(VERSION 3.20)
project(axvlm_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Answer.msg
  msg/Evidence.msg
  msg/Region.msg
  msg/Sighting.msg
  msg/Usage.msg
  srv/Ask.srv
  srv/Find.srv
  srv/Recall.srv
  action/AskStream.action
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
