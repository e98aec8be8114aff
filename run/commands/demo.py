import textwrap
from typing import Any

import click

from c40face.pipeline import heads
from c40face.run.commands import console, methods, options
from c40face.run.commands.helptext import Command
from c40face.run.demo import METHODS, NOTES, PEOPLE, Demonstration, demonstrated


@click.command(cls=Command)
@options.option(
    "--people",
    type=click.IntRange(2, 100_000),
    default=PEOPLE,
    show_default=True,
    metavar="N",
    help="How many people to make up, each with four images.",
)
@options.option(
    "--save",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Keep the images in this folder, with the lists gallery.csv and probes.csv.",
)
@options.board_option("a node for each rank, and at least four")
@methods.comparable(",".join(METHODS))
@options.outputs
def command(people: int, save: str | None, **settings: Any) -> None:
    """Recognise built-in synthetic faces on a board, and show where the time goes.

    It needs no images. With no options, it compares the default method (views) with those of the
    two papers: Wiskott's (jets) and Grudin's (multistage).

    \b
    Example:
      mpirun -n 4 c40face demo --board ring:4 --report demo.html
    """
    saved = heads.outputs(save, people) if save is not None else []
    outputs = options.take_outputs(settings, *saved)
    with console.progress() as progress:
        result, frames = demonstrated(people, save, settings | {"progress": progress})
    shown = result.comparison if isinstance(result, Demonstration) else result
    runs = result.comparison.results if isinstance(result, Demonstration) else None
    notes = [*NOTES]
    if runs:
        if roles := [f"{name} is {METHODS[name]}" for name in runs if name in METHODS]:
            notes.insert(0, f"{'; '.join(roles)}.")
        sizes = f"{len(result.probes):,} images of {people:,} people"
        console.say(f"Recognising {sizes} on an emulated board of TMS320C40 DSPs.\n")

    def page(pages: Any) -> dict[str, Any]:
        return pages.evaluated(shown, frames) | {"notes": notes}

    console.deliver(result, "Demo on synthetic faces", runs=runs, page=page, **outputs)
    hint = [] if outputs["report"] else ["Add --report demo.html for plots and a timeline."]
    console.say("\n" + "\n".join(textwrap.fill(note, 100) for note in [*notes, *hint]))
