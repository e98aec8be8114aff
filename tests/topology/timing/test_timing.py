"""The clock's totals, the report made of them, and its trace and timeline."""

import json
import pickle
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from c40face import emulate
from c40face.topology.catalogue import load_board
from c40face.topology.clock import alone, batches, log
from c40face.topology.clock.batches import Clock
from c40face.topology.clock.log import Kind
from c40face.topology.timeline import timeline_svg
from c40face.topology.timing import Timing, tables
from c40face.topology.timing.host import HostLimit, HostTimes
from c40face.topology.trace import chrome_trace
from twins.traffic import board_with, no_groups, random_traffic, record

CYCLE = 40e-9
NAMES = ["other", "load", "send", "think"]
RANK = HostTimes({"other": 1.0, "think": 2.0}, 0.5, "here", (0, 1))


def near(cycles):
    return pytest.approx(np.multiply(cycles, CYCLE), rel=1e-12)


def probe(job=0, words=100, work=2000, **parts):
    """Enters node 0, crosses to node 1, and is worked on there."""
    return [
        record(Kind.FEED, amount=10, job=job, stage=1),
        record(Kind.SEND, 0, 1, words, job=job, step=1, stage=2),
        record(Kind.WORK, 1, amount=work, job=job, step=2, stage=3, **parts),
        record(Kind.MARK, 1, 7, job=job, step=3, stage=3),
    ]


def timed(*batches, board="chain:2", setup=(), names=NAMES, ranks=(RANK,)):
    clock = Clock(board := load_board(board))
    for index, records in enumerate([setup, *batches]):
        records = np.array(records, np.int64).reshape(-1, log.COLUMNS)
        clock.advance(records, no_groups(board), setup=index == 0)
    return Timing.of(clock, names, ranks, np.full(len(board), 256))


def test_a_worked_example():
    setup = [record(Kind.SEND, 1, 0, 1000, stage=1)]
    timing = timed(probe(0) + probe(1), probe(0), setup=setup)
    assert [row.name for row in timing.stages] == ["load", "send", "think", "other", "compile"]
    assert timing.setup_seconds == near(5015)
    assert timing.probe_seconds == near(4565 + 2565)
    assert timing.queued_latency_seconds == near(4565 - 50)
    assert timing.latency_seconds == timing.mean_latency_seconds == near(2565)
    assert timing.probes_per_second == pytest.approx(3 / (7130 * CYCLE))
    assert timing.marks == {7: near(2565)}
    assert [row.setup_seconds for row in timing.stages] == near([5015, 0, 0, 0, 0])
    assert [row.probe_seconds for row in timing.stages] == near([100, 1030, 6000, 0, 0])
    assert [row.cycles for row in timing.stages] == [15, 45, 6000, 0, 0]
    assert [row.words for row in timing.stages] == [1000, 300, 0, 0, 0]
    assert list(timing.stage("send").critical_seconds.values()) == near([0, 0, 30, 1000, 0])
    assert [node.busy_seconds for node in timing.nodes] == near([45, 6015])
    assert timing.nodes[1].waiting_seconds == near(5015 + 7130 - 6015)
    assert timing.links[0].words_from == [300, 1000]
    assert timing.links[0].load == pytest.approx(1500 / 7130)
    assert timing.verdict == (
        "Set-up aside, the bottleneck is computing in stage think, mostly on node n1: "
        "84% of the critical path. "
        "The average CPU is 42% busy."
    )


def test_the_verdict_names_links_and_the_interface_too():
    assert "the links in stage send" in timed(probe(words=9000)).verdict
    assert "the I/O interface in stage load" in timed(probe(words=1, work=1)).verdict
    assert "starting transfers in stage send" in timed(probe(words=1, work=1)[1:]).verdict
    assert "link n0:0 – n1:3" in timed(probe(words=9000), board="chain:3").verdict


def test_no_node_is_blamed_when_all_are_equally_busy():
    records = [record(Kind.WORK, node, amount=1000 + node, stage=3) for node in (0, 1)]
    assert timed(records).bottleneck.place is None


def test_faster_links_or_a_faster_clock_move_only_their_own_stages():
    def stages(**costs):
        board = replace(board_with("chain:2", **costs), host_bandwidth=20e6)
        return [row.emulated_seconds for row in timed(probe(), board=board).stages[:3]]

    assert stages() == near([50, 515, 2000])
    assert stages(word_cycles=2.5) == near([50, 265, 2000])
    assert stages(cycle_seconds=CYCLE / 2, word_cycles=10) == near([50, 507.5, 1000])


