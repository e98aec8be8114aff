"""ISODATA (after Ball and Hall) on each row of a ragged matrix, made deterministic.

1. All points start in one cluster.
2. Split the cluster with the largest standard deviation s in any coordinate, if s > θs, into
   centres at ±s, and reassign the points until they settle. Repeat, up to K clusters.
3. Lump the two nearest centres, for as long as they are closer than θm.
4. Grade the clusters, the most uniform first.

The earlier candidate wins a tie. A table keeps each point's distance from each centre, so that a
pass measures only from the centres that have moved. A row of two points is settled by a formula.
"""

from typing import NamedTuple

import numpy as np

from c40face.kernels.jit import inlined, kernel
from c40face.kernels.multistage.isodata_work import Event, costs, crowded
from c40face.kernels.simd.vectors import load, total
from c40face.kernels.work import OPERATIONS, Work

MARGIN = 1e-9  # by which a squared quantity must win, so that rounding decides no tie
PASSES = 20
_GROUP = 4  # coordinates are padded with zeros to a multiple of this
_UNSURE = -1.0  # in place of the gap of a point that must look for its nearest centre again


class Rules(NamedTuple):
    """How to cluster. Number d + 1 of a component, times `scales[d]`, is its coordinate d."""

    scales: tuple[float, ...]
    most: int  # K
    split: float  # θs
    lump: float  # θm
    sums: bool = False  # pass on weighted sums, not weighted means
    doubt: float = 0.0  # if not 0, grade by (variance + doubt) / weight, and not by variance


class _Space(NamedTuple):
    """Working arrays, for the longest row."""

    points: np.ndarray  # (points, coordinates)
    weights: np.ndarray
    labels: np.ndarray  # each point's cluster
    gaps: np.ndarray  # each point's squared distance from its centre
    table: np.ndarray  # (clusters, points): the same from every centre
    members: np.ndarray  # the points of one cluster
    centres: np.ndarray  # (clusters, coordinates)
    masses: np.ndarray
    variances: np.ndarray  # (clusters, coordinates)
    moved: np.ndarray  # per cluster: whether its centre has moved since the last pass
    changed: np.ndarray  # per cluster: whether its centre must be found anew
    grades: np.ndarray
    counts: np.ndarray  # of each `Event`, in the row at hand


