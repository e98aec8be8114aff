"""Dynamic link matching in plain loops, as one would write them for a C40."""

import math

import numpy as np

from c40face.kernels.jets import links, wavelets
from twins.c40.graphs import by_phase, unpack

ENDS, BY_IMAGE, FIRST = links.ENDS, links.BY_IMAGE, links.FIRST
G1, G2, G3 = (math.exp(-(d**2) / 2) for d in (1, 2, 3))
FINEST = [
    wavelets.factors(wavelets.SIGMA, 0, np.arange(-16, 16) + 0.5, f(wavelets.ANGLES)).T
    for f in (np.cos, np.sin)
]
TAPS = np.array([[taps.real, taps.imag] for taps in FINEST])
CELLS = ((np.arange(16)[:, None] + 2) * 21 + np.arange(17) + 2).ravel()  # within the frame


def raw_lengths(frame, jets, xs, ys, out):
    """`xs` and `ys` are the pixels just before the points."""
    plain, pixels = np.empty(128), np.empty((128 + 64, 128 + 64))
    for row in range(-32, 160):
        unpack(frame, min(abs(row), 254 - row) * 32, 32, plain, 0)
        for column in range(-32, 160):
            pixels[32 + row, 32 + column] = plain[min(abs(column), 254 - column)]
    for c in range(len(xs)):
        for r in range(len(ys)):
            o = 0
            for j in range(1, 8):
                if jets[c, r, 0, j] > jets[c, r, 0, o]:
                    o = j
            real = imaginary = 0.0
            for v in range(32):
                cosine = sine = 0.0
                for u in range(32):
                    pixel = pixels[ys[r] + 48 - v, xs[c] + 48 - u]
                    cosine += pixel * TAPS[0, 0, o, u]
                    sine += pixel * TAPS[0, 1, o, u]
                real += cosine * TAPS[1, 0, o, v] - sine * TAPS[1, 1, o, v]
                imaginary += cosine * TAPS[1, 1, o, v] + sine * TAPS[1, 0, o, v]
            out[c, r] = math.sqrt(real * real + imaginary * imaginary) / max(jets[c, r, 0, o], 1e-9)


def start(image, model, starts, to_model, to_image, together):
    likeness, scratch = 0.0, np.empty((2, 40))
    for m in range(100):
        best = 0.0
        for link in range(64 * m, 64 * m + 64):
            s = max(by_phase(model[m], image[ENDS[link]], scratch[0], scratch[1])[1], 0.1)
            starts[link] = to_model[link] = to_image[link] = s
            together[link] = 0.0
            best = max(best, s)
        likeness += best
    return likeness / 100


def smooth(values, columns, rows, padded, out):
    """The Gaussian. `padded` is zero but for its inside."""
    for c in range(columns):
        for r in range(rows):
            padded[0, c + 3, r + 3] = values[c * rows + r]
        for r in range(rows):
            padded[1, c + 3, r] = (
                padded[0, c + 3, r + 3]
                + G1 * (padded[0, c + 3, r + 2] + padded[0, c + 3, r + 4])
                + G2 * (padded[0, c + 3, r + 1] + padded[0, c + 3, r + 5])
                + G3 * (padded[0, c + 3, r] + padded[0, c + 3, r + 6])
            )
    for c in range(columns):
        for r in range(rows):
            out[c * rows + r] = (
                padded[1, c + 3, r]
                + G1 * (padded[1, c + 2, r] + padded[1, c + 4, r])
                + G2 * (padded[1, c + 1, r] + padded[1, c + 5, r])
                + G3 * (padded[1, c, r] + padded[1, c + 6, r])
            )


def attend(a, firing, columns, rows, padded, drive):
    """Returns Σσ(h)."""
    count, attending, spread = columns * rows, np.empty(columns * rows), np.empty(columns * rows)
    total = fired = 0.0
    for n in range(count):
        attending[n] = math.sqrt(min(max(0.5 * a[n], 0.0), 1.0))
        total += attending[n]
        fired += firing[n]
    smooth(firing, columns, rows, padded, drive)
    smooth(attending, columns, rows, padded, spread)
    for n in range(count):
        drive[n] += 0.7 * (attending[n] - 1)
        a[n] += 0.15 * (spread[n] - a[n] - 0.02 * total + 3 * firing[n])
    return fired


def fire(h, s, drive, fired, given, firing):
    """Returns the new Σσ(h)."""
    total = 0.0
    for n in range(len(h)):
        gap = h[n] - s[n]
        later = h[n] + 0.5 * (drive[n] - h[n] - 0.2 * fired - s[n] + 1.2 * given[n])
        s[n] += max(0.1 * gap, 0.002 * gap)
        h[n], firing[n] = later, 0.0
        if later > 0:
            firing[n] = math.sqrt(min(0.5 * later, 1.0))
            total += firing[n]
    return total


def begin_step(heard, a, padded, drive, image_firing, active, offer):
    """A node's part before its models: their attention. Returns how many image neurons fire."""
    attend(a, heard[272:372], 10, 10, padded, drive)
    count = 0
    for i in range(272):
        if image_firing[CELLS[i]] > 0:
            active[count] = i
            count += 1
    for i in range(len(offer)):
        offer[i] = 0.0
    return count


def image_step(heard, h, s, a, firing, padded, given, drive):
    for i in range(272):
        given[CELLS[i]] = heard[i]
    fire(h, s, drive, attend(a, firing, 20, 21, padded, drive), given, firing)


def model_step(heard, drive, image_firing, active, h, s, firing, fired, to_model, together, racing):
    """Returns Σσ(h) and Σ I · (the common σ(h))."""
    given = np.zeros(100)
    for i in active:
        there = image_firing[CELLS[i]]
        for k in range(FIRST[i], FIRST[i + 1]):
            m = BY_IMAGE[k] >> 6
            given[m] = max(given[m], to_model[BY_IMAGE[k]] * there)
        for k in range(FIRST[i], FIRST[i + 1] if racing else 0):
            together[BY_IMAGE[k]] += firing[BY_IMAGE[k] >> 6] * there
    fed = 0.0
    for m in range(100):
        fed += given[m] * heard[272 + m]
    return fire(h, s, drive, fired, given, firing), fed


def make_offer(firing, to_image, offer):
    for m in range(100):
        if firing[m] > 0:
            offer[272 + m] = max(offer[272 + m], firing[m])
            for link in range(64 * m, 64 * m + 64):
                offer[ENDS[link]] = max(offer[ENDS[link]], to_image[link] * firing[m])


def change(starts, to_model, to_image, together, growth):
    own, theirs = np.ones(100), np.ones(272)
    for link in range(6400):
        factor, inverse = 1 + growth * together[link], 1 / starts[link]
        to_model[link] *= factor
        to_image[link] *= factor
        together[link] = 0.0
        own[link >> 6] = max(own[link >> 6], to_model[link] * inverse)
        theirs[ENDS[link]] = max(theirs[ENDS[link]], to_image[link] * inverse)
    for link in range(6400):
        to_model[link] /= own[link >> 6]
        to_image[link] /= theirs[ENDS[link]]
