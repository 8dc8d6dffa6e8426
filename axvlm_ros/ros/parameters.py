"""The parameter table, declared to ROS and kept in step with the runtime."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node

from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.parameter import Changes
from axvlm_ros.dispatch.runtime import Runtime
from axvlm_ros.errors import BadRequestError, VlmError
from axvlm_ros.ros import qos_overrides

logger = logging.getLogger(__name__)


class Parameters:
    """Declares every parameter, with the values that the node was started with.

    The node allows undeclared parameters, so that a new watch's can be set before it is listed
    or after. This class refuses every other unknown name.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        # rclpy has no public view of the values given for names that are not declared.
        self._given = {name: each.value for name, each in node._parameter_overrides.items()}
        self._watch_values = _of_watches(self._given)  # Of unlisted watches too.
        self._declared: set[str] = set()
        self.at_start = Settings.read(self._given)
        for warning in self.at_start.warnings(self._given):
            node.get_logger().warning(warning)
        self._declare(self.at_start)

    def forward_changes(
        self, runtime: Runtime, call_soon: Callable[[Callable[[], object]], None]
    ) -> None:
        def on_set(parameters: Sequence[Any]) -> Any:
            try:
                self._change(runtime, {each.name: each.value for each in parameters})
            except VlmError as error:
                return SetParametersResult(successful=False, reason=str(error))
            # Not now: rclpy has yet to store these values.
            call_soon(lambda: self._declare(runtime.settings))
            return SetParametersResult(successful=True)

        self._node.add_on_set_parameters_callback(on_set)

    def _change(self, runtime: Runtime, values: dict[str, Any]) -> None:
        for name, value in values.items():
            if name.startswith(qos_overrides.PREFIX) and value != self._given.get(name):
                raise BadRequestError(f"'{name}' is read at start. Set it in the parameter file.")
        merged = self._watch_values | values
        settings = runtime.settings.changed(merged)
        unlisted = {name.split('.')[1] for name in _of_watches(values)} - {*settings.watches}
        as_if_listed = settings.changed(merged | {'watches': [*settings.watches, *unlisted]})
        if unknown := as_if_listed.warnings(values, 'refused'):
            raise BadRequestError(unknown[0])
        runtime.change_settings(merged)
        self._watch_values = _of_watches(merged)
        for name in unlisted:
            logger.warning("The watch '%s' does not run until it is added to 'watches'.", name)

    def _declare(self, settings: Settings) -> None:
        for name, (declared, value) in settings.table().items():
            if name in self._declared:
                continue
            self._declared.add(name)
            if self._node.has_parameter(name):  # It was set while undeclared, with no descriptor.
                self._node.undeclare_parameter(name)
            descriptor = ParameterDescriptor(
                description=declared.description,
                additional_constraints=declared.allowed,
                read_only=declared.changes is Changes.NEVER,
                dynamic_typing=True,  # The table checks types itself, so that 2 passes for 2.0.
            )
            # rclpy cannot tell the type of an empty list.
            plain = (list(value) or ['']) if isinstance(value, tuple) else value
            self._node.declare_parameter(name, plain, descriptor, ignore_override=True)


def _of_watches(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name.startswith('watch.')}