def test_what_ifs_change_one_thing_each():
    timing = timed(probe(assumed=400))
    assert {(row.change, row.factor): row.seconds for row in timing.what_ifs} == {
        ("links", 2): near(2565 - 250),
        ("links", 0.5): near(2565 + 500),
        ("clock", 2): near(2565 - 2015 / 2),
        ("clock", 0.5): near(2565 + 2015),
        ("interface", 2): near(2565 - 25),
        ("interface", 0.5): near(2565 + 50),
        ("assumed", 2): near(2565 + 400),
        ("assumed", 0.5): near(2565 - 200),
    }
    assert "most: use C40-60 chips (1.20×). Faster" in timing.advice
    assert "would help: CPU clock twice as fast (1.65×), then links" in timing.advice
    assert "stays the same under all" in timing.advice
    assert "depends on assumed costs" in timed(probe(work=600, assumed=600)).advice
    assert "links half as fast it moves to the links in send" in timed(probe(work=600)).advice


def test_advice_names_helios_only_if_the_board_has_it():
    def actions(board):
        return [remedy.action for remedy in timed(probe(words=1, work=1), board=board).remedies]

    assert "send messages without Helios" in actions(load_board("chain:2", messages="helios"))
    assert actions(board_with("chain:2", startup_cycles=500)) == ["use C40-60 chips"]


def test_work_that_assembly_does_not_have_still_gets_advice():
    run = emulate(lambda node: node.work({"c": 100}), load_board("chain:1", code="c"))
    assert [remedy.action for remedy in run.timing.remedies] == ["use C40-60 chips"]


def test_a_programs_own_stage_may_be_called_idle():
    assert timed(probe(), names=[*NAMES[:3], "idle"]).bottleneck.stage == "idle"


def test_a_nodes_models_are_written_in_full():
    timing = timed(probe())
    nodes = replace(timing.nodes[0], models=12345.0), replace(timing.nodes[1], models=1 / 3)
    rows = tables.placement(replace(timing, nodes=nodes)).rows
    assert [row[-3] for row in rows] == ["12,345", "0.33"]


def test_waits_for_memory_are_told_apart_from_computing():
    timing = timed(probe(memory=1500))
    think = timing.stage("think")
    assert [think.critical_seconds[cause] for cause in ("compute", "memory")] == near([500, 1500])
    assert "waiting for memory in stage think" in timing.verdict
    assert "Stage think spends 75% of its cycles waiting for external memory." in str(timing)
    halved = {row.change: row.seconds for row in timing.what_ifs if row.factor < 1}
    assert halved["memory"] == near(2565 - 750)
    assert "external memory" not in str(timed(probe(memory=500)))


def test_the_other_code_is_replayed_too():
    other = timed(probe(0) + probe(1), probe(0)).other_code
    assert (other.code, other.exact) == ("c", True)
    assert [other.probe_seconds, other.latency_seconds] == near([8565 + 4565, 4565])


def test_the_first_probes_stand_for_a_long_run_in_the_other_code(monkeypatch):
    batch = [row for job in range(50) for row in probe(job)]
    exact = timed(batch, batch).other_code
    monkeypatch.setattr(batches, "OTHER_PIECES", 100)
    timing = timed(batch, batch)
    assert not timing.other_code.exact and "the run takes about" in str(timing)
    assert timing.other_code.probe_seconds == pytest.approx(exact.probe_seconds, rel=0.01)


def test_latency_is_the_same_in_any_batches():
    probes = [probe(job, work=1000 + job) for job in range(40)]
    together, apart = timed([row for rows in probes for row in rows]), timed(*probes)
    assert together.latency_seconds == apart.latency_seconds == near(1565 + 39)
    assert together.latencies == apart.latencies == near(1565 + np.arange(alone.FIRST))
    assert together.queued_latency_seconds > 10 * apart.queued_latency_seconds


def test_how_many_ranks_would_pay():
    first = HostTimes({"read": 1.0, "match/1": 8.0, "compile": 50.0}, 0, "here", (0,), 9.0)
    second = HostTimes({"emulate": 0.5, "match/1": 8.0}, 0, "here", (1,), 8.5)
    # 16 ranks take 1 + 16/16, which is a third longer than 32 do; 64 would gain only a fifth.
    assert HostLimit.of([first, second], 100, True) == HostLimit(0, "match", 32, True)
    assert HostLimit.of([first, second], 6, True).ranks == 6
    replaying = HostTimes({"emulate": 8.0, "match": 1.0}, 0, "here", (0,), 9.0)
    assert HostLimit.of([replaying], 100, True) == HostLimit(0, "emulate", 1, False)
    assert HostLimit.of([replaying], 100, False) == HostLimit(0, "emulate", 100, True)


def test_the_token_is_an_assumed_cost():
    timing = timed([record(Kind.SEND, 0, 1, 100), record(Kind.SEND, 1, 0, 100)])
    assert [row.seconds for row in timing.what_ifs if row.change == "assumed"] == near([2615, 1415])


