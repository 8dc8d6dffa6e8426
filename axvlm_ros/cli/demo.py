"""`axvlm demo`: a camera, the node and a client, as real ROS processes."""

import sys
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from axvlm_ros.cli.ask import summary
from axvlm_ros.cli.options import Model, Topic, read_settings
from axvlm_ros.cli.terminal import err, escape_terminal, out
from axvlm_ros.errors import BadRequestError, Status, VlmError
from axvlm_ros.extras import needs
from axvlm_ros.loading import find_folder, is_url
from axvlm_ros.replay import frame_at, is_bag
from axvlm_ros.ros import require_ros
from axvlm_ros.ros.tools.processes import isolate, running, running_node

if TYPE_CHECKING:
    from axvlm_ros.ros.tools.client import Client

_QUESTIONS: list[dict[str, Any]] = [
    {'question': 'What is in front of me?'},
    {'question': 'Is there a person?', 'yes_no': True},
    {'question': 'Where is this?', 'choices': ['kitchen', 'office', 'street']},
]
_NO_FRAME_YET = (Status.NO_FRAME, Status.STALE_FRAME)


def demo(
    source: Annotated[
        Path | None, typer.Argument(help='A picture, a video or a bag.', show_default='a photo')
    ] = None,
    topic: Topic = None,
    model: Model = None,
) -> None:
    """Start a camera and the node on this host only, ask a few questions, and exit."""
    require_ros()
    from axvlm_ros.ros.tools.client import connect

    settings = read_settings(model, None)
    source = source or _photo()
    if not source.exists():
        raise BadRequestError(f'{source} does not exist. Give a picture, a video or a bag.')
    if is_bag(source):
        topic = frame_at(source, topic, 0.0, settings.max_frame_age).topic
    topic = topic or '/image'
    if not is_url(settings.model):
        find_folder(settings.model)  # Any download shows its progress here, not in the node's log.

    err.print(
        escape_terminal(f'Playing {source.name} on {topic}, and starting the node.'), style='dim'
    )
    isolate()
    play = [sys.executable, '-m', 'axvlm_ros.cli', 'play', str(source), '--loop', '--topic', topic]
    parameters = {'model': settings.model, 'camera.front.topic': topic, 'timeout': 600}
    parameters['camera.front.detect_blind'] = is_bag(source)  # A picture is shown as it is.
    with ExitStack() as stack:
        camera = stack.enter_context(running('The camera', play))
        node = stack.enter_context(running_node(parameters))

        def check() -> None:
            camera.check()
            node.check()

        client = stack.enter_context(connect(check=check))
        client.wait_until_ready()
        for fields in _QUESTIONS:
            _show(client, fields)


def _photo() -> Path:
    with needs('demo'):
        return Path(str(files('skimage') / 'data' / 'coffee.png'))


def _show(client: 'Client', fields: dict[str, Any]) -> None:
    out.print(f'\n{fields["question"]}', style='bold')
    for _ in range(150):
        if (answer := client.ask(**fields)).status not in _NO_FRAME_YET:
            break
        client.pause(0.2)
    if not answer.ok:
        raise VlmError(answer.error)
    usage = answer.usage
    out.print(escape_terminal(summary(answer)), soft_wrap=False)
    out.print(
        f'encode {usage.encode_time:.2f} s, prefill {usage.prefill_time:.2f} s, '
        f'{usage.generated_tokens} tokens in {usage.decode_time:.2f} s',
        style='dim',
    )
