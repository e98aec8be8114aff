"""A node's side of sending and receiving: it logs each call, and waits only for what it must.

A receive that names its source gets the same message whatever the timing, so the node takes it as
soon as it is there, and runs ahead of the emulated clock. Only a receive from any source has to
ask the clock which message it gets, and so do later receives until the clock has answered.
"""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

from c40face.errors import UsageError
from c40face.topology.clock.calls import ANY, ASKS, BLOCKS, NOW, RECEIVE, SEND, WAIT, WORK, pack
from c40face.topology.machine.nodes.carrier import Carrier
from c40face.topology.machine.nodes.payloads import copied
from c40face.topology.machine.nodes.scheduler import Turn

# How far nodes may run ahead of the clock, which bounds the messages that pile up on the host.
LEAD_CALLS = 512  # each node
LEAD_WORDS = 2**24  # all nodes together
MOST_LOOKS = 1_000_000  # reads of `now` with no other call between: the program must be spinning


class Request:
    """A transfer that runs beside the CPU, as `isend` and `irecv` return it."""

    __slots__ = ("_box", "is_done", "source", "tag", "ticket", "value")

    def __init__(self, box: "Mailbox", ticket: int, source: int = ANY, tag: int = ANY) -> None:
        self._box, self.ticket, self.source, self.tag = box, ticket, source, tag
        self.value: Any = None
        self.is_done = False

    def wait(self, status: Any = None) -> Any:
        """Wait for the transfer to end. Returns what was received, or None for a send."""
        box = self._box
        box.scheduler.begin_call(box)
        return box.scheduler.end_call(box.wait(self, status))


class Mailbox(Turn):
    """The calls of node `rank`, and the messages that have come for it."""

    def __init__(self, carrier: Carrier, rank: int) -> None:
        super().__init__()
        self.carrier, self.scheduler, self.rank = carrier, carrier.scheduler, rank
        self._unclaimed: dict[int, deque[tuple[int, Any]]] = defaultdict(deque)  # by source
        self._posted: dict[int, deque[Request]] = defaultdict(deque)  # by source
        self._asked: dict[int, Request] = {}  # calls that await the clock's answer, by ticket
        self._undecided = 0  # how many of those are receives
        self._awaited: Request | None = None
        self._call_cost = max(LEAD_WORDS // LEAD_CALLS // len(carrier.board), 1)  # in words
        self._lead = 0  # words since the last checkpoint
        self._checkpoint: Request | None = None
        self._time, self._is_time_known, self._looks = 0.0, True, 0

    def log(self, kind: int, flags: int, peer: int, tag: int, amount: float, of: int = -1) -> int:
        """Log a call, and return its ticket. For a wait, `of` is the ticket of its transfer."""
        carrier = self.carrier
        ticket = carrier.ticket
        of = ticket if of < 0 else of
        carrier.log += pack(amount, tag, self.site, of, self.rank, peer, self.stage, kind, flags)
        carrier.ticket, self._is_time_known = ticket + 1, False
        return ticket

    def work(self, cycles: int) -> None:
        self.log(WORK, 0, 0, 0, cycles)
        self._keep_pace(0)

    def operate(self, counts: Mapping[str, float]) -> None:
        """Work that is given as operations, which this node's processor prices."""
        self.carrier.price(self.rank, tuple(counts.items()))
        self.work(0)

    def send(self, payload: Any, dest: int, tag: int, flags: int = BLOCKS) -> int:
        payload, words = copied(payload)
        ticket = self.log(SEND, flags, dest, tag, words)
        self.carrier.mailboxes[dest].deliver(self.rank, tag, payload)
        self._keep_pace(words)
        return ticket

    def start_send(self, payload: Any, dest: int, tag: int) -> Request:
        request = Request(self, self.send(payload, dest, tag, 0))
        request.is_done = True
        return request

    def receive(self, source: int, tag: int, status: Any = None) -> Any:
        return self._result(self.start_receive(source, tag, BLOCKS), status)

    def start_receive(self, source: int, tag: int, flags: int = 0) -> Request:
        asks = source == ANY or self._undecided
        ticket = self.log(RECEIVE, flags | ASKS if asks else flags, source, tag, 0)
        request = Request(self, ticket, source, tag)
        if asks:
            self._asked[ticket] = request
            self._undecided += 1
        elif not (self._unclaimed[source] and self._claim(request)):
            self._posted[source].append(request)
        return request

    def wait(self, request: Request, status: Any = None) -> Any:
        self.log(WAIT, 0, 0, 0, 0, request.ticket)
        return self._result(request, status)

    def now(self) -> float:
        """The node's emulated time, in nanoseconds."""
        if not self._is_time_known:
            self._time, self._looks = self._result(self._ask_the_time()), 0
        self._is_time_known, self._looks = True, self._looks + 1
        if self._looks > MOST_LOOKS:
            raise UsageError(
                f"`now` was read {MOST_LOOKS:,} times in a row. Only work and transfers take time"
            )
        return self._time

    def deliver(self, source: int, tag: int, payload: Any) -> None:
        """A message has come on the host, though perhaps not yet on the emulated clock."""
        posted = self._posted[source]
        for request in posted:
            if request.tag == tag or (request.tag == ANY and tag >= 0):
                posted.remove(request)
                self._finish(request, payload, tag)
                return
        self._unclaimed[source].append((tag, payload))

    def hear(self, kind: int, ticket: int, source: int, time: float) -> None:
        """The clock's answer to a call."""
        request = self._asked.pop(ticket)
        if kind == NOW:
            self._finish(request, time, ANY)
        else:
            self._undecided -= 1
            request.source = source
            self._claim(request)

    def _keep_pace(self, words: int) -> None:
        """Count a call. A node that is far ahead waits until the clock passes a checkpoint."""
        self._lead += words if words > self._call_cost else self._call_cost
        if self._lead > LEAD_CALLS * self._call_cost:
            last, self._checkpoint, self._lead = self._checkpoint, self._ask_the_time(), 0
            if last:
                self._result(last)

    def _ask_the_time(self) -> Request:
        request = Request(self, self.log(NOW, ASKS, 0, 0, 0))
        self._asked[request.ticket] = request
        return request

    def _claim(self, request: Request) -> bool:
        """Give a receive the earliest message that it matches, if there is one."""
        messages = self._unclaimed[request.source]
        for index, (tag, payload) in enumerate(messages):
            if request.tag == tag or (request.tag == ANY and tag >= 0):
                del messages[index]
                self._finish(request, payload, tag)
                return True
        return False

    def _finish(self, request: Request, value: Any, tag: int) -> None:
        request.value, request.tag, request.is_done = value, tag, True
        if self._awaited is request:
            self._awaited = None
            self.scheduler.ready.append(self)

    def _result(self, request: Request, status: Any = None) -> Any:
        if not request.is_done:
            self._awaited = request
            self.scheduler.suspend()
        if status is not None and request.source != ANY:
            status.source, status.tag = request.source, request.tag
        return request.value
