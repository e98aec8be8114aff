"""What each stage of the built-in methods does, for a reader who has only the report."""

from c40face.tables import Table
from c40face.topology.timing import Timing

_MEANINGS = {
    "read": "images come in through the I/O node",
    "load-gallery": "the models go to the nodes that keep them",
    "fit": "the method learns from the gallery",
    "align": "the face is moved and turned so that its eyes are in their places",
    "convolve": "Gabor wavelets are applied to the face, which gives its jets",
    "share-jets": "the jets go to the nodes that need them",
    "describe": "the face is reduced to a short list of numbers",
    "shortlist": "those numbers pick the models that are worth matching",
    "match": "the probe's jets are matched with each model's",
    "refine": "the most promising models are matched in full",
    "scatter": "parts of the image go to the nodes",
    "label": "each pixel is labelled as flat, valley or ridge (with gabor: jets are computed)",
    "cluster": "each channel of the network is clustered",
    "exchange": "the clusters go to the channels of the next level",
    "embed": "the network's output is brought to a fixed length",
    "compare": "the probe's numbers are compared with each model's",
    "gather": "results are collected from the nodes",
    "idle": "the board waits for the next probe",
}


def stage_meanings(timing: Timing) -> Table | None:
    """Those of a recogniser's stages. A user's program may mean something else by their names."""
    stages = [stage.name for stage in timing.stages if stage.emulated_seconds]
    rows = [[name, _MEANINGS[name]] for name in stages if name in _MEANINGS]
    if "method" not in timing.options or not rows:
        return None
    return Table("What the stages do", ["stage", "meaning"], rows)
