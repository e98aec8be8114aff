"""The maps that find a face's landmarks: ridge regressions, each on what the last one left."""

import numpy as np
import scipy.linalg
from fitting.examples import head, no_face, pictured, random

from c40face.kernels.jets import aligning, filtering, products, wavelets
from c40face.pipeline.sources.framing import landmarks
from c40face.pipeline.sources.framing.landmarks import READING, STEPS
from graphs import warped

COPIES, HEADS, NO_FACES = 4, 2500, 8000
RIDGE = 0.03  # for each example, on cues of at most 1
# A step's examples are shaken by this much of the errors that it will leave, since it would
# otherwise meet only faces that the steps before it were fitted to.
SHAKE = np.array([1.5, 1.5, 0.025, 0.025])


def in_bytes(rows):
    """A matrix as int8, and the scale of each row."""
    scales = abs(rows).max(axis=1).astype(float) / products.LARGEST
    return np.rint(rows / scales[:, None]).astype(np.int8), scales


def in_parts(function, *arrays, size=256):
    parts = range(0, len(arrays[0]), size)
    return np.concatenate([function(*(a[i : i + size] for a in arrays)) for i in parts])


def seen(frames, squares, look):
    room, filters = filtering.room(), wavelets.filters(aligning.SIGMA)
    cut = map(warped, frames, squares)
    return np.array([aligning.look_at(pixels, *look, filters, room) for pixels in cut])


def move(squares, changes):
    for square, change in zip(squares, changes, strict=True):
        aligning.move(square, change)


def regression(inputs, targets):
    mean = inputs.mean(axis=0, dtype=np.float32)
    centred = inputs - mean
    gram = centred.T @ centred
    gram[np.diag_indices_from(gram)] += RIDGE * len(inputs) * aligning.ONE**2
    moments = centred.T @ (targets - targets.mean(axis=0)).astype(np.float32)
    weights, scales = in_bytes(scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), moments).T)
    return weights, scales, targets.mean(axis=0) - weights @ mean * scales


def relative(points, squares):
    """Complex `points` (n, any) in their squares' own pixels."""
    centre, step = squares.view(complex).T
    return (points - centre[:, None]) / step[:, None]


def fit(people):
    faces = [pictured(face, turned=0.25) for face in people for _ in range(COPIES)]
    faces += [pictured(head(n, random.uniform(-55, 55))) for n in range(HEADS)]
    others = [no_face(people[n % len(people)]) for n in range(NO_FACES)]
    frames, count = np.array([face.pixels for face in faces] + others), len(faces)
    centres, sides = np.array([face.square for face in faces]).T
    squares, maps = np.tile(landmarks.WHOLE, (len(frames), 1)), []
    for look in STEPS:
        if maps:
            move(squares, random.normal(0, SHAKE, squares.shape))
        inputs = seen(frames, squares, look)
        shift, growth = (
            relative(centres[:, None], squares[:count]),
            sides / squares[:count].view(complex)[:, 1],
        )
        targets = np.c_[shift, growth - 1].view(float)
        # Late steps are not to be bent by the few faces that are lost by then.
        errors = abs(shift[:, 0]) + 40 * abs(growth - 1)
        kept = np.flatnonzero(errors < 4 * np.median(errors))
        weights, scales, offsets = found = regression(inputs[kept], targets[kept])
        sums, _ = products.products(inputs, products.blocked(weights))
        move(squares, sums[:, :4] * scales + offsets)
        maps.append(found)
        print(
            f"before {look}: off by {np.percentile(errors, [50, 90, 99]).round(1)} pixels",
            flush=True,
        )

    inputs = seen(frames, squares, READING)
    marks = relative(np.array([face.marks for face in faces]), squares[:count]).view(float)
    maps.append(regression(inputs[kept], np.c_[marks, [face.turn for face in faces]][kept]))
    rows = np.r_[kept, count : len(frames)]
    maps.append(regression(inputs[rows], (rows < count)[:, None] * 1.0))
    return aligning.Maps(*map(np.concatenate, zip(*maps, strict=True)))._asdict()
