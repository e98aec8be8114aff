"""The stages of `jets` and `views`, in plain loops as one would write them for a C40.

Memory is addressed in words, so bytes and 16-bit numbers come packed and are taken apart here.
"""

import math

import numpy as np

from c40face.kernels.jets import wavelets

SIZE, PAD = 128, 72
KX, KY = (
    np.outer(wavelets.FREQUENCIES / (2 * np.pi), f(wavelets.ANGLES)).ravel()
    for f in (np.cos, np.sin)
)
WAVES = np.stack([KX, KY, KX * KX, KX * KY, KY * KY], axis=1, dtype=np.float32)
PRODUCTS = np.array([wavelets.product_lanes(x, y) for x in (0, 1) for y in (0, 1)])
X_FILTER = wavelets.X_FILTER_OF_PRODUCT
ALL, MAXIMUM, AVERAGE, GIVEN = 0, 0, 1, 2


def unpack(words, first, count, out, at):
    for w in range(count):
        word = words[first + w]
        out[at + 4 * w] = word & 255
        out[at + 4 * w + 1] = word >> 8 & 255
        out[at + 4 * w + 2] = word >> 16 & 255
        out[at + 4 * w + 3] = word >> 24 & 255


def unit(values, length, least):
    total = 0.0
    for j in range(length):
        total += values[j] * values[j]
    scale = 1 / max(math.sqrt(total), least)
    for j in range(length):
        values[j] *= scale


def along_x(frame, x, reaches, starts, taps, filtered):
    line, folded = np.empty(SIZE + 2 * PAD), np.empty((2, PAD))
    pixel, fraction = PAD + (x >> 3), x & 7
    for row in range(SIZE):
        unpack(frame, row * 32, 32, line, PAD)
        for i in range(1, reaches[4] + PAD + 1 - pixel):
            line[PAD - i] = line[PAD + i]
        for i in range(1, pixel + reaches[4] + 3 - PAD - SIZE):
            line[PAD + SIZE - 1 + i] = line[PAD + SIZE - 1 - i]
        for s in range(5):
            first, count = starts[s], starts[s + 1] - starts[s]
            for t in range(count):
                folded[0, t] = line[pixel - t] + line[pixel + 1 + t]
                folded[1, t] = line[pixel - t] - line[pixel + 1 + t]
            for f in range(9):
                own, total = int(f >= 5), 0.0
                for t in range(count):
                    total += taps[fraction, first + t, own, f] * folded[own, t]
                for t in range(count * (fraction != 4)):
                    total += taps[fraction, first + t, 1 - own, f] * folded[1 - own, t]
                filtered[s, f, PAD + row] = total
    for s in range(5):
        for f in range(9):
            for i in range(1, reaches[s] + 3):
                filtered[s, f, PAD - i] = filtered[s, f, PAD + i]
                filtered[s, f, PAD + SIZE - 1 + i] = filtered[s, f, PAD + SIZE - 1 - i]


def column_of_jets(frame, x, ys, reaches, x_starts, y_starts, x_taps, y_taps, phases, out):
    """Positions are in eighths of a pixel, and within the frame."""
    filtered, sums = np.empty((5, 9, SIZE + 2 * PAD)), np.zeros(17)
    along_x(frame, x, reaches, x_starts, x_taps, filtered)
    amplitudes = np.empty(40)
    for p in range(len(ys)):
        for s in range(5):
            top, fraction = PAD + (ys[p] >> 3) - reaches[s], ys[p] & 7
            for k in range(16):
                total = 0.0
                for t in range(2 * reaches[s] + 2):
                    total += (
                        y_taps[fraction, y_starts[s] + t, k] * filtered[s, X_FILTER[k], top + t]
                    )
                sums[k] = total
            for o in range(8):
                sign = 1.0 if o < 5 else -1.0
                real = sums[PRODUCTS[0, o]] - sign * sums[PRODUCTS[3, o]]
                imaginary = sums[PRODUCTS[1, o]] + sign * sums[PRODUCTS[2, o]]
                amplitudes[8 * s + o] = math.sqrt(real * real + imaginary * imaginary)
                if phases:
                    out[p, 1, 8 * s + o] = math.atan2(imaginary, real) / (2 * math.pi)
        unit(amplitudes, 40, 1e-9)
        for j in range(40):
            out[p, 0, j] = amplitudes[j]


def whiten(jets, matrix, neighbours, out):
    points = len(jets)
    roots, terms, column = np.empty(40), np.empty(20), np.empty((points, 20))
    for p in range(points):
        for j in range(40):
            roots[j] = math.sqrt(math.sqrt(jets[p, 0, j]))
        for k in range(20):
            total = 0.0
            for j in range(40):
                total += matrix[j, k] * roots[j]
            column[p, k] = total
        unit(column[p], 20, 1e-6)
    for p in range(points):
        for k in range(20):
            total = 0.0
            for q in range(max(p - 7, 0), min(p + 8, points)):
                total += neighbours[p, q] * column[q, k]
            terms[k] = total
        unit(terms, 20, 1e-6)
        for k in range(20):
            out[p, k] = terms[k]


