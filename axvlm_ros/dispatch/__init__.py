"""The robot's behaviour, free of ROS. Start reading at `runtime.Runtime`."""

from axvlm_ros.dispatch.answering import answer_all
from axvlm_ros.dispatch.params_file import read_params_file
from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.settings import Settings

__all__ = ['Query', 'Scene', 'Settings', 'answer_all', 'read_params_file']
