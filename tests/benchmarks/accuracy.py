"""Writes docs/results/accuracy.md: C40FACE_DATA=FOLDER python tests/benchmarks/accuracy.py"""

import csv
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import framing
import numpy as np
from pages import DATA, SETS, label, lists, percent, table, with_interval, write

import c40face
from c40face.pipeline.evaluation import Evaluation
from c40face.pipeline.sources import collect
from c40face.pipeline.sources.framing import frame_image

ROWS = [
    ("orl", None),
    *((name, g) for name in ("london-photos", "london") for g in ("expression", "turned-45")),
    *(("pointing", f"turned-{angle:02}") for angle in (0, 15, 30, 45)),
    ("yaleb", None),
]
UNSEEN = 6  # the first of the folds in lfw/points.csv that the fit left out


@cache
def evaluated(name, **options):
    return c40face.evaluate(*lists(name), **options)


@cache
def masked(name, keep_head):
    """The default method on frames that are grey outside an oval round the head, or inside it."""
    y, x = np.indices((128, 128)) - 63.5
    outward = np.hypot(x / 50, (y + 6) / 68)
    shown = np.clip((1 - outward if keep_head else outward - 1) * 12 + 0.5, 0, 1)

    def entries(file):
        for entry in collect(file):
            pixels = frame_image(entry.read(), entry.name, None, "face").pixels
            pixels = np.rint(shown * pixels + (1 - shown) * 128).astype(np.uint8)
            yield c40face.Entry(pixels, entry.name, entry.person, entry.group)

    return c40face.evaluate(*(list(entries(file)) for file in lists(name)))


def rank1(result, group):
    rows = np.flatnonzero([group in (None, probe.group) for probe in result.probes])
    part = Evaluation.of(result.scores[rows], result.people, [result.probes[i] for i in rows])
    return part.rank_curve[0]


def studios():
    jets = {"method": "jets", "top": 1}
    others = {
        "`views --exhaustive`": {"exhaustive": True},
        "`jets`": jets,
        "`jets --frame whole`": jets | {"frame": "whole"},
        "`jets --align`": jets | {"align": True},
    }
    rows = []
    for name, group in ROWS:
        rate = rank1(evaluated(name), group)
        rest = [percent(rank1(evaluated(name, **other), group)) for other in others.values()]
        rows.append([label(name, group), rate.trials, with_interval(rate), *rest])
    return table(["probes", "number", "`views`", *others], rows)


def pairs():
    header, *lines = (DATA / "lfw/pairs.csv").read_text().splitlines()
    unseen = [line for line in lines if int(line.split(",")[-1]) >= UNSEEN]
    with tempfile.TemporaryDirectory() as scratch:
        (listed := Path(scratch, "pairs.csv")).write_text("\n".join([header, *unseen]))
        rates = c40face.evaluate(DATA / "lfw", pairs=listed).rates
    meanings = {
        "accuracy": "answered rightly, at the best threshold of the other folds",
        "default_accuracy": "answered rightly by `verify`",
        "true_accepts": "of one person, and accepted by `verify`",
        "false_accepts": "of two people, but accepted by `verify`",
    }
    rows = [[m, f"{rates[key].trials:,}", with_interval(rates[key])] for key, m in meanings.items()]
    return table(["pairs", "out of", "%"], rows)


def among_many():
    """Rank-1 with the shortlist and without, when LFW's people are enrolled too."""
    with (DATA / "lfw/points.csv").open() as file:
        news = list(csv.DictReader(file))
    models, probes = (
        [
            c40face.Entry(DATA / "lfw" / row["path"], row["path"], row["person"], "LFW")
            for row in news
            if row["path"].endswith(name) and int(row["fold"]) >= least
        ]
        for name, least in (("/1.jpg", 0), ("/2.jpg", UNSEEN))
    )
    for name in ("orl", "london-photos", "pointing", "yaleb"):
        for entries, file in zip((models, probes), lists(name), strict=True):
            entries += [
                replace(e, person=f"{name} {e.person}", group=label(name, e.group))
                for e in collect(file)
            ]
    quick = c40face.Recogniser(models, lenient=True)
    full = c40face.Recogniser(quick.gallery, exhaustive=True)
    some, every = (system.evaluate(probes, threshold=1).groups for system in (quick, full))
    rows = [[g, rate.trials, with_interval(rate), percent(every[g])] for g, rate in some.items()]
    heading = f"probes, against {len(quick.people):,} people"
    return table([heading, "number", "`views`", "`views --exhaustive`"], rows)


def other_galleries():
    rows = []
    for gallery, probes, words in (
        ("orl/gallery-5.csv", "orl/probes-5.csv", "ORL, five images a person"),
        ("london/gallery.csv", "london-photos/probes.csv", SETS["london"]),
        ("london-photos/gallery.csv", "london/probes.csv", SETS["london-photos"]),
    ):
        result = c40face.evaluate(DATA / gallery, DATA / probes)
        for group, rate in (result.groups or {None: result.rank_curve[0]}).items():
            rows.append([words, label(probes.split("/")[0], group), with_interval(rate)])
    return table(["gallery", "probes", "`views`"], rows, words=2)


def surroundings():
    rows = [
        [label(name, group), *(percent(rank1(masked(name, k), group)) for k in (True, False))]
        for name, group in ROWS[:3]
    ]
    return table(["probes", "only the oval is shown", "only the rest is shown"], rows)


def frames():
    rows = []
    for name in ("orl", "london", "yaleb", "london-photos", "pointing", "lfw"):
        pictures = framing.news() if name == "lfw" else framing.second_half(name)
        counts = Counter(framing.outcome(*picture) for picture in pictures)
        rows.append([SETS[name], *(f"{counts[how]:,}" for how in framing.OUTCOMES)])
    return table(["images", "taken whole", "face found", "a bystander found", "refused"], rows)


if __name__ == "__main__":
    write("accuracy", globals())
