from pathlib import Path

import click

from c40face.outputs import IMAGE_LIST, PICTURE, is_occupied
from c40face.run.commands import console, options
from c40face.run.commands.guard import guard_outputs
from c40face.run.commands.helptext import Command
from c40face.run.contact_sheet import contact_sheet


@click.command(cls=Command)
@click.argument("images", nargs=-1, required=True)
@options.output("-o --output FILE.png", PICTURE, "The picture to write.", required=True)
@options.output(
    "--list listing FILE.csv",
    IMAGE_LIST,
    "Write a list of the images, with the eyes and mouth found in each. Correct those, and give "
    "the list in place of IMAGES.",
)
@options.option("--replace", is_flag=True, help="Let --list write over an earlier list.")
@options.frame
@options.as_json
def command(
    images: tuple[str, ...],
    output: Path,
    listing: Path | None,
    replace: bool,
    frame: str | None,
    as_json: bool,
) -> int:
    """Draw each of IMAGES beside the frame that was cut from it, to check the faces found.

    Images that failed come first. The exit status is 1 if an image has no face or several, or
    cannot be read.

    \b
    Example:
      c40face frames photos/ -o sheet.png --list photos.csv
    """
    if listing and not replace and is_occupied(listing):
        raise click.UsageError(f"{listing} may hold corrections; --replace writes over a list")
    guard_outputs()
    with console.progress() as progress:
        sheet = contact_sheet(images, frame or "face", progress)
    sheet.figure.save(output)
    if listing:
        sheet.write_list(listing, replace=replace)
    console.show(sheet, as_json)
    return int(bool(sheet.skipped))
