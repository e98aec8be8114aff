"""The paper's steps: make the image graph, match a graph to it, and recognise by what was matched.

`matcher` has where the models lie on the board, and `search` how most of them are ruled out.
"""

from functools import partial

import numpy as np

from c40face.kernels.jets import matching
from c40face.kernels.jets.matching import MAXIMUM, Variant
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.pipeline.graphs import grids
from c40face.pipeline.graphs.convolution import Convolution
from c40face.pipeline.graphs.grids import IMAGE_COLUMNS, IMAGE_ROWS, IMAGE_X, IMAGE_Y, MODEL_SIDE
from c40face.pipeline.jets.matcher import Matcher
from c40face.pipeline.jets.search import search
from c40face.pipeline.recogniser.placement import Piece, Placed
from c40face.pipeline.sources.frames import Frames
from c40face.topology.machine import Machine


class PlacedJets(Placed):
    """One `variant` of Equation 1, on the "individual" models or on one `graph` for them all."""

    tells_strangers = True  # for which individual models need their bounds
    model_type = np.dtype((np.float32, (MODEL_SIDE**2, 2, COEFFICIENTS)))

    def __init__(
        self,
        machine: Machine,
        people: np.ndarray,
        mapping: str,
        variant: Variant,
        graph: str,
        exhaustive: bool,
    ) -> None:
        super().__init__(machine, people)
        self._variant, self._graph, self._exhaustive = variant, graph, exhaustive
        self._models = np.arange(len(people))
        lines = range(0, MODEL_SIDE, variant.step)
        self._nodes = np.array([(column, row) for row in lines for column in lines])
        self._convolution = convolution = Convolution(machine, self.memory, mapping)
        per_model = convolution.words(MODEL_SIDE, MODEL_SIDE, np.array([machine.host]))
        if not len(people):
            self.memory.per_probe += per_model
            return
        readers = np.union1d(machine.board.takers("match"), machine.board.takers("refine", "match"))
        per_probe = convolution.words(IMAGE_COLUMNS, IMAGE_ROWS, readers)
        self.memory.per_probe += np.maximum(per_probe, per_model)
        count = len(people) + 1 if graph == "arbitrary" else len(people)  # with the outsider
        bounded = graph == "individual"
        self._matcher = Matcher(
            self, count, self._nodes, mapping == "split", bounded and self.tells_strangers
        )

    def describe(self, frames: Frames) -> np.ndarray:
        """The model graphs (n, 100, 2, 40), row by row."""
        jets = self._convolution.to_host(frames, *grids.model_grids(frames.landmarks))
        return jets.swapaxes(1, 2).reshape(-1, MODEL_SIDE**2, 2, COEFFICIENTS)

    def used(self, features: np.ndarray) -> np.ndarray:
        return features[:, self._nodes @ [1, MODEL_SIDE]] if self._variant.step > 1 else features

    def store(self, piece: Piece) -> None:
        self._matcher.store(piece)

    def answer(self, frames: Frames, top: int | None) -> np.ndarray:
        return self._recognise(frames, self._image_graphs(frames), None, top)

    def survey(self, frames: Frames, top: int | None) -> tuple[np.ndarray, np.ndarray]:
        if self._graph != "individual":
            return super().survey(frames, top)
        images = self._image_graphs(frames)
        bounds = self._matcher.bounds(images, self._variant.patch)
        return self._recognise(frames, images, bounds, top), bounds

    def export(self, frames: Frames) -> dict[str, np.ndarray]:
        """Each frame's complex unit jets (columns, rows, 40) and their x and y, in both roles."""
        arrays: dict[str, np.ndarray] = {}
        whole = (np.tile(lines, (len(frames.pixels), 1)) for lines in (IMAGE_X, IMAGE_Y))
        for role, (x, y) in {"image": whole, "model": grids.model_grids(frames.landmarks)}.items():
            amplitudes, turns = np.moveaxis(self._convolution.to_host(frames, x, y), -2, 0)
            jets = amplitudes * np.exp(2j * np.pi * turns)
            arrays |= {f"{role}_jets": jets, f"{role}_x": x, f"{role}_y": y}
        return arrays

    def grid(self, landmarks: np.ndarray) -> np.ndarray | None:
        step = self._variant.step
        points = grids.crossings(*grids.model_grids(landmarks))[:, ::step, ::step]
        return points if self._variant.scheme == MAXIMUM else None

    def locate(self, frames: Frames, models: np.ndarray) -> np.ndarray:
        images = self._image_graphs(frames)
        if self._graph == "individual":
            return self._net(self._matcher.maps(images, models, self._variant), self._variant.patch)
        return self._net(self._shared_maps(images, self._graph, self._variant), self._variant.patch)

    def _image_graphs(self, frames: Frames) -> np.ndarray:
        return self._convolution.to_nodes(frames, IMAGE_X, IMAGE_Y, self._matcher.holders)

    def _recognise(
        self, frames: Frames, images: np.ndarray, bounds: np.ndarray | None, top: int | None
    ) -> np.ndarray:
        matcher, variants = self._matcher, [self._variant]
        if self._graph != "individual":
            maps = self._shared_maps(images, self._graph, self._variant)
            return matcher.guided(images, maps, self._models, variants)[..., 0]
        if self._exhaustive or top is None or top > self.people.max():
            return matcher.every(images, self._models, variants)[..., 0]
        if bounds is None:
            bounds = matcher.bounds(images, self._variant.patch)
        match, most = partial(matcher.some, images, variants), matcher.round_size(variants)
        return search(self.machine, frames.count, bounds, self.people, top, most, match)

    def _shared_maps(self, images: np.ndarray, graph: str, variant: Variant) -> np.ndarray:
        """The maps of the one graph that is matched for all models. The outsider comes last."""
        members = self._models if graph == "bunch" else np.array([len(self._models)])
        return self._matcher.bunch(images, members, [variant])[1]

    def _net(self, maps: np.ndarray, patch: int) -> np.ndarray:
        """The x and y (probes, columns, rows, 2) of the image nodes that `maps` match best."""
        found, _ = matching.correspondences(maps, self._nodes, patch, IMAGE_ROWS)
        nodes = matching.image_nodes(found, self._nodes, maps.shape[2], IMAGE_ROWS)
        points = np.stack([IMAGE_X[nodes[..., 0]], IMAGE_Y[nodes[..., 1]]], axis=-1)
        side = MODEL_SIDE // self._variant.step
        return points.reshape(-1, side, side, 2).swapaxes(1, 2)
