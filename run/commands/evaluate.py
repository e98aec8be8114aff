from pathlib import Path
from typing import Any

import click

import c40face
from c40face.files import write_text
from c40face.outputs import SCORES
from c40face.run.commands import console, methods, options
from c40face.run.commands.helptext import IMAGES


@click.command(cls=options.WithImageSets)
@options.sets
@options.option(
    "--folds",
    type=click.IntRange(2),
    metavar="K",
    help="Deal IMAGES into K folds. Each in turn is the probes, with the rest as the gallery.",
    section=IMAGES,
)
@options.option(
    "--pairs",
    metavar="FILE",
    help="Verify pairs of images: LFW's pairs.txt, or a CSV list with the columns "
    "first,second,same. IMAGES is then the folder of their images.",
    section=IMAGES,
)
@options.option(
    "--top",
    type=click.IntRange(1),
    metavar="K",
    help="Score only the K best people, as identify does. That is faster, but gives no rates of "
    "false accepts. [default: score everyone]",
)
@options.threshold
@options.rate
@options.output("--scores FILE.csv", SCORES, "Write each probe's score for each person.")
@options.board
@methods.comparable()
@options.plot
@options.outputs
def command(
    images: tuple[str, ...],
    gallery: tuple[str, ...],
    probes: tuple[str, ...],
    split: int | None,
    folds: int | None,
    pairs: str | None,
    top: int | None,
    threshold: float | None,
    scores: Path | None,
    plot: Path | None,
    **settings: Any,
) -> int:
    """Measure how well images of known people are recognised.

    Give --gallery and --probes, or IMAGES with one of --split, --folds and --pairs.

    A probe that is also in the gallery is left out. One that cannot be used counts as a miss, as
    do those of a person with no usable gallery image. Probes of people who are not in the gallery
    show how often a stranger is named. The exit status is 1 if an image cannot be read.

    \b
    Examples:
      c40face evaluate faces/ --split 1
      c40face evaluate faces/ --folds 10
      c40face evaluate --pairs pairs.txt lfw/
      c40face evaluate faces/ --split 1 --method views,jets,multistage --plot methods.png
      mpirun -n 4 c40face evaluate --gallery known.csv --probes new.csv --board ring:4
    """
    from c40face.pipeline.evaluation.comparison import Comparison
    from c40face.pipeline.evaluation.scores import score_lines
    from c40face.pipeline.evaluation.several import evaluated
    from c40face.pipeline.recogniser.api import gallery_and_probes

    outputs = options.take_outputs(settings)
    if pairs is not None:
        if gallery or probes or plot or len(images) > 1:
            raise click.UsageError("--pairs takes one folder, and no --gallery, --probes or --plot")
        settings |= {"split": split, "folds": folds, "top": top, "threshold": threshold}
        return _pairs(images, pairs, scores, settings, outputs)
    if folds is None:
        sets = gallery_and_probes(*options.image_sets(images, gallery, probes, split), split)
    elif images and not (gallery or probes or split):
        sets = list(images), folds
    else:
        raise click.UsageError("--folds takes IMAGES, and no --gallery, --probes or --split")
    with console.progress() as progress:
        result, frames = evaluated(*sets, top, threshold, settings | {"progress": progress})
    runs = result.results if isinstance(result, Comparison) else None
    each = runs or {"": result}
    if scores:
        write_text(scores, score_lines(each), 0o600)
    if plot:
        console.save_plot(plot, result if runs else c40face.compare(result))
    console.deliver(
        result, "Evaluation", runs=runs, page=lambda p: p.evaluated(result, frames), **outputs
    )
    first = next(iter(each.values()))  # all methods read the same images
    return console.complain([i for i in (*first.not_enrolled, *first.skipped) if not i.readable])


def _pairs(
    folder: tuple[str, ...], pairs: str, scores: Path | None, settings: Any, outputs: Any
) -> int:
    with console.progress() as progress:
        result = c40face.evaluate(*folder, pairs=pairs, progress=progress, **settings)
    if scores:
        write_text(scores, result.scores_csv(), 0o600)
    console.deliver(result, "Pairs", **outputs)
    return console.complain([image for image in result.skipped if not image.readable])
