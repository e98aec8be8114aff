"""The comparisons behind the experiments, made on the host from what the board emitted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from c40face.kernels.multistage import distances, levels
from c40face.pipeline.multistage.network import Channels
from c40face.pipeline.multistage.transform import Numbers, Transform
from c40face.pipeline.papers.grudin.baselines import BASELINES, Reduction
from c40face.pipeline.papers.grudin.claims import NEAR_PIXELS, NEAR_SHARE, Attempt, Claims
from c40face.pipeline.recogniser.results import Skipped

EARLY = (1, 2, 4, 8, 16, 32, 64)
LATE_WEIGHTS = (0.1, 0.3, 1)


@dataclass(frozen=True)
class Faces:
    """A batch, with what the board made of it. `changed` has the patterns after each change."""

    pixels: np.ndarray
    first_level: Channels
    patterns: Channels
    changed: dict[str, Channels]


@dataclass
class Study:
    """The comparisons. `people` numbers each model's person, and `truth` each probe's.

    `truth` goes on past `probes`, with the people of the probes that could not be used.
    """

    transform: Transform
    models: list[Faces]
    people: np.ndarray
    probes: list[Faces]
    truth: np.ndarray

    def claims(
        self, groups: list[str | None], left_out: list[str], skipped: list[Skipped]
    ) -> Claims:
        longest = max(faces.patterns.lengths.max() for faces in self.probes)
        first = self._firsts(self.probes)
        first_model = np.unique(self.people, return_index=True)[1][self.truth[: len(first)]]
        others = {name: self._firsts(self.probes, name) for name in self.probes[0].changed}
        others["another picture"] = self._firsts(self.models)[first_model]
        whole = self._part(lambda k, n: k < n)
        return Claims(
            transform=self.transform.name,
            models=len(self.people),
            truth=self.truth,
            groups=groups,
            left_out=left_out,
            skipped=skipped,
            pixels=self._attempt(self._pixels, levels.HEIGHT * levels.WIDTH, power=1),
            first_level=self._by_segments(lambda A, _: A),
            whole=whole,
            early={K: self._part(partial(_before, K)) for K in EARLY if longest > K},
            first_quarter=self._part(lambda k, n: 4 * k < n),
            last_quarter=self._part(lambda k, n: 4 * (n - 1 - k) < n),
            baselines={name: self._by_segments(reduce) for name, reduce in BASELINES.items()},
            with_late={name: self._with_late(reduce) for name, reduce in BASELINES.items()},
            changed={name: self._changed(name, whole.numbers) for name in self.probes[0].changed},
            in_place={name: self._in_place(first, other) for name, other in others.items()},
        )

    def _attempt(
        self, features: Callable[[Faces], np.ndarray], numbers: float, power: int | None = None
    ) -> Attempt:
        """Find each probe's nearest model by these features; the earlier wins a tie."""
        probes = np.concatenate([features(faces) for faces in self.probes])
        least, nearest = np.full(len(probes), np.inf), np.zeros(len(probes), np.int64)
        start, power = 0, power or self.transform.power
        for models in map(features, self.models):
            table, n = distances.table(*models.shape), len(models)
            table[:n, : models.shape[1]] = models
            for part in np.array_split(np.arange(len(probes)), -(-len(probes) // 1024)):
                found = distances.distances(probes[part], table, power)[0]
                closer = found.min(axis=1) < least[part]
                least[part[closer]] = found[closer].min(axis=1)
                nearest[part[closer]] = start + found[closer].argmin(axis=1)
            start += n
        right = self.people[nearest] == self.truth[: len(probes)]
        return Attempt(np.pad(right, (0, len(self.truth) - len(probes))), numbers)

    def _part(self, keeps: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Attempt:
        """Recognise by the components k, from 0, that `keeps(k, n)` picks from a vector of n."""
        part = partial(_some, keeps)
        return self._attempt(
            lambda f: self._embedded(part(f), f), self._size(map(part, self.probes))
        )

    def _by_segments(self, reduce: Reduction, late: float = 0) -> Attempt:
        """Recognise by what `reduce` leaves of A₁, and the late components at this weight."""

        def parts(faces: Faces) -> list[Channels]:
            reduced = reduce(faces.first_level, self.transform)
            return [reduced, _some(lambda k, n: 2 * k >= n, faces)] if late else [reduced]

        def features(faces: Faces) -> np.ndarray:
            reduced, *more = parts(faces)
            added = (late * self._embedded(part, faces) for part in more)
            return np.hstack([self._segments(reduced, faces), *added])

        return self._attempt(features, self._size(p for f in self.probes for p in parts(f)))

    def _with_late(self, reduce: Reduction) -> Attempt:
        """At the weight that suits these probes best, which favours the claim."""
        attempts = (self._by_segments(reduce, weight) for weight in LATE_WEIGHTS)
        return max(attempts, key=lambda attempt: attempt.right.sum())

    def _changed(self, name: str, numbers: float) -> Attempt:
        return self._attempt(lambda f: self._embedded(f.changed.get(name, f.patterns), f), numbers)

    def _size(self, parts: Iterable[Channels]) -> float:
        return sum(part.values.size for part in parts) / sum(len(f.pixels) for f in self.probes)

    def _embedded(self, patterns: Channels, faces: Faces) -> np.ndarray:
        features = self._by_network(faces, self.transform.cells, 0)
        features[patterns.network] = self.transform.embed(patterns)
        return features.reshape(len(faces.pixels), -1)

    def _pixels(self, faces: Faces) -> np.ndarray:
        used = faces.pixels[:, :, levels.LEFT : levels.LEFT + levels.WIDTH]
        return used.reshape(len(used), -1)

    def _segments(self, rows: Channels, faces: Faces) -> np.ndarray:
        """A row for each segment, under the same distance. Plain numbers keep their places."""
        A = rows.matrix()
        if not isinstance(self.transform, Numbers):
            flat = replace(A, row=np.zeros_like(A.row), column=np.arange(len(A)))
            return self._embedded(flat.channels(), faces)
        features = self._by_network(faces, levels.SEGMENTS * levels.DEGREES, 0)
        A = A.where(A.column < levels.DEGREES)
        features[A.network, A.row * levels.DEGREES + A.column] = A.values[:, 0]
        return features.reshape(len(faces.pixels), -1)

    def _firsts(self, batches: list[Faces], change: str = "") -> np.ndarray:
        """Each network's first component, or NaN: (images, networks, parts)."""
        firsts = []
        for faces in batches:
            patterns = faces.changed.get(change, faces.patterns)
            firsts.append(self._by_network(faces, len(self.transform.parts), np.nan))
            firsts[-1][patterns.network] = patterns.values[patterns.starts[:-1]]
        return np.concatenate(firsts).reshape(-1, self.transform.front.networks, firsts[0].shape[1])

    def _in_place(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Whether components are near each other: by their centroids, or failing that in value."""
        parts, reach = self.transform.parts, NEAR_SHARE * np.linalg.norm(a, axis=2)
        if {"y", "x"} <= set(parts):
            a, b = (c[:, :, [parts.index("y"), parts.index("x")]] for c in (a, b))
            reach = NEAR_PIXELS
        return (np.linalg.norm(a - b, axis=2) <= reach) | (np.isnan(a) & np.isnan(b))[:, :, 0]

    def _by_network(self, faces: Faces, length: int, fill: float) -> np.ndarray:
        return np.full(
            (len(faces.pixels) * self.transform.front.networks, length), fill, np.float32
        )


def _some(keeps: Callable[[np.ndarray, np.ndarray], np.ndarray], faces: Faces) -> Channels:
    entries, lengths = faces.patterns.matrix(), faces.patterns.lengths
    return entries.where(keeps(entries.column, lengths.repeat(lengths))).channels()


def _before(count: int, k: np.ndarray, n: np.ndarray) -> np.ndarray:
    return k < count
