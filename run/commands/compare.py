from pathlib import Path
from typing import Any

import click

import c40face
from c40face.outputs import REPORT
from c40face.run.commands import console, options
from c40face.run.commands.guard import guard_outputs
from c40face.run.commands.helptext import Command


@click.command(cls=Command)
@click.argument("timings", nargs=-1, required=True, metavar="FILE.json...")
@options.as_json
@options.plot
@options.output("--report FILE.html", REPORT, "Write one web page with the tables and the plot.")
def command(timings: tuple[str, ...], plot: Path | None, **outputs: Any) -> None:
    """Put earlier runs side by side: accuracy, probes a second, latency and time by stage.

    Each FILE.json was written by a command's --timing. Only `evaluate` and `demo` give an accuracy.

    \b
    Example:
      c40face compare ring.json mesh.json --plot both.png
    """
    guard_outputs()
    result = c40face.compare(*timings)
    console.save_plot(plot, result)
    console.deliver(result, "Comparison", runs={}, page=lambda p: p.compared(result), **outputs)
