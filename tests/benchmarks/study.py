"""Writes docs/results/study.md: C40FACE_DATA=FOLDER python tests/benchmarks/study.py"""

from functools import partial

from pages import lists, table, write

import c40face
from c40face.pipeline.sources import collect
from c40face.tables import duration

BOARDS = (
    "chain:1,chain:4,ring:4,chain:16,ring:16,mesh:4x4,hypercube:4,"
    "chain:64,ring:64,mesh:8x8,hypercube:6"
)
BY_STAGE = ("chain:1", "ring:4", "chain:16", "hypercube:4", "chain:64", "hypercube:6")
PROBES = 32
FEWER = {"dynamic-links": 2}  # each of its probes takes seconds to emulate on many nodes
RUNS = {
    "views": {
        "smiling, alone": ("expression", 1),
        "smiling, in one batch": ("expression", PROBES),
    },
    "jets": {
        "turned, alone": ("turned-45", 1),
        "smiling, alone": ("expression", 1),
        "smiling, in one batch": ("expression", PROBES),
    },
    "multistage": {
        "smiling, alone": ("expression", 1),
        "smiling, in one batch": ("expression", PROBES),
    },
    "dynamic-links": {
        "smiling, alone": ("expression", 1),
    },
}


def per_probe(trial, stage=None):
    seconds = trial.seconds(stage)
    return duration(seconds / trial.timing.probes) if seconds else "–"


def tables(method):
    """The time by board of each run, and the time by stage of the first."""
    gallery, probes = map(collect, lists("london"))
    sweeps = []
    for group, batch in RUNS[method].values():
        some = [probe for probe in probes if probe.group == group][: FEWER.get(method, PROBES)]
        settings = {"method": method, "frame": "whole", "batch": batch}
        sweeps.append(c40face.sweep(BOARDS, gallery, some, **settings))

    def cell(sweep, trial):
        return f"{per_probe(trial)} ({sweep.figures(trial)['speedup']:.1f}×)"

    first = sweeps[0]
    boards = [
        [f"`{trial.board.name}`", *(cell(sweep, sweep.trials[row]) for sweep in sweeps)]
        for row, trial in enumerate(first.trials)
    ]
    stages = [
        [f"`{trial.board.name}`", *(per_probe(trial, stage) for stage in first.stages)]
        for trial in first.trials
        if trial.board.name in BY_STAGE
    ]
    return (
        f"{table(['board', *RUNS[method]], boards)}\n\n"
        f"The stages of a probe ({next(iter(RUNS[method]))}):\n\n"
        f"{table(['board', *first.stages], stages)}"
    )


if __name__ == "__main__":
    write("study", {method.replace("-", "_"): partial(tables, method) for method in RUNS})
