"""Who is named, and who is not."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from benchmarks import strangers as survey
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

import c40face
from c40face.kernels.pictures.edges import sharpness
from c40face.pipeline import heads
from c40face.pipeline.gallery import Gallery, Record
from c40face.pipeline.recogniser import crowd, strangers
from c40face.pipeline.sources import collect
from c40face.pipeline.sources.frames import Frames
from c40face.pipeline.sources.reading import Batch

database = cache(heads.database)


class Coarse(c40face.Transform):
    """A user's transform, which knows nothing of strangers."""

    def cluster(self, row, level):
        groups = [row[row[:, 1] >= 6], row[row[:, 1] < 6]] if level == 1 else row[:, None]
        return [
            [group[:, 0].sum(), *np.average(group[:, 1:], axis=0, weights=group[:, 0])]
            for group in groups
            if len(group)
        ]


def named(gallery, probes, **options):
    """The shares of strangers' probes that are named, and of the others' that are named rightly."""
    rates = c40face.evaluate(gallery, probes, **options).at_threshold
    return rates["strangers_accepted"].value, rates["identified"].value


def test_the_rule_on_a_worked_example():
    pixels = np.array([entry.source for entry in database(11)[0]])
    pixels[1:] = pixels[0]  # so that no model is pictured unlike the rest
    gallery = Gallery.in_memory("whole", [Record(str(i), "", "") for i in range(11)], pixels)
    judge = strangers.Judge(
        gallery, np.arange(11), None, strangers.Calibration(None, 2.0, 1 / 0.9, True), None
    )
    rest = [-1, 1] * 5  # mean 0, runner-up 1, variance 10/9
    field = np.array([[5, *rest], [*rest, 3], [9, 8.5, *rest[1:]]], np.float32)
    batch = Batch(Frames.of(pixels[:3]), [], [], *np.zeros((2, 3), bool), [], [])
    leads, _ = judge.verdicts(batch, field.argmax(axis=1), field)
    needed = 0.2 + 3.05 * (1.1 * (10 / 9 + 1) / 2) ** 0.5
    assert leads[:2] == pytest.approx([5 - needed, 3 - needed])
    assert leads[2] < 0


def before_another_wall(entry, seed):
    """A studio portrait whose plain wall is replaced by a blotchy one."""
    grey = np.asarray(Image.open(entry.source).convert("L"), float)
    parts, _ = ndimage.label((ndimage.gaussian_gradient_magnitude(grey, 1.2) < 1) & (grey > 140))
    edge = np.r_[parts[0], parts[:200, 0], parts[:200, -1]]
    wall = ndimage.binary_dilation(np.isin(parts, edge[edge > 0]), iterations=3)
    blotches = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=grey.shape), 5)
    grey[wall] = (110 + 30 * blotches / blotches.std())[wall].clip(0, 255)
    return replace(entry, source=grey.astype(np.uint8), landmarks=None)


def test_one_studios_strangers_are_told_apart_even_before_other_walls(data):
    models, probes = (collect(data / "london-photos" / f"{n}.csv") for n in ("gallery", "probes"))
    turned = [probe for probe in probes if probe.group == "turned-45"][::5]
    turned = [before_another_wall(probe, seed) for seed, probe in enumerate(turned)]
    accepted = [
        answer.known
        for model in models[::13]
        for answer in c40face.identify(
            model, [p for p in turned if p.person != model.person]
        ).results
    ]
    assert np.mean(accepted) <= 0.05


def test_most_of_the_demos_probes_are_named():
    assert c40face.demo().at_threshold["identified"].value >= 0.85


@pytest.mark.parametrize(
    "options",
    [{"method": name} for name in ("views", "jets", "elastic", "bunch", "multistage")]
    + [{"scheme": "average"}, {"transform": "pca"}, {"components": 16}, {"transform": Coarse()}],
    ids=str,
)
@pytest.mark.parametrize("people", [1, 12])
def test_every_method_names_its_own_models_and_few_strangers(options, people):
    gallery = database(32)[0]
    results = c40face.identify(gallery[:people], gallery, **options).results
    assert all(answer.known for answer in results[:people])
    assert sum(answer.known for answer in results[people:]) <= 1
    assert all(a.known == (a.matches[0].score >= a.threshold) == (not a.reason) for a in results)


def test_a_method_that_cannot_tell_people_apart_says_so():
    gallery, probes = database(12)
    results = c40face.identify(gallery, probes[:3], components=1).results
    assert {(answer.known, answer.reason) for answer in results} == {(False, strangers.UNABLE)}


def test_the_verdict_does_not_depend_on_how_many_models_are_matched_in_full():
    gallery, probes = database(14)
    runs = ({}, {"top": 3}, {"top": 99}, {"exhaustive": True}, {"batch": 1})
    found = [c40face.identify(gallery[:10], probes[:14], method="jets", **run) for run in runs]
    assert len({tuple(answer[2:] for answer in run.results) for run in found}) == 1
    share = np.mean([answer.known for answer in found[0].results[:10]])
    assert named(gallery[:10], probes[:14], method="jets")[1] == pytest.approx(share)


