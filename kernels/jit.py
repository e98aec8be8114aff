"""How every numba function here is compiled, cached and timed.

numba's own cache misses an edit to a function inlined from another file, runs machine code that has
been damaged, and lets the ranks on one computer compile the same function at once. `kernel` has a
cache without those faults, and leaves numba's settings alone.
"""

import hashlib
import os
import pickle
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from c40face.files import locked

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# The packages that hold kernels. An edit in one recompiles its kernels, and those of later ones.
_PACKAGES = ("c40face.kernels", "c40face.topology")


class Compiler(threading.local):
    """What this thread has spent on compiling and loading kernels, and whom to tell of it."""

    def __init__(self) -> None:
        self.seconds = self.cpu_seconds = 0.0
        self.busy = False
        self.announce: Callable[[], None] = lambda: None


compiler = Compiler()


def kernel(function: Function) -> Function:
    """Compile `function` at its first call from Python.

    c40face's own kernels are kept on disk. Others are not, since their sources are unknown.
    """
    dispatcher = _Kernel(function, targetoptions=dict(_OPTIONS))
    if str(function.__module__).startswith(_PACKAGES) and not function.__closure__:
        dispatcher._cache = _Cache(f"{function.__module__}.{function.__qualname__}")
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile `function` as a part of the kernels that call it. Python cannot call it."""
    return cast(Function, numba.jit(function, no_cpython_wrapper=True, **_OPTIONS))


def inlined(function: Function) -> Function:
    """Like `helper`, for inner loops: no call, no reference counts, and so no new arrays."""
    options = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False, **_OPTIONS}
    return cast(Function, numba.jit(function, **options))


@cache
def cache_folder() -> Path:
    """Where compiled kernels are kept: the first place that this user can write to."""
    import platformdirs

    chosen = os.environ.get("NUMBA_CACHE_DIR")
    places = [Path(chosen) / "c40face"] if chosen else []
    places += [platformdirs.user_cache_path("c40face")]
    places += [Path(tempfile.gettempdir()) / f"c40face-{os.getuid()}"]
    for place in places:
        with suppress(OSError):
            place.mkdir(0o700, parents=True, exist_ok=True)
            # The cache holds code, so a folder that someone else owns will not do.
            if place.stat().st_uid == os.getuid() and os.access(place, os.W_OK):
                return place
    return Path(tempfile.mkdtemp(prefix="c40face-"))


@cache
def _edition(packages: tuple[str, ...]) -> str:
    """A digest of all that kernels are made from: the sources of `packages`, and the compiler."""
    sources: list[Path] = []
    for spec in filter(None, map(find_spec, packages)):
        sources += sorted(Path(str(spec.origin)).parent.rglob("[!.]*.py"))
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    return _digest(repr(versions).encode(), *map(Path.read_bytes, sources)).hex()[:16]


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(parts)).digest()


class _Cache(caching.NullCache):
    """A kernel's machine code: a file for each signature and processor, which ends in a digest."""

    def __init__(self, name: str) -> None:
        layer = _PACKAGES.index(".".join(name.split(".")[:2]))
        self._name, self._edition = name, _edition(_PACKAGES[: layer + 1])
        self.turn = ExitStack()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """If the code is missing, waits for any rank that is compiling it, and looks again."""
        rtsys.initialize(context)  # numba's own cache also loads all that compiling would need
        path = self._path(signature, context.codegen())
        if not (code := _read(path)):
            compiler.announce()
            with suppress(OSError):  # with no lock, each rank compiles for itself
                self.turn.enter_context(locked(path.with_suffix(".lease")))
            code = _read(path)
        return CompileResult._rebuild(context, *pickle.loads(code)) if code else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        path, code = self._path(signature, compiled.codegen), serialize.dumps(compiled._reduce())
        with suppress(OSError):  # a full disk costs the next run its compile time, no more
            path.unlink(missing_ok=True)
            path.write_bytes(code + _digest(path.name.encode(), code))

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = _digest(repr((signature, codegen.magic_tuple())).encode()).hex()[:16]
        return cache_folder() / self._edition / f"{self._name}-{key}.nbc"


def _read(path: Path) -> bytes | None:
    """The code in a file of the cache, unless it is missing, unfinished or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        code, digest = content[:-32], content[-32:]
        if digest == _digest(path.name.encode(), code):
            return code
    return None


class _Kernel(CPUDispatcher):
    _cache: Any

    def compile(self, signature: Any) -> Any:
        start, used, outermost = time.perf_counter(), time.thread_time(), not compiler.busy
        compiler.busy = True
        try:
            with global_compiler_lock, ExitStack() as self._cache.turn:
                return super().compile(signature)
        finally:
            if outermost:
                compiler.busy = False
                compiler.seconds += time.perf_counter() - start
                compiler.cpu_seconds += time.thread_time() - used
