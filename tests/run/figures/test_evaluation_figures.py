"""An evaluation is drawn as far as its data goes."""

import numpy as np
import pytest

from c40face.pipeline.evaluation import Evaluation
from c40face.pipeline.sources.entry import Entry
from c40face.run.figures.evaluation import figures

PEOPLE = ["$\\bad{$", "<script>", "\x1b[2J" + "long" * 20]
FACE = np.eye(128, dtype=np.uint8)


@pytest.mark.parametrize(
    ("scores", "truth", "known", "count"),
    [
        ([[0.9, 0.1, 0.2], [0.8, 0.3, 0.1], [0.1, 0.2, 0.7]], [*PEOPLE[:2], "stranger"], None, 6),
        ([[0.9, -np.inf, -np.inf]], PEOPLE[1:2], 1, 1),
        ([[0.9, 0.1], [-np.inf, -np.inf]], PEOPLE[:2], None, 4),
        ([[0.5]], PEOPLE[:1], None, 0),
    ],
)
def test_figures(scores, truth, known, count):
    probes = [Entry(FACE, "probe", person) for person in truth]
    people = PEOPLE[: len(scores[0])]
    evaluation = Evaluation.of(scores, people, probes, threshold=0.5, ranks_known=known)
    made = figures(evaluation, lambda _: FACE, lambda _: FACE)
    assert [figure.kind for figure in made] == ["png"] * count
