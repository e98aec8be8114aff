from pathlib import Path
from typing import Any

import click

import c40face
from c40face.outputs import GALLERY
from c40face.run.commands import console, methods, options
from c40face.run.commands.helptext import Command


@click.command(cls=Command)
@click.argument("images", nargs=-1, required=True)
@options.output("-o --output GALLERY", GALLERY, "The gallery file to write.", required=True)
@options.option("--append", is_flag=True, help="Add to the gallery, if it exists.")
@options.option("--replace", is_flag=True, help="Write over the gallery, if it exists.")
@methods.recogniser
@options.outputs
def command(images: tuple[str, ...], output: Path, **settings: Any) -> None:
    """Make a gallery file from IMAGES of known people, or add to one.

    If an image cannot be used, nothing is written. Any method can use the file. It also keeps the
    features of the --method given here, which then starts sooner.

    \b
    Example:
      c40face enroll staff/ -o staff.gallery
    """
    outputs = options.take_outputs(settings)
    with console.progress() as progress:
        result = c40face.enroll(images, output, progress=progress, **settings)
    console.deliver(result, "Enrolment", page=lambda pages: pages.enrolled(result), **outputs)
