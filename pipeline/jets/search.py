"""Finding the best people without matching every model, and with the same result.

S_φ ≤ S_a for every pair of jets, and a maximum is no less than any other choice. So a model's score
by amplitudes and maxima bounds its score in every variant. The I/O node takes the models in falling
order of that bound, round by round, and stops when the bound drops below the score to beat. That
score is the whole board's, so the number of matches does not grow with the board.

The I/O node announces each round to the nodes that match, by the numbers of its models. When a
probe's search is over, it tells the whole board.
"""

from collections.abc import Callable

import numpy as np

from c40face.kernels.work import from_heap, heap
from c40face.pipeline.recogniser.placement import Unfinished, ranked
from c40face.topology.machine import Machine
from c40face.topology.rows import Rows

GROWTH = 3  # each round is this many times the last: few rounds, and few needless matches


def search(
    machine: Machine,
    count: int,
    bounds: np.ndarray,
    people: np.ndarray,
    top: int,
    most: int,
    match: Callable[[np.ndarray, np.ndarray], Rows],
) -> np.ndarray:
    """The scores (`count` probes, models) that settle each one's `top` people; -inf for the rest.

    `match(probes, models)` scores pairs exactly. A round has at `most` so many for one probe.
    """
    scores = np.full(bounds.shape, -np.inf, np.float32)
    best = np.full((len(bounds), people.max() + 1), -np.inf, np.float32)  # of each person

    def score(probe: np.ndarray, model: np.ndarray) -> np.ndarray:
        """Match a round, and give each probe's score for the last of its `top` people so far."""
        machine.work(probe, machine.host, from_heap(len(people)))
        found = match(probe, model)
        scores[found.job, found.key] = found.data[:, 0]
        np.maximum.at(best, (found.job, people[found.key]), found.data[:, 0])
        return best.max(axis=1) if top == 1 else np.partition(best, -top, axis=1)[:, -top]

    with machine.stage("refine"):
        machine.work(np.arange(len(bounds)), machine.host, heap(len(people)))
        size = min(top, most)
        first = np.sort(ranked(bounds, size), axis=1)
        to_beat = score(np.arange(len(first)).repeat(size), first.ravel())

        # That round rules out most models, so only the rest are put in order.
        probe, model = np.divmod(np.flatnonzero(bounds >= to_beat[:, None]), len(people))
        unscored = scores[probe, model] == -np.inf
        probe, model = probe[unscored], model[unscored]
        model = model[np.lexsort((-bounds[probe, model], probe))]
        searches = Unfinished(machine, count)
        while True:
            over = np.setdiff1d(np.flatnonzero(searches.going[: len(bounds)]), probe)
            searches.end(over, np.zeros_like(over), machine.host)
            if not searches:
                return scores
            size = min(size * GROWTH, most)
            now = np.arange(len(probe)) - np.searchsorted(probe, probe) < size
            to_beat = score(probe[now], model[now])
            least = np.maximum(to_beat[probe], best[probe, people[model]])
            hopeful = ~now & (bounds[probe, model] >= least)
            probe, model = probe[hopeful], model[hopeful]
