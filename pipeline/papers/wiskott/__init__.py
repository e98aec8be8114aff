"""The Wiskott paper's four experiments, and tests of its guesses, on any set of faces."""

from dataclasses import replace
from typing import Any

import numpy as np

from c40face.errors import InputError
from c40face.pipeline import heads
from c40face.pipeline.dynamic_links import DynamicLinks
from c40face.pipeline.dynamic_links.film import film
from c40face.pipeline.graphs import grids
from c40face.pipeline.papers.probes import Probes
from c40face.pipeline.papers.wiskott import shortlists
from c40face.pipeline.papers.wiskott.claims import verdicts
from c40face.pipeline.papers.wiskott.conditions import CONDITIONS, OWN_SIZES, changed, with_sizes
from c40face.pipeline.papers.wiskott.distortions import Warp
from c40face.pipeline.papers.wiskott.findings import Errors, Findings
from c40face.pipeline.papers.wiskott.systems import Scoreboard, Systems
from c40face.pipeline.papers.wiskott.variants import LINKS, AllVariants
from c40face.pipeline.recogniser import Recogniser
from c40face.pipeline.recogniser.results import Example
from c40face.pipeline.sources import Images
from c40face.pipeline.sources.entry import Entry
from c40face.pipeline.sources.frames import Frames
from c40face.pipeline.sources.reading import Progress, silent

SAMPLE = 20  # the faces on which the error of the correspondences is measured
EXAMPLES = 3


def experiments(
    gallery: Images,
    probes: Images,
    *,
    outsider: "Images | None" = None,
    tables_only: bool = False,
    mapping: str = "split",
    progress: Progress = silent,
    **settings: Any,
) -> Findings:
    """Tables 1 to 4 for each group of `probes`, and the faces for Figures 1 and 2.

    The arbitrary model of Table 3 is the image `outsider`; by default the gallery's last person
    stands in, and is taken out of that row. Unless `tables_only`, Table 4 is repeated with faces
    of many sizes, off centre and in clutter, and the correspondences are measured. `settings` are
    `board`, `frame` and `batch`.
    """
    method = AllVariants(outsider=outsider, mapping=mapping)
    grid = Recogniser(gallery, method=method, progress=progress, **settings)
    if len(grid.people) < 2:
        raise InputError("the experiments need a gallery of at least two people")
    systems, unseen = Systems(grid, mapping, LINKS), Probes(grid, probes)
    plain = Scoreboard(grid.people, grid.gallery.people[-1] if outsider is None else None)
    tallies = {name: Scoreboard(grid.people, None) for name in CONDITIONS if not tables_only}
    under = dict.fromkeys(tallies, systems)
    if tallies:
        sized = Recogniser(with_sizes(grid), method=AllVariants(mapping=mapping), board=grid.driver)
        under[OWN_SIZES] = Systems(sized, mapping, LINKS[:1])
    shown: dict[str | None, tuple[Entry, np.ndarray]] = {}  # the first probe of each group
    for batch in unseen:
        for entry, pixels in zip(batch.entries, batch.frames.pixels, strict=True):
            shown.setdefault(entry.group, (entry, pixels))
        people = [plain.numbers[entry.person or ""] for entry in batch.entries]
        for name, tally in tallies.items():
            tally.add(under[name].scores(changed(name, batch.frames, people), brief=True))
        plain.add(systems.scores(batch.frames))

    errors = {} if tables_only else _errors(systems, progress)
    models, nets = _examples(grid, list(shown.values())[:EXAMPLES])
    as_given, costs = plain.outcomes(unseen), shortlists.costs(grid)
    conditions = {name: tally.outcomes(unseen) for name, tally in tallies.items()}
    findings = Findings(
        as_given.rates(),
        {name: outcomes.rates() for name, outcomes in conditions.items()},
        costs,
        verdicts(as_given, conditions, costs),
        errors,
        models,
        nets,
        film(grid.gallery, DynamicLinks(), nets[0]),
        _notes(grid, outsider, len(unseen.left_out)),
        unseen.left_out,
        unseen.skipped,
    )
    options = {"method": "jets", "mapping": mapping, "frame": grid.framing}
    timing = replace(grid.timing(), options=options | {"batch": grid.driver.batch})
    return replace(findings, settings=options, timing=timing)


def _errors(systems: Systems, progress: Progress) -> dict[str, Errors]:
    """Against the truth: the gallery's own faces under known warps, and rendered heads."""
    progress("Measuring correspondences", 0, len(heads.POSES))
    gallery = systems.grid.gallery
    faces = next(gallery.frames()).pixels[: min(SAMPLE, len(gallery) - 1)]
    warps = [Warp.random(seed) for seed in range(len(faces))]
    warped = Frames.of(np.array([warp.of(face) for warp, face in zip(warps, faces, strict=True)]))
    errors = {"warped models": systems.errors(warped, lambda i, nodes: warps[i].moved(nodes))}

    models = heads.database(SAMPLE + 1, poses=())[0]
    method, board = AllVariants(mapping=systems.mapping), systems.grid.driver
    rendered = Systems(
        Recogniser(models, method=method, board=board, frame="whole"), systems.mapping
    )
    for done, pose in enumerate(heads.POSES[1:], 1):
        progress("Measuring correspondences", done, len(heads.POSES))
        views = Frames.of(np.array([heads.render(i, pose).pixels for i in range(len(models) - 1)]))
        truth = lambda i, nodes, pose=pose: heads.correspondences(i, pose, nodes)  # noqa: E731
        errors[f"rendered heads, {pose}"] = rendered.errors(views, truth)
    return errors


def _examples(
    grid: Recogniser, probes: list[tuple[Entry, np.ndarray]]
) -> tuple[list[Example], list[Example]]:
    """The probes' own models with their grids, and the probes with their nets."""
    gallery = grid.gallery
    own = [gallery.people.index(entry.person or "") for entry, _ in probes]
    frames = Frames.of(np.array([pixels for _, pixels in probes]))
    nets = grid.driver.run("locate", frames, np.array(own))
    shown = list(dict.fromkeys([*own, *range(len(gallery))]))[:EXAMPLES]
    nodes = grid.grids(np.array(shown))
    return (
        [
            Example(gallery.people[m], gallery.frame(m), n)
            for m, n in zip(shown, nodes, strict=True)
        ],
        [Example(e.name, pixels, net) for (e, pixels), net in zip(probes, nets, strict=True)],
    )


def _notes(grid: Recogniser, outsider: Any, left_out: int) -> list[str]:
    gallery = grid.gallery
    aligned = int(grids.is_aligned(gallery.landmarks).sum())
    alignment = "The model grids were aligned by landmarks, as the paper's were."
    if aligned < len(gallery):
        alignment = (
            f"{len(gallery) - aligned:,} of the {len(gallery):,} model grids are centred, since "
            "their images have no landmarks. The paper aligned its grids, and a bunch graph "
            "depends on that."
        )
    arbitrary = (
        f"The arbitrary model is {outsider if isinstance(outsider, str) else 'the image given'}."
    )
    if outsider is None:
        arbitrary = (
            f"The arbitrary model is the gallery's last, of {gallery.people[-1]}, who is taken "
            "out of the gallery and the probes for that row."
        )
    notes = [
        f"The gallery has {len(grid.people):,} people. The paper's had 108, from the Bochum "
        "database, so only the trends can be compared.",
        alignment,
        arbitrary,
        "Dynamic links ran on a single node beside the board, so the timing leaves them out.",
    ]
    if left_out:
        notes.append(f"{left_out:,} probes were left out: strangers, or images in the gallery.")
    return notes
