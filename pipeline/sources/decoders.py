"""The image formats that are read, and what Pillow needs help with in them."""

import bz2
import gzip
import io
import re
import threading
import warnings
from importlib import import_module
from typing import Any

import numpy as np
from PIL import Image, ImageFile

from c40face.pipeline.sources.depths import eight_bits
from c40face.pipeline.sources.opencv import opencv

# Formats by their first bytes. Only these are opened: Pillow hands some others to outside programs.
_SIGNATURE = re.compile(
    rb"(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG)|(?P<PPM>P[1-6f]\s)|(?P<GIF>GIF8[79]a)"
    rb"|(?P<BMP>BM.{4}\0{4})|(?P<TIFF>II[*+]\0|MM\0[*+])|(?P<WEBP>RIFF.{4}WEBP)"
    rb"|(?P<AVIF>.{4}ftyp(?:m[is]f1.{4,24})?avi[fs])|(?P<HEIC>.{4}ftyp(?:he[iv][cxms]|m[is]f1))"
    rb"|(?P<JPEG2000>\0\0\0\x0cjP  |\xff\x4f\xff\x51)",
    re.DOTALL,
)
FORMATS = ", ".join(_SIGNATURE.groupindex).replace("PPM", "PGM, PPM")

_DECODERS = {
    "JPEG": ("PIL.JpegImagePlugin", "JpegImageFile"),
    "PNG": ("PIL.PngImagePlugin", "PngImageFile"),
    "PPM": ("PIL.PpmImagePlugin", "PpmImageFile"),
    "GIF": ("PIL.GifImagePlugin", "GifImageFile"),
    "BMP": ("PIL.BmpImagePlugin", "BmpImageFile"),
    "TIFF": ("PIL.TiffImagePlugin", "TiffImageFile"),
    "WEBP": ("PIL.WebPImagePlugin", "WebPImageFile"),
    "AVIF": ("PIL.AvifImagePlugin", "AvifImageFile"),
    "HEIC": ("pillow_heif", "HeifImageFile"),
    "JPEG2000": ("PIL.Jpeg2KImagePlugin", "Jpeg2KImageFile"),
}
_COMPRESSED = re.compile(rb"(?P<bzip2>BZh[1-9])|(?P<gzip>\x1f\x8b\x08)")
_LIMIT = threading.Lock()  # held while Pillow's limit on pixels is lifted
_BITS_PER_SAMPLE = 258  # a TIFF tag
_FOURTEEN_BITS = 64  # the largest top byte, after rounding, of 14-bit values that are stored in 16

_END_OF_JPEG = b"\xff\xd9"
_START_OF_SCAN = b"\xff\xda"
_FILLER = bytes(range(255)) * 16  # enough to run past blocks of colour, into those that show
_MORE_OF_SCAN = _FILLER + b"".join(
    bytes([0xFF, restart]) + _FILLER for restart in range(0xD0, 0xD8)
)

# Pillow warns of broken tags, which do not spoil the pixels. A filter that came and went with each
# image would not be safe among threads.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Png)ImagePlugin")


def image_format(start: bytes) -> str | None:
    """The format of a file that starts with these bytes, if it is one that can be opened."""
    found = _SIGNATURE.match(start)
    return found.lastgroup if found else None


def open_image(data: bytes, kind: str) -> ImageFile.ImageFile:
    """Read a header. The caller checks the image's size."""
    module, decoder = _DECODERS[kind]
    opener = getattr(import_module(module), decoder)
    if kind != "JPEG":
        return opener(io.BytesIO(data))
    # A JPEG can be decoded small, so it may be larger than Pillow's process-wide limit.
    with _LIMIT:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return opener(io.BytesIO(data))
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def compression(data: bytes) -> str | None:
    """The program that compressed a file, if it is one whose files `unpacked` reads."""
    found = _COMPRESSED.match(data)
    return found.lastgroup if found else None


def unpacked(data: bytes, limit: int) -> bytes | None:
    """What a compressed file holds, or None if that is over `limit` bytes."""
    content = io.BytesIO()
    with (gzip.open if compression(data) == "gzip" else bz2.open)(io.BytesIO(data)) as file:
        while content.write(file.read(1 << 20)):
            if content.tell() > limit:
                return None
    return content.getvalue()


def at_full_depth(image: Image.Image, data: bytes) -> Image.Image:
    """Decode an opened image. Of 16-bit colour Pillow keeps the top 8, which may be near empty."""
    if not _is_deep_colour(image):
        return image
    if np.asarray(image)[:, :, :3].max() > _FOURTEEN_BITS:
        return image
    cv2 = opencv()
    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("its 16-bit colours cannot be decoded")
    values[:, :, :3] = values[:, :, 2::-1].copy()  # from OpenCV's order
    full = Image.fromarray(eight_bits(values))
    full.info = image.info
    return full


def _is_deep_colour(image: Any) -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return 16 in image.tag_v2.get(_BITS_PER_SAMPLE, ())
    if image.format == "PPM":
        return image.tile[0].args[-1] == 2**16 - 1
    return image.format == "PNG" and ";16" in image.tile[0].args


def is_unfinished_download(data: bytes) -> bool:
    """Whether a JPEG runs out in zeros, which a decoder would take for a part of the picture."""
    return data.endswith(bytes(32)) and data.find(_END_OF_JPEG, _first_scan(data)) < 0


def jpeg_endings(data: bytes) -> tuple[bytes, bytes] | None:
    """Two ways to end a JPEG that has no end marker; None if more than that is plainly missing.

    A decoder makes up what is missing before a marker. So one ends at once, and the other after
    some filler: they give the same pixels only if the data were complete.
    """
    if data.endswith(_END_OF_JPEG) or not _has_all_scans(data):
        return None
    data = data.removesuffix(b"\xff")
    return data + _END_OF_JPEG, data + _MORE_OF_SCAN + _END_OF_JPEG


def _first_scan(data: bytes) -> int:
    """Where a JPEG's picture starts, after any thumbnail. Pillow reads up to there."""
    image: Any = open_image(data, "JPEG")
    return data.rfind(_START_OF_SCAN, 0, image.fp.tell())


def _has_all_scans(data: bytes) -> bool:
    """Whether a JPEG has begun to give the last bit of all 64 coefficients of each channel."""
    at, finished = _first_scan(data), 0
    while at >= 0:
        header = data[at + 4 : at + 16].ljust(12, b"\xff")
        channels = min(header[0], 4)
        first, last, bits = header[1 + 2 * channels :][:3]
        if bits % 16 == 0:
            finished += channels * (last - first + 1)
        at = data.find(_START_OF_SCAN, at + 2)
    return finished >= 64 * len(open_image(data, "JPEG").getbands())
