from typing import Any

import click

import c40face
from c40face.run.commands import console, methods, options
from c40face.run.commands.helptext import METHOD


@click.command(cls=options.WithImageSets)
@options.sets
@options.option(
    "--method",
    type=click.Choice(["jets", "multistage"], case_sensitive=False),
    help="Whose paper to repeat: Wiskott's or Grudin's. [default: jets]",
    section=METHOD,
)
@options.option(
    "--tables-only",
    is_flag=True,
    default=None,
    help="For jets: only Tables 1 to 4 and the shortlists, which is much faster.",
    section=METHOD,
)
@methods.declared("outsider", "mapping", "transform")
@options.bundle(options.batch, options.frame, options.board)
@options.outputs
def command(
    images: tuple[str, ...], gallery: tuple[str, ...], probes: tuple[str, ...], **settings: Any
) -> int:
    """Repeat a paper's experiments on any set of faces, and say which of its claims hold.

    Wiskott's (--method jets): Tables 1 to 4 beside the paper's own; Table 4 again with faces of
    many sizes, off centre and in clutter; shortlists; and how far off the matched points are.

    Grudin's (--method multistage): whether the network's output is compact, gives an early answer
    and survives small changes to the image.

    --report adds the figures.

    \b
    Examples:
      mpirun -n 2 c40face experiments faces/ --split 1 --report wiskott.html
      c40face experiments --gallery known.csv --probes new.csv --method multistage
    """
    outputs = options.take_outputs(settings)
    sets = options.image_sets(images, gallery, probes, settings["split"])
    with console.progress() as progress:
        result = c40face.experiments(*sets, progress=progress, **settings)
    console.deliver(result, "Experiments", page=lambda pages: pages.experimented(result), **outputs)
    return console.complain([skipped for skipped in result.skipped if not skipped.readable])
