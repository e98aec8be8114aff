"""The three-level representation of White and Rohrer, and its connectivity, segment by segment.

A segment travels as a *tile*: the words of the frame that hold its pixels and the margin that the
filters reach into. Once labelled, a pixel is one byte, 9 × level + connectivity, where levels 0, 1,
2 stand for 0, + and −.

Let f be the 5 × 5 mean of the image. A pixel's activity is the 3 × 3 sum of |f(y, x+1) − f(y, x−1)|
+ |f(y+1, x) − f(y−1, x)|. Its level is 0 if that is at most 2.5 standard deviations of the image.
Otherwise it is the sign of the Laplacian (the four values of f at a distance of 2, less 4 f), with
zero as +. Each filter repeats the border of its own input.
"""

from functools import cache

import numpy as np

from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.vectors import load, plain, store
from c40face.kernels.work import Work, fixed_loop, loop, steps

HEIGHT, WIDTH, LEFT = 128, 105, 11  # the part of the frame that is used, and its first column
DOWN, ACROSS = 7, 6
SEGMENTS = DOWN * ACROSS
LEVELS, DEGREES = 3, 9
CODES = LEVELS * DEGREES  # also the code of the places that a small segment leaves unfilled
TALL, WIDE = 19, 18  # the largest segment

# Pixel (y, x) lies in segment (⌊7y / HEIGHT⌋, ⌊6x / WIDTH⌋).
TOPS = -(-np.arange(DOWN + 1) * HEIGHT // DOWN)
LEFTS = -(-np.arange(ACROSS + 1) * WIDTH // ACROSS)
BOXES = np.array(
    [
        (top, left, height, width)
        for top, height in zip(TOPS, np.diff(TOPS), strict=False)
        for left, width in zip(LEFTS, np.diff(LEFTS), strict=False)
    ]
)

MARGIN = 5  # 2 to smooth, 2 for the activity or the Laplacian, 1 for the connectivity
_ROWS, _PITCH = TALL + 2 * MARGIN, WIDE + 2 * MARGIN
_AREA = _ROWS * _PITCH
SCRATCH_WORDS = 4 * _AREA
_LINE = 32  # the pixels in a row of a tile, which is made of whole words
TILE_BYTES = _ROWS * _LINE
# For each segment: the first word of those rows, and how many pixels before the margin it starts.
_STARTS, _EARLY = np.divmod(LEFT + BOXES[:, 1] - MARGIN, 4)

_TILE_WORK = loop(
    _ROWS, fixed_loop(_LINE // 4, steps(1, 2, read=1, write=1)) + steps(3, 3, compare=2)
)
THRESHOLD_WORK = loop(SEGMENTS, steps(2, 3)) + steps(8, 14, square_root=1)
# To label each segment: the filters, each over as much margin as the next needs, and the codes.
_HEIGHTS, _PIXELS = BOXES[:, 2], BOXES[:, 2] * BOXES[:, 3]
_LABEL_WORK = (
    _AREA * steps(3, 3, write=1)
    + loop(_ROWS, fixed_loop(_PITCH // 4, steps(10, 15, read=1)))
    + loop((_HEIGHTS + 6) * _PITCH, steps(8, 10, write=1))
    + loop((_HEIGHTS + 4) * _PITCH, steps(5, 6, read=4))
    + loop((_HEIGHTS + 2) * _PITCH, steps(10, 13, read=5))
    + loop(_PIXELS, steps(17, 20, write=1))
)
_BRIGHTNESS_WORK = loop(_HEIGHTS, fixed_loop(6, steps(7, 13)) + loop(BOXES[:, 3], steps(2, 4)))
_TALLYING, _BIN_WORK = steps(9.5, 13.75), steps(4, 9, branch=1)
_POINT_WORK = steps(7, 14, divide=1)


def cut(pixels: np.ndarray, band: int) -> tuple[np.ndarray, Work]:
    """The tiles of one row of segments, and one frame's work.

    From frames uint8 (n, 128, 128), it makes uint8 (n × ACROSS, TILE_BYTES).
    """
    tiles = np.empty((len(pixels) * ACROSS, TILE_BYTES), np.uint8)
    _cut(plain(pixels, np.uint8), band, tiles)
    return tiles, ACROSS * _TILE_WORK


@kernel
def _cut(pixels: np.ndarray, band: int, tiles: np.ndarray) -> None:
    for tile in range(len(tiles)):
        image, segment = tile // ACROSS, band * ACROSS + tile % ACROSS
        for y in range(_ROWS):
            line = image * HEIGHT + min(max(TOPS[band] - MARGIN + y, 0), HEIGHT - 1)
            words = load(pixels, line * pixels.shape[2] + 4 * _STARTS[segment], _LINE)
            store(tiles, tile * TILE_BYTES + y * _LINE, words)


def brightness(tiles: np.ndarray, segments: np.ndarray) -> tuple[np.ndarray, Work]:
    """For each tile, the sum of its segment's pixels and of their squares: int32 (n, 2)."""
    sums = np.empty((len(tiles), 2), np.int32)
    _brightness(tiles, segments, _own_pixels(), sums)
    return sums, Work(_BRIGHTNESS_WORK.counts[segments])


@cache
def _own_pixels() -> np.ndarray:
    masks = np.zeros((SEGMENTS, _ROWS, _LINE), np.uint8)
    for mask, early, (height, width) in zip(masks, _EARLY, BOXES[:, 2:], strict=True):
        mask[MARGIN:, MARGIN + early :][:height, :width] = 255
    return masks.reshape(SEGMENTS, TILE_BYTES)


@kernel
def _brightness(tiles: np.ndarray, segments: np.ndarray, own: np.ndarray, sums: np.ndarray) -> None:
    for n in range(len(tiles)):
        tile, mask, total, squares = tiles[n], own[segments[n]], np.int32(0), np.int32(0)
        for i in range(MARGIN * _LINE, (MARGIN + TALL + 1) * _LINE):
            pixel = np.int32(tile[i] & mask[i])
            total, squares = np.int32(total + pixel), np.int32(squares + pixel * pixel)
        sums[n, 0], sums[n, 1] = total, squares


def thresholds(sums: np.ndarray) -> np.ndarray:
    """Each image's threshold of activity, int32, from the `brightness` of all its segments."""
    total, squares = sums.reshape(-1, SEGMENTS, 2).sum(axis=1, dtype=np.int64).T
    # τ is 2.5 standard deviations, and the filters work on sums of 25 pixels.
    area = HEIGHT * WIDTH
    return (2.5 * 25 * np.sqrt(area * squares - total * total) / area).astype(np.int32)


def label(tiles: np.ndarray, segments: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, Work]:
    """The codes, uint8 (n, TALL, WIDE), of `tiles`, given each one's segment and threshold."""
    codes = np.full((len(tiles), TALL, WIDE), CODES, np.uint8)
    spare, f, slope, level = np.zeros((4, _PLANE), np.int32)
    _label(tiles, segments, limits, np.empty(_PLANE, np.uint8), spare, f, slope, level, codes)
    return codes, Work(_LABEL_WORK.counts[segments])


# A tile is filtered as one long line, which vectorises well. What wraps round from the edge of one
# row to the next spoils only margin that is no longer needed. Spans are whole vectors.
_SPAN, _PLANE = 768, 1024


@kernel
def _label(
    tiles: np.ndarray, segments: np.ndarray, limits: np.ndarray, tile: np.ndarray,
    spare: np.ndarray, f: np.ndarray, slope: np.ndarray, level: np.ndarray, codes: np.ndarray,
) -> None:  # fmt: skip
    p = _PITCH  # from a pixel to the one below. `f` is the image, smoothed over 5 × 5 pixels.
    for n in range(len(tiles)):
        threshold, segment = limits[n], segments[n]
        for y in range(_ROWS):
            store(tile, y * p, load(tiles, n * TILE_BYTES + y * _LINE + _EARLY[segment], _PITCH))
        for i in range(_AREA):
            level[i] = tile[i]
        _beyond_image(level, segment, True)
        for i in range(2 * p, 2 * p + _SPAN):
            spare[i] = level[i - 2 * p] + level[i - p] + level[i] + level[i + p] + level[i + 2 * p]
        for i in range(2 * p, 2 * p + _SPAN):
            f[i] = spare[i - 2] + spare[i - 1] + spare[i] + spare[i + 1] + spare[i + 2]
        _beyond_image(f, segment, True)

        for i in range(3 * p, 3 * p + _SPAN):
            across, down = np.int32(f[i + 1] - f[i - 1]), np.int32(f[i + p] - f[i - p])
            slope[i] = abs(across) + abs(down)
        _beyond_image(slope, segment, True)
        for i in range(3 * p, 3 * p + _SPAN):
            spare[i] = slope[i - p] + slope[i] + slope[i + p]
        for i in range(3 * p, 3 * p + _SPAN):
            activity = np.int32(spare[i - 1] + spare[i] + spare[i + 1])
            laplacian = np.int32(f[i + 2] + f[i - 2] + f[i + 2 * p] + f[i - 2 * p] - 4 * f[i])
            level[i] = (activity > threshold) * (1 + (laplacian < 0))
        _beyond_image(level, segment, False)

        for i in range(3 * p, 3 * p + _SPAN):
            own, code = level[i], DEGREES * level[i]
            code += (level[i - p - 1] == own) + (level[i - p] == own) + (level[i - p + 1] == own)
            code += (level[i + p - 1] == own) + (level[i + p] == own) + (level[i + p + 1] == own)
            spare[i] = code + (level[i - 1] == own) + (level[i + 1] == own)
        for y in range(BOXES[segment, 2]):
            for x in range(BOXES[segment, 3]):
                codes[n, y, x] = spare[(y + MARGIN) * p + x + MARGIN]


@inlined
def _beyond_image(plane: np.ndarray, segment: int, replicate: bool) -> None:
    """Fill two pixels beyond any edge of the image: with the border, or else with no level."""
    top, left = BOXES[segment, 0], BOXES[segment, 1]
    height, width = BOXES[segment, 2], BOXES[segment, 3]
    if left == 0 or left + width == WIDTH:
        edge, step = (MARGIN, -1) if left == 0 else (MARGIN + width - 1, 1)
        for i in range(edge, _AREA, _PITCH):
            plane[i + step] = plane[i + 2 * step] = plane[i] if replicate else -1
    if top == 0 or top + height == HEIGHT:
        edge, step = (MARGIN, -_PITCH) if top == 0 else (MARGIN + height - 1, _PITCH)
        for i in range(edge * _PITCH, (edge + 1) * _PITCH):
            plane[i + step] = plane[i + 2 * step] = plane[i] if replicate else -1


def assembled(segments: np.ndarray) -> np.ndarray:
    """One image's segments, (SEGMENTS, TALL, WIDE), put together as (HEIGHT, WIDTH)."""
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    down, across = y * DOWN // HEIGHT, x * ACROSS // WIDTH
    return segments[down * ACROSS + across, y - TOPS[down], x - LEFTS[across]]


def tally(codes: np.ndarray, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge the pixels of equal code in each segment, since no clustering can part them.

    Returns float64 (points, 4): pixel count, connectivity and centroid y, x, in order of segment,
    level and connectivity; and how many points each segment has of each level, (n, LEVELS).
    """
    points, counts = np.empty((len(codes) * CODES, 4)), np.zeros((len(codes), LEVELS), np.int64)
    return points[: _tally(codes, segments, np.zeros(CODES + 1, np.int64), points, counts)], counts


def tally_work(pixels: np.ndarray, points: np.ndarray) -> Work:
    """What it takes to make so many `points` of so many `pixels` of one level in a segment."""
    return pixels * _TALLYING + points * _POINT_WORK + DEGREES * _BIN_WORK


@kernel
def _tally(
    codes: np.ndarray,
    segments: np.ndarray,
    bins: np.ndarray,
    points: np.ndarray,
    counts: np.ndarray,
) -> int:
    made = 0
    for n in range(len(codes)):
        # One addition serves three sums: each has 16 bits of the bin.
        for y in range(TALL):
            for x in range(WIDE):
                bins[codes[n, y, x]] += (y << 32) + (x << 16) + 1
        for code in range(CODES):
            count = bins[code] & 0xFFFF
            if count > 0:
                points[made, 0], points[made, 1] = count, code % DEGREES
                points[made, 2] = BOXES[segments[n], 0] + (bins[code] >> 32) / count
                points[made, 3] = BOXES[segments[n], 1] + (bins[code] >> 16 & 0xFFFF) / count
                counts[n, code // DEGREES] += 1
                bins[code] = 0
                made += 1
    return made
