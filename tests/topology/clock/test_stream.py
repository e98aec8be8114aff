"""Probes that arrive at a rate: closed forms, and the same figures however the log is cut."""

import numpy as np
import pytest

from c40face import Machine, Rows, UsageError, chrome_trace, load_board
from c40face.topology.clock import stream

CYCLE = 40e-9
SERVICE = 25_000 * CYCLE  # a millisecond


def streamed(rate, probes, batch, at_once=64, board="chain:1", seed=None):
    """Each probe is fed, worked on by every node, and gathered. A seed makes the work uneven."""
    machine, size = Machine(board), len(load_board(board))
    cycles = np.full((probes, size), 25_000)
    if seed is not None:
        cycles = np.random.default_rng(seed).integers(1, 40_000, cycles.shape)
    machine.arrive(rate, at_once)
    for start in range(0, probes, batch):
        own = cycles[start : start + batch]
        job, node = np.indices(own.shape).reshape(2, -1)
        with machine.batch(), machine.stage("work"):
            machine.broadcast(machine.feed(np.zeros((len(own), 100), np.int32)))
            machine.work(job, node, {"cycles": own.ravel()})
            machine.gather(Rows.of(np.zeros((own.size, 300), np.int32), job=job, node=node))
    return machine.timing()


ALONE = 500 * CYCLE + SERVICE


def test_at_a_low_rate_each_probe_has_the_board_to_itself():
    timing = streamed(10, 30, 7)
    pace = timing.pace
    assert list(pace.latency_seconds.values()) == pytest.approx([ALONE] * 3)
    assert timing.latency_seconds == pytest.approx(ALONE)
    assert (pace.keeps_up, pace.backlog["max"]) == (True, 0)
    assert (pace.load, pace.capacity) == pytest.approx((0.01, 1000))
    assert timing.probe_seconds == pytest.approx(2.9 + ALONE)
    assert timing.stage("idle").emulated_seconds == pytest.approx(29 * (0.1 - ALONE))
    assert timing.bottleneck.label == "computing in work"


@pytest.mark.parametrize("at_once", [3, 64, 1000])
@pytest.mark.parametrize("rate", [1010, 2000])
def test_past_its_capacity_the_backlog_grows_as_in_a_queue(rate, at_once):
    pace, last = streamed(rate, 400, 32, at_once).pace, 399
    assert not pace.keeps_up
    assert pace.latency_seconds["max"] == pytest.approx(ALONE + last * (SERVICE - 1 / rate))
    assert pace.backlog["last"] == pytest.approx(last * (1 - 1000 / rate), abs=1)
    assert pace.capacity == pytest.approx(1000, rel=0.01)


def test_a_few_probes_on_nodes_of_their_own_are_no_overload():
    machine = Machine("ring:8")
    machine.arrive(4000)
    with machine.batch():
        machine.work(np.arange(3), np.arange(3), {"cycles": 25_000})
    assert machine.timing().pace.keeps_up


def test_with_room_for_one_probe_nothing_overlaps():
    assert streamed(990, 100, 10).pace.keeps_up
    pace = streamed(990, 100, 10, at_once=1).pace
    assert not pace.keeps_up and pace.capacity == pytest.approx(1 / ALONE)


@pytest.mark.parametrize("rate", [300, 900, 3000])
@pytest.mark.parametrize("at_once", [2, 64])
def test_the_batches_make_no_difference(monkeypatch, rate, at_once):
    def figures(batch):
        timing = streamed(rate, 150, batch, at_once, "mesh:2x3", seed=rate)
        return timing.pace, timing.other_pace, timing.links, timing.stage("work").critical_seconds

    whole = figures(150)
    monkeypatch.setattr(stream, "FIRST_PIECES", 5)
    assert whole == figures(1) == figures(7)


def test_a_new_rate_ends_the_stream_that_is_under_way():
    machine = Machine("chain:1")
    for rate in (10, 100):
        machine.arrive(rate)
        with machine.batch():
            machine.work(np.arange(3), 0, {"cycles": 25_000})
    assert machine.timing().probe_seconds == pytest.approx(0.2 + 0.02 + 2 * SERVICE)


def test_the_timeline_shows_the_arrivals():
    events = chrome_trace(streamed(10, 3, 3))["traceEvents"]
    work = [e["ts"] for e in events if e["ph"] == "X" and e.get("args", {}).get("cycles") == 25_000]
    assert work == pytest.approx([20, 100_020, 200_020])


@pytest.mark.parametrize("rate", ["120/min", "2 Hz", "2fps", "2,0/s", " 2 ", 2])
def test_rates_as_people_write_them(rate):
    assert streamed(rate, 2, 2).to_json()["stream"]["rate"] == 2


@pytest.mark.parametrize("rate", ["fast", "0/s", "5 ms", -1, float("nan"), 1e9])
def test_unsound_rates(rate):
    with pytest.raises(UsageError, match="rate"):
        Machine("chain:1").arrive(rate)
