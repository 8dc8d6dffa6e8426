"""`axvlm play`: a bag, a video or pictures, published as a camera would publish them."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from axvlm_ros.cli.runs import finite
from axvlm_ros.replay.playing import open_playback
from axvlm_ros.ros import require_ros


def play(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar='SOURCE...', help='A bag, a video, pictures or a folder of them.'),
    ],
    topic: Annotated[
        str | None,
        typer.Option(
            help='Where a video or pictures go; of a bag, the one camera to play.',
            show_default="image; all of a bag's cameras",
        ),
    ] = None,
    loop: Annotated[bool, typer.Option('--loop', help='Start again at the end.')] = False,
    rate: Annotated[
        float, typer.Option(min=0.001, callback=finite, help='2 plays twice as fast.')
    ] = 1.0,
    clock: Annotated[bool, typer.Option('--clock', help='Publish /clock too.')] = False,
    hold: Annotated[
        float,
        typer.Option(min=0.001, max=1e9, callback=finite, help='Seconds to show each picture.'),
    ] = 3.0,
    wait: Annotated[bool, typer.Option('--wait', help='Start once someone subscribes.')] = False,
) -> None:
    """Publish a bag's cameras, a video or pictures."""
    require_ros()
    from axvlm_ros.ros.tools import player

    with suppress(KeyboardInterrupt), open_playback(sources, topic, hold) as source:
        player.play(source, rate=rate, clock=clock, loop=loop, wait=wait)
