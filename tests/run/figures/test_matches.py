"""The pictures of matches and of jets."""

from pathlib import Path

import numpy as np
import pytest

import c40face
from c40face.pipeline.views.explanation import best_view
from c40face.run.figures import Figure, jets

EIGENFACES = f"{Path(__file__).parents[3]}/docs/examples/eigenfaces.py:Eigenfaces"


@pytest.fixture
def plots(monkeypatch):
    """The matplotlib figures that are rendered."""
    kept, render = [], Figure.of
    monkeypatch.setattr(Figure, "of", lambda text, plot: kept.append(plot) or render(text, plot))
    return kept


def test_the_nodes_of_a_view_follow_a_shift_and_a_mirror():
    face = c40face.heads.render(3, "turned-11").pixels
    own, found, name = best_view(face, np.roll(face, (4, -6), axis=(0, 1)))
    assert name == "best view: frontal"
    assert np.mean(abs(found - own - [-6, 4]).max(axis=1) < 2) > 0.9
    own, found, name = best_view(face, face[:, ::-1].copy())
    assert name == "best view: mirrored"
    assert np.mean(abs(found - own * [-1, 1] - [127, 0]).max(axis=1) < 2) > 0.9


@pytest.mark.parametrize("method", ["views", "jets", "multistage", EIGENFACES])
def test_each_method_draws_its_match_with_the_score_or_unknown(heads, method, plots):
    recogniser = c40face.Recogniser(heads / "gallery.csv", method=method)
    images = [heads / "head-002/expression.png", c40face.heads.render(900).pixels]
    scores = [answer.matches[0].score for answer in recogniser.identify(images).results]
    matches = c40face.explain_matches(recogniser, images, threshold=sum(scores) / 2)
    c40face.matches_figure(matches)
    titles = [cell.get_suptitle() for cell in plots[0].subfigs]
    assert titles == [f"head-002: {scores[0]:.4f}", f"unknown: {scores[1]:.4f}"]
    for match in matches:
        shown = [match.probe.nodes, match.model.nodes] if match.numbers is None else match.numbers
        assert all(np.size(part) for part in shown)


def test_a_jet_is_drawn_along_the_stripes_that_it_sees(plots):
    upright = np.tile(128 + 100 * np.cos(np.arange(128) * np.pi / 4), (128, 1)).astype(np.uint8)
    jets.feature_figures(c40face.features([upright], method="jets", frame="whole"))
    strokes = np.array(plots[0].axes[0].collections[0].get_segments())
    across, down = abs(strokes[:, 1] - strokes[:, 0]).sum(axis=0)
    assert len(strokes) == 800 and down > 10 * across
