"""The two invariants, and the links, by real runs of mpirun."""

import json
import shutil

import pytest
from PIL import Image

import c40face
from support import PROGRAMS, python

BOARDS = ["ring:4", "mesh:2x3", "hypercube:6", "pipeline"]


def survey(ranks, *boards):
    return json.loads(python(PROGRAMS / "invariants.py", *boards, ranks=ranks).stdout)


@pytest.fixture(scope="module")
def one_rank():
    return survey(1, "chain:1", *BOARDS)


def test_results_are_the_same_on_every_board_and_alone(one_rank):
    assert all(run["same_alone"] for run in one_rank.values())
    digests = {}
    for run in one_rank.values():
        options, digest = run["results"]
        digests.setdefault(str(options | {"mapping": None}), set()).add(digest)
    assert len(set.union(*digests.values())) == len(digests)
    assert {len(found) for found in digests.values()} == {1}


@pytest.mark.parametrize(
    ("ranks", "boards"), [(2, ["mesh:2x3"]), (3, ["hypercube:6"]), (4, ["ring:4", "pipeline"])]
)
def test_results_and_emulated_times_are_the_same_at_every_rank_count(one_rank, ranks, boards):
    same = {name: run for name, run in one_rank.items() if name.split()[0] in [*boards, "Grudin"]}
    assert survey(ranks, *boards) == same


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """A folder of probes, of which some cannot be used, and what one rank makes of them."""
    folder = tmp_path_factory.mktemp("probes")
    for number, probe in enumerate(c40face.heads.database(4)[1] * 8):
        Image.fromarray(probe.source).save(folder / f"{number:03}.png")
    for number in (3, 4, 70):
        (folder / f"{number:03}.png").write_text("not an image")
    return folder, json.loads(python(PROGRAMS / "long_run.py", cwd=folder).stdout)


@pytest.mark.parametrize(("ranks", "seen"), [(2, "all"), (4, "all"), (3, "the first")])
def test_ranks_share_the_replay_and_the_files_to_the_same_end(long_run, tmp_path, ranks, seen):
    folder, expected = long_run
    assert len(expected["jets"][0][0]["skipped"]) == 3
    assert not expected["jets"][1]["other_code"]["exact"]
    # The other ranks find the first file, and other pictures under the names of the rest.
    (tmp_path / "000.png").hardlink_to(folder / "000.png")
    for path in sorted(folder.iterdir())[1:]:
        shutil.copy(folder / "000.png", tmp_path / path.name)
    elsewhere = [] if seen == "all" else [tmp_path]
    found = python(PROGRAMS / "long_run.py", *elsewhere, ranks=ranks, cwd=folder)
    assert json.loads(found.stdout) == expected


@pytest.mark.parametrize("board", ["mesh:2x3", "pipeline"])
def test_each_link_carries_the_words_that_are_charged_and_nothing_goes_round_them(board):
    wiring = c40face.load_board(board)
    seen = json.loads(python(PROGRAMS / "watch_traffic.py", board, ranks=len(wiring)).stdout)
    for name, account in seen["accounts"].items():
        assert account["charged"], name
        assert account["carried"] == account["charged"], name
    assert seen["smuggled"] == []
