"""Reading and setting the parameters of a running node, without waiting for it."""

import math
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters, ListParameters, SetParametersAtomically
from rclpy.parameter import Parameter

from axvlm_ros.dispatch import Settings
from axvlm_ros.ros.tools.calls import Calls

_PERIOD = 2.0  # Seconds between readings. Events would miss what was set while nobody listened.
_TIMEOUT = 5.0
_VALUE_FIELDS = {
    ParameterType.PARAMETER_BOOL: 'bool_value',
    ParameterType.PARAMETER_INTEGER: 'integer_value',
    ParameterType.PARAMETER_DOUBLE: 'double_value',
    ParameterType.PARAMETER_STRING: 'string_value',
    ParameterType.PARAMETER_STRING_ARRAY: 'string_array_value',
}


class RemoteParameters:
    def __init__(self, node: Any, name: str, calls: Calls) -> None:
        self.settings: Settings | None = None
        self._calls = calls
        self._list = node.create_client(ListParameters, f'{name}/list_parameters')
        self._get = node.create_client(GetParameters, f'{name}/get_parameters')
        self._set = node.create_client(SetParametersAtomically, f'{name}/set_parameters_atomically')
        self._next_reading = -math.inf
        self._version = 0  # A reading that began before a change is out of date.

    def tick(self) -> None:
        is_ready = self._list.service_is_ready() and self._get.service_is_ready()
        if is_ready and monotonic() >= self._next_reading:
            self._next_reading = monotonic() + _PERIOD
            self._read()

    def forget(self) -> None:
        self.settings = None
        self._read_soon()

    def set(self, values: Mapping[str, Any], on_done: Callable[[str], object]) -> None:
        """All of them or none. `on_done` gets why not, or ''."""
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]

        def on_reply(reply: Any) -> None:
            if reply.result.successful and self.settings:
                self.settings = self.settings.changed(values)
            self._read_soon()
            on_done(reply.result.reason)

        request = SetParametersAtomically.Request(parameters=parameters)
        self._calls.start(self._set, request, _TIMEOUT, on_reply, on_done)

    def _read_soon(self) -> None:
        self._next_reading = -math.inf
        self._version += 1

    def _read(self) -> None:
        version, names = self._version, []

        def on_names(reply: Any) -> None:
            names.extend(reply.result.names)
            self._calls.start(self._get, GetParameters.Request(names=names), _TIMEOUT, on_values)

        def on_values(reply: Any) -> None:
            if version == self._version and len(reply.values) == len(names):
                values = {
                    name: getattr(value, _VALUE_FIELDS[value.type])
                    for name, value in zip(names, reply.values, strict=True)
                    if value.type in _VALUE_FIELDS
                }
                self.settings = Settings().changed(values)

        self._calls.start(self._list, ListParameters.Request(), _TIMEOUT, on_names)
