"""No output destroys an input, another output, or a file that c40face did not write."""

import json
import shutil
import subprocess

import click
import matplotlib.figure
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import c40face as api
from c40face import outputs
from c40face.errors import InputError, UsageError
from c40face.pipeline import heads as rendered
from c40face.pipeline.sources.lists import write_list
from c40face.run.commands.guard import Output
from c40face.run.figures import Figure, plotting
from c40face.run.main import COMMANDS, cli
from support import BIN, c40face

PROBE = "faces/head-000/expression.png"
IDENTIFY = f"identify faces/gallery.csv {PROBE} --method jets"
SWEEP = "sweep faces --split 1 --method jets --boards chain:1"
# Each call ends with an option that writes, and has a name for its file.
WRITERS = [
    (f"{IDENTIFY} --draw", "a.png"),
    (f"{IDENTIFY} --report", "a.html"),
    (f"{IDENTIFY} --timing", "a.json"),
    (f"{IDENTIFY} --trace", "a.json"),
    (f"verify {PROBE} {PROBE} --method jets --timing", "a.json"),
    ("evaluate faces --split 1 --method jets --scores", "a.csv"),
    (f"{SWEEP} --csv", "a.csv"),
    (f"{SWEEP} --plot", "a.png"),
    (f"{SWEEP} --plot", "a.svg"),
    (f"{SWEEP} --report", "a.html"),
    (f"frames {PROBE} -o", "a.png"),
    (f"frames {PROBE} -o /dev/null --replace --list", "a.csv"),
    (f"features {PROBE} --method jets -o", "a.npz"),
    ("enroll faces/gallery.csv --method jets --replace -o", "a.gallery"),
    ("board show ring:4 -o", "a.svg"),
    ("board new ring:4 --force -o", "a.toml"),
    ("board new hydra --force -o", "a.toml"),
]
OWN_TEXT = {
    ".html": "<!doctype html>\n<title>Mine</title>",
    ".json": '{\n "version": "1",\n "options": {}\n}',
    ".csv": "path,person\nada.png,ada\n",
    ".svg": '<svg xmlns="http://www.w3.org/2000/svg"/>',
    ".toml": '[project]\nname = "mine"',
    ".gallery": "notes",
}


@pytest.fixture(autouse=True)
def folder(heads, tmp_path, monkeypatch):
    shutil.copytree(heads, tmp_path / "faces")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def call(line):
    return CliRunner().invoke(cli, line.split(), catch_exceptions=False, standalone_mode=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(folder, line, cause):
    before = contents(folder)
    with pytest.raises(UsageError, match=cause):
        call(line)
    assert contents(folder) == before


def own_file(path):
    if path.suffix == ".png":
        shutil.copy(PROBE, path)
    elif path.suffix == ".npz":
        np.savez(path, names=["mine"])
    else:
        path.write_text(OWN_TEXT[path.suffix])
    return path


@pytest.mark.parametrize(("line", "name"), WRITERS)
def test_an_output_replaces_only_an_empty_file_or_its_own_kind(folder, line, name):
    path = own_file(folder / name)
    assert_refused(folder, f"{line} {name}", f"{name}: is not .* that c40face wrote")
    path.write_bytes(b"")
    call(f"{line} {name}")
    first = path.stat()
    call(f"{line} {name}")
    assert first.st_size
    assert path.stat().st_ino != first.st_ino


def test_every_command_with_an_output_option_asks_the_guard(monkeypatch):
    def stop(*_):
        raise UsageError("asked")

    monkeypatch.setattr(outputs, "guard", stop)
    tops = [cli.get_command(None, name) for name in COMMANDS]
    commands = [c for top in tops for c in getattr(top, "commands", {"": top}).values()]
    writers = [c for c in commands if any(isinstance(p.type, Output) for p in c.params)]
    assert len(writers) >= 10
    for command in writers:
        with click.Context(command) as context, pytest.raises(UsageError, match="asked"):
            context.params = dict.fromkeys(parameter.name for parameter in command.params)
            command.callback(**context.params)


def test_a_forgotten_name_costs_no_photograph(folder):
    line = f"identify faces/gallery.csv --draw faces/head-001/turned-11.png {PROBE}"
    assert_refused(folder, line, "is not a figure")


def test_one_kind_does_not_replace_another(folder):
    call(f"{IDENTIFY} --timing t.json")
    assert_refused(folder, f"{IDENTIFY} --trace t.json", "is not a trace")


@pytest.mark.parametrize(
    "way", ["seen/a.png", "seen", "seen.csv", "soft.png", "hard.png", "faces --outsider hard.png"]
)
def test_an_input_is_kept_though_it_is_of_the_right_kind(folder, way):
    (folder / "seen").mkdir()
    call(f"frames {PROBE} -o seen/a.png")
    (folder / "seen.csv").write_text("path\nseen/a.png\n")
    (folder / "soft.png").symlink_to("seen/a.png")
    (folder / "hard.png").hardlink_to("seen/a.png")
    assert_refused(folder, f"identify faces {way} --draw seen/../seen/a.png", "this run reads")


@pytest.mark.parametrize(
    "line",
    [
        f"{SWEEP},b.toml --csv b.toml",
        f"{IDENTIFY} --board b.toml --timing ./b.toml",
        "board new b.toml -o b.toml --force",
        "enroll faces/gallery.csv -o faces/gallery.csv --replace",
        "frames faces/gallery.csv -o a.png --list faces/gallery.csv --replace",
    ],
)
def test_boards_and_lists_are_inputs_too(folder, line):
    call("board new ring:4 -o b.toml")
    assert_refused(folder, line, "this run reads")


@pytest.mark.parametrize(
    "line",
    [
        "enroll faces -o g --timing g",
        "enroll faces -o g --timing here/faces/../g",
        "enroll faces -o g --timing to-g",
        "demo --save new --report new/probes.csv",
        "demo --save new --trace new/head-000/frontal.png",
        "demo --save new --timing new",
    ],
)
def test_two_outputs_cannot_share_a_name(folder, line):
    (folder / "here").symlink_to(".")
    (folder / "to-g").symlink_to("g")
    assert_refused(folder, line, "two outputs")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("loop", "symbolic links"),
        ("faces", "a folder"),
        ("no/a", "not a folder"),
        ("a" * 300, "long"),
    ],
)
def test_an_output_that_cannot_be_written_is_named(folder, name, cause):
    (folder / "loop").symlink_to("loop")
    with pytest.raises(InputError, match=f"{name}: cannot be written: .*{cause}"):
        call(f"identify missing missing --timing {name}")
    with pytest.raises(InputError, match=f"{name}: cannot be written: .*{cause}"):
        api.write_report(name, "Title")


