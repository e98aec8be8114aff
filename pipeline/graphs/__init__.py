"""The parts that the methods on graphs of Gabor jets share."""

from dataclasses import dataclass

from c40face.pipeline.recogniser.method import Method, option


@dataclass(frozen=True)
class GraphMethod(Method):
    """A method whose nodes first compute a probe's jets, and then match them."""

    stages = ("convolve", "match")

    mapping: str = option(
        "split",
        "the nodes split each image among them, or each takes whole images",
        "split",
        "farm",
    )


@dataclass(frozen=True)
class GridMethod(GraphMethod):
    """A method whose models' grids are placed by their eyes and mouths, where those are known."""

    align: bool = option(False, "find the models' eyes and mouths, and place their grids by them")

    @property
    def finds_landmarks(self) -> bool:
        return self.align
