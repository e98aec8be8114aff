"""Drawing a triangle mesh with a depth buffer, and painting it. No node is charged for this."""

import math

import numpy as np

from c40face.kernels.jit import inlined, kernel

GRAIN = 64  # the side of the random tile that textures a surface


@kernel
def rasterise(
    points: np.ndarray, triangles: np.ndarray, owner: np.ndarray, found: np.ndarray
) -> None:
    """Find the nearest triangle at each pixel, of those that run clockwise on the screen.

    `points` is float32 (vertices, 3): x, y, and z towards the viewer. `triangles` is int32 (n, 3).
    Fills `owner`, int32 (rows, columns), with the triangle, and `found`, float32 (rows, columns,
    3), with z and the weights of its second and third corner. They start as -1 and -inf.
    """
    rows, columns = owner.shape
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        x, y, z = points[a, 0], points[a, 1], points[a, 2]
        bx, by, cx, cy = points[b, 0] - x, points[b, 1] - y, points[c, 0] - x, points[c, 1] - y
        area = bx * cy - by * cx
        if area < 1e-6:
            continue
        top, bottom = _span(y, by, cy, rows)
        left, right = _span(x, bx, cx, columns)
        for row in range(top, bottom):
            for column in range(left, right):
                second = ((column - x) * cy - (row - y) * cx) / area
                third = ((row - y) * bx - (column - x) * by) / area
                if second < -1e-4 or third < -1e-4 or second + third > 1.0001:
                    continue
                depth = z + second * (points[b, 2] - z) + third * (points[c, 2] - z)
                if depth > found[row, column, 0]:
                    owner[row, column] = t
                    found[row, column, 0] = depth
                    found[row, column, 1] = second
                    found[row, column, 2] = third


@kernel
def paint(
    surface: np.ndarray,
    triangles: np.ndarray,
    owner: np.ndarray,
    found: np.ndarray,
    marks: np.ndarray,
    grain: np.ndarray,
    fibre_tone: float,
    image: np.ndarray,
) -> None:
    """Paint the pixels that `rasterise` gave an owner into `image`, float32 (rows, columns).

    `surface` is float32 (vertices, 5): texture coordinates u and v, tone, light, and how far the
    vertex lies inside the part that is covered with fibres. `marks` is float32 (n, 9): ellipses
    laid on in order, as u, v, the two radii, slope, bend, the blur of the edge, tone and opacity.
    `grain` is float32 (GRAIN, GRAIN), about zero.
    """
    for row in range(owner.shape[0]):
        for column in range(owner.shape[1]):
            t = owner[row, column]
            if t < 0:
                continue
            corners = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            weights = found[row, column, 1], found[row, column, 2]
            u, v = _between(surface, corners, weights, 0), _between(surface, corners, weights, 1)
            strand = _grain_at(grain, u / 3 + v * u / 900, v / 24)
            cover = _unit(0.5 + _between(surface, corners, weights, 4) / 7 + 0.5 * strand)
            tone = _between(surface, corners, weights, 2)
            if cover < 1:
                tone = _marked(tone, marks, u, v)
                tone *= 1 + 0.07 * _grain_at(grain, u / 4, v / 4)
                tone *= 1 + 0.09 * _grain_at(grain, u / 13 + 20, v / 13 + 30)
            tone += cover * (fibre_tone * (1 + 0.3 * strand) + 0.02 * strand - tone)
            image[row, column] = tone * _between(surface, corners, weights, 3)


@inlined
def _span(start: float, second: float, third: float, size: int) -> tuple[int, int]:
    low, high = (second, third) if second < third else (third, second)
    first = math.ceil(start + low if low < 0 else start)
    stop = math.floor(start + high if high > 0 else start) + 1
    return first if first > 0 else 0, stop if stop < size else size


@inlined
def _unit(value: float) -> float:
    return 0.0 if value < 0 else 1.0 if value > 1 else value


@inlined
def _between(
    values: np.ndarray, corners: tuple[int, int, int], weights: tuple[float, float], which: int
) -> float:
    first = values[corners[0], which]
    second, third = values[corners[1], which] - first, values[corners[2], which] - first
    return first + weights[0] * second + weights[1] * third


@inlined
def _grain_at(grain: np.ndarray, u: float, v: float) -> float:
    i, j = math.floor(v), math.floor(u)
    down, across = v - i, u - j
    i, j, below, beside = i % GRAIN, j % GRAIN, (i + 1) % GRAIN, (j + 1) % GRAIN
    upper = grain[i, j] + across * (grain[i, beside] - grain[i, j])
    lower = grain[below, j] + across * (grain[below, beside] - grain[below, j])
    return upper + down * (lower - upper)


@inlined
def _marked(tone: float, marks: np.ndarray, u: float, v: float) -> float:
    for m in range(len(marks)):
        across, blur = u - marks[m, 0], marks[m, 6]
        down = v - marks[m, 1] - across * (marks[m, 4] + across * marks[m, 5])
        if abs(down) < marks[m, 3] + blur and abs(across) < marks[m, 2] + blur:
            # The distance to the ellipse's edge, to first order.
            x, y = across / marks[m, 2], down / marks[m, 3]
            radius = math.sqrt(x * x + y * y) + 1e-6
            x, y = x / marks[m, 2], y / marks[m, 3]
            inside = (1 - radius) * radius / (math.sqrt(x * x + y * y) + 1e-9)
            share = _unit(0.5 + 0.5 * inside / blur)
            tone += share * share * (3 - 2 * share) * marks[m, 8] * (marks[m, 7] - tone)
    return tone
