"""One image that the user has named, and reading it."""

import errno
import os
import re
import stat
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from c40face.errors import InputError
from c40face.spelling import listed

MAX_FILE_BYTES = 512 << 20
MAX_NAMED = 100  # faults in one error

# With those of cameras' formats that cannot be read: such a file gets an error, not silence.
IMAGE_EXTENSION = re.compile(
    r"\.(jpe?g?|jfif|mpo|png|p[bgpnf]m|gif|bmp|tiff?|webp|avif|jp2|j2k|jxl|hei[cf]|hif|dng|cr[23]"
    r"|nef|arw)(\.bz2|\.gz)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """An image and what is known of it. `name` is what results and errors call it.

    `landmarks` is (3, 2): x and y of the left eye, the right eye and the mouth, in the upright
    image's own pixels, left meaning the image's left. Where the names of files and folders leave
    the person unknown, or only a guess, `doubt` says how to settle it.
    """

    source: Path | np.ndarray
    name: str
    person: str | None = None
    group: str | None = None
    landmarks: np.ndarray | None = None
    doubt: str | None = None

    def __post_init__(self) -> None:
        if self.landmarks is not None and np.shape(self.landmarks) != (3, 2):
            raise InputError(f"{self.name}: landmarks are x and y of two eyes and a mouth: (3, 2)")

    def read(self) -> bytes | np.ndarray:
        """The file's bytes, or the array."""
        if isinstance(self.source, np.ndarray):
            return self.source
        return read_file(self.source, self.name, MAX_FILE_BYTES)


def person_name(text: str) -> str:
    """A name in one spelling: macOS stores an accent apart from its letter, and others do not."""
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").strip())


class Spellings:
    """People's names. Two that differ only in letter case may be one person or two: an error."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = set(known)
        self._first = {name.casefold(): name for name in sorted(self._known)}

    def add(self, name: str) -> None:
        """Note a name, or raise a ValueError."""
        other = self._first.setdefault(name.casefold(), name)
        if other != name and name not in self._known:
            raise ValueError(
                f"{name!r} and {other!r} differ only in letter case;"
                " spell one person one way, or tell two apart by more"
            )


def open_file(path: Path | str, name: str) -> tuple[int, int]:
    """A descriptor to read a regular file by, and its size. A pipe is refused, not waited for."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (OSError, ValueError) as error:
        raise unreadable(name, error) from error
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise InputError(f"{name}: is {kind}, not a file")
    return descriptor, status.st_size


def read_file(path: Path | str, name: str, limit: int) -> bytes:
    """The bytes of a file of at most `limit`."""
    descriptor, size = open_file(path, name)
    try:
        if size > limit:
            raise InputError(f"{name}: {size:,} bytes is over the limit of {limit >> 20} MiB")
        return os.read(descriptor, size)
    except OSError as error:
        raise unreadable(name, error) from error
    finally:
        os.close(descriptor)


def unreadable(name: str, error: Exception) -> InputError:
    """The system's refusal to read `name`, as an error for the user."""
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name}: no such file or folder")
    if isinstance(error, OSError) and error.errno == errno.ELOOP:
        return InputError(f"{name}: its symbolic links go round in a loop; mend or delete the link")
    return InputError(f"{name}: cannot be read: {getattr(error, 'strerror', None) or error}")


def unusable(refused: list[tuple[Entry, InputError]]) -> InputError:
    """One error for all the images that were refused, with a line for each."""
    if len(refused) == 1:
        return refused[0][1]
    faults = [str(error) for _, error in refused]
    return InputError(listed(f"{len(refused):,} images cannot be used:", faults, MAX_NAMED))