def test_levels_fold_into_their_stage():
    names = ["cluster/0", "exchange/0", "cluster/10", "cluster/2"]
    records = [record(Kind.WORK, amount=10**stage, step=stage, stage=stage) for stage in range(4)]
    ranks = [HostTimes({name: 1.0, "read": 3.0}, 0, "here", (0,)) for name in names]
    timing = timed(records, names=names, ranks=ranks)
    assert [(row.name, row.cycles, row.host_seconds) for row in timing.stages] == [
        ("cluster", 1101, 1),
        ("exchange", 10, 1),
        ("read", 0, 3),
        ("compile", 0, 0),
    ]
    levels = [(row["name"], row["level"], row["cycles"]) for row in timing.to_json()["levels"]]
    assert levels == [
        ("cluster", 0, 1),
        ("exchange", 0, 10),
        ("cluster", 2, 1000),
        ("cluster", 10, 100),
    ]
    assert timing.bottleneck.stage == "cluster"


def test_ranks_that_outnumber_their_cores_are_noted():
    pinned = [replace(RANK, cores=(core,)) for core in range(3)]
    assert "ranks share" not in str(timed(probe(), ranks=pinned))
    assert "3 ranks share 2 cores on here" in timed(probe(), ranks=[RANK] * 3).summary()[0].note
    assert HostTimes.here({}, 0, 0).cores


def test_json_survives_pickling_and_its_stages_add_up():
    timing = replace(timed(probe(), setup=probe()), options={"method": "jets"})
    report = json.loads(json.dumps(pickle.loads(pickle.dumps(timing)).to_json()))
    assert report == json.loads(json.dumps(timing.to_json()))
    assert (report["board"], report["nodes"], report["ranks"]) == ("chain:2", 2, 1)
    assert (report["host_seconds"], report["options"]) == (3.5, {"method": "jets"})
    assert sum(row["emulated_seconds"] for row in report["stages"]) == near(2 * 2565)
    assert (report["emulated_seconds"], report["latency_seconds"]) == (near(5130), near(2565))
    assert (report["links"][0]["ends"], report["links"][0]["words"]) == (["n0:0", "n1:3"], 200)


@pytest.mark.parametrize("records", [[], [record(Kind.WORK)], [record(Kind.MARK)]])
@pytest.mark.parametrize("board", ["chain:1", "ring:3"])
def test_a_run_that_takes_no_time_still_reports(records, board):
    timing = timed(records, board=board)
    assert timing.emulated_seconds == timing.probes_per_second == 0
    assert "did no work" in timing._repr_html_()
    assert timeline_svg(timing) == ""
    json.dumps([timing.to_json(), chrome_trace(timing)], allow_nan=False)


def test_only_the_first_probes_are_kept(monkeypatch):
    monkeypatch.setattr(batches, "EXCERPT_PIECES", 12)
    batch = [row for job in range(10) for row in probe(5 * job)]
    few, many = timed(batch, setup=probe()), timed(*[batch] * 50, setup=probe())
    assert many.probes == 500
    assert len(pickle.dumps(many)) < len(pickle.dumps(few)) + 100
    trace = chrome_trace(many)
    assert {e["args"]["job"] for e in trace["traceEvents"] if e["ph"] == "X"} == {0, 1, 2}
    for text in (trace["otherData"]["covers"], timeline_svg(many), str(many)):
        assert "the first 3 probes" in text


def test_a_trace_has_a_track_per_cpu_and_direction_on_which_nothing_overlaps():
    board = load_board("mesh:3x3")
    timing = timed(random_traffic(board, 200), board=board)
    events = json.loads(json.dumps(chrome_trace(timing)))["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert len(set(names.values())) == 9 + 1 + 2 * 12
    tracks = defaultdict(list)
    for event in (event for event in events if event["ph"] == "X"):
        tracks[names[event["tid"]]].append(event)
    for track in tracks.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in pairwise(track))
    for link in timing.links:
        ways = " → ".join(link.ends), " → ".join(link.ends[::-1])
        assert [sum(e["args"]["words"] for e in tracks[way]) for way in ways] == link.words_from
    critical = sum(e["dur"] for track in tracks.values() for e in track if e["args"]["critical"])
    assert critical == pytest.approx(timing.emulated_seconds * 1e6, abs=1e-2)


def test_the_timeline_draws_work_where_it_happens_and_names_stay_text():
    timing = timed(probe(work=565), names=["other", "load", "send", "<script>"])
    assert "<script>" not in timing._repr_html_()
    picture = ElementTree.fromstring(timeline_svg(timing))
    items = list(picture)
    swatch = next(a for a, b in pairwise(items) if b.text == "<script>")
    (bar,) = (item for item in items if item.get("stroke") == swatch.get("fill"))
    assert bar.get("d").startswith("M505 ") and bar.get("d").endswith("h365")  # the second half


def test_a_large_board_keeps_its_summary_tables_and_timeline_small():
    board = load_board("torus:32x32")
    timing = timed(random_traffic(board, 300), board=board)
    assert len(str(timing.summary()[0]).splitlines()) < 15
    assert max(len(table.rows) for table in timing.tables()) == 64
    assert "The busiest 64 of 1,024 CPUs" in timeline_svg(timing)
