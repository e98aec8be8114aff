"""A sheet of images beside their frames. Pillow draws it: a plot this large takes gigabytes."""

import io
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from c40face.pipeline.sources.frames import SIZE
from c40face.run.figures import COLOURS, DOTS_AN_INCH, INK, SIGNATURE, Figure, shortened
from c40face.tables import printable

ACROSS = 6
_MARGIN = 6
_WIDTH, _HEIGHT = 2 * SIZE + 14, SIZE + 44  # of a tile, with its caption
_LANDMARK, _GOOD, _BAD = COLOURS[1:4]


class Tile(NamedTuple):
    """An image, reduced to fit a frame's size, and its `frame`. One that has none is shown in red.

    `faces` has the corners (4, 2) of each face that was found, and `landmarks` is (3, 2). Both are
    in the pixels of the reduced image.
    """

    name: str
    outcome: str
    reduced: Image.Image | None
    frame: np.ndarray | None
    faces: Sequence[np.ndarray]
    landmarks: np.ndarray | None


def sheet_figure(tiles: Sequence[Tile], caption: str) -> Figure:
    from matplotlib.font_manager import findfont

    font = ImageFont.truetype(findfont("DejaVu Sans"), 11)
    across = min(len(tiles), ACROSS)
    down = -(-len(tiles) // across)
    sheet = Image.new("RGB", (across * _WIDTH, down * _HEIGHT + _MARGIN), "white")
    for number, tile in enumerate(tiles):
        row, column = divmod(number, across)
        sheet.paste(_drawn(tile, font), (column * _WIDTH + _MARGIN, row * _HEIGHT + _MARGIN))
    notes, file = PngImagePlugin.PngInfo(), io.BytesIO()
    notes.add_text("Software", SIGNATURE)
    sheet.save(file, "PNG", pnginfo=notes, compress_level=2)
    return Figure(caption, file.getvalue(), sheet.width / DOTS_AN_INCH)


def _drawn(tile: Tile, font: ImageFont.FreeTypeFont) -> Image.Image:
    image = Image.new("RGB", (_WIDTH - _MARGIN, _HEIGHT), "white")
    pen, failed = ImageDraw.Draw(image), tile.frame is None
    if tile.reduced:
        image.paste(tile.reduced)
    if tile.frame is not None:
        image.paste(Image.fromarray(tile.frame), (SIZE + 2, 0))
    for corners in tile.faces:
        outline = corners.clip(0, SIZE).round().ravel().tolist()
        pen.polygon(outline, outline=_BAD if failed else _GOOD, width=2)
    for x, y in () if tile.landmarks is None else tile.landmarks.clip(0, SIZE).tolist():
        pen.circle((x, y), 1.5, _LANDMARK)
    lines = [shortened(tile.name, 38), *textwrap.wrap(printable(tile.outcome), 40, max_lines=2)]
    pen.text((0, SIZE + 1), "\n".join(lines), _BAD if failed else INK, font, spacing=1)
    return image
