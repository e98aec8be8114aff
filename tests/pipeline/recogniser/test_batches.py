"""What is logged for a probe depends on its number in the run, and on no batch."""

from collections import Counter

import numpy as np
import pytest
from programs.runs import RUNS

import c40face
from c40face.topology.clock import log
from c40face.topology.clock.batches import Clock

GALLERY, PROBES = c40face.heads.database(5, poses=("turned-11",))


def history(records, groups, stages):
    """One job's records, added up as the replay does, with its steps counted from 0."""
    records = records.copy()
    records[:, log.STEP] = np.unique(records[:, log.STEP], return_inverse=True)[1]
    sums = Counter()
    for record in records.tolist():
        record[log.STAGE] = stages[record[log.STAGE]]
        if record[log.KIND] == log.Kind.BROADCAST:
            record[log.PEER] = groups[record[log.PEER]].tobytes()
        sums[*record[log.STEP : log.AMOUNT]] += record[log.AMOUNT]
    return sums


@pytest.mark.parametrize("options", RUNS, ids=lambda options: str([*options.values()])[-40:])
def test_a_probes_records_are_the_same_in_batches_of_any_size(options, monkeypatch):
    def advance(clock, records, groups, setup):
        if not setup:
            jobs, stages = records[:, log.JOB], list(recogniser.driver.machine._time.stages)
            histories[-1] += [history(records[jobs == j], groups, stages) for j in np.unique(jobs)]

    histories = []
    monkeypatch.setattr(Clock, "advance", advance)
    for calls in (PROBES[:4], [PROBES[:4]]):
        histories.append([])
        recogniser = c40face.Recogniser(GALLERY, board="torus:4x6", batch=3, **options)
        for probes in calls:
            recogniser.identify(probes, top=2, threshold=0)
    assert len(histories[0]) == 4
    assert histories[0] == histories[1]