def test_a_given_threshold_is_all_that_counts():
    gallery, probes = database(12)
    scores = [a.matches[0].score for a in c40face.identify(gallery[:9], probes[:12]).results]
    result = c40face.identify(gallery[:9], probes[:12], threshold=(least := sorted(scores)[1]))
    assert result.threshold == least
    assert [answer.known for answer in result.results] == [score >= least for score in scores]


def test_one_face_under_two_names_is_not_named():
    gallery, probes = database(40)
    twin = c40face.Entry(heads.render(0, take=1).pixels, "twin", "twin")
    assert c40face.identify(gallery, probes[0]).results[0].known
    assert c40face.identify([*gallery, twin], probes[0]).results[0].reason == strangers.RIVALLED


def not_faces(seed):
    random, (y, x) = np.random.default_rng(seed), np.indices((128, 128))
    page = Image.new("L", (128, 128), 255)
    for line in range(10):
        ImageDraw.Draw(page).text((3, 12 * line), str(random.integers(10**18)), 0)
    patterns = (
        random.integers(0, 256, (128, 128)),
        x + y - seed * (x > 0),
        (x // 8 + y // 8 + seed) % 2 * 200,
    )
    return [np.asarray(page), *(pattern.astype(np.uint8) for pattern in patterns)]


@pytest.mark.parametrize("options", [{}, {"frame": "whole"}, {"method": "multistage"}], ids=str)
def test_pictures_of_no_face_are_nobody(options):
    for first, second in zip(not_faces(0), not_faces(1), strict=True):
        for other in (first, second):
            result = c40face.verify(first, other, **options)
            assert (result.same, result.reason) == (False, strangers.NO_FACE)


def test_verify_cannot_tell_two_blurred_people():
    first, second = (
        Image.fromarray(entry.source).filter(ImageFilter.GaussianBlur(2))
        for entry in database(2)[0]
    )
    assert "cannot tell: a face is too small, too blurred" in str(c40face.verify(first, second))


@pytest.mark.parametrize("copy", ["blurred", "noisy"])
def test_stand_ins_are_as_blurred_or_noisy_as_their_model(copy):
    sharp = database(1)[0]
    frame = survey.changed(sharp, copy)[0].source
    change = sharpness(frame) - sharpness(sharp[0].source)
    assert abs(change) > 2
    for stand_in in crowd.stand_ins(frame):
        assert sharpness(stand_in) == pytest.approx(sharpness(frame), abs=abs(change) / 4)


def test_threads_get_the_answers_of_one():
    def photograph(person, take):
        picture = Image.new("L", (300, 240), 165)
        picture.paste(Image.fromarray(heads.render(person, take=take).pixels), (80, 50))
        return np.asarray(picture)

    shared = c40face.Recogniser({str(person): photograph(person, 0) for person in range(3)})

    def ask(person):
        pair = c40face.verify(photograph(person, 1), photograph(person // 2, 0))
        return pair.score, pair.threshold, shared.identify(photograph(person, 1)).results

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(8))) == list(map(ask, range(8)))


@pytest.mark.parametrize("copy", ["as they are", "reduced", "blurred"])
def test_half_of_london_is_told_from_the_other_half(data, copy):
    gallery, probes = survey.faces("london", copy)
    wrongly, rightly = named(gallery[:51], probes[:102])
    assert wrongly <= 0.05
    assert rightly >= 0.9


def test_three_in_four_of_orls_probes_are_named(data):
    gallery, probes = survey.faces("orl")
    wrongly, rightly = named(gallery[:20], probes)
    assert wrongly <= 0.05
    assert rightly >= 0.75


@pytest.mark.parametrize("people", [1, 5, 8])
def test_strangers_who_share_a_tight_crop_and_a_light_are_not_named(data, people):
    gallery, probes = survey.faces("yaleb")
    assert named(gallery[:people], probes, frame="whole")[0] <= 0.05


@pytest.mark.parametrize("people", [3, 51])
def test_turned_strangers_are_not_named_after_turned_models(data, people):
    gallery, probes = survey.faces("london")
    turned = [replace(entry, source=entry.source[:, ::-1]) for entry in probes[204:]]
    assert named(gallery[:51] + probes[102 : 102 + people], turned)[0] <= 0.06


def test_blurred_strangers_are_not_named_after_the_one_blurred_model(data):
    sharp, (blurred, probes) = survey.faces("london")[0], survey.faces("london", "blurred")
    assert named([blurred[0], *sharp[1:51]], probes[:102])[0] == 0


@pytest.mark.parametrize("copy", ["reduced", "blurred"])
def test_verify_seldom_takes_two_poorly_pictured_people_for_one(data, copy):
    gallery, probes = survey.faces("london", copy)
    answers = [a for m in gallery[:12] for a in c40face.identify(m, probes[51:102]).results]
    assert np.mean([answer.known for answer in answers]) <= 0.02