def quantise(values, words):
    for i in range(len(words)):
        low = min(math.ceil(values[2 * i] * np.float32(32767)), 32767)
        high = min(math.ceil(values[2 * i + 1] * np.float32(32767)), 32767)
        words[i] = low & 65535 | high << 16


def widen(words, values):
    for i in range(len(words)):
        values[2 * i], values[2 * i + 1] = (words[i] & 65535 ^ 32768) - 32768, words[i] >> 16


def bounds(probe, models, nodes, patch, out):
    """Equation 1 on whole numbers. `probe` is (columns, rows, values), and `models` are packed."""
    columns, rows, depth = probe.shape
    jet, window, totals = np.empty(depth, np.int64), np.zeros(64, np.int64), np.empty(64, np.int64)
    for m in range(len(models)):
        totals[:] = 0
        for n in range(len(nodes)):
            widen(models[m, n], jet)
            if patch == ALL:
                best = -(2**31)
                for c in range(columns):
                    for r in range(rows):
                        total = 0
                        for j in range(depth):
                            total += probe[c, r, j] * jet[j]
                        best = max(best, total)
                totals[0] += best >> 7
                continue
            for c in range(7):
                for r in range(8):
                    total = 0
                    for j in range(depth):
                        total += probe[nodes[n, 0] + c, nodes[n, 1] + r, j] * jet[j]
                    window[8 * c + r] = total
            for p in range(1, patch):
                for i in range(8 * (7 - p)):
                    window[i] = max(window[i], window[i + 8])
            for _ in range(1, patch):
                for i in range(8 * (8 - patch)):
                    window[i] = max(window[i], window[i + 1])
            for i in range(8 * (8 - patch)):
                totals[i] += window[i] >> 7
        best = totals[0]
        for c in range(8 - patch if patch else 0):
            for r in range(9 - patch):
                best = max(best, totals[8 * c + r])
        out[m] = best * (2**7 / 32767**2 / len(nodes))


def by_amplitude(jet, other):
    total = 0.0
    for j in range(40):
        total += jet[0, j] * other[0, j]
    return total


def by_phase(jet, other, products, turns):
    """S_a, S_φ and the displacement. `products` and `turns` are scratch."""
    dx = dy = xx = xy = yy = amplitude = 0.0
    for scale in range(4, -1, -1):
        px = py = 0.0
        for j in range(8 * scale, 8 * scale + 8):
            c = products[j] = jet[0, j] * other[0, j]
            turn = turns[j] = jet[1, j] - other[1, j]
            rest = turn - dx * WAVES[j, 0] - dy * WAVES[j, 1]
            term = c * (rest - np.rint(rest))
            amplitude += c
            px, py = px + term * WAVES[j, 0], py + term * WAVES[j, 1]
            xx, xy, yy = xx + c * WAVES[j, 2], xy + c * WAVES[j, 3], yy + c * WAVES[j, 4]
        inverse = 1 / max(xx * yy - xy * xy, 1e-30)
        dx, dy = dx + (yy * px - xy * py) * inverse, dy + (xx * py - xy * px) * inverse
    total = 0.0
    for j in range(40):
        rest = turns[j] - dx * WAVES[j, 0] - dy * WAVES[j, 1]
        total += products[j] * math.cos(2 * math.pi * rest)
    return amplitude, total, dx, dy


def pool(best, carried, patch, averaged):
    """Over each patch of a window: the maximum and what it carries, or else the sum."""
    for step in (1, 8):
        if averaged:
            for i in range(8 * (8 - patch) if step == 8 else 56):
                total = 0.0
                for p in range(patch):
                    total += best[i + p * step]
                best[i] = carried[i] = total
            continue
        for _ in range(1, patch):
            for i in range(56 - step):
                carried[i] = carried[i + step] if best[i + step] > best[i] else carried[i]
                best[i] = max(best[i], best[i + step])


