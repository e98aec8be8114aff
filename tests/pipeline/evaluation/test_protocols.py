"""Lists of pairs, cross-validation, and scores with plain names."""

import json

import numpy as np
import pytest
from PIL import Image

import c40face
from c40face.pipeline import heads
from c40face.pipeline.evaluation.folds import dealt
from c40face.pipeline.evaluation.pairs import PairsEvaluation
from c40face.pipeline.sources.pairs import Pair, read_pairs
from support import c40face as command

LFW = "2\t1\nAnn\t1\t2\nAnn\t1\tBo\t3\nBo\t1\t2\nCy\t2\tBo\t1\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("lfw")
    for person, name in enumerate(["Ann", "Bo", "Cy"]):
        (root / name).mkdir()
        for take in (1, 2, 3):
            Image.fromarray(heads.render(person, take=take).pixels).save(
                root / name / f"{name}_{take:04}.jpg"
            )
    return root


def test_each_fold_is_judged_at_the_threshold_of_the_others():
    # Fold a's threshold is 5, and b's is 2. So a's 4 and b's 3 are wrong, as is the refused pair.
    same, folds = [True, False, True, False, False], "aabbb"
    pairs = [Pair("", "", *facts) for facts in zip(same, folds, strict=True)]
    verified = np.array([True, False, False, False, False])
    result = PairsEvaluation(pairs, np.array([6, 4, 3, 1, np.nan]), verified)
    assert (result.accuracy, result.default_accuracy) == (2 / 5, 3 / 5)


def test_pairs_are_answered_as_verify_answers_them(folder, tmp_path):
    (path := tmp_path / "pairs.txt").write_text(LFW)
    result = c40face.evaluate(folder, pairs=path)
    assert [(p.first.stem, p.second.stem, p.same, p.fold) for p in result.pairs][1:3] == [
        ("Ann_0001", "Bo_0003", False, "1"),
        ("Bo_0001", "Bo_0002", True, "2"),
    ]
    for pair, score, verified in zip(result.pairs, result.scores, result.verified, strict=True):
        alone = c40face.verify(pair.first, pair.second)
        assert (alone.score, alone.same) == (score, verified)
    assert (result.accuracy, result.default_accuracy, result.timing.probes) == (1, 1, 4)


def test_the_command_counts_a_missing_image_as_wrong_and_keeps_its_list(folder, tmp_path):
    rows = ["Ann/Ann_0001.jpg;Ann/Ann_0002.jpg;yes", "Ann/Ann_0001.jpg;Bo/Bo_0002.jpg;0"]
    (path := tmp_path / "pairs.csv").write_text(
        "\n".join(["first;second;same", *rows * 2, "a;b;0"])
    )
    outputs = "--scores", tmp_path / "scores.csv", "--report", tmp_path / "pairs.html"
    done = command("evaluate", "--pairs", path, folder, "--json", *outputs, status=1, ranks=2)
    result = json.loads(done.stdout)
    assert [result[key] for key in ("pairs", "accuracy", "default_accuracy")] == [5, 0.8, 0.8]
    assert len(outputs[1].read_text().splitlines()) == 6
    assert "be lost" in command("evaluate", "--pairs", path, "--scores", path, status=2).stderr


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "line 1: a list of pairs starts"),
        ("first,second,same\na,b,1\n\na,b,maybe\n", "line 4: `same` is 1 or 0"),
        ("first,second,same\na,b\n", "line 2: a pair needs its two images"),
        ("first,second,same\na,b,1\n", "at least 2 pairs"),
        ("1 1\nAnn 1 Bo\n", "line 2: a pair is NAME i j"),
        ("2 1\nAnn 1 2\n", "promises 4 pairs, not 1"),
    ],
)
def test_a_faulty_list_is_refused_by_its_line(tmp_path, text, fault):
    (path := tmp_path / "pairs.txt").write_text(text)
    with pytest.raises(c40face.InputError, match=f"pairs.txt.*{fault}"):
        read_pairs(path)


def test_a_list_of_pairs_reads_alike_as_a_spreadsheet_saves_it(tmp_path):
    (clean := tmp_path / "clean.csv").write_text("first,second,same\na,b,1\na,c,0\n")
    (saved := tmp_path / "saved.csv").write_text(
        "My pairs;;\n;;\nFirst;Second;Same\na;b;1.0\n;;\na;c;No\n;;\n"
    )
    assert read_pairs(saved) == read_pairs(clean)
    assert [pair.same for pair in read_pairs(saved)] == [True, False]


def test_folds_spread_each_person_and_keep_an_only_image_enrolled():
    entries = [c40face.Entry(None, f"{p}{i}", p) for i, p in enumerate("abacaba")]
    assert [[e.name for e in fold] for fold in dealt(entries, 3)] == [
        ["a0", "a6"],
        ["a2", "b1"],
        ["a4", "b5"],
    ]
    with pytest.raises(c40face.InputError, match="7 folds need"):
        dealt(entries, 7)


def test_each_fold_is_evaluated_against_the_rest(folder):
    entries = c40face.collect(folder)
    result = c40face.evaluate(folder, folds=3, board="ring:3", code="c")
    last = c40face.evaluate([e for i, e in enumerate(entries) if i % 3 < 2], entries[2::3])
    assert (result.scores[6:] == last.scores).all()
    assert (result.rank1, result.timing.probes, len(result.to_json()["folds"])) == (1, 9, 3)
    assert len(c40face.evaluate(folder, folds=2, method="views,jets").results["jets"].probes) == 9


def test_a_person_whose_other_images_are_unusable_is_missed_in_that_fold(folder):
    entries = c40face.collect(folder)
    blank = c40face.Entry(np.zeros((64, 64), np.uint8), "blank", "Cy")
    result = c40face.evaluate([*entries[:7], blank], folds=2, method="jets")
    assert [(rate.value, rate.trials) for rate in result.folds] == [(3 / 4, 4), (3 / 4, 4)]
    assert result.enrolled.all() and [image.probe for image in result.skipped] == ["blank"]


def test_folds_take_no_rate(folder):
    with pytest.raises(c40face.UsageError, match="rate"):
        c40face.evaluate(folder, folds=2, rate=1)


def test_written_scores_read_back_to_the_bit():
    random = np.random.default_rng(0)
    scores = (random.normal(size=(2, 500)) * 10.0 ** random.integers(-30, 30, 500)).astype("f4")
    lines = c40face.Evaluation.of(scores, range(500), ["0", "1"]).scores_csv().splitlines()
    assert (np.array([line.split(",")[3:] for line in lines[1:]], "f4") == scores).all()


def test_an_evaluation_takes_plain_names():
    result = c40face.Evaluation.of([[2, 1], [2, 1], [0, 3]], ["a", "b"], np.array(["a", "b", "c"]))
    assert (result.rank1, result.to_json()["strangers"]) == (0.5, 1)
