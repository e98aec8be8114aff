"""Writes docs/results/strangers.md: C40FACE_DATA=FOLDER python tests/benchmarks/strangers.py

A cell is the per cent of strangers' probes named, then that of enrolled people's named rightly.
"""

import csv
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
from pages import DATA, SETS, lists, table, write
from PIL import Image, ImageFilter

import c40face
from c40face.pipeline import heads
from c40face.pipeline.sources import collect, reading
from c40face.pipeline.views.sittings import Sitting

DRAWS = {1: 16, 5: 10, 20: 6}  # a gallery's size, and how many such are drawn
PROBES = 128  # at most, of one set
SIZES = ["1 person", "5 people", "20 people", "most people"]
METHODS = [
    *({"method": name} for name in ("jets", "elastic", "bunch")),
    *({"transform": name} for name in ("isodata", "gabor", "cosine", "pca", "scalar")),
]


def noisy(image):
    random = np.random.default_rng(zlib.crc32(image.tobytes()))
    return (np.asarray(image) + random.normal(0, 20, image.size[::-1])).clip(0, 255)


COPIES = {
    "as they are": lambda image: image,
    "reduced": lambda image: image.resize([side // 4 for side in image.size], Image.LANCZOS),
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(image.height / 64)),
    "noisy": noisy,
}


def changed(entries, copy):
    def pixels(source):
        image = Image.fromarray(source) if isinstance(source, np.ndarray) else Image.open(source)
        return np.asarray(COPIES[copy](image.convert("L"))).astype(np.uint8)

    return [replace(entry, source=pixels(entry.source), landmarks=None) for entry in entries]


def news(people):
    """The first and second pictures of LFW's people; first those whom no constant has seen."""
    with (DATA / "lfw/points.csv").open() as file:
        folds = {row["person"]: int(row["fold"]) for row in csv.DictReader(file)}
    files = {person: DATA / "lfw/faces" / person for person in folds}
    chosen = sorted(folds, key=lambda p: (not (files[p] / "2.jpg").exists(), folds[p] < 6))[:people]
    return [
        [c40face.Entry(path, str(path), p) for p in chosen if (path := files[p] / name).exists()]
        for name in ("1.jpg", "2.jpg")
    ]


@cache
def faces(name, copy="as they are", people=200):
    """A model of each person who can be enrolled, and probes."""
    if name in ("lfw", "heads"):
        models, probes = news(people) if name == "lfw" else heads.database(48)
    else:
        models, probes = map(collect, lists(name))
    return list(filter(usable, changed(models, copy))), changed(probes, copy)


def usable(entry):
    with suppress(c40face.InputError):
        return c40face.Recogniser(entry, method="jets")


def remember_frames():
    """Frame each picture once, however many galleries it meets."""
    frame_picture, found = reading.frame_picture, {}

    def remembering(picture, landmarks, framing):
        if (key := (picture.digest, framing)) not in found:
            try:
                found[key] = frame_picture(picture, landmarks, framing)
            except c40face.InputError as error:
                found[key] = error
        if isinstance(found[key], Exception):
            raise found[key]
        return found[key]

    reading.frame_picture = remembering


def remember_sittings():
    """And work out how each frame was taken once."""
    of, found = Sitting.of, {}

    def remembering(frames):
        for frame in frames:
            if (key := hash(frame.tobytes())) not in found:
                found[key] = of(frame[None])
        rows = [found[hash(frame.tobytes())] for frame in frames]
        return Sitting(*map(np.concatenate, zip(*rows, strict=True)))

    Sitting.of = remembering


def cell(galleries, probes, **options):
    counts = np.zeros((2, 2))
    for gallery in galleries:
        enrolled = {entry.person for entry in gallery}
        answers = {a.probe: a for a in c40face.identify(gallery, probes, **options).results}
        for probe in probes:
            answer, is_enrolled = answers.get(probe.name), probe.person in enrolled
            named = answer.matches[0].person if answer and answer.known else None
            counts[int(is_enrolled)] += named == probe.person if is_enrolled else bool(named), 1
    strangers, rightly = 100 * counts[:, 0] / counts[:, 1].clip(1)
    return f"{strangers:.1f} / {rightly:.0f}"


def row(models, probes, **options):
    """Seeded galleries of 1, 5 and 20 people; then all but each quarter of them in turn."""
    random, cells = np.random.default_rng(0), []
    probes = probes[:: -(-len(probes) // PROBES)]
    for size, draws in DRAWS.items():
        galleries = [list(random.permutation(models)[:size]) for _ in range(draws)]
        cells.append(cell(galleries, probes, **options) if size < len(models) else "")
    most = [[m for i, m in enumerate(models) if i % 4 != quarter] for quarter in range(4)]
    return [*cells, cell(most, probes, **options)]


def default():
    rows = []
    for name, words in SETS.items():
        for copy in COPIES:
            rows.append([f"{words} ({len(faces(name, copy)[0])})", copy, *row(*faces(name, copy))])
    return table(["set (its people)", "pictures", *SIZES], rows, words=2)


def largest():
    models, probes = faces("lfw", people=4500)
    return f"with {len(models) - 500:,} of LFW's people enrolled is {cell([models[500:]], probes)}"


def methods():
    rows = []
    for options in METHODS:
        for name in ("london", "orl"):
            models, probes = faces(name)
            probes = [p for p in probes if p.group != "turned-45"][:: 3 if name == "orl" else 1]
            words = " ".join(f"--{option} {value}" for option, value in options.items())
            rows.append([f"`{words}`", SETS[name], *row(models, probes, **options)])
    return table(["options", "set", *SIZES], rows, words=2)


def mixed():
    """Galleries in which only some people share a trait with the probes."""
    models, probes = faces("london")
    left, right = probes[102:204], probes[204:]
    mirrored = [replace(entry, source=entry.source[:, ::-1]) for entry in right]
    soft, soft_probes = faces("london", "blurred")
    studio, studio_probes = faces("london-photos")
    cases = {
        "are blurred": (
            lambda p: [*soft[p], *models[: p.start], *models[p.stop : 51]],
            soft_probes[:102],
        ),
        "have a turned model too": (lambda p: models[:51] + left[p], mirrored),
        "are from a studio, among 200 of LFW": (
            lambda p: faces("lfw")[0] + studio[p],
            studio_probes[:102],
        ),
    }
    parts = {
        some: [slice(start, start + some) for start in range(0, 52 - some, max(some, 8))]
        for some in (1, 3, 10, 51)
    }
    rows = [
        [trait, *(cell(map(gallery, slices), shown) for slices in parts.values())]
        for trait, (gallery, shown) in cases.items()
    ]
    return table(["enrolled people who", *parts], rows)


if __name__ == "__main__":
    remember_frames()
    remember_sittings()
    write("strangers", globals())
