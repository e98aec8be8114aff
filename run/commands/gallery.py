"""`c40face gallery`: looking after a gallery file."""

import click

from c40face.pipeline.upkeep import list_people, remove_people
from c40face.run.commands import console, options
from c40face.run.commands.helptext import Command
from c40face.spelling import counted
from c40face.tables import printable


@click.group()
def command() -> None:
    """List or remove the people of a gallery file. `c40face enroll --append` adds people.

    \b
    Example:
      c40face gallery list staff.gallery
    """


@command.command("list", cls=Command)
@click.argument("gallery")
@options.as_json
def list_command(gallery: str, as_json: bool) -> None:
    """List the people in a gallery, with the number of models of each.

    \b
    Example:
      c40face gallery list staff.gallery --json
    """
    console.show(list_people(gallery), as_json)


@command.command("remove", cls=Command)
@click.argument("gallery")
@click.argument("people", nargs=-1, required=True)
def remove_command(gallery: str, people: tuple[str, ...]) -> None:
    """Remove people from a gallery file: their images, features and names.

    If one of PEOPLE is not in the gallery, nobody is removed.

    \b
    Example:
      c40face gallery remove staff.gallery Ann "Bob Jones"
    """
    models = remove_people(gallery, people)
    print(printable(f"Removed {counted(models, 'model')} of {', '.join(people)} from {gallery}."))