def isodata(
    values: np.ndarray, starts: np.ndarray, rules: Rules, units: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, Work, np.ndarray]:
    """Cluster and grade each row, `values[starts[r]:starts[r + 1]]`. No row may be empty.

    `values` is float64 (components, width), with a positive weight in column 0. A cluster passes
    on its total weight and the weighted mean of each other column. Row r's thresholds are
    multiplied by `units[r]`, if given.

    Returns the clusters row by row, best grade first; the length of each new row; each row's work;
    and the grade of the cluster that each component joined.
    """
    rows, size = len(starts) - 1, len(rules.scales)
    room = int((starts[1:] - starts[:-1]).max(initial=1)) + 1
    points, centres, variances = np.zeros((3, room, -(-size // _GROUP) * _GROUP))
    weights, gaps, masses = np.zeros((3, room))
    labels, members, moved, changed, ranks = np.zeros((5, room), np.int64)
    space = _Space(
        points, weights, labels, gaps, np.empty((min(room, rules.most), room)), members,
        centres, masses, variances, moved, changed, ranks, np.zeros(len(Event), np.int64),
    )  # fmt: skip
    clusters, grades = np.empty_like(values), np.zeros(len(values), np.int64)
    lengths, work = np.empty(rows, np.int64), np.empty((rows, len(OPERATIONS)))
    made = _isodata(
        values, starts, np.array(rules.scales, float), np.ones(rows) if units is None else units,
        rules.most, float(rules.split), float(rules.lump), rules.sums, float(rules.doubt),
        space, costs(size, values.shape[1]), clusters, lengths, work, grades,
    )  # fmt: skip
    return clusters[:made], lengths, Work(work), grades


@kernel
def _isodata(
    values: np.ndarray, starts: np.ndarray, scales: np.ndarray, units: np.ndarray,
    most: int, split: float, lump: float, sums: bool, doubt: float,
    s: _Space, prices: np.ndarray,
    clusters: np.ndarray, lengths: np.ndarray, work: np.ndarray, grades: np.ndarray,
) -> int:  # fmt: skip
    made, size = 0, len(scales)
    for row in range(len(lengths)):
        first, n = starts[row], starts[row + 1] - starts[row]
        if n == 1 and not sums:
            for column in range(values.shape[1]):
                clusters[made, column] = values[first, column]
            _charge_one(work, row, prices, Event.ROW_OF_ONE.value)
            lengths[row], made = 1, made + 1
            continue

        for i in range(n):
            s.weights[i], s.labels[i] = values[first + i, 0], 0
            for d in range(size):
                s.points[i, d] = values[first + i, d + 1] * scales[d]
        if n == 2:
            k = _pair(s, most, split * units[row], lump * units[row])
            _charge_one(work, row, prices, Event.ROW_OF_TWO.value)
        else:
            for event in range(len(s.counts)):
                s.counts[event] = 0
            k = _lump(s, n, _split(s, n, most, split * units[row]), lump * units[row])
            _grade(s, k, doubt)
            s.counts[Event.POINT.value], s.counts[Event.CLUSTER.value] = n, k
            _charge_one(work, row, prices, Event.LONGER_ROW.value)
            _charge(work, row, prices[crowded(n, min(n, most), size)], s.counts)
        for i in range(n):
            grades[first + i] = s.grades[s.labels[i]]
        _pass_on(values, first, n, grades, clusters, made, k, sums)
        lengths[row], made = k, made + k
    return made


@inlined
def _charge_one(work: np.ndarray, row: int, prices: np.ndarray, event: int) -> None:
    for operation in range(len(OPERATIONS)):
        work[row, operation] = prices[0, event, operation]


@inlined
def _charge(work: np.ndarray, row: int, prices: np.ndarray, counts: np.ndarray) -> None:
    for event in range(len(counts)):
        for operation in range(len(OPERATIONS)):
            work[row, operation] += counts[event] * prices[event, operation]


@inlined
def _pair(s: _Space, most: int, split: float, lump: float) -> int:
    """Two points part if they spread along one coordinate and are not near enough to be lumped."""
    a, b = s.weights[0], s.weights[1]
    share, variance, step = a * b / (a + b) ** 2, split * split, 0.0
    for d in range(s.points.shape[1]):
        along = s.points[0, d] - s.points[1, d]
        if share * along * along > variance + MARGIN:
            variance, step = share * along * along, along
    s.grades[0] = 0
    if step == 0 or most < 2 or _gap(s.points, 0, s.points, 1) < lump * lump - MARGIN:
        return 1
    # Neither has any variance, so they are graded by weight, first coordinate and age.
    lead = b - a if a != b else np.rint(s.points[1, 0] * 1e9) - np.rint(s.points[0, 0] * 1e9)
    best = int(lead > 0 if lead else step > 0)
    s.labels[1], s.grades[0], s.grades[1] = 1, best, 1 - best
    return 2


@inlined
def _split(s: _Space, n: int, most: int, threshold: float) -> int:
    """Returns the number of clusters."""
    k = 1
    _describe(s, n, 0)
    for _ in range(2 * most):
        if k >= min(most, n):
            break
        widest, along, variance = -1, 0, threshold * threshold
        for cluster in range(k):
            for d in range(s.points.shape[1]):
                if s.variances[cluster, d] > variance + MARGIN:
                    widest, along, variance = cluster, d, s.variances[cluster, d]
        s.counts[Event.CENTRE_SEARCHED.value] += k
        if widest < 0:
            break
        for d in range(s.points.shape[1]):
            s.centres[k, d] = s.centres[widest, d]
        s.centres[widest, along] -= np.sqrt(variance)
        s.centres[k, along] += np.sqrt(variance)
        s.moved[widest] = s.moved[k] = s.changed[widest] = s.changed[k] = 1
        for i in range(n):
            s.gaps[i] = _UNSURE if s.labels[i] == widest else s.gaps[i]
        s.counts[Event.SPLIT.value] += 1
        s.counts[Event.POINT_SCANNED.value] += n
        k = _settle(s, n, k + 1)
    return k


@inlined
def _settle(s: _Space, n: int, k: int) -> int:
    """Assign the points and move the centres, until nothing changes. Drops empty clusters."""
    for _ in range(PASSES):
        _assign(s, n, k)
        settled = True
        for cluster in range(k - 1, -1, -1):
            if s.changed[cluster]:
                settled, s.changed[cluster], s.moved[cluster] = False, 0, 1
                if not _describe(s, n, cluster):
                    k = _drop(s, n, k, cluster, cluster)
                    for other in range(k):
                        s.moved[other] = 1
        if settled:
            break
    return k


@inlined
def _gap(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    """The squared distance from `a[i]` to `b[j]`."""
    size = a.shape[1]
    step = load(a, i * size, _GROUP) - load(b, j * size, _GROUP)
    squares = step * step
    for d in range(_GROUP, size, _GROUP):
        step = load(a, i * size + d, _GROUP) - load(b, j * size + d, _GROUP)
        squares = squares + step * step
    return total(squares)


@inlined
def _assign(s: _Space, n: int, k: int) -> None:
    """Give each point to its nearest centre.

    A point is unsure of it if its own centre has moved, or if another has come as near.
    """
    for cluster in range(k):
        if s.moved[cluster]:
            s.moved[cluster] = 0
            for i in range(n):
                s.table[cluster, i] = _gap(s.points, i, s.centres, cluster)
            for i in range(n):
                s.gaps[i] = _UNSURE if s.table[cluster, i] <= s.gaps[i] + MARGIN else s.gaps[i]
            s.counts[Event.CENTRE_MOVED.value] += 1
            s.counts[Event.DISTANCE.value] += n
    unsure = 0
    for i in range(n):
        s.members[unsure] = i
        unsure += s.gaps[i] == _UNSURE
    for m in range(unsure):
        i, nearest, least = s.members[m], 0, np.inf
        for cluster in range(k):
            if s.table[cluster, i] < least - MARGIN:
                nearest, least = cluster, s.table[cluster, i]
        if nearest != s.labels[i]:
            s.changed[nearest] = s.changed[s.labels[i]] = 1
        s.labels[i], s.gaps[i] = nearest, least
    s.counts[Event.PASS.value] += 1
    s.counts[Event.POINT_SCANNED.value] += n + k
    s.counts[Event.UNSURE_POINT.value] += unsure
    s.counts[Event.LOOK_UP.value] += unsure * k


@inlined
def _describe(s: _Space, n: int, cluster: int) -> int:
    """Find a cluster's weight, mean and variances. Returns how many points it has."""
    count, mass = 0, 0.0
    for i in range(n):
        s.members[count] = i
        count += s.labels[i] == cluster
    for m in range(count):
        mass, s.gaps[s.members[m]] = mass + s.weights[s.members[m]], _UNSURE
    s.masses[cluster] = mass
    for d in range(s.points.shape[1]):
        s.centres[cluster, d] = s.variances[cluster, d] = 0.0
    for m in range(count):
        for d in range(s.points.shape[1]):
            s.centres[cluster, d] += s.weights[s.members[m]] * s.points[s.members[m], d]
    for d in range(s.points.shape[1]):
        s.centres[cluster, d] /= mass
    for m in range(count):
        i = s.members[m]
        share = s.weights[i] / mass
        for d in range(s.points.shape[1]):
            s.variances[cluster, d] += share * (s.points[i, d] - s.centres[cluster, d]) ** 2
    s.counts[Event.MEAN.value] += 1
    s.counts[Event.POINT_SCANNED.value] += n
    s.counts[Event.MEMBER.value] += count
    return count


@inlined
def _drop(s: _Space, n: int, k: int, gone: int, heir: int) -> int:
    """Remove a cluster, keeping the order of the rest. Its points go to `heir`."""
    for cluster in range(gone, k - 1):
        s.masses[cluster] = s.masses[cluster + 1]
        for d in range(s.points.shape[1]):
            s.centres[cluster, d] = s.centres[cluster + 1, d]
            s.variances[cluster, d] = s.variances[cluster + 1, d]
    for i in range(n):
        s.labels[i] = heir if s.labels[i] == gone else s.labels[i] - (s.labels[i] > gone)
    s.counts[Event.POINT_SCANNED.value] += 2 * n
    return k - 1


@inlined
def _lump(s: _Space, n: int, k: int, threshold: float) -> int:
    """Returns the number of clusters."""
    while True:
        earlier, later, least = -1, -1, threshold * threshold
        for a in range(k):
            for b in range(a + 1, k):
                gap = _gap(s.centres, a, s.centres, b)
                if gap < least - MARGIN:
                    earlier, later, least = a, b, gap
        s.counts[Event.PAIR_MEASURED.value] += k * (k - 1) // 2
        if earlier < 0:
            return k
        k = _drop(s, n, k, later, earlier)
        _describe(s, n, earlier)


@inlined
def _grade(s: _Space, k: int, doubt: float) -> None:
    """Grade the clusters by uniformity, then by weight, first coordinate and age."""
    for a in range(k):
        variance = 0.0
        for d in range(s.points.shape[1]):
            variance += s.variances[a, d]
        variance = (variance + doubt) / s.masses[a] if doubt else variance
        s.gaps[a], s.grades[a] = np.rint(variance * 1e9), 0
        s.centres[a, 0] = np.rint(s.centres[a, 0] * 1e9)
        for b in range(a):
            if s.gaps[a] != s.gaps[b]:
                wins = s.gaps[a] < s.gaps[b]
            elif s.masses[a] != s.masses[b]:
                wins = s.masses[a] > s.masses[b]
            else:
                wins = s.centres[a, 0] > s.centres[b, 0]
            s.grades[b] += wins
            s.grades[a] += not wins
    s.counts[Event.PAIR_GRADED.value] += k * (k - 1) // 2


@inlined
def _pass_on(
    values: np.ndarray, first: int, n: int, grades: np.ndarray,
    clusters: np.ndarray, made: int, k: int, sums: bool,
) -> None:  # fmt: skip
    width = values.shape[1]
    for cluster in range(made, made + k):
        for column in range(width):
            clusters[cluster, column] = 0.0
    for i in range(first, first + n):
        clusters[made + grades[i], 0] += values[i, 0]
        for column in range(1, width):
            clusters[made + grades[i], column] += values[i, 0] * values[i, column]
    if not sums:
        for cluster in range(made, made + k):
            for column in range(1, width):
                clusters[cluster, column] /= clusters[cluster, 0]
