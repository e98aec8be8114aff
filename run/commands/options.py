"""The options that several commands share.

A command takes `**settings` for those of its method, and passes them on to its Python function.
"""

import re
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import click

from c40face import outputs as kinds
from c40face.run.commands import helptext
from c40face.run.commands.guard import Output, guard_outputs
from c40face.run.commands.helptext import BOARD, IMAGES, OUTPUT

Decorator = Callable[[Any], Any]
_SETS = ("--gallery", "--probes")

option = partial(click.option, cls=helptext.SectionedOption)
_images, _board = partial(option, section=IMAGES), partial(option, section=BOARD)


def output(usage: str, kind: kinds.FileKind, text: str, required: bool = False) -> Decorator:
    """An option such as "-o --output FILE.png". A picture's name must end as shown there."""
    *names, metavar = usage.split()
    file = Output(kind, *re.findall(r"\.png|\.svg", metavar))
    section = helptext.OWN if required else OUTPUT
    return option(*names, type=file, metavar=metavar, required=required, help=text, section=section)


class WithImageSets(helptext.Command):
    """Lets several paths follow one --gallery or --probes, as a shell's wildcard leaves them."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        spelt: list[str] = []
        current = None
        for word in words:
            if word.startswith("-"):
                current = word if word in _SETS else None
            elif current and spelt[-1] != current:
                spelt.append(current)
            spelt.append(word)
        return super().parse_args(context, spelt)


def bundle(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def image_sets(
    images: tuple[str, ...], gallery: tuple[str, ...], probes: tuple[str, ...], split: int | None
) -> tuple[Any, Any]:
    """The `gallery` and `probes` arguments of a Python function, from those of `sets`."""
    if split is not None and not probes and bool(images) != bool(gallery):
        return list(images or gallery), None
    if split is None and gallery and probes and not images:
        return list(gallery), list(probes)
    raise click.UsageError("give --gallery IMAGES and --probes IMAGES, or IMAGES and --split N")


sets = bundle(
    click.argument("images", nargs=-1),
    _images("--gallery", multiple=True, metavar="IMAGES", help="The known people."),
    _images("--probes", multiple=True, metavar="IMAGES", help="The images to recognise."),
    _images(
        "--split",
        type=click.IntRange(1),
        metavar="N",
        help="In place of those two: of IMAGES, each person's first N are the gallery, and the "
        "rest are the probes.",
    ),
)
board_changes = bundle(
    _board(
        "--code",
        type=click.Choice(["assembly", "c"], case_sensitive=False),
        help="Count cycles as for hand-written assembly, or for compiled C. [default: as the "
        "topology file says, or assembly]",
    ),
    _board(
        "--memory",
        metavar="SIZE",
        help="Give every node this much memory, such as 1MiB. [default: the board's own; a shape "
        "has no limit]",
    ),
    _board(
        "--wait-states",
        type=int,
        metavar="N",
        help="Add N cycles to each access to external memory, on every node.",
    ),
    _board(
        "--messages",
        type=click.Choice(["bare", "helios"], case_sensitive=False),
        help="What a message costs a node: as with no operating system, or as under Helios.",
    ),
)


def _with_changed_board(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command its `board` with the `board_changes` made."""

    @wraps(command)
    def run(board: str | None, **settings: Any) -> Any:
        from c40face.topology.machine.choice import changed_board

        changed = changed_board(board, settings)
        return command(board=changed, **settings)

    return run


def board_option(default: str) -> Decorator:
    text = (
        "The board to emulate: a shape such as mesh:4x4, a preset, or a topology file. "
        f"`c40face board list` names the shapes and presets. [default: {default}]"
    )
    return bundle(_board("--board", metavar="BOARD", help=text), board_changes)


board = bundle(board_option("a node for each rank"), _with_changed_board)
frame = _images(
    "--frame",
    type=click.Choice(["face", "whole"], case_sensitive=False),
    help="Find the face in each image and cut it out, or take the whole image as the face. "
    "[default: as the gallery file was made, or face]",
)
batch = _board(
    "--batch",
    type=click.IntRange(1),
    metavar="N",
    help="The most images on the board at a time. It changes no answer. [default: chosen for the "
    "method and the board's memory]",
)
rate = option(
    "--rate",
    metavar="RATE",
    help="Let probes arrive one by one, such as 25/s, and report whether the board keeps up.",
)
top = option(
    "--top",
    type=click.IntRange(1),
    default=1,
    metavar="K",
    help="Find the K best people for each probe. [default: 1]",
)
threshold = option(
    "--threshold",
    type=float,
    metavar="SCORE",
    help="The lowest score that counts as the same person. [default: for each probe, one that few "
    "strangers would reach]",
)
as_json = option(
    "--json", "as_json", is_flag=True, help="Print the result as JSON.", section=OUTPUT
)
plot = output("--plot FILE.png|.svg", kinds.PICTURE, "Write a plot of the result.")
outputs = bundle(
    as_json,
    output("--timing FILE.json", kinds.TIMING, "Write all timings, which `c40face compare` reads."),
    output("--trace FILE.json", kinds.TRACE, "Write the timeline, for the trace viewer Perfetto."),
    output(
        "--report FILE.html",
        kinds.REPORT,
        "Write one web page with the result, its pictures, the board and its timeline.",
    ),
)


def take_outputs(settings: dict[str, Any], *others: kinds.Output) -> dict[str, Any]:
    """Guard all outputs, and take the values of `outputs` from the keywords, for `deliver`."""
    guard_outputs(*others)
    return {name: settings.pop(name) for name in ("as_json", "timing", "trace", "report")}
