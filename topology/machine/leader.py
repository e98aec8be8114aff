"""Writing a program as if for one process, while all ranks share its work on the board.

The first rank *leads*: it alone runs a `led` function. The others follow. They keep a twin of each
`Twinned` object, repeat the calls of its `everywhere` methods, and get the function's result.
"""

import io
import pickle
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from itertools import count
from typing import Any, TypeVar, cast

import numpy as np

from c40face.topology.machine.ranks import Ranks
from c40face.topology.sharing import DoesNotFit

Function = TypeVar("Function", bound=Callable[..., Any])

_keys = count()
_twins: dict[int, "Twinned"] = {}  # on a follower, by key
_dropped: dict[int, list[int]] = defaultdict(list)  # on the leader, the keys to tell each follower


def led(function: Function) -> Function:
    """Every rank calls the function, the first runs it, and all get its result or its error."""

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        world = Ranks.world()
        if world.size == 1 or world.is_led:
            return function(*args, **keywords)
        with world.together(led=True, name=function.__qualname__):
            if world.rank:
                return _follow()
            result = function(*args, **keywords)
            _tell(world, None, result)
            return result

    return cast(Function, call)


class Dealt(list[Any]):
    """As the first argument of an `everywhere` method: an item for each rank."""


class Twinned:
    """An object that is on the first `ranks` ranks, or on all. With 1 it stays in this process."""

    def __init__(self, ranks: int | None = None) -> None:
        world = Ranks.world()
        self.ranks = Ranks() if ranks == 1 else world.first(ranks or world.size)
        self._key = next(_keys)
        for rank in range(1, 0 if self.ranks.rank else self.ranks.size):
            weakref.finalize(self, _drop, rank, self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return _twin, (type(self), self._key, self.ranks.size)

    def seen_by_followers(self, value: Any) -> Any:
        """What the other ranks get of an argument, or of an item of one that is an iterator."""
        return value

    def idled(self, seconds: float) -> None:
        """Note how long a follower waited for a call."""


def everywhere(method: Function) -> Function:
    """When the leader calls this method of a `Twinned`, so do its twins.

    All go through an argument that is an iterator, to its end. Making its next item may take
    further calls; the method itself makes none.
    """

    def streamed(self: Twinned, items: Iterator[Any]) -> Iterator[Any]:
        for item in items:
            _tell(self.ranks, None, self.seen_by_followers(item))
            yield item
        _tell(self.ranks, None, None)

    @wraps(method)
    def call(self: Twinned, *args: Any) -> Any:
        if self.ranks.rank or self.ranks.size == 1:
            return method(self, *args)
        dealt = args[0] if args and isinstance(args[0], Dealt) else None
        common = args[dealt is not None :]
        theirs = [... if isinstance(a, Iterator) else self.seen_by_followers(a) for a in common]
        _tell(self.ranks, call, [self, *theirs], dealt)
        own = [streamed(self, a) if isinstance(a, Iterator) else a for a in common]
        if dealt is not None:
            own.insert(0, dealt[0])
        return method(self, *own)

    return cast(Function, call)


def _tell(ranks: Ranks, method: Any, value: Any, dealt: Dealt | None = None) -> None:
    """Have each follower call a `method` with the arguments `value`, or else return that."""
    # Unlike pickle, this can send a class that the others have not loaded, such as a user's own.
    import cloudpickle

    common = (cloudpickle.dumps if method else pickle.dumps)((method, value))
    buffers = {}
    for rank in range(1, ranks.size):
        own = _dropped.pop(rank, []), None if dealt is None else dealt[rank]
        buffers[rank] = np.frombuffer(pickle.dumps(own) + common, np.uint8)
    ranks.exchange("housekeeping", buffers, [], in_step=False)


def _follow() -> Any:
    """Repeat the leader's calls, until it sends a value."""
    world = Ranks.world()
    while True:
        waited = world.waited
        (order,) = world.exchange("housekeeping", {}, [0], in_step=False)
        with io.BytesIO(order.data) as parts:
            (dropped, dealt), (method, value) = pickle.load(parts), pickle.load(parts)
        del order
        for key in dropped:
            _twins.pop(key, None)
        if not method:
            return value
        if dealt is not None:
            value.insert(1, dealt)
        value[0].idled(world.waited - waited)
        with suppress(DoesNotFit):  # all ranks come to that alike, and the leader decides
            method(*(_stream() if argument is ... else argument for argument in value))
        del value  # or it would keep the twin alive


def _stream() -> Iterator[Any]:
    while (item := _follow()) is not None:
        yield item


def _drop(rank: int, key: int) -> None:
    _dropped[rank].append(key)


def _twin(kind: type[Twinned], key: int, ranks: int) -> Twinned:
    if key not in _twins:
        Twinned.__init__(_twins.setdefault(key, kind.__new__(kind)), ranks)
    return _twins[key]