def test_streams_are_written_to_and_never_replaced(folder):
    (log := folder / "log").write_text("earlier\n")
    streams = ["--timing", "/dev/stdout", "--trace", "/dev/null", "--report", "/dev/null"]
    with log.open("a") as file:
        subprocess.run([BIN / "c40face", *IDENTIFY.split(), "--json", *streams], stdout=file)
    earlier, result, timing = log.read_text().split("\n", 2)
    assert (earlier, len(json.loads(result)["results"])) == ("earlier", 1)
    assert json.loads(timing)["probes"] == 1
    assert c40face("board", "show", "ring:4", "-o", "/dev/stdout").stdout.startswith("<svg")


def test_a_refusal_ends_every_rank(folder):
    done = c40face(*IDENTIFY.split(), "--report", PROBE, ranks=2, status=2)
    assert done.stderr.count("would be lost") == 1


def test_pythons_writers_keep_the_users_files(folder):
    with plotting(1, 1) as plot:
        figure = Figure.of("", plot)
    writers = {
        "a.png": figure.save,
        "a.npz": api.features(PROBE, method="jets").save,
        "a.html": lambda path: api.write_report(path, "Title"),
        "a.csv": lambda path: write_list(path, [api.Entry(folder / PROBE, PROBE, "ada")]),
    }
    for name, write in writers.items():
        path = own_file(folder / name)
        before = contents(folder)
        with pytest.raises(UsageError, match="would be lost"):
            write(path)
        assert contents(folder) == before
        path.unlink()
        write(path)
        write(path)


def test_a_users_own_plot_is_not_taken_for_a_figure(folder):
    for name in ("mine.png", "mine.svg"):
        matplotlib.figure.Figure().savefig(name, dpi=144)
        assert not outputs.PICTURE.matches(name)


def test_saved_heads_replace_only_heads(folder):
    rendered.save("faces", 2)
    (folder / PROBE).unlink()
    rendered.save("faces", 2, seed=1)
    assert np.array_equal(Image.open(PROBE), rendered.render(0, "expression", seed=1).pixels)
    Image.linear_gradient("L").save(PROBE)
    assert_refused(folder, "demo --save faces", "expression.png: is not a rendered head")
    with (folder / "faces/gallery.csv").open("a") as file:
        file.write("ada.png,ada\n")
    with pytest.raises(UsageError, match=r"gallery\.csv: is not a list of rendered heads"):
        rendered.save("faces", 2)
