from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import c40face
from c40face.outputs import PICTURE
from c40face.run.commands import console, methods, options
from c40face.run.commands.helptext import Command

DRAWN = 6
ADVISED_MODELS = 2000


@click.command(cls=Command)
@click.argument("gallery")
@click.argument("images", nargs=-1, required=True)
@options.top
@options.threshold
@options.rate
@options.option(
    "--advise",
    is_flag=True,
    help="Also try a few probes on other boards, and say which change would help most. --report "
    f"does so too, for a gallery of up to {ADVISED_MODELS:,} models.",
)
@options.output("--draw FILE.png", PICTURE, f"Draw the first {DRAWN} probes and their best models.")
@methods.recogniser
@options.outputs
def command(
    gallery: str,
    images: tuple[str, ...],
    top: int,
    threshold: float | None,
    advise: bool,
    draw: Path | None,
    **settings: Any,
) -> int:
    """Name the person in each of IMAGES, from among the people of a GALLERY.

    A face that matches nobody well enough is "unknown". An image that cannot be used is listed as
    skipped, and makes the exit status 1.

    \b
    Example:
      mpirun -n 4 c40face identify staff.gallery visitor.jpg --top 3 --board ring:4
    """
    outputs = options.take_outputs(settings)
    with console.progress() as progress:
        recogniser = c40face.Recogniser(gallery, progress=progress, **settings)
        result = recogniser.identify(images, top=top, threshold=threshold)
    timing, pairs = recogniser.timing(), []
    advise |= bool(outputs["report"]) and len(recogniser.gallery) <= ADVISED_MODELS
    if advise and result.results:
        timing = c40face.advise(timing, recogniser.gallery, images, top=top, **settings)
    result = replace(result, timing=timing)
    if (draw or outputs["report"]) and result.results:
        from c40face.pipeline.sources import collect

        answered = {answer.probe for answer in result.results[:DRAWN]}
        entries = [e for e in collect(images) if e.name in answered]
        pairs = c40face.explain_matches(recogniser, entries[:DRAWN], threshold=threshold)
    if draw and pairs:
        c40face.matches_figure(pairs).save(draw)
    console.deliver(result, "Identification", page=lambda p: p.identified(result, pairs), **outputs)
    return console.complain(result.skipped)
