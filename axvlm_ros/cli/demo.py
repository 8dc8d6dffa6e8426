"""`axvlm demo`: a camera, the node and a client, as real ROS processes."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from axvlm_ros.cli.ask import summary
from axvlm_ros.cli.console import PORT, Port, listening
from axvlm_ros.cli.options import Model, Topic, read_settings
from axvlm_ros.cli.terminal import err, escape_terminal, out
from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.finding import Findings, find_question
from axvlm_ros.engine import Answer, Options
from axvlm_ros.errors import BadRequestError, Status, VlmError
from axvlm_ros.extras import needs
from axvlm_ros.loading import find_folder, is_url
from axvlm_ros.replay import frame_at
from axvlm_ros.replay.bags.files import split_part
from axvlm_ros.replay.bags.scratch import scratch_folder
from axvlm_ros.replay.reports.files import atomic_write, check_outputs
from axvlm_ros.replay.search.wording import sighting_words
from axvlm_ros.replay.sources import is_recording
from axvlm_ros.ros import require_ros
from axvlm_ros.ros.tools.processes import isolate, running, running_node

if TYPE_CHECKING:
    from axvlm_ros.ros.tools.client import Client

_QUESTIONS: list[dict[str, Any]] = [
    {'question': 'What is in front of me?'},
    {'question': 'Is there a person?', 'yes_no': True},
    {'question': 'Where is this?', 'choices': ['kitchen', 'office', 'street']},
]
_THINGS = ['cup', 'spoon', 'elephant']  # For our photo. In the user's, the model names them.
_CONSOLE_PHOTOS = ('coffee.png', 'chelsea.png', 'astronaut.png')
_CONSOLE_WATCHES = {'person': 'Is there a person?', 'cat': 'Is there a cat?'}
_HOLD = 10  # Seconds for each photo: long enough to ask about it.
_NO_FRAME_YET = (Status.NO_FRAME, Status.STALE_FRAME)
_Reply = TypeVar('_Reply', Answer, Findings)


def demo(
    source: Annotated[
        Path | None, typer.Argument(help='A picture, a video or a bag.', show_default='a photo')
    ] = None,
    topic: Topic = None,
    model: Model = None,
    picture: Annotated[
        Path | None, typer.Option(help='Save the frame, with what was found on it, as a JPEG.')
    ] = None,
    console: Annotated[
        bool, typer.Option('--console', help='Serve the web page instead, until Ctrl-C.')
    ] = False,
    port: Port = PORT,
) -> None:
    """Start a camera and the node on this host only, ask and find a few things, and exit."""
    require_ros()
    from axvlm_ros.ros.tools.client import connect

    settings = read_settings(model, None)
    if source and not split_part(source)[0].exists():
        raise BadRequestError(f'{source} does not exist. Give a picture, a video or a bag.')
    if console and picture:
        raise BadRequestError('--picture saves the find that --console leaves out. Give only one.')
    sources = [source] if source else _photos(_CONSOLE_PHOTOS if console else ['coffee.png'])
    check_outputs([picture], sources)
    if console:
        _serve_console(sources, topic, settings, port)
        return
    with _robot(sources, topic, settings) as check, connect(check=check) as client:
        client.wait_until_ready()
        for fields in _QUESTIONS:
            _show(client, fields)
        _show_find(client, [] if source else _THINGS, picture)


def _photos(names: Sequence[str]) -> list[Path]:
    with needs('demo'):
        return [Path(str(files('skimage') / 'data' / name)) for name in names]


def _serve_console(sources: list[Path], topic: str | None, settings: Settings, port: int) -> None:
    """With watches to plot, and a memory that lasts as long as the demo."""
    with listening(port=port) as serve, scratch_folder() as folder:
        more: dict[str, Any] = {'watches': list(_CONSOLE_WATCHES)}
        more |= {f'watch.{name}.question': text for name, text in _CONSOLE_WATCHES.items()}
        more['recall.path'] = str(Path(folder, 'seen.db'))
        more['fixed_frame'] = settings.base_frame  # There is no map, and no TF to wait for.
        with _robot(sources, topic, settings, more) as check:
            serve('/vlm', check)


@contextmanager
def _robot(
    sources: list[Path], topic: str | None, settings: Settings, more: dict[str, Any] | None = None
) -> Iterator[Callable[[], None]]:
    """Run a camera, and the node with `more` parameters. It gives a check that both still run."""
    if has_camera := is_recording(sources[0]):
        topic = frame_at(sources[0], topic, 0.0, settings.max_frame_age).topic
    topic = topic or '/image'
    for name in (settings.model, settings.finder_model):
        if not is_url(name):
            # Any download shows its progress here, not in the node's log.
            find_folder(name, options=Options(**settings.options))

    names = ', '.join(source.name for source in sources)
    err.print(escape_terminal(f'Playing {names} on {topic}, and starting the node.'), style='dim')
    isolate()
    play = [sys.executable, '-m', 'axvlm_ros.cli', 'play', '--loop', '--topic', topic]
    play += ['--hold', str(_HOLD)] * (len(sources) > 1) + ['--', *map(str, sources)]
    parameters = {'model': settings.model, 'camera.front.topic': topic, 'timeout': 600}
    parameters['camera.front.detect_blind'] = has_camera  # A picture is shown as it is.
    with running('The camera', play) as camera, running_node(parameters | (more or {})) as node:

        def check() -> None:
            camera.check()
            node.check()

        yield check


def _show(client: 'Client', fields: dict[str, Any]) -> None:
    out.print(f'\n{fields["question"]}', style='bold')
    answer = _once_a_frame_has_come(client, partial(client.ask, **fields))
    usage = answer.usage
    out.print(escape_terminal(summary(answer)), soft_wrap=False)
    out.print(
        f'encode {usage.encode_time:.2f} s, prefill {usage.prefill_time:.2f} s, '
        f'{usage.generated_tokens} tokens in {usage.decode_time:.2f} s',
        style='dim',
    )


def _show_find(client: 'Client', things: list[str], picture: Path | None) -> None:
    from sensor_msgs.msg import CompressedImage

    drawn: list[Any] = []
    client.node.create_subscription(CompressedImage, '/vlm/annotated/compressed', drawn.append, 1)
    out.print(f'\n{find_question(things)}', style='bold')
    findings = _once_a_frame_has_come(client, partial(client.find, things=things))
    out.print(escape_terminal(findings.summary), soft_wrap=False)
    for sighting in findings.sightings:
        out.print(escape_terminal(sighting_words(sighting)), style='dim')
    if picture:
        client.wait_for(lambda: drawn, 'the annotated frame')
        with atomic_write(picture) as file:
            file.write(drawn[-1].data)
        err.print(escape_terminal(f'The frame with these boxes is in {picture}.'), style='dim')


def _once_a_frame_has_come(client: 'Client', call: Callable[[], _Reply]) -> _Reply:
    for _ in range(150):
        if (reply := call()).status not in _NO_FRAME_YET:
            break
        client.pause(0.2)
    if not reply.ok:
        raise VlmError(reply.error)
    return reply
