import json
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from c40face.errors import InputError
from c40face.run.commands.board import command
from c40face.topology.catalogue import load_board, presets
from support import c40face


def board(*words):
    return CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False).stdout


def test_all_that_is_listed_can_be_used():
    listed = json.loads(board("list", "--json"))
    names = [row["example"] for row in listed["shapes"]] + [
        row["name"] for row in listed["presets"]
    ]
    assert board("check", *names).count("is sound") == len(names) > 10
    assert all(name in board("list") for name in names)


def test_show_prints_tables_or_json_and_draws(tmp_path):
    assert "n3:0   n0:3   20 MB/s" in board("show", "ring:4", "-o", tmp_path / "ring.svg")
    assert len(ElementTree.parse(tmp_path / "ring.svg").findall("{*}path")) == 4
    assert json.loads(board("show", "hepc2", "--json"))["links"][0]["ends"] == [
        "module0:0",
        "module1:3",
    ]


def test_new_writes_a_file_and_replaces_none_unasked(tmp_path):
    c40face("board", "new", "mesh:2x3", cwd=tmp_path, ranks=2)
    path = tmp_path / "mesh-2x3.toml"
    assert "--force" in c40face("board", "new", "ring:3", "-o", path, status=1).stderr
    assert load_board(path).links == load_board("mesh:2x3").links
    board("new", "ring:3", "-o", path, "--force", "--processor", "c44-60")
    assert [node.processor.name for node in load_board(path).nodes] == ["C44-60"] * 3
    assert board("new", "hydra", "-o", "-") == presets()["hydra"].read_text()


def test_check_names_the_faults_of_every_file_once(tmp_path):
    (tmp_path / "a.toml").write_text('[nodes]\n"[bold]" = { memroy = "1 MB" }')
    (tmp_path / "b.toml").write_text('[nodes]\nx = { stages = ["mach"] }')
    errors = c40face("board", "check", "a.toml", "b.toml", cwd=tmp_path, ranks=2, status=1).stderr
    assert errors.count('a.toml: node [bold]: unknown key "memroy"') == 1
    assert 'Did you mean "match"' in errors


@pytest.mark.parametrize("words", [[], *([name] for name in command.commands)])
def test_help_has_an_example(words):
    assert "Example:\n    c40face board" in board(*words, "--help")


@pytest.mark.parametrize(
    ("stages", "missing"),
    [
        (["convolve"], '"match"'),
        (["convolve", "label", "cluster", "compare"], '"match"'),
        (["convolve", "match", "label"], '"cluster" or "compare"'),
        ([], '"convolve" or "match"'),
    ],
)
def test_check_fails_a_board_with_only_some_of_a_methods_stages(tmp_path, stages, missing):
    (path := tmp_path / "b.toml").write_text(f'host = "a"\n[nodes]\na = {{ stages = {stages} }}')
    with pytest.raises(InputError, match=f"no node of board b takes the stage {missing}"):
        board("check", path)


def test_check_says_if_a_board_serves_only_some_methods(tmp_path):
    stages = ["label", "cluster", "compare"]
    (path := tmp_path / "b.toml").write_text(f'host = "a"\n[nodes]\na = {{ stages = {stages} }}')
    assert board("check", path).endswith("serve only multistage\n")
