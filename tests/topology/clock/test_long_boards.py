"""A replay forgets pieces to save memory, and no figure changes."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from c40face.topology import trace
from c40face.topology.catalogue import load_board
from c40face.topology.clock import replay
from c40face.topology.machine import Machine
from c40face.topology.rows import Rows
from twins.traffic import random_traffic


def gather_from_all(machine, jobs=1):
    nodes = np.tile(machine.nodes, jobs)
    job = np.arange(jobs).repeat(len(machine.nodes))
    with machine.batch():
        machine.work(job, nodes, {"arithmetic": 100 + nodes})
        machine.gather(Rows.of(np.zeros((len(nodes), 4), np.int32), job=job, node=nodes, key=nodes))


@pytest.mark.parametrize("shape", ["chain:40", "mesh:5x5"])
def test_forgetting_changes_no_total(monkeypatch, shape):
    board = load_board(shape)
    records, groups = random_traffic(board, 2000), np.zeros((1, len(board)), np.int64)
    whole, lean = replay.Replay(board), replay.Replay(board)
    monkeypatch.setattr(replay, "PIECES_KEPT", 3)
    every, some = whole.run(records, groups, keep_all=True), lean.run(records, groups)
    assert len(some.pieces) < some.ran == every.ran == len(every.pieces)
    assert lean.time == whole.time
    assert np.array_equal(some.jobs, every.jobs)
    for name in ("critical", "stages", "links"):
        assert np.array_equal(getattr(lean, name), getattr(whole, name))


def test_forgetting_changes_no_stage_of_a_program(monkeypatch):
    def stages():
        gather_from_all(machine := Machine("chain:30"), jobs=5)
        return [(s.emulated_seconds, s.critical_seconds) for s in machine.timing().stages]

    whole = stages()
    monkeypatch.setattr(replay, "PIECES_KEPT", 3)
    assert stages() == whole


def test_the_longest_chain_needs_about_2_gb(monkeypatch):
    """Memory goes with the square of the length, so chain:1024 is chain:4096 at a sixteenth.

    What is traced differs by a third between versions of numpy. Keeping all pieces takes 3 GB.
    """
    gather_from_all(Machine("chain:4"))  # loads the kernels
    monkeypatch.setattr(replay, "PIECES_KEPT", replay.PIECES_KEPT // 16)
    tracemalloc.start()
    try:
        gather_from_all(Machine("chain:1024"), jobs=7)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 16 * peak < 2.4e9


def test_a_trace_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(trace, "MOST_SLICES", 10)
    gather_from_all(machine := Machine("chain:8"))
    found = trace.chrome_trace(machine.timing())
    assert sum(event["ph"] == "X" for event in found["traceEvents"]) == 10
    assert found["otherData"]["covers"].endswith("up to slice 10 of 64")


def test_threads_that_share_a_machine_take_turns():
    machine = Machine("chain:8")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(gather_from_all, [machine] * 200))
    assert machine.timing().probes == 200
