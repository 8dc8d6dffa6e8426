"""Reading and setting the parameters of a running node, without waiting for it."""

import math
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters, ListParameters, SetParametersAtomically
from rclpy.parameter import Parameter

from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.ros.tools.calls import Calls, OnFailure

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
        self.problem = ''
        """Why the node's parameters make no `settings`."""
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
        self.settings, self.problem = None, ''
        self._read_soon()

    def change(
        self, values_for: Callable[[Settings], Mapping[str, Any]], on_done: OnFailure
    ) -> None:
        """Set all of the values or none; `on_done` gets why not, or ''.

        The settings are read afresh first, so that another client's recent change is not undone.
        """

        def on_settings(settings: Settings) -> None:
            try:
                self._send(values_for(settings), settings, on_done)
            except BadRequestError as error:
                on_done(str(error))

        self._read(on_settings, on_done)

    def _send(self, values: Mapping[str, Any], before: Settings, on_done: OnFailure) -> None:
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]

        def on_reply(reply: Any) -> None:
            if reply.result.successful:
                self.settings = before.changed(values)
            self._read_soon()
            on_done(reply.result.reason)

        request = SetParametersAtomically.Request(parameters=parameters)
        self._calls.start(self._set, request, _TIMEOUT, on_reply, on_done)

    def _read_soon(self) -> None:
        self._next_reading = -math.inf
        self._version += 1

    def _read(
        self,
        on_settings: Callable[[Settings], object] = lambda _: None,
        on_failure: OnFailure = lambda _: None,
    ) -> None:
        version, names = self._version, []

        def on_names(reply: Any) -> None:
            names.extend(reply.result.names)
            request = GetParameters.Request(names=names)
            self._calls.start(self._get, request, _TIMEOUT, on_values, on_failure)

        def on_values(reply: Any) -> None:
            if len(reply.values) != len(names):
                on_failure("The node's parameters changed meanwhile. Try again.")
                return
            values = {
                name: getattr(value, _VALUE_FIELDS[value.type])
                for name, value in zip(names, reply.values, strict=True)
                if value.type in _VALUE_FIELDS
            }
            try:
                settings = Settings().changed(values)
            except BadRequestError as error:
                self.settings = None
                self.problem = f'The node may be newer than this axvlm; upgrade it. {error}'
                on_failure(self.problem)
                return
            if version == self._version:
                self.settings, self.problem = settings, ''
            on_settings(settings)

        self._calls.start(self._list, ListParameters.Request(), _TIMEOUT, on_names, on_failure)
