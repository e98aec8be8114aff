"""Writing a file so that a reader, or a crash, sees the old one or the new one and never a part."""

import glob
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from c40face.outputs import guard, is_stream, kind_of, own_stream, require_writable, unwritable

LEASE_SECONDS = 30.0  # after which a lock whose holder shows no sign of life is taken over


@contextmanager
def replacing(path: str | Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Give a new file that takes the place of `path` once the block has ended without an error.

    It takes the place only of an earlier output of its own kind, as `outputs.guard` judges.
    """
    try:
        if is_stream(path):
            number = own_stream(path)
            with open(os.dup(number) if number else path, "wb") as stream:  # noqa: PTH123
                yield stream
            return
        require_writable(path)
        target = Path(path).resolve()
        partial = target.with_name(f"{_hidden(target)}.{secrets.token_hex(4)}.partial")
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists() and partial.exists():
                guard([(path, kind_of(partial))])
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error


@contextmanager
def sole_writer(path: str | Path) -> Iterator[None]:
    """Wait until nobody else is in such a block for `path`, and clear what a killed one left.

    That also stops a writer that was suspended and lost its lock: it finds its new file gone.
    """
    require_writable(path)
    target = Path(path).resolve()
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(target.with_name(f"{_hidden(target)}.lease")))
            for partial in target.parent.glob(f"{glob.escape(_hidden(target))}.{'?' * 8}.partial"):
                partial.unlink()
        except OSError as error:
            raise unwritable(path, error) from error
        yield


@contextmanager
def locked(lock: Path) -> Iterator[None]:
    """Hold a lock among threads, processes and hosts. It needs no `flock` of the file system."""
    from filelock import SoftFileLease, Timeout

    lease = SoftFileLease(lock, lease_duration=LEASE_SECONDS)
    while not lease.is_locked:
        try:
            lease.acquire(timeout=LEASE_SECONDS)
        except Timeout:
            with suppress(FileNotFoundError):
                if not lock.stat().st_size:  # what a crash leaves, and filelock never takes over
                    lease.break_lock()
    try:
        yield
    finally:
        lease.release()


def write_text(path: str | Path, text: str | Iterable[str], mode: int = 0o666) -> None:
    """Replace `path` with a `text`, or with its pieces as they come, in UTF-8."""
    with replacing(path, mode) as file:
        for piece in [text] if isinstance(text, str) else text:
            file.write(piece.encode(errors="backslashreplace"))


def _hidden(target: Path) -> str:
    """How the names of a file's lock and partial copies start: short enough in any script."""
    return f".{target.name[:40]}"
