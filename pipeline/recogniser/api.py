"""One call for each question. To ask several of one gallery, keep a `Recogniser` instead.

Keywords that are not named here are the `Recogniser`'s: `method`, `board`, `frame`, `batch`,
`progress` and the method's options.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from c40face.errors import InputError, UsageError
from c40face.pipeline.gallery import Gallery
from c40face.pipeline.recogniser import Recogniser
from c40face.pipeline.recogniser.results import Identification, Verification
from c40face.pipeline.sources import Images, collect
from c40face.pipeline.sources import split as split_entries
from c40face.pipeline.sources.entry import Entry, person_name
from c40face.spelling import suggest
from c40face.topology.machine.leader import led


@led
def identify(
    gallery: "Images | Gallery",
    images: Images,
    *,
    top: int = 1,
    threshold: float | None = None,
    **settings: Any,
) -> Identification:
    """Name the `top` best people of `gallery` for each of `images`."""
    recogniser = Recogniser(gallery, **settings)
    result = recogniser.identify(images, top=top, threshold=threshold)
    return replace(result, timing=recogniser.timing())


@led
def verify(
    image: Images,
    other: Images,
    *,
    person: str | None = None,
    threshold: float | None = None,
    **settings: Any,
) -> Verification:
    """Whether `image` shows the same person as the image `other`.

    With `person`, `other` is a gallery file, and the image is compared with that person's models.
    """
    probe, claim = _single(image), claimed(other, person)
    result = identify(claim, probe, threshold=threshold, **settings)
    for skipped in result.skipped:
        raise InputError(skipped.reason)
    ((name, (match,), same, least, reason),) = result.results
    return Verification(
        name, *match, least, same, reason, settings=result.settings, timing=result.timing
    )


def claimed(other: Images, person: str | None) -> Entry | Gallery:
    """What `verify` compares an image with: one `other`, or a `person`'s models in that gallery."""
    return _single(other) if person is None else _models_of(other, person_name(person))


def gallery_and_probes(gallery: Any, probes: Any, split: int | None) -> tuple[Any, Any]:
    """The two sets of images that a call means."""
    if (probes is None) == (split is None):
        raise UsageError("give a gallery and probes, or one set of images and a split")
    return (gallery, probes) if split is None else split_entries(collect(gallery), split)


def _single(image: Images) -> Entry:
    entries = collect(image)
    if len(entries) > 1:
        raise UsageError(f"verify compares single images, and was given {len(entries)} at once")
    return replace(entries[0], person=entries[0].name, doubt=None)


def _models_of(path: Any, person: str) -> Gallery:
    gallery = Gallery.open(Path(path))
    if person not in gallery.people:
        hint = suggest(person, list(dict.fromkeys(gallery.people)))
        raise InputError(f"{path}: nobody called {person} is enrolled. {hint}")
    return gallery.only(np.array([name == person for name in gallery.people]))
