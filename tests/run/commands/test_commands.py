"""The commands, run as a user runs them."""

import json
import shutil
import stat

import click
import numpy as np
import pytest
from PIL import Image

from c40face.run.main import COMMANDS, cli
from c40face.topology.catalogue import presets
from support import c40face

NAMES = ["<script>", "=1+1", "[bold]", "$x^$"]


def result(*arguments, **options):
    return json.loads(c40face(*arguments, "--json", **options).stdout)


@pytest.fixture(scope="module")
def gallery(heads, tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "heads.gallery"
    assert result("enroll", heads / "gallery.csv", "-o", path, ranks=2)["people"] == 6
    return path


def test_every_help_has_an_example():
    commands = [cli, *(cli.get_command(None, name) for name in COMMANDS)]
    commands += [sub for group in commands[1:] for sub in getattr(group, "commands", {}).values()]
    for command in commands:
        assert "c40face " in command.get_help(click.Context(command)).split("Example")[1]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_every_option_and_only_the_terms_that_it_uses(name):
    command = cli.get_command(None, name)
    page, _, terms = command.get_help(click.Context(command)).partition("\nTerms:\n")
    for option in (p for p in command.params if isinstance(p, click.Option)):
        assert option.help and f" {option.opts[-1]} " in page.replace("\n", " ")
    assert ("  probe " in terms) == (" probe" in page)


def test_evaluate_prints_rates_and_times_and_writes_its_files(heads, tmp_path):
    files = {name: tmp_path / name for name in ("timing", "trace", "report", "scores")}
    sets = "--gallery", heads / "gallery.csv", "--probes", heads / "probes.csv"
    outputs = [word for name, path in files.items() for word in (f"--{name}", path)]
    done = c40face("evaluate", *sets, "--method", "jets", "--board", "ring:4", *outputs, ranks=4)
    assert done.stdout.count("Recognition among 6") == done.stderr.count("Time by stage") == 1
    timing = json.loads(files["timing"].read_text())
    stages = {stage["name"]: stage["emulated_seconds"] for stage in timing["stages"]}
    assert stages.keys() >= {
        "read",
        "decode",
        "frame",
        "load-gallery",
        "convolve",
        "match",
        "gather",
        "compile",
    }
    assert sum(stages.values()) == pytest.approx(timing["emulated_seconds"])
    assert (timing["nodes"], timing["ranks"], timing["options"]["patch"]) == (4, 4, 3)
    assert json.loads(files["trace"].read_text())["traceEvents"]
    assert "turned-22" in files["report"].read_text()
    assert len(files["scores"].read_text().splitlines()) == 19


def test_a_split_folder_and_wildcards_give_the_same(heads):
    firsts = sorted(heads.glob("*/expression.png"))
    split, listed = (
        result("evaluate", heads, "--split", 1),
        result("evaluate", "--gallery", *firsts, "--probes", heads),
    )
    assert split["probes"] == listed["probes"] == 18
    assert split["rank1"] == listed["rank1"] > 0.8


def test_the_gallerys_own_images_are_left_out(heads, gallery):
    found = result("evaluate", "--gallery", gallery, "--probes", heads)
    assert (found["probes"], found["left_out"]) == (18, 6)


def test_a_bad_probe_does_not_cost_the_batch(heads, gallery, tmp_path):
    (tmp_path / "empty.png").touch()
    Image.new("L", (128, 128), 99).save(tmp_path / "blank.png")
    bad = [tmp_path / name for name in ("empty.png", "blank.png", "missing.png")]
    found = result(
        "identify",
        gallery,
        bad[0],
        heads / "head-003/expression.png",
        *bad[1:],
        "--top",
        2,
        ranks=2,
        status=1,
    )
    (answer,) = found["results"]
    assert (answer["matches"][0]["person"], len(answer["matches"])) == ("head-003", 2)
    assert [skipped["probe"] for skipped in found["skipped"]] == list(map(str, bad))

    (tmp_path / "probes.csv").write_text(
        f"path,person\nempty.png,head-001\n{answer['probe']},head-003"
    )
    found = result("evaluate", "--gallery", gallery, "--probes", tmp_path / "probes.csv", status=1)
    assert (found["probes"], found["rank1"], len(found["skipped"])) == (2, 0.5, 1)

    assert "empty.png" in c40face("enroll", heads, bad[0], "-o", tmp_path / "g", status=1).stderr
    assert not (tmp_path / "g").exists()


def test_a_gallery_is_private_and_is_not_written_over(heads, gallery):
    before = gallery.read_bytes()
    assert stat.S_IMODE(gallery.stat().st_mode) == 0o600
    assert "--replace" in c40face("enroll", heads, "-o", gallery, status=1).stderr
    c40face("identify", gallery, heads, "--timing", gallery, status=2)
    assert gallery.read_bytes() == before


def test_an_output_does_not_replace_an_input(heads, gallery, tmp_path):
    probes = shutil.copytree(heads, tmp_path / "heads") / "probes.csv"
    image = probes.with_name("head-000") / "expression.png"
    before = probes.read_bytes(), image.read_bytes()
    c40face("evaluate", "--gallery", gallery, "--probes", probes, "--scores", probes, status=2)
    c40face("identify", gallery, "--draw", image, image, status=2)
    assert (probes.read_bytes(), image.read_bytes()) == before


@pytest.mark.parametrize("method", ["jets", "multistage"])
def test_appending_under_another_method_equals_enrolling_at_once(heads, gallery, tmp_path, method):
    import c40face as api

    grown = shutil.copy(gallery, tmp_path)
    api.enroll(heads / "head-001/expression.png", grown, append=True, method=method)
    api.enroll(heads / "head-002/turned-11.png", grown, append=True, method=method)
    images = [
        heads / "gallery.csv",
        heads / "head-001/expression.png",
        heads / "head-002/turned-11.png",
    ]
    stored, fresh = (
        api.identify(g, heads / "probes.csv", method=method, top=3) for g in (grown, images)
    )
    assert stored.results == fresh.results
    assert stored.timing.setup_seconds < fresh.timing.setup_seconds / 5  # the features were ready


def test_verify(heads, gallery, tmp_path):
    probe, page = heads / "head-004/expression.png", tmp_path / "page.html"
    assert result("verify", probe, heads / "head-004/frontal.png", "--report", page)["same"]
    assert page.read_text().count("</figure>") == 1
    assert not result("verify", probe, heads / "head-001/frontal.png")["same"]
    claim = "verify", probe, gallery, "--person", "head-004"
    assert result(*claim, "--report", page.with_stem("claim"), ranks=2)["same"]
    assert page.with_stem("claim").read_text().count("</figure>") == 1
    assert not result(*claim, "--threshold", 9)["same"]
    assert "head-004" in c40face("verify", probe, gallery, "--person", "head-04", status=1).stderr


def test_verify_says_when_it_cannot_tell(heads, tmp_path):
    for name in "ab":
        noise = np.random.default_rng(ord(name)).integers(0, 256, (128, 128), np.uint8)
        Image.fromarray(noise).save(tmp_path / f"{name}.png")
    found = result("verify", tmp_path / "a.png", tmp_path / "b.png")
    assert (found["same"], found["threshold"]) == (False, None)
    assert "no face" in found["reason"]
    shown = c40face("verify", heads / "head-000/frontal.png", tmp_path / "b.png").stdout
    assert "cannot tell: no face was found in the image that it was compared with" in shown


def test_evaluate_goes_on_without_unusable_gallery_images(heads, tmp_path):
    known = shutil.copytree(heads, tmp_path / "faces")
    for person in (1, 4):
        (known / f"head-00{person}/frontal.png").write_bytes(b"")
    refusal = c40face("identify", known / "gallery.csv", heads / "head-000", status=1).stderr
    assert "head-001" in refusal and "head-004" in refusal
    lists = "--gallery", known / "gallery.csv", "--probes", known / "probes.csv"
    report = "--report", tmp_path / "report.html"
    found = json.loads(c40face("evaluate", *lists, *report, "--json", status=1, ranks=2).stdout)
    assert (found["probes"], found["strangers"], len(found["not_enrolled"])) == (18, 0, 2)
    assert found["rank1"] == pytest.approx(12 / 18)


def test_names_stay_text(heads, tmp_path):
    for number, name in enumerate(NAMES):
        shutil.copytree(heads / f"head-00{number}", tmp_path / "faces" / name)
    page, scores = tmp_path / "page.html", tmp_path / "scores.csv"
    shown = c40face(
        "identify", tmp_path / "faces", *tmp_path.glob("*/*/frontal.png"), "--report", page
    ).stdout
    assert all(f"  {name}  " in shown for name in NAMES)
    assert "&lt;script&gt;" in page.read_text()
    assert "<script>" not in page.read_text()
    c40face("evaluate", tmp_path / "faces", "--split", 1, "--scores", scores)
    assert ",'=1+1" in scores.read_text()
    assert ",=1+1" not in scores.read_text()


def test_identify_draws_the_match(heads, gallery, tmp_path):
    c40face(
        "identify",
        gallery,
        heads / "head-000",
        "--method",
        "jets",
        "--draw",
        tmp_path / "a.png",
        ranks=2,
    )
    red, _, blue = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"), int).T
    assert (red - blue > 100).sum() > 2000  # the yellow nets


def test_features(heads, tmp_path):
    c40face(
        "features",
        heads / "head-000",
        "-o",
        tmp_path / "p.npz",
        "--report",
        tmp_path / "p.html",
        ranks=2,
    )
    patterns = np.load(tmp_path / "p.npz")["patterns"]
    assert patterns[..., 0].sum(axis=(1, 2)).tolist() == [128 * 105] * 4
    assert (tmp_path / "p.html").read_text().count("</figure>") == 3
    c40face("features", heads / "head-000", "-o", tmp_path / "j.npz", "--method", "jets")
    assert np.linalg.norm(
        np.load(tmp_path / "j.npz")["image_jets"][:, 8, 8], axis=-1
    ) == pytest.approx(1)


@pytest.mark.parametrize(("method", "heading"), [("jets", "Figure 2"), ("multistage", "ompact")])
def test_experiments(heads, tmp_path, method, heading):
    sets = "--gallery", heads / "gallery.csv", "--probes", *sorted(heads.glob("*/turned-22.png"))
    command = "experiments", *sets, "--method", method, "--board", "ring:3"
    found = result(*command, "--report", tmp_path / "e.html", ranks=2)
    assert found == result(*command)
    assert heading in (tmp_path / "e.html").read_text()


def test_step():
    lines = c40face("step", "1 2 3 / 4 5 6 / 7 8 9", "--transform", "identity").stdout.splitlines()
    assert [line.split()[-1] for line in lines[4:]] == list("142758369")


def test_the_demo_says_that_it_is_synthetic_and_keeps_its_faces(tmp_path):
    done = c40face("demo", "--people", 4, "--save", tmp_path / "faces", "--json", ranks=2)
    assert "synthetic" in done.stderr
    assert "--split 1" in done.stderr
    assert json.loads(done.stdout)["groups"].keys() == {"expression", "turned-11", "turned-22"}
    assert len(list(tmp_path.glob("faces/*/*.png"))) == 16


@pytest.mark.parametrize(("ranks", "nodes"), [(0, 4), (5, 5)])
def test_the_demo_compares_three_methods_on_one_screen(ranks, nodes):
    done = c40face("demo", "--people", 3, "--code", "c", ranks=ranks)
    title, _, _, *rows = done.stdout.splitlines()
    assert title.endswith(f"({nodes} nodes)") and "compiled C" in done.stdout
    assert [row.split()[0] for row in rows[:3]] == ["views", "jets", "multistage"]
    lines = [line for line in (done.stdout + done.stderr).splitlines() if "[#" not in line]
    assert len(lines) <= 30 and max(map(len, lines)) <= 100


def test_the_demo_does_not_save_over_a_users_lists(tmp_path):
    (tmp_path / "probes.csv").write_text("path,person\nann.png,ann")
    assert "would be lost" in c40face("demo", "--save", tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["path,person\nann.png,ann"]


@pytest.mark.parametrize("preset", presets())
def test_the_demo_runs_on_every_preset(preset):
    import c40face as api

    assert api.demo(board=preset).groups["expression"].value == 1


def test_doctor():
    found = result("doctor", ranks=2)
    assert (found["ranks"], [host["ranks"] for host in found["hosts"]]) == (2, [2])
    assert "MPI" in found["mpi"]
