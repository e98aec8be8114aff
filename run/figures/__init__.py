"""Pictures for reports and notebooks, and the one style in which plots are drawn.

Each module here draws one kind of result, like this:

    with plotting() as plot:
        axes = plot.subplots()
        axes.plot(nodes, seconds)
        return Figure.of("Time by nodes", plot)
"""

import base64
import html
import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from c40face.errors import UsageError
from c40face.files import replacing
from c40face.pipeline.evaluation.metrics import Rate
from c40face.tables import printable

INK, MUTED, GRID = "#1c2530", "#5d6b7a", "#e3e8ee"
COLOURS = ("#2a6fb0", "#e08a1e", "#2f9e77", "#c8453c", "#8062b8", "#8c6d4f", "#d06aa8", "#5d6b7a")

SIGNATURE = "c40face figure"  # by which a later run knows that it may write over the file
DOTS_AN_INCH = 144

_PIXELS = 96  # of a page, to an inch
_DRAWING = threading.RLock()  # matplotlib has one style for the whole process
_METADATA = {"png": {"Software": SIGNATURE}, "svg": {"Creator": SIGNATURE, "Date": None}}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name such as $x$ is text
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler('color', {list(COLOURS)})",
    "grid.color": GRID,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 4.5,
    "image.cmap": "gray",
    "savefig.dpi": DOTS_AN_INCH,
    "svg.hashsalt": "c40face",
    **dict.fromkeys(["text.color", "axes.labelcolor"], INK),
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], MUTED),
}


@contextmanager
def plotting(width: float = 7.5, height: float = 4.0) -> Iterator[Any]:
    """A matplotlib figure of this size in inches. Draw it and call `Figure.of` inside the block.

    Text is never read as mathematics, so a logarithmic axis needs `plain_ticks`.
    """
    with _DRAWING:
        import matplotlib.figure
        import matplotlib.style

        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            yield matplotlib.figure.Figure((width, height), layout="constrained")


@contextmanager
def panels(widths: Sequence[float], labels: Sequence[str], narrow: bool) -> Iterator[Any]:
    """A figure, and bar charts with a row for each label: side by side, or stacked if `narrow`."""
    count, height = len(widths), 0.75 + 0.3 * len(labels)
    size = (3.9, 0.7 + count * height) if narrow else (min(11.0, 2.5 + 3 * count), 0.7 + height)
    with plotting(*size) as plot:
        layout = {"nrows": count} if narrow else {"ncols": count, "width_ratios": widths}
        row = plot.subplots(sharey=True, squeeze=False, **layout).ravel()
        names = [shortened(label, 24 if narrow else 40) for label in labels]
        row[0].set_yticks(range(len(labels)), names)
        row[0].set_ylim(len(labels) - 0.5, -0.5)
        yield plot, row


def shortened(name: str, most: int) -> str:
    """A user's name as a label of at `most` so many letters. It keeps the end, as of a path."""
    return printable(name if len(name) <= most else f"…{name[1 - most :]}")


def percentages(rates: Sequence[Rate]) -> np.ndarray:
    """The values of `rates`, and the low and high ends of their intervals: (3, rates)."""
    return 100 * np.reshape([(rate.value, rate.low, rate.high) for rate in rates], (-1, 3)).T


def plain_ticks(axis: Any, label: Any = "{x:g}") -> None:
    """Label an axis by a format, or a function of value and position, with no minor labels."""
    axis.set_major_formatter(label)
    axis.set_minor_formatter("")


@dataclass(frozen=True, repr=False)
class Figure:
    """A finished picture, as the bytes of a PNG or the text of an SVG, and its caption.

    A page shows it `inches` wide, if it has the room, and shows `narrow` instead on a phone.
    """

    caption: str
    image: bytes | str
    inches: float = 7.5
    narrow: "Figure | None" = None

    @classmethod
    def of(cls, caption: str, plot: Any, kind: str = "png") -> "Figure":
        """Render a matplotlib figure as "png" or "svg"."""
        buffer = io.BytesIO()
        plot.savefig(buffer, format=kind, metadata=_METADATA[kind])
        image = buffer.getvalue()
        return cls(caption, image.decode() if kind == "svg" else image, plot.get_figwidth())

    @property
    def content(self) -> bytes:
        return self.image.encode() if isinstance(self.image, str) else self.image

    @property
    def kind(self) -> str:
        return "png" if self.content.startswith(b"\x89PNG") else "svg"

    @property
    def address(self) -> str:
        """The picture as a data URL."""
        media = "image/png" if self.kind == "png" else "image/svg+xml"
        return f"data:{media};base64,{base64.b64encode(self.content).decode()}"

    def save(self, path: str | Path, mode: int = 0o600) -> None:
        """Write the picture; by default for its owner alone, since it may show faces."""
        if Path(path).suffix.lower() not in ("", f".{self.kind}"):
            raise UsageError(f"{path}: this picture is {self.kind.upper()}. Name it *.{self.kind}")
        with replacing(path, mode) as file:
            file.write(self.content)

    def __repr__(self) -> str:
        return f"<Figure: {self.caption}>"

    def __html__(self) -> str:
        caption, other = html.escape(self.caption), ""
        if self.narrow:
            other = f'<source media="(max-width: 640px)" srcset="{self.narrow.address}">'
        # A small screen scrolls along a wide picture, whose words it would make too small to read.
        wide = ' class="wide"' if self.inches > 6 and not self.narrow else ""
        return (
            f'<figure{wide} style="width:{self.inches * _PIXELS:.0f}px;max-width:100%">'
            f'<picture>{other}<img src="{self.address}" alt="{caption}" style="width:100%">'
            f"</picture><figcaption>{caption}</figcaption></figure>"
        )

    _repr_html_ = __html__
