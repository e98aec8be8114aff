import json
from dataclasses import replace
from pathlib import Path

import click

from c40face.errors import InputError
from c40face.files import write_text
from c40face.outputs import BOARD, DRAWING, is_occupied
from c40face.run.commands import console, options
from c40face.run.commands.guard import guard_outputs
from c40face.run.commands.helptext import Command
from c40face.tables import Table, duration, printable
from c40face.topology.board import shapes, units
from c40face.topology.board.drawing import board_svg
from c40face.topology.board.processors import PROCESSORS
from c40face.topology.board.writer import board_text
from c40face.topology.catalogue import load_board, presets, shaped, topology_file


@click.group()
def command() -> None:
    """List, show, check or start a board.

    A BOARD is a shape such as ring:8, the name of a preset, or a topology file: a TOML file that
    lists the nodes and their links.

    \b
    Example:
      c40face board new mesh:2x3 -o mine.toml
    """


@command.command("list", cls=Command)
@options.as_json
def list_boards(as_json: bool) -> None:
    """List the built-in shapes, presets and processors.

    \b
    Example:
      c40face board list
    """
    kinds = [[shape.example, shape.meaning] for shape in shapes.SHAPES.values()]
    ready = [
        [name, path.read_text(encoding="utf-8").partition("\n")[0].strip("# .")]
        for name, path in presets().items()
    ]
    chips = [
        [
            p.name,
            duration(p.cycle_seconds),
            " ".join(map(str, p.ports)),
            units.rate_text(p.port_bandwidth),
        ]
        for p in PROCESSORS.values()
    ]
    tables = [
        Table("Shapes", ["example", "description"], kinds),
        Table("Presets", ["name", "description"], ready),
        Table("Processors", ["name", "cycle", "ports", "rate"], chips),
    ]
    listed = {
        t.title.lower(): [dict(zip(t.columns, r, strict=True)) for r in t.rows] for t in tables
    }
    print(json.dumps(listed) if as_json else "\n\n".join(map(str, tables)))


@command.command(cls=Command)
@click.argument("board")
@options.output("-o --output FILE.svg", DRAWING, "Draw the board.")
@options.as_json
def show(board: str, output: Path | None, as_json: bool) -> None:
    """Show a board's nodes and links, and the cycles that each operation costs.

    \b
    Example:
      c40face board show hypercube:4 -o cube.svg
    """
    guard_outputs()
    loaded = load_board(board)
    if output:
        write_text(output, board_svg(loaded) + "\n")
    console.show(loaded, as_json)


@command.command(cls=Command)
@click.argument("boards", nargs=-1, required=True, metavar="BOARD...")
def check(boards: tuple[str, ...]) -> None:
    """Check topology files, and name every fault in them.

    \b
    Example:
      c40face board check mine.toml
    """
    from c40face.pipeline.recogniser.methods import METHODS, runnable

    faults = []
    for board in boards:
        try:
            loaded = load_board(board)
            able = runnable(loaded)
            verdict = f"{board} is sound: {loaded.size}"
            if len(able) < len(METHODS):
                verdict += f"; its stages serve only {', '.join(able) or 'methods of your own'}"
            print(printable(verdict))
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError("\n".join(faults))


@command.command(cls=Command)
@click.argument("shape")
@options.option(
    "-o",
    "--output",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE.toml",
    help="Where to write it. With -, it is printed. [default: named after the shape]",
)
@options.option(
    "--processor",
    type=click.Choice(list(PROCESSORS), case_sensitive=False),
    help="The processor of a shape's nodes. [default: C40-50]",
)
@options.option("--force", is_flag=True, help="Replace the topology file, if it exists.")
def new(shape: str, output: Path | None, processor: str | None, force: bool) -> None:
    """Write a shape, or a preset, as a topology file to edit.

    \b
    Example:
      c40face board new ring:4 -o mine.toml
    """
    board = shaped(shape, PROCESSORS[processor]) if processor else load_board(shape)
    source = topology_file(shape)
    name = source.stem if source else board.name.replace(":", "-")
    output = output or Path(f"{name}.toml")
    if source and source.is_file():  # a copy keeps the comments
        text = source.read_text(encoding="utf-8-sig")
    else:
        name = name if output.name == "-" else printable(output.stem)
        text = board_text(replace(board, name=name))
    if str(output) == "-":
        print(text, end="")
        return
    guard_outputs((output, BOARD))
    if is_occupied(output) and not force:
        raise InputError(f"{output}: exists already. Choose another name with -o, or add --force")
    write_text(output, text)
    console.say(printable(f"Wrote {output}: {board.size}. Use it with --board {output}"))
