import re
from pathlib import Path
from typing import Any

import click

import c40face
from c40face.files import write_text
from c40face.outputs import FOUND_BOARD, REPORT, SWEEP
from c40face.run.commands import console, methods, options
from c40face.run.commands.guard import guard_outputs
from c40face.run.commands.helptext import BOARD, OUTPUT
from c40face.tables import printable

_OF_THE_SWEEP = ("split", "deadline", "top")


@click.command(cls=options.WithImageSets)
@options.option(
    "--boards",
    multiple=True,
    metavar="BOARD,BOARD,...",
    help="The boards to compare: shapes such as mesh:4x4, presets or topology files. [default: "
    "search for the smallest board]",
    section=BOARD,
)
@options.board_changes
@options.sets
@options.option(
    "--deadline",
    metavar="TIME",
    help="The longest that any probe may take, such as 500ms. With --rate, that includes waiting "
    "for the probes before it.",
)
@options.rate
@options.option(
    "-o",
    "--output",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE.toml",
    help="Write the board that the search finds, as a topology file. With several methods, each "
    "gets a file with its name.",
    section=OUTPUT,
)
@options.top
@methods.comparable()
@options.as_json
@options.output("--csv FILE.csv", SWEEP, "Write a row for each board.")
@options.plot
@options.output("--report FILE.html", REPORT, "Write one web page with the plot and a timeline.")
def command(
    boards: tuple[str, ...],
    images: tuple[str, ...],
    gallery: tuple[str, ...],
    probes: tuple[str, ...],
    output: Path | None,
    as_json: bool,
    csv: Path | None,
    plot: Path | None,
    report: Path | None,
    **settings: Any,
) -> int:
    """Find the smallest board for a rate and a deadline, or compare the --boards that you name.

    Each board identifies the same probes. Loading the gallery is timed apart, as set-up. A search
    tries up to 512 nodes, in several wirings and ways of sharing the work.

    The exit status is 1 if a probe was skipped, if the gallery fits no board, or if -o has no board
    to write.

    \b
    Examples:
      c40face sweep faces/ --split 1 --rate 5/s --deadline 500ms --memory 1MiB -o mine.toml
      c40face sweep faces/ --split 1 --boards chain:1,ring:4,mesh:4x4 --plot sweep.png
      c40face sweep --gallery known/ --probes new/ --boards ring:8,mine.toml --deadline 500ms
    """
    from c40face.pipeline.evaluation.several import several_methods
    from c40face.pipeline.evaluation.trials import sweeps_csv

    if boards and output:
        raise click.UsageError("-o writes the board that a search finds. Leave out --boards")
    own = {key: value for key, value in settings.items() if key not in _OF_THE_SWEEP}
    files = _files(output, list(several_methods(own)[0])) if output else {}
    guard_outputs(*((file, FOUND_BOARD) for file in files.values()))
    sets = options.image_sets(images, gallery, probes, settings["split"])
    with console.progress() as progress:
        result = c40face.sweep(",".join(boards) or None, *sets, progress=progress, **settings)
    sweeps = getattr(result, "results", {"": result})
    if csv:
        write_text(csv, sweeps_csv(sweeps))
    console.save_plot(plot, result)
    found = {name: file for name, file in files.items() if sweeps[name].smallest}
    for name, file in found.items():
        sweeps[name].save(file)
    console.deliver(
        result, "Sweep", as_json=as_json, report=report, runs={}, page=lambda p: p.swept(result)
    )
    for file in found.values():
        console.say(printable(f"Wrote {file}. Use it with --board {file}"))
    ran = [sweep for sweep in sweeps.values() if sweep.chosen and sweep.chosen.timing]
    failed = not ran or console.complain(ran[0].skipped) or len(found) < len(files)
    return int(failed)


def _files(output: Path, methods: list[str]) -> dict[str, Path]:
    """The file for each method's board. With several, each has its method in its name."""
    safe = {name: re.sub(r"\W+", "-", name).strip("-") for name in methods}
    return {n: output.with_stem(f"{output.stem}-{safe[n]}") for n in methods} or {"": output}
