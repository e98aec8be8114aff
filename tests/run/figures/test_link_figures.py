from xml.etree import ElementTree

import numpy as np

import c40face
from c40face.pipeline import heads
from c40face.pipeline.dynamic_links.film import film
from c40face.pipeline.recogniser.results import Example
from c40face.run.figures.film import film_figure

GALLERY, PROBES = heads.database(4, poses=("expression",))


def test_the_film_is_the_race_that_was_run_and_its_links_sharpen():
    recogniser = c40face.Recogniser(GALLERY, method="dynamic-links", frame="whole")
    result, probe = recogniser.identify(PROBES[2]), Example("<b>", PROBES[2].source, np.empty(0))
    seen = film(recogniser.gallery, recogniser.driver.method, probe)
    assert (seen.winner.name, seen.steps) == (PROBES[2].person, result.counters["steps"])
    assert len({picture.argmax() for picture in seen.common}) > 50  # the blob runs everywhere
    share = (seen.weights.max(axis=2) / seen.weights.sum(axis=2)).mean(axis=1)
    assert share[-1] > 1.3 * share[0]

    figure = film_figure(seen)
    pictures = ElementTree.fromstring(figure.content).findall(".//{*}image")
    assert len(pictures) == 6 + len(seen.changes)
    assert "<b>" not in figure.__html__() and "<script" not in figure.__html__()
