"""A node program, round by round: run the nodes, relay their messages, and ask the clock."""

import inspect
import pickle
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import numpy as np

from c40face.errors import UsageError
from c40face.topology.clock.calls import END, PRINT
from c40face.topology.clock.programs import ProgramClock
from c40face.topology.machine import Machine
from c40face.topology.machine.nodes import faults
from c40face.topology.machine.nodes.carrier import Carrier, News
from c40face.topology.machine.nodes.mailbox import Mailbox
from c40face.topology.machine.nodes.node import RunningNode
from c40face.topology.machine.nodes.payloads import copier
from c40face.topology.machine.nodes.printing import HeldOutput
from c40face.topology.machine.nodes.results import Run
from c40face.topology.machine.nodes.scheduler import Scheduler
from c40face.topology.rows import Rows

_ROW_BYTES = 512  # the relay carries rows of one size, so a round's messages are cut into these


class _Elsewhere(NamedTuple):
    """Stands in for the mailbox of a `node` that another `rank` carries."""

    carrier: Carrier
    node: int
    rank: int

    def deliver(self, *message: Any) -> None:
        self.carrier.outgoing[self.rank].append((self.node, *message))


class Rounds(Machine):
    """A machine that runs one node program."""

    def run(self, program: Callable[..., Any], args: Sequence[Any]) -> Run:
        self._time.main = 0  # the first rank keeps the clock, since it prints in the clock's order
        self._rank_of = self._relay.rank_of.tolist()
        self._scheduler = Scheduler(self.stopwatch, self.ranks.size > 1)
        self._carrier = Carrier(self.board, self._scheduler)
        self._values: dict[int, Any] = {}
        self._texts: dict[tuple[int, int], str] = {}
        self._output = HeldOutput(self._carrier.hold)
        with self, self.stage("emulate"):
            if self.is_host:
                self._program_clock = ProgramClock(self._time.clock, self.ranks.size)
            self._start(program, args)
            try:
                with redirect_stdout(self._output):
                    self._go_round()
            except BaseException:
                self._output.release([*self._texts.values(), *self._carrier.texts.values()])
                raise
            finally:
                self._scheduler.stop()
            values, unreceived = self._conclude()
        return Run(values, self.timing(), unreceived)

    def _start(self, program: Callable[..., Any], args: Sequence[Any]) -> None:
        _check(program, args)
        copiers = [copier(argument, len(self.board)) for argument in args]

        def live(box: Mailbox) -> None:
            try:
                self._values[box.rank] = program(RunningNode(box), *(copy() for copy in copiers))
            except (Exception, SystemExit) as error:
                raise faults.failure(self.board, box.rank, error) from error
            box.log(END, 0, 0, 0, 0)

        carrier = self._carrier
        carrier.mailboxes = [
            Mailbox(carrier, node) if rank == self.ranks.rank else _Elsewhere(carrier, node, rank)
            for node, rank in enumerate(self._rank_of)
        ]
        self._scheduler.start([carrier.mailboxes[node] for node in self.nodes], live)

    def _go_round(self) -> None:
        carrier, goes_on, is_long = self._carrier, True, True
        while goes_on:
            self._scheduler.run(is_long)
            if self.ranks.size == 1:
                ((answers, goes_on, is_long),) = self._consult([carrier.news()])
            else:
                self._pass_messages()
                all_news = self.ranks.collect(carrier.news())
                replies = self._consult(all_news) if all_news else []
                answers, goes_on, is_long = self.ranks.deal(replies)
            for time, kind, node, ticket, source in answers:
                carrier.mailboxes[node].hear(kind, ticket, source, time)

    def _pass_messages(self) -> None:
        """Each rank's messages for another travel together, to its first node."""
        parts = [Rows.of(np.zeros((0, _ROW_BYTES), np.uint8), job=0, node=0)]
        for rank, messages in self._carrier.outgoing.items():
            content = _pickled(messages, "a message")
            padded = content + bytes(-len(content) % _ROW_BYTES)
            data = np.frombuffer(padded, np.uint8).reshape(-1, _ROW_BYTES)
            node, places = self._rank_of.index(rank), np.arange(len(data))
            parts.append(Rows.of(data, job=self.ranks.rank, node=node, key=places))
        self._carrier.outgoing.clear()
        if len(rows := self._relay.deliver(Rows.join(parts)).sorted()):
            for data in np.split(rows.data, np.flatnonzero(rows.key == 0)[1:]):
                for node, *message in pickle.loads(data.ravel().data):
                    self._carrier.mailboxes[node].deliver(*message)

    def _consult(self, all_news: list[News]) -> list[tuple[list[Any], bool, bool]]:
        """Move the clock on, and reply to each rank.

        A reply has the clock's answers, whether there is another round, and whether that round is
        *long*: no rank has quick work left, so all run their parked nodes.
        """
        is_busy = False
        for rank, news in enumerate(all_news):
            self._program_clock.take(rank, news.log, news.prices, news.stages)
            self._texts.update(news.texts)
            is_busy |= news.is_busy
        answers, goes_on = self._program_clock.threads.advance()
        by_rank: list[list[Any]] = [[] for _ in all_news]
        printed = []
        for answer in answers:
            _, kind, node, ticket, _ = answer
            if kind == PRINT:
                printed.append(self._texts.pop((node, ticket)))
            else:
                by_rank[self._rank_of[node]].append(answer)
        if printed:
            self._output.release(printed)
        is_long = not (is_busy or any(by_rank))
        return [(theirs, goes_on, is_long) for theirs in by_rank]

    def _conclude(self) -> tuple[list[Any], str]:
        """Raise a deadlock, or give all ranks the nodes' values and the report of what is left."""
        own = self._values
        sent = _pickled(own, "what a node returns") if self.ranks.size > 1 else None
        outcome: Any = None
        if found := self.ranks.collect((sent, self._scheduler.sites)):

            def site(call: Any) -> tuple[str, int]:
                return found[self._rank_of[call["node"]]][1][call["site"]]

            clock = self._program_clock
            if waits := clock.waits():
                raise faults.deadlock(self.board, clock.threads.seconds, waits, site)
            unreceived = faults.unreceived(self.board, clock.unreceived(), site)
            self._time.numbers(clock.conclude())
            outcome = [theirs for theirs, _ in found], unreceived
        everyone, unreceived = self.ranks.share(outcome)
        for rank, theirs in enumerate(everyone):
            if rank != self.ranks.rank:
                own.update(pickle.loads(theirs))
        return [own[node] for node in range(len(self.board))], unreceived


def _check(program: Any, args: Sequence[Any]) -> None:
    """Refuse what cannot be called as `program(node, *args)`, or would not run if it were."""
    if not callable(program):
        raise UsageError(f"a program is a function that takes a node, not {program!r}")
    name = getattr(program, "__name__", "the program")
    if inspect.isgeneratorfunction(program) or inspect.iscoroutinefunction(program):
        raise UsageError(f"{name} must be a plain function, with no `yield` or `async`")
    try:
        inspect.signature(program, follow_wrapped=False).bind(None, *args)
    except TypeError as error:
        call = f"{name}(node, ...)" if args else f"{name}(node)"
        raise UsageError(f"cannot call {call}: {error}") from None
    except ValueError:  # it has no signature to check
        pass


def _pickled(value: Any, what: str) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise UsageError(f"{what} cannot go to another rank: {error}") from error
