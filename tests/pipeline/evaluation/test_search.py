"""Streams of faces, the search for a board, and advice."""

import json
import re
from dataclasses import replace
from unittest.mock import Mock

import pytest

import c40face
from c40face.pipeline import heads
from c40face.pipeline.evaluation import layouts
from c40face.pipeline.evaluation.search import Design, Search
from c40face.pipeline.evaluation.workload import Workload
from c40face.pipeline.recogniser import methods
from support import c40face as command

GALLERY, PROBES = heads.database(6)
METHODS = ["views", "jets", "multistage"]


def timing(board, **settings):
    return c40face.identify(GALLERY, PROBES, board=board, **settings).timing


@pytest.mark.parametrize("method", METHODS)
def test_a_stream_is_the_same_at_any_batch(method):
    rate = 0.9 * timing("ring:5", method=method).probes_per_second
    paces = [timing("ring:5", method=method, rate=rate, batch=n).pace for n in (1, 4, None)]
    assert paces[0] == paces[1] == paces[2]
    slow = timing("ring:5", method=method, rate="1/min").pace
    alone = timing("ring:5", method=method, batch=1).queued_latency_seconds
    assert slow.latency_seconds["max"] == pytest.approx(alone, rel=1e-6)


@pytest.mark.parametrize(
    ("method", "rate", "deadline"), [("jets", 4, 0.5), ("multistage", 30, 0.2)]
)
def test_the_search_finds_what_trying_every_count_finds(method, rate, deadline):
    found = c40face.sweep(None, GALLERY, PROBES, method=method, rate=rate, deadline=deadline)
    chosen = methods.choose(method, {})
    workload = Workload(GALLERY, PROBES, 1, {"method": chosen}, described=True)
    workload.recogniser(c40face.load_board("chain:1"))
    every = Search(workload, chosen, (rate, deadline), {}, lambda done: None)
    fewest = next(n for n in range(1, 64) if every._attempt(n, Design(), whole=True).passes)
    assert 1 < len(found.smallest.board) <= 1.1 * fewest
    assert timing(found.smallest.board, method=method, rate=rate).pace.meets(deadline)


def test_memory_alone_can_decide():
    gallery = heads.database(60, poses=())[0]
    found = c40face.sweep(None, gallery, PROBES, method="jets", rate=0.01, memory="512 KiB")
    count = len(found.smallest.board)
    assert count > 4
    with pytest.raises(c40face.DoesNotFit):
        c40face.Recogniser(gallery, method="jets", board=f"compact:{count - 1}", memory="512 KiB")


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ({"deadline": "25ms"}, "The nearest is .*bottleneck"),
        ({"rate": 1, "memory": "8 KiB"}, "Memory"),
    ],
)
def test_if_no_board_passes_it_says_what_stands_in_the_way(goal, cause, tmp_path):
    found = c40face.sweep(None, GALLERY, PROBES, method="jets", **goal)
    assert found.smallest is None and len(found.trials) < 16
    with pytest.raises(c40face.UsageError, match="no board"):
        found.save(tmp_path / "b.toml")
    assert re.search(f"(?s)No board.*{cause}", found.verdict)


def test_a_large_board_is_ruled_out_by_a_short_stream():
    found = c40face.sweep(None, GALLERY, PROBES, method="jets", rate=200, deadline="25ms")
    assert found.smallest is None and max(len(trial.board) for trial in found.trials) > 100
    assert {trial.timing.probes for trial in found.trials} == {32}


def test_a_poor_estimate_does_not_make_the_search_creep(monkeypatch):
    tried = []

    def attempt(nodes, *_):
        """Every board that passes looks as if it only just did."""
        tried.append(nodes)
        fails = nodes < 100
        return Mock(board=range(nodes), passes=not fails, excess=1 + fails, least_growth=1)

    search = Search(None, None, (1, 1), {}, None)
    monkeypatch.setattr(search, "_attempt", attempt)
    assert 100 <= search._fewest(Design(), 500) <= 102
    assert len(tried) < 25


def test_aligning_holds_up_no_other_probe_for_long():
    found = c40face.sweep(None, GALLERY, PROBES[:3], rate=2, deadline=3)
    assert found.smallest and len(found.smallest.board) < 20
    hopeless = c40face.sweep(None, GALLERY, PROBES[:3], rate=2, deadline=0.5)
    assert re.search("keeps up.* Even alone on it, a probe takes up to 1", hopeless.verdict)


