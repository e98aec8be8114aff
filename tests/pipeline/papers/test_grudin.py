import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from c40face.errors import InputError
from c40face.pipeline.heads import database
from c40face.pipeline.multistage.analysis import analyse
from c40face.pipeline.multistage.network import Channels
from c40face.pipeline.multistage.transforms import TRANSFORMS
from c40face.pipeline.papers.grudin import experiments
from c40face.pipeline.papers.grudin.baselines import local_statistics, winner_takes_all
from c40face.pipeline.papers.grudin.claims import Attempt
from c40face.pipeline.recogniser import Recogniser
from c40face.run.figures.grudin import experiment_figures
from c40face.run.multistage_figures import face_figures


@pytest.fixture(scope="module")
def heads():
    return database(6, poses=("expression", "turned-22"))


@pytest.fixture(scope="module")
def claims(heads):
    gallery, probes = heads
    return experiments(
        gallery[:5], [*probes, gallery[0], "head-000.png"], board="ring:4", frame="whole"
    )


def test_the_experiments_agree_with_plain_evaluations(heads, claims):
    gallery, probes = heads
    for components, trial in [(None, claims.whole), (2, claims.early[2])]:
        recogniser = Recogniser(
            gallery[:5], method="multistage", frame="whole", components=components
        )
        evaluation = recogniser.evaluate([*probes, "head-000.png"])
        np.testing.assert_array_equal(trial.right, (evaluation.ranks == 1)[evaluation.enrolled])
    assert claims.early[2].numbers == 2 * 3 * 4
    assert 0 < claims.ready(1) < claims.ready()


def test_strangers_and_the_gallerys_own_images_are_left_out_and_counted(heads, claims):
    result = json.loads(json.dumps(claims.to_json(), allow_nan=False))
    assert (result["probes"], len(result["left_out"])) == (11, 3)  # the unreadable one is a miss
    assert [skipped["probe"] for skipped in result["skipped"]] == ["head-000.png"]
    assert "3 probes were left out" in str(claims)
    with pytest.raises(InputError, match="no probe is left"):
        experiments(heads[0], heads[0], frame="whole")


@pytest.mark.parametrize(("people", "significant"), [(5, False), (6, True)])
def test_the_sign_test_counts_people_and_not_probes(claims, people, significant):
    few = replace(claims, truth=np.arange(people).repeat(10))
    always, never = (Attempt(np.full(10 * people, right), 1) for right in (True, False))
    assert few.beats(always, never) is significant  # p is 2 / 2**people
    assert not few.beats(never, always)
    assert not few.beats(always, always)


@pytest.mark.parametrize(
    ("transform", "values", "winners", "statistics"),
    [
        ("scalar", [[1], [-5], [7]], [[-5], [7]], [[-2], [3], [7], [0]]),
        (
            "isodata",
            [[1, 8, 0, 4], [3, 4, 8, 0], [2, 1, 1, 1]],
            [[3, 4, 8, 0], [2, 1, 1, 1]],
            [[4, 5, 6, 1], [2, 1, 1, 1]],
        ),
    ],
)
def test_the_baselines_on_two_segments(transform, values, winners, statistics):
    rows = Channels.of(np.zeros(2, int), np.arange(2), [2, 1], np.array(values, float))
    assert winner_takes_all(rows, TRANSFORMS[transform]).values.tolist() == winners
    assert local_statistics(rows, TRANSFORMS[transform]).values.tolist() == statistics


def test_late_components_are_credited_only_if_they_help(claims):
    always, never = (Attempt(np.full(10, right), 1) for right in (True, False))
    others = ["pixels", "first_level", "whole", "first_quarter", "last_quarter"]
    made = replace(
        claims,
        **dict.fromkeys(others, always),
        truth=np.arange(10),
        changed=dict.fromkeys(claims.changed, always),
        baselines={"winner takes all": never, "local statistics": always},
        with_late=dict.fromkeys(claims.baselines, always),
    )
    assert [f.holds for f in made.findings if f.claim.startswith("late")] == [True, False]
    assert claims.baselines["winner takes all"].numbers <= 3 * 42 * 4
    assert list(claims.to_json()["with_late"]) == ["winner takes all", "local statistics"]


def test_isodata_recognises_the_demos_heads():
    gallery, probes = database(24)
    assert Recogniser(gallery, method="multistage").evaluate(probes).rank1 >= 0.8


def test_the_figures_draw(faces, claims):
    figures = experiment_figures(claims)
    figures += face_figures([replace(analyse(faces[-1]), name="$x^$")])
    figures += face_figures([analyse(faces[0], "gabor")])[1:]
    assert [figure.kind for figure in figures] == ["png"] * 8


@pytest.mark.parametrize(("split", "column"), [("", 0), ("-5", 1)])
@pytest.mark.parametrize(
    ("transform", "least"),
    [
        ("isodata", (0.80, 0.94)),
        ("cosine", (0.64, 0.84)),
        ("pca", (0.64, 0.84)),
        ("gabor", (0.85, 0.97)),
    ],
)
def test_rank_1_on_orl(data, transform, least, split, column):
    gallery, probes = (data / "orl" / f"{name}{split}.csv" for name in ("gallery", "probes"))
    recogniser = Recogniser(gallery, method="multistage", frame="whole", transform=transform)
    assert recogniser.evaluate(probes).rank1 >= least[column]


@pytest.mark.parametrize(("split", "least"), [("", 0.78), ("-5", 0.93)])
def test_isodata_survives_noise_and_shifts_on_orl(data, split, least):
    gallery, probes = (data / "orl" / f"{name}{split}.csv" for name in ("gallery", "probes"))
    changed = experiments(gallery, probes, frame="whole").changed
    assert min(trial.right.mean() for trial in changed.values()) >= least


def test_the_examples_in_the_docs_run(capsys):
    page = (Path(__file__).parents[3] / "docs" / "multistage.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
    assert float(capsys.readouterr().out.splitlines()[-1]) > 0.2  # chance, for five people
