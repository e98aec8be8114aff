"""Fit the templates that tell a crop from a photograph, and both from a picture of no face.

C40FACE_DATA=FOLDER python tests/fitting/glance.py

It sees the first half of each set's people, and those of LFW who are not in folds 4 to 7.
"""

import csv
import os
import string
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from c40face.kernels.pictures.edges import sketch
from c40face.pipeline import heads
from c40face.pipeline.papers.wiskott.distortions import cluttered
from c40face.pipeline.sources.framing.boxes import Box, cut
from c40face.pipeline.sources.framing.cascades import scan
from c40face.pipeline.sources.framing.detector import FRAME, SEARCH_SIDES
from c40face.pipeline.sources.framing.glance import TEMPLATES, Glance
from c40face.pipeline.sources.images import Picture, whole_frame

DATA = Path(os.environ.get("C40FACE_DATA", "."))
KINDS = FRONTAL, TURNED, INNER, PHOTOGRAPH, NO_FACE = range(len(Glance._fields))
EACH = 20  # templates for each kind
random = np.random.default_rng(0)


def between(low, high):
    """A number whose logarithm is uniform."""
    return np.exp(random.uniform(np.log(low), np.log(high)))


def grey(path):
    return np.asarray(Image.open(path).convert("L"))


def first_half(name):
    """The pictures of the first half of a set's people, each with its kind as a crop."""
    people = [path for path in (DATA / name).iterdir() if path.is_dir()]
    for person in sorted(people, key=lambda path: path.name.zfill(9))[: len(people) // 2]:
        for file in sorted(person.iterdir()):
            turned = file.stem.endswith(("quarter", "30", "45"))
            yield grey(file), INNER if name == "yaleb" else TURNED if turned else FRONTAL


def news_faces():
    """Each picture, the point between its eyes, their distance, and whether it is turned."""
    with (DATA / "lfw/points.csv").open() as file:
        for path, _, fold, *numbers in list(csv.reader(file))[1:]:
            if int(fold) < 4:
                left, right = np.array(numbers[:8], float).reshape(2, 2, 2).mean(axis=1)
                middle, distance = (left + right) / 2, np.hypot(*(right - left))
                aside = (np.array(numbers[8:], float) - middle) @ (right - left) / distance**2
                yield grey(DATA / "lfw" / path), middle, distance, abs(aside) > 0.27


def whole(pixels):
    return whole_frame(Picture(pixels, ""))[0]


def jittered(frame, least, most, shift=4):
    x, y = 63.5 + random.uniform(-shift, shift, 2)
    return cut(frame, Box(x, y, 128 / between(least, most), random.normal(0, 0.05)), 128)


def around(face, eyes, aside=0.05):
    """A square of a news picture, in which the distance of the eyes is this share of the side."""
    pixels, (x, y), distance, _ = face
    side, height = distance / eyes, 0.53 - 0.4 * eyes + random.uniform(-0.08, 0.08)
    box = Box(x + side * random.uniform(-aside, aside), y + side * (0.5 - height), side)
    return cut(pixels, Box(box.x, box.y, side, random.normal(0, 0.08)), 128)


def narrowed(frame, least):
    margin = random.integers(0, (128 - least) // 2 + 1) * (random.random() < 0.6)
    return whole(frame[:, margin : 128 - margin].copy())


def pasted(frames, least, most):
    """Reduced frames, anywhere on a plain wall or among other things."""
    wall = np.full((128, 128), frames[0][0, 0]) if random.random() < 0.5 else pattern()
    wall = wall.copy()
    for frame in frames:
        side = round(between(least, most))
        top, left = random.integers(0, 129 - side, 2)
        small = cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA)
        wall[top : top + side, left : left + side] = small
    return wall


def pattern():
    """Noise of any grain, stripes, ramps, writing or shapes."""
    kind, (y, x) = random.integers(6), np.indices((128, 128))
    if kind == 0:
        side = round(between(3, 128))
        how = random.choice([cv2.INTER_NEAREST, cv2.INTER_CUBIC])
        return cv2.resize(
            random.integers(0, 256, (side, side), np.uint8), (128, 128), None, 0, 0, how
        )
    if kind == 1:
        frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(128)] * 2)) + 0.005
        values = np.fft.ifft2(
            np.fft.fft2(random.normal(size=(128, 128))) / frequency ** between(0.7, 2.2)
        ).real
    elif kind == 2:
        a, b, c, d = random.normal(0, between(0.005, 0.5), 4)
        values = np.sin(a * x + b * y + random.uniform(0, 6)) * np.cos(
            c * x + d * y
        ) ** random.integers(2)
        values = np.sign(values) if random.random() < 0.4 and np.ptp(np.sign(values)) else values
    elif kind == 3:
        return jittered(
            cluttered(np.zeros((128, 128), np.uint8), random.integers(2**30))[:40, :40]
            .repeat(4, 0)
            .repeat(4, 1),
            1,
            2,
        )
    else:
        page = Image.new("L", (128, 128), int(random.integers(256)))
        pen, size = ImageDraw.Draw(page), round(between(7, 40))
        for top in range(0, 128, size + 1) if kind == 4 else ():
            words = "".join(random.choice(list(string.ascii_letters + " " * 12), 30))
            pen.text(
                (2, top), words, (page.getpixel((0, 0)) + 128) % 256, ImageFont.load_default(size)
            )
        for _ in range(round(between(1, 30)) if kind == 5 else 0):
            centre, half = random.normal(64, 25, 2), random.uniform(3, 55, 2)
            draw = pen.ellipse if random.random() < 0.6 else pen.rectangle
            draw([*(centre - half), *(centre + half)], int(random.integers(256)))
        return np.asarray(page)
    return np.rint(255 * (values - values.min()) / np.ptp(values)).astype(np.uint8)