def test_a_board_that_holds_too_few_probes_at_once_says_so():
    def pace(**memory):
        run = c40face.identify(GALLERY, [*PROBES] * 4, board="compact:32", rate=5, **memory)
        return run.timing.pace

    assert "falls behind" in (short := pace(memory="1 MiB").sentence) and "room for only" in short
    assert pace().keeps_up


def test_the_command_writes_boards_that_pass(heads, tmp_path):
    sets = "--gallery", heads / "gallery.csv", "--probes", heads / "probes.csv"
    goal = "--rate", "5/s", "--deadline", "500ms", "--memory", "1MiB", "--method", "jets,multistage"
    files = "-o", "b.toml", "--report", "r.html", "--csv", "t.csv", "--json"
    found = json.loads(command("sweep", *sets, *goal, *files, cwd=tmp_path).stdout)["methods"]
    for method, own in found.items():
        board = tmp_path / f"b-{method}.toml"
        assert len(c40face.load_board(board)) == own["nodes"]
        run = c40face.identify(sets[1], sets[3], board=board, method=method, rate=5)
        assert run.timing.pace.meets(0.5)
    (tmp_path / "mine.toml").write_text("[nodes]\nroot = {}\n")
    refused = command("sweep", *sets, "--rate", "5", "-o", "mine.toml", cwd=tmp_path, status=2)
    assert "mine.toml" in refused.stderr


def test_a_board_gives_the_mapping_unless_the_user_does():
    board = replace(c40face.load_board("ring:4"), mapping="farm")
    assert timing(board, method="jets").options["mapping"] == "farm"
    assert timing(board, method="jets", mapping="split").options["mapping"] == "split"


def test_given_boards_are_judged_by_the_stream_and_setbacks_are_explained():
    boards = ["chain:1", "compact:100", "compact:128"]
    result = c40face.sweep(boards, GALLERY, PROBES, method="jets", rate=5, deadline=1)
    assert [result.meets(trial) for trial in result.trials] == [False, True, True]
    (setback,) = result.setbacks
    assert setback.startswith("compact:128 is slower than compact:100") and "refine" in setback


def test_advice_holds_when_it_is_followed():
    slow = c40face.load_board("chain:4", wait_states=2, code="c")
    slow = layouts.with_stages(slow, [{"match"}, *[{"convolve"}] * 3])
    before = timing(slow, method="jets")
    advised = {r.action: r for r in c40face.advise(before, GALLERY, PROBES, method="jets").remedies}
    followed = {
        "let every node take every stage": layouts.with_stages(slow, [None] * 4),
        "use memory with no wait states": c40face.load_board(slow, wait_states=0),
        "write the code in assembly": c40face.load_board(slow, code="assembly"),
    }
    for action, board in followed.items():
        gain = before.probe_seconds / timing(board, method="jets").probe_seconds
        assert advised[action].speedup == pytest.approx(gain, rel=0.05)
    assert advised["use C40-60 chips"].speedup == pytest.approx(1.2, rel=0.01)


def test_advice_parts_a_pipeline_as_the_search_does():
    tried = c40face.advise(timing("ring:8"), GALLERY, PROBES).tried
    assert any(re.match("put align on .*describe on .*match on", r.action) for r in tried)


@pytest.mark.parametrize(
    ("method", "stages"),
    [
        ("jets", ["convolve", "match", "refine"]),
        ("bunch", ["convolve", "match", "compare"]),
        ("views", ["align", "convolve", "describe", "shortlist", "match"]),
        ("multistage", ["cluster", "embed", "compare"]),
    ],
)
def test_every_stage_that_computes_can_be_placed(method, stages):
    board = layouts.with_stages(
        c40face.load_board(f"ring:{len(stages) + 1}"), [{"label"}, *({s} for s in stages)]
    )
    placed = c40face.identify(GALLERY, PROBES, board=board, method=method)
    assert placed.results == c40face.identify(GALLERY, PROBES, method=method).results
    nodes = placed.timing.nodes
    assert [max(n.work_seconds, key=n.work_seconds.get) for n in nodes[1:]] == stages
    assert sum(node.models for node in nodes) == pytest.approx(len(GALLERY))
    assert "Each node’s work, by stage" in str(placed.timing)
