"""A page's change to a watch -> the parameters to set."""

from typing import Any

from axvlm_ros.console.commands import WATCH_FIELDS
from axvlm_ros.console.page import Message
from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.ros.text import escape_ros_string


def watch_parameters(command: Message, settings: Settings) -> dict[str, Any]:
    """For `set_watch` or `remove_watch`. Raise if the node would refuse them."""
    name, watches = command['name'], list(settings.watches)
    if command['type'] == 'remove_watch':
        return {'watches': [each for each in watches if each != name] or ['']}
    if name in watches and command.get('is_new'):
        raise BadRequestError(f"There is a watch '{name}' already. Edit it, or pick another name.")
    if not name:
        raise BadRequestError('The watch needs a name, such as door.')
    fields = {field: command[field] for field in WATCH_FIELDS if field in command}
    if name not in watches and not command.get('is_new', True):
        raise BadRequestError(f"The watch '{name}' has been removed meanwhile. Add it again.")
    if 'question' in fields or name not in watches:
        fields['question'] = escape_ros_string(fields.get('question', '')).strip()
        if not fields['question']:
            raise BadRequestError('The watch needs a question, such as: Is there a person?')
    values = {f'watch.{name}.{field}': value for field, value in fields.items()}
    if name not in watches:
        values['watches'] = [*watches, name]
    table = settings.changed(values).table()
    return values | {key: table[key][1] for key in values if key != 'watches'}  # 1 becomes 1.0.
