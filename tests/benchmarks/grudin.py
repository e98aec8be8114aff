"""Writes docs/results/grudin.md: C40FACE_DATA=FOLDER python tests/benchmarks/grudin.py"""

from functools import cache

from pages import SETS, label, lists, table, with_interval, write

import c40face
from c40face.pipeline.multistage.transforms import TRANSFORMS
from c40face.tables import duration

NAMES = ("orl", "london", "pointing", "heads")
BEST = ("isodata", "gabor")


@cache
def found(transform, name="orl"):
    faces = c40face.heads.database(24) if name == "heads" else lists(name)
    return c40face.experiments(*faces, transform=transform, frame="whole", board="hypercube:4")


def share(outcomes):
    return f"{100 * outcomes.mean():.1f}"


def rates():
    rows = []
    groups = {"london": ("expression", "turned-45")}
    for name in NAMES:
        results = [found(transform, name) for transform in TRANSFORMS]
        attempts = [results[0].pixels, *(result.whole for result in results)]
        for group in groups.get(name, [None]):
            cells = (with_interval(results[0].rate(one.right, group)) for one in attempts)
            rows.append([label(name, group), *cells])
    return table(["probes", "pixels, by L1", *(f"`{name}`" for name in TRANSFORMS)], rows)


def claims():
    rows = {}
    for transform in TRANSFORMS:
        verdicts = (found(transform, name).findings for name in NAMES)
        for on_sets in zip(*verdicts, strict=True):
            sets = [SETS[name] for name, v in zip(NAMES, on_sets, strict=True) if v.holds]
            words = "all four" if len(sets) == len(NAMES) else ", ".join(sets) or "none"
            rows.setdefault(on_sets[0].claim, []).append(words)
    lines = [[claim, *row] for claim, row in rows.items()]
    return table(["claim", *(f"`{name}`" for name in TRANSFORMS)], lines, words=1 + len(TRANSFORMS))


def compact():
    rows = []
    for transform in TRANSFORMS:
        whole, first = found(transform).whole, found(transform).first_level
        sizes = f"{whole.numbers:,.0f}", f"{first.numbers:,.0f}"
        rows.append([f"`{transform}`", *sizes, share(first.right)])
    columns = ["numbers in a face's pattern vectors", "numbers after level 1", "rank-1 of level 1"]
    return table(["transform", *columns], rows)


def early():
    counts, rows = (1, 4, 8, 16, 32), []
    for transform in BEST:
        result = found(transform)
        attempts = [*(result.early[k] for k in counts), result.first_quarter, result.last_quarter]
        rows.append([f"`{transform}`, rank-1", *(share(attempt.right) for attempt in attempts)])
        times = (duration(result.ready(k)) for k in counts)
        rows.append([f"`{transform}`, ready after", *times, "", ""])
    return table(["components", *counts, "first quarter", "last quarter"], rows)


def late():
    names = list(found("isodata").rivals)[:-1]
    rows = [[f"`{t}`", *(share(found(t).rivals[name].right) for name in names)] for t in TRANSFORMS]
    return table(["transform", *names], rows)


def tolerant():
    rows = []
    for change in found("isodata").in_place:
        rows.append([change])
        for result in map(found, BEST):
            rank1 = share(result.changed[change].right) if change in result.changed else ""
            rows[-1] += rank1, share(result.in_place[change])
    columns = [f"`{t}`, {what}" for t in BEST for what in ("rank-1", "first component in place")]
    return table(["change to the probe", *columns], rows)


if __name__ == "__main__":
    write("grudin", globals())
