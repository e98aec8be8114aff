import shlex
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from c40face.pipeline.sources.entry import read_file
from c40face.run.commands import console, options
from c40face.run.commands.helptext import Command
from c40face.tables import printable

MAX_SCRIPT_BYTES = 16 << 20


@click.command(cls=Command)
@click.argument("script", metavar="SCRIPT.py")
@click.argument("args", nargs=-1)
@options.board
@options.outputs
def command(script: str, args: tuple[str, ...], board: Any, **settings: Any) -> int:
    """Run your own program on every node of a board, and time it.

    SCRIPT.py defines `main(node)`. A node has mpi4py's send, recv, bcast and so on, and
    `node.call(function, ...)` charges it a function's cycles. Any ARGS are further arguments of
    `main`, as text.

    A message that nobody received is reported, and makes the exit status 1. With --json, what the
    script prints goes to standard error.

    \b
    Example:
      mpirun -n 2 c40face run cannon.py --board torus:4x4 --report cannon.html
    """
    from c40face.topology.machine.nodes.script import Script

    outputs = options.take_outputs(settings)
    source = read_file(Path(script), script, MAX_SCRIPT_BYTES)
    with console.progress(), redirect_stdout(sys.stderr if outputs["as_json"] else sys.stdout):
        run = Script().run(script, source, board, args)
    given = {"script": script} | ({"args": shlex.join(args)} if args else {})
    run = replace(run, timing=replace(run.timing, options=given))
    notes = {"notes": run.unreceived.splitlines()}
    console.deliver(run, Path(script).name, page=lambda pages: notes, **outputs)
    if run.unreceived:
        console.say("\nc40face: " + "\n".join(map(printable, run.unreceived.splitlines())))
    return 1 if run.unreceived else 0
