"""Rates with their 95% intervals.

Probes of one person tend to fail together, so every interval here counts people, not only
probes: `clusters` numbers each probe's person, from 0 and with no gaps.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

RESAMPLES = 400
EVENTS_NEEDED = 5  # a false accept rate is measured only if it means this many false accepts

_Z = 1.959964
_MAX_CLUSTERS = 500  # more people are resampled in bundles
_MAX_THRESHOLDS = 4096
_RESAMPLED_THRESHOLDS = 256
_BLOCK = 1 << 20  # scores looked at together


@dataclass(frozen=True)
class Rate:
    """A fraction of `trials`, and its 95% interval. With no trials it is NaN."""

    value: float
    low: float
    high: float
    trials: int

    @classmethod
    def of(cls, outcomes: np.ndarray, clusters: np.ndarray) -> "Rate":
        """The share of true `outcomes`, with Wilson's interval for the effective sample size."""
        trials = len(outcomes)
        if not trials:
            return cls(math.nan, 0.0, 1.0, 0)
        value = int(np.count_nonzero(outcomes)) / trials
        variance = float((np.bincount(clusters, outcomes - value) ** 2).sum()) / trials**2
        effective = min(trials, value * (1 - value) / variance) if variance else trials
        return cls(value, *wilson(value, effective), trials)

    def cells(self) -> list[str]:
        """The rate, its interval and its trials, for a table."""
        if not self.trials:
            return ["–", "–", "0"]
        return [f"{self.value:.1%}", f"{self.low:.1%} – {self.high:.1%}", f"{self.trials:,}"]

    def to_json(self) -> dict[str, Any]:
        value = self.value if self.trials else None
        return {"rate": value, "interval": [self.low, self.high], "trials": self.trials}


def wilson(rate: float, trials: float) -> tuple[float, float]:
    """Wilson's 95% interval for a rate seen in independent trials."""
    share = _Z**2 / trials
    centre, reach = rate + share / 2, math.sqrt(share * rate * (1 - rate) + share**2 / 4)
    low, high = (centre - reach) / (1 + share), (centre + reach) / (1 + share)
    return low if rate > 0 else 0.0, high if rate < 1 else 1.0


def blocks(rows: np.ndarray, width: int) -> list[np.ndarray]:
    """Row numbers in pieces, so that work on a matrix of scores takes little memory."""
    step = max(1, _BLOCK // width)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def ranks_of(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The place, from 1, of column `truth` in each row of `scores`. Ties go to the earlier."""
    ranks = np.empty(len(scores), np.int64)
    for rows in blocks(np.arange(len(scores)), scores.shape[1]):
        block, own = scores[rows], scores[rows, truth[rows], None]
        earlier = np.arange(scores.shape[1]) < truth[rows, None]
        ranks[rows] = 1 + ((block > own) | ((block == own) & earlier)).sum(axis=1)
    return ranks


class TradeOff:
    """How true and false accepts fall as the threshold rises; a score that reaches it is accepted.

    `true_rates` and `false_rates` hold the curve at `thresholds`. These are the genuine scores,
    since between two of them a higher threshold costs nothing, and then infinity.
    """

    def __init__(
        self,
        scores: np.ndarray,
        is_genuine: np.ndarray,
        genuine: np.ndarray,
        clusters: np.ndarray,
    ) -> None:
        """`scores` is (probes, n). `genuine` (probes,) is the one of each row that ought to be
        accepted, where `is_genuine` says that there is one. All the others are impostors'.
        """
        levels = np.unique(genuine[is_genuine & np.isfinite(genuine)])
        self.thresholds = np.append(_thinned(levels, _MAX_THRESHOLDS), np.float32(np.inf))
        # Everything reaches the first cut, so column 0 of each table of counts is its total.
        cuts = np.append(np.float32(-np.inf), self.thresholds)
        clusters = clusters % _MAX_CLUSTERS
        true = np.zeros((clusters.max() + 1, len(cuts)))
        false = np.zeros_like(true)
        for cluster in range(len(true)):
            rows = np.flatnonzero(clusters == cluster)
            true[cluster] = _reaching(genuine[rows[is_genuine[rows]]], cuts)
            for block in blocks(rows, scores.shape[1]):
                false[cluster] += _reaching(scores[block], cuts)
        false -= true
        self.genuine_trials, self.impostor_trials = int(true[:, 0].sum()), int(false[:, 0].sum())
        self.true_rates, self.false_rates = _rates(true.sum(axis=0), false.sum(axis=0))

        # The bootstrap: draw people with replacement, and weigh their counts by the draws.
        shares = np.full(len(true), 1 / len(true))
        draws = np.random.default_rng(0).multinomial(len(true), shares, RESAMPLES).astype(float)
        kept = np.append(0, _thinned(np.arange(1, len(cuts)), _RESAMPLED_THRESHOLDS))
        true, false = draws @ true[:, kept], draws @ false[:, kept]
        usable = (true[:, 0] > 0) & (false[:, 0] > 0)
        self._resampled = _rates(true[usable], false[usable])

    def equal_error(self) -> Rate:
        """The lowest rate that false accepts and false rejects can both be held to."""
        value = np.maximum(1 - self.true_rates, self.false_rates).min()
        true, false = self._resampled
        return self._rate(float(value), np.maximum(1 - true, false).min(axis=1))

    def true_accepts(self) -> dict[float, Rate]:
        """The best true accept rate at false accept rates of 0.1, 0.01... as far as data goes."""
        rates, power = {}, 1
        true, false = self._resampled
        while self.impostor_trials >= EVENTS_NEEDED * 10**power:
            limit = 1 / 10**power
            value = self.true_rates[self.false_rates <= limit].max()
            rates[limit] = self._rate(float(value), (true * (false <= limit)).max(axis=1))
            power += 1
        return rates

    def _rate(self, value: float, resampled: np.ndarray) -> Rate:
        # A bootstrap cannot imagine an error that it has not seen, so Wilson's is the narrowest.
        low, high = wilson(value, self.genuine_trials)
        ordered, tail = np.sort(resampled), len(resampled) // 40
        low, high = min(low, float(ordered[tail])), max(high, float(ordered[-1 - tail]))
        return Rate(value, low, high, self.genuine_trials)


def _thinned(values: np.ndarray, most: int) -> np.ndarray:
    """At most `most` evenly spaced values, with the first and the last."""
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)]


def _reaching(scores: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return scores.size - np.searchsorted(np.sort(scores, axis=None), cuts)


def _rates(true: np.ndarray, false: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return true[..., 1:] / true[..., :1], false[..., 1:] / false[..., :1]