def spoilt(frame):
    return degraded(frame[:, ::-1] if random.random() < 0.5 else frame)


def degraded(frame):
    """Lit from one side, dimmed, reduced, blurred or noisy, each now and then."""
    frame = frame.astype(np.float32)
    if random.random() < 0.2:
        edge = (np.arange(128) - random.uniform(40, 88)) / between(5, 40) * random.choice([-1, 1])
        frame *= 0.03 + 1 / (1 + np.exp(edge))
    frame = 255 * (frame / 255) ** between(0.6, 1.6) * between(0.4, 1.1)
    if random.random() < 0.3:
        small = cv2.resize(frame, (round(between(16, 64)),) * 2, interpolation=cv2.INTER_AREA)
        frame = cv2.resize(small, (128, 128), interpolation=cv2.INTER_CUBIC)
    if random.random() < 0.2:
        frame = cv2.GaussianBlur(frame, (0, 0), between(1, 4))
    if random.random() < 0.3:
        frame = frame + between(2, 30) * random.standard_normal(frame.shape, np.float32)
    return frame.clip(0, 255).astype(np.uint8)


def examples():
    """Pairs of a frame and what it shows."""
    news = list(news_faces())
    for face in news:
        for _ in range(6):
            eyes = between(0.235, 0.62)
            kind = INNER if eyes > 0.44 else TURNED if face[3] else FRONTAL
            yield narrowed(around(face, eyes, 0.08 - 0.05 * eyes), 90), kind
        plain = whole(face[0])
        yield from ((frame, PHOTOGRAPH) for frame in (plain, plain, plain))
        yield from ((jittered(plain, least, 1.08), PHOTOGRAPH) for least in (0.8, 0.95))
        yield narrowed(around(face, between(0.11, 0.17), 0.2), 90), PHOTOGRAPH
        yield pasted([plain], 50, 110), PHOTOGRAPH
        other = news[random.integers(len(news))]
        yield pasted([around(face, 0.26), around(other, 0.26)], 35, 64), PHOTOGRAPH
        x, y = random.choice([35, 215]), random.uniform(35, 215)
        yield (
            cut(
                face[0], Box(*((x, y) if random.random() < 0.5 else (y, 215)), between(40, 70)), 128
            ),
            NO_FACE,
        )
        yield np.rot90(around(face, between(0.15, 0.4)), random.integers(1, 4)), NO_FACE
        yield from ((pattern(), NO_FACE) for _ in range(4))
    for name, copies, zoom in (("orl", 15, 1.3), ("yaleb", 50, 1.1), ("london", 60, 1.4)):
        for pixels, kind in first_half(name):
            for copy in range(copies):
                yield jittered(whole(pixels), 0.97, zoom if copy % 2 else 1.05), kind
    for name, copies in (("london-photos", 50), ("pointing", 50)):
        for pixels, kind in first_half(name):
            votes = scan(pixels, SEARCH_SIDES, (0.0,))  # the cascades, which need no templates
            frame, box = whole(pixels), max(votes, key=votes.get).part(*FRAME)
            yield from ((jittered(frame, 0.75, 1.05, 6), PHOTOGRAPH) for _ in range(copies))
            yield from ((jittered(cut(pixels, box, 128), 0.95, 1.2), kind) for _ in range(20))
    for person in range(2000, 3500):
        turn = random.normal(0, 25)
        frame = heads.render(person, turn, background=random.uniform(40, 240)).pixels
        kind = TURNED if abs(turn) > 28 else FRONTAL
        yield from ((jittered(frame, 0.95, zoom), kind) for zoom in (1, 1.1, 1.6))
        yield from ((pasted([frame], 40, 96), PHOTOGRAPH) for _ in range(2))


def fitted(sketches, kinds, epochs=40, batch=256):
    """Templates that make the right kind most likely, by Adam's gradient descent."""
    mean = sketches.mean(axis=0)
    inputs = np.c_[(sketches - mean) / sketches.std(), np.ones(len(sketches), np.float32)]
    weights = random.normal(0, 0.03, (len(KINDS) * EACH, inputs.shape[1])).astype(np.float32)
    first, second, owners = 0 * weights, 0 * weights + 1e-3, np.arange(len(weights)) // EACH
    for epoch in range(epochs):
        for rows in np.array_split(random.permutation(len(inputs)), len(inputs) // batch):
            # Leaving out a tenth of each sketch keeps a template from leaning on a few cells.
            some = inputs[rows] * (random.random((len(rows), inputs.shape[1]), np.float32) > 0.1)
            fits = some @ weights.T
            odds = np.exp(np.maximum(fits - fits.max(axis=1, keepdims=True), -60))
            own = odds * (owners == kinds[rows, None])
            errors = odds / odds.sum(axis=1, keepdims=True) - own / own.sum(axis=1, keepdims=True)
            gradient = errors.T @ some / len(rows) + 1e-4 * weights
            first, second = 0.9 * first + 0.1 * gradient, 0.99 * second + 0.01 * gradient**2
            weights -= 3e-3 * (1 - epoch / epochs) * first / (np.sqrt(second) + 1e-8)
    weights *= 0.9
    weights[:, :-1] /= sketches.std()
    weights[:, -1] -= weights[:, :-1] @ mean
    return weights.reshape(len(KINDS), EACH, -1)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    sketches, kinds = zip(*((sketch(spoilt(f)), kind) for f, kind in examples()), strict=True)
    np.save(TEMPLATES, fitted(np.array(sketches), np.array(kinds)))