def sums(probe, jets, nodes, patch, scheme, match, recognise, given, out):
    """One model's sums (offsets, 2) for one variant."""
    maps, scratch = np.zeros((2, 280)), np.empty((2, 40))
    best, carried, totals = np.zeros(112), np.zeros(112), np.zeros((2, 56), np.int64)
    scale = 2**24 / (patch * patch if scheme == AVERAGE and patch else 1)
    for n in range(len(nodes)):
        left, top, across, down = nodes[n, 0], nodes[n, 1], 7, 8
        if patch == ALL:
            left, top, across, down = 0, 0, len(probe), probe.shape[1]
        if scheme == GIVEN:
            left, top, across, down = left + given[n] // down, top + given[n] % down, 1, 1
        for c in range(across):
            if recognise or (match and scheme != GIVEN):
                for r in range(down):
                    found = by_phase(jets[n], probe[left + c, top + r], scratch[0], scratch[1])
                    maps[0, c * down + r], maps[1, c * down + r] = found[0], found[1]
            else:
                for r in range(down):
                    total = 0.0
                    for j in range(40):
                        total += jets[n, 0, j] * probe[left + c, top + r, 0, j]
                    maps[0, c * down + r] = total
        count = 1
        if scheme == GIVEN:
            best[0] = carried[0] = maps[recognise, 0]
        elif patch == ALL and scheme == AVERAGE:
            best[0] = carried[0] = maps[match, : across * down].mean()
        elif patch == ALL:
            at = maps[match, : across * down].argmax()
            best[0], carried[0] = maps[match, at], maps[recognise, at]
        else:
            for i in range(56):
                best[i], carried[i] = maps[match, i], maps[recognise, i]
            pool(best, carried, patch, scheme == AVERAGE)
            count = 8 * (8 - patch)
        for i in range(count):
            totals[0, i] += int(best[i] * scale)
            totals[1, i] += int(carried[i] * scale)
    down = 9 - patch if patch and scheme != GIVEN else 1
    for c in range(len(out) // down):
        for r in range(down):
            out[c * down + r, 0], out[c * down + r, 1] = totals[0, 8 * c + r], totals[1, 8 * c + r]


def best_offset(totals, nodes, out):
    for m in range(len(totals)):
        best, score = totals[m, 0, 0], totals[m, 0, 1]
        for i in range(1, totals.shape[1]):
            score = totals[m, i, 1] if totals[m, i, 0] > best else score
            best = max(best, totals[m, i, 0])
        out[m] = score / (2**24 * nodes)


def correspondences(maps, patch, out):
    """Where in its window each node's partner lies. It pools twice, to keep no table."""
    best, places, totals = np.zeros(112), np.zeros(112), np.zeros(56, np.int64)
    offset = 0
    for final in range(2):
        for n in range(len(maps)):
            for i in range(56):
                best[i], places[i] = maps[n, i], i
            pool(best, places, patch, False)
            out[n] = places[offset]
            for i in range(8 * (8 - patch) * (1 - final)):
                totals[i] += int(best[i] * 2**24)
        for c in range(8 - patch):
            for r in range(9 - patch):
                if totals[8 * c + r] > totals[offset]:
                    offset = 8 * c + r


def highest(maps, peaks):
    for i in range(len(peaks)):
        peaks[i] = max(peaks[i], maps[i])


def add(part, total):
    for i in range(len(total)):
        total[i] += part[i]


def best_of(scores):
    best, place = scores[0], 0
    for m in range(1, len(scores)):
        place = m if scores[m] > best else place
        best = max(best, scores[m])
    return place


def sink(scores, names, at, count):
    score, name = scores[at], names[at]
    while 2 * at + 1 < count:
        child = 2 * at + 1
        child += scores[min(child + 1, count - 1)] > scores[child]
        if scores[child] <= score:
            break
        scores[at], names[at], at = scores[child], names[child], child
    scores[at], names[at] = score, name


def best_few(scores, out):
    """The places of the highest scores, in falling order, from a heap."""
    count = len(scores)
    scores, names = scores.copy(), np.arange(count)
    for at in range(count // 2 - 1, -1, -1):
        sink(scores, names, at, count)
    for k in range(len(out)):
        out[k], last = names[0], count - 1 - k
        scores[0], names[0] = scores[last], names[last]
        sink(scores, names, 0, last)


def pose(frame, places, out):
    """`places` holds x and y in 256ths of a pixel. Frames are packed."""
    pixels = np.empty(SIZE * SIZE, np.int64)
    unpack(frame, 0, len(frame), pixels, 0)
    for w in range(len(out)):
        word = 0
        for b in range(4):
            x, y = places[0, 4 * w + b], places[1, 4 * w + b]
            at, right, down = (y >> 8) * SIZE + (x >> 8), x & 255, y & 255
            above = (pixels[at] << 8) + (pixels[at + 1] - pixels[at]) * right
            below = (pixels[at + SIZE] << 8) + (pixels[at + SIZE + 1] - pixels[at + SIZE]) * right
            word |= ((above << 8) + (below - above) * down + 32768) >> 16 << 8 * b
        out[w] = word


def view(graph, other, share, columns, rows, signs, weights, out):
    """A view's packed jets, which take a `share` of the `other` pose's."""
    jet = np.empty(20, np.float32)
    for n in range(len(out)):
        if share:
            for k in range(20):
                jet[k] = graph[columns[n], rows[n], k] + share * other[columns[n], rows[n], k]
            unit(jet, 20, 1e-6)
            for k in range(20):
                jet[k] *= signs[k] * weights[n]
        else:
            for k in range(20):
                jet[k] = graph[columns[n], rows[n], k] * signs[k] * weights[n]
        quantise(jet, out[n])
