"""The verbs, and the exit status: 0 done, 1 a check failed, 2 bad input or a model error."""

import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from axvlm_ros import __version__
from axvlm_ros.cli.ask import ask
from axvlm_ros.cli.console import console
from axvlm_ros.cli.demo import demo
from axvlm_ros.cli.doctor import doctor
from axvlm_ros.cli.find import find
from axvlm_ros.cli.play import play
from axvlm_ros.cli.record import record
from axvlm_ros.cli.replay import replay
from axvlm_ros.cli.terminal import err, escape_terminal, out, show_progress
from axvlm_ros.cli.test import test
from axvlm_ros.cli.tune import tune
from axvlm_ros.errors import VlmError, parameter_spelling


class _Verb(TyperCommand):
    """Remedies name this verb's flag where it has one, and otherwise a key of --params-file."""

    def invoke(self, ctx: Any) -> Any:
        options = (each for each in self.params if each.param_type_name == 'option')
        with parameter_spelling(**{str(option.name): option.opts[0] for option in options}):
            return super().invoke(ctx)


app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for verb in (demo, console, ask, find, replay, test, record, tune, play, doctor):
    app.command(cls=_Verb)(verb)


def _print_version(wanted: bool) -> None:
    if wanted:
        out.print(__version__)
        raise typer.Exit


@app.callback()
def axvlm(
    version: Annotated[
        bool, typer.Option('--version', callback=_print_version, help='Print the version.')
    ] = False,
) -> None:
    """Ask a vision-language model what a robot's camera sees."""


def _interrupt(number: int, frame: object) -> None:
    """Unwind as for Ctrl-C, which frees the NPU, ends our child processes and writes reports."""
    raise KeyboardInterrupt(signal.Signals(number).name)


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As nohup leaves SIGHUP.
            signal.signal(number, _interrupt)
    show_progress()
    try:
        app(prog_name='axvlm')
    except VlmError as error:
        err.print(escape_terminal(str(error)), style='red')
        sys.exit(2)
