from pathlib import Path
from typing import Any

import click

import c40face
from c40face.outputs import FEATURES
from c40face.run.commands import console, methods, options
from c40face.run.commands.helptext import Command


@click.command(cls=Command)
@click.argument("images", nargs=-1, required=True)
@options.output(
    "-o --output FILE.npz", FEATURES, "The file to write, for numpy.load.", required=True
)
@methods.method("multistage")
@methods.declared("transform", "components", "mapping")
@options.bundle(options.frame, options.board, options.batch)
@options.outputs
def command(images: tuple[str, ...], output: Path, **settings: Any) -> None:
    """Write the numbers that a method makes of each of IMAGES, such as its jets.

    By default they are the multistage network's pattern vectors. --report draws those of the first
    few faces.

    \b
    Examples:
      c40face features faces/ -o patterns.npz --report patterns.html
      c40face features faces/ -o jets.npz --method jets
    """
    outputs = options.take_outputs(settings)
    with console.progress() as progress:
        result = c40face.features(images, progress=progress, **settings)
    result.save(output)
    console.deliver(result, "Features", page=lambda p: p.exported(result, output), **outputs)
