"""The `c40face` command: starting MPI, choosing the sub-command, and ending all ranks in order."""

import gc
import os
import signal
import sys
import time
import traceback
from contextlib import suppress
from importlib import import_module
from itertools import takewhile
from typing import Any, NoReturn, TextIO

import click

from c40face import __version__
from c40face.errors import C40FaceError, UsageError
from c40face.tables import printable

COMMANDS = {
    "demo": "Try c40face on built-in synthetic faces.",
    "enroll": "Make a gallery file of known people, or add to one.",
    "identify": "Name the person in each image.",
    "verify": "Tell whether two images show the same person.",
    "evaluate": "Measure recognition rates on images of known people.",
    "experiments": "Repeat a paper's experiments on any set of faces.",
    "features": "Export the numbers that a method makes of each face.",
    "step": "Follow the multistage network on a small matrix.",
    "frames": "Show which face was found in each image.",
    "gallery": "List or remove the people of a gallery file.",
    "board": "List, show, check or start a board.",
    "sweep": "Find the smallest board for a job, or compare boards.",
    "compare": "Put the timings of earlier runs side by side.",
    "run": "Run your own program on every node of a board.",
    "doctor": "Show the installation, or compile the kernels ahead.",
}
_HELP = ["-h", "--help"]
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class _Commands(click.Group):
    """Imports a command only to run it."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return import_module(f"c40face.run.commands.{name}").command if name in COMMANDS else None

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": _HELP, "max_content_width": 100})
@click.version_option(__version__, prog_name="c40face")
def cli() -> None:
    """Recognise faces on an emulated board of TMS320C40 DSPs, and see where the time goes.

    Each command has its own --help. Under mpirun, the MPI processes share the board's nodes; the
    results and the emulated times stay the same.

    \b
    Examples:
      c40face demo --report demo.html
      mpirun -n 4 c40face evaluate faces/ --split 1 --board ring:4
    """


def main() -> NoReturn:
    """Run one command. A failure on any rank ends all of them, and one of them says why."""
    for name in _THREADS:  # the ranks are the parallelism. Importing numpy reads these.
        os.environ.setdefault(name, "1")
    from c40face.topology.machine.launcher import launch

    gc.set_threshold(200_000)  # the collector would go over numba's modules again and again
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    ranks: Any = None
    status = 0
    try:
        _require_streams()
        if question := _question(sys.argv[1:]):
            _leave(_dispatch(question) if launch().speaks else 0, in_order=True)
        from c40face.topology.machine.leader import led
        from c40face.topology.machine.ranks import Ranks

        ranks = Ranks.world()
        if ranks.rank:
            sys.stdout = sys.stderr = _nowhere()
            import_module("c40face.pipeline.recogniser")  # while the first rank reads its input
        status = led(_dispatch)(sys.argv[1:])
    except BaseException as error:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        status, message = _verdict(error)
        if ranks.speaks if ranks else launch().speaks:
            with suppress(OSError):
                print(message, file=sys.__stderr__ or sys.stderr, flush=True)
        elif not ranks or ranks.stuck:
            time.sleep(1)  # or the launcher would end the one that speaks before it has
    _leave(status, in_order=bool(ranks) and not ranks.stuck)


def _nowhere() -> TextIO:
    return open(os.devnull, "w")  # noqa: PTH123


def _require_streams() -> None:
    """Stand in for closed streams, or the next files to be opened would take their numbers."""
    sys.stdin, sys.stdout, sys.stderr = (
        stream or _nowhere() for stream in (sys.stdin, sys.stdout, sys.stderr)
    )
    if sys.__stdout__ is None:
        raise C40FaceError("standard output is closed. To drop the result, send it to /dev/null")


def _question(words: list[str]) -> list[str] | None:
    """The words of a call that only asks for help or the version, and so needs no MPI."""
    options = list(takewhile("--".__ne__, words))
    if not words or words[0] == "--version" or set(options) & set(_HELP):
        return [*options, "--help"]
    return None


def _dispatch(words: list[str]) -> int:
    """Run the command, and turn click's exceptions into those that all ranks can share."""
    try:
        status = cli.main(words, "c40face", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        raise UsageError(f"a sub-command is missing\n{error.format_message()}") from None
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "c40face"
        raise UsageError(f"{error.format_message()}\nSee `{command} --help`.") from None
    except click.Abort:
        raise KeyboardInterrupt from None
    except SystemExit:  # click's answer to a closed pipe
        raise C40FaceError("the output was closed") from None
    return status or 0


def _verdict(error: BaseException) -> tuple[int, str]:
    """The exit status for an exception, and what to say of it."""
    if isinstance(error, C40FaceError):
        return error.status, "c40face: " + "\n".join(map(printable, str(error).split("\n")))
    if isinstance(error, KeyboardInterrupt):
        return 130, "c40face: interrupted"
    if isinstance(error, MemoryError):
        return 1, "c40face: out of memory. Try a smaller --batch, or more hosts"
    if isinstance(error, OSError):
        return 1, f"c40face: {error}"
    if os.environ.get("C40FACE_TRACEBACK"):
        return 1, "".join(traceback.format_exception(error))
    return 1, (
        f"c40face: internal error: {type(error).__name__}: {error}\n"
        "Set C40FACE_TRACEBACK=1 to see where."
    )


def _leave(status: int, in_order: bool) -> NoReturn:
    """End the process without taking numba apart, which would cost a tenth of a short run."""
    from c40face.topology.machine.launcher import started

    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    if not (mpi := started()):
        os._exit(status)
    if not in_order and mpi.COMM_WORLD.size > 1:
        mpi.COMM_WORLD.Abort(status)
    # MPICH takes leave of its launcher only in a handler of C's exit. Without that, the launcher
    # takes the rank for dead and kills the others.
    gc.freeze()
    sys.exit(status)
