"""When a node program's messages may leave, and which receive takes which.

A message leaves once a receive has claimed it, or sooner if it fits into the slack between its two
nodes. Its receiver sees it when it arrives or, if it has to wait at its sender, from then on. Seen
messages meet receives by MPI's rules: the earliest of each that match in source and tag.

A send that has to wait ends when its message has crossed the first link. It pays its start-up at
once, and a message to the node itself is free.
"""

from typing import Any

from c40face.kernels.jit import inlined
from c40face.topology.clock.calls import (
    ANY,
    ARRIVED,
    ASKS,
    BLOCKS,
    BUFFERED,
    DONE,
    LAUNCHED,
    OFFERED,
    POSTED,
    SLACK_WORDS,
    SMALL,
    UNCLAIMED,
    UNSEEN,
    Playback,
)
from c40face.topology.clock.records import NONE


@inlined
def offer(program: Playback, cursor: Any, index: int) -> bool:
    """A message's start-up is paid. Returns whether its receiver can see it already."""
    message = program.calls[index]
    pair = _pair(program, message)
    message.flags |= OFFERED
    message.partner = 0
    _append(program.calls, pair, UNSEEN, index)
    if not message.flags & BLOCKS:
        wake(program, cursor, message.node)
    if message.node == message.peer:
        message.flags |= LAUNCHED | ARRIVED
        complete(program, cursor, index)
        return True
    if message.amount <= SLACK_WORDS:
        if pair.first[SMALL]:
            program.calls[pair.last[SMALL]].behind = index
        else:
            pair.first[SMALL] = index
        pair.last[SMALL] = index
        _use_slack(program, cursor, pair)
    return not message.flags & LAUNCHED


@inlined
def show(program: Playback, cursor: Any, index: int) -> None:
    """Let the receiver see a message, and first any earlier ones from the same sender."""
    calls, tally = program.calls, program.tally[0]
    pair = _pair(program, calls[index])
    open_pair = program.pairs[program.pair_of[calls[index].peer, ANY]]
    while not calls[index].seen:
        first = pair.first[UNSEEN]
        message = calls[first]
        pair.first[UNSEEN] = message.link
        tally.turns += 1
        message.seen = tally.turns
        named, before = _find(calls, pair, POSTED, message.tag)
        unnamed, before_unnamed = _find(calls, open_pair, POSTED, message.tag)
        if unnamed and (not named or calls[unnamed].turn < calls[named].turn):
            _remove(calls, open_pair, POSTED, unnamed, before_unnamed)
            named = unnamed
        elif named:
            _remove(calls, pair, POSTED, named, before)
        if named:
            _match(program, cursor, first, named)
        else:
            _append(calls, pair, UNCLAIMED, first)


@inlined
def post(program: Playback, cursor: Any, index: int) -> None:
    """A node starts to receive. From any source, it takes the message that it saw first."""
    calls, pairs, receive = program.calls, program.pairs, program.calls[index]
    own = program.pair_of[receive.node, receive.peer]
    place = program.threads[receive.node].pairs if receive.peer == ANY else own
    best = before_best = best_place = 0
    while place:
        found, before = _find(calls, pairs[place], UNCLAIMED, receive.tag)
        if found and (not best or calls[found].seen < calls[best].seen):
            best, before_best, best_place = found, before, place
        place = pairs[place].sibling if receive.peer == ANY else 0
    if best:
        _remove(calls, pairs[best_place], UNCLAIMED, best, before_best)
        _match(program, cursor, best, index)
    else:
        _append(calls, pairs[own], POSTED, index)


@inlined
def hand_over(program: Playback, cursor: Any, index: int) -> None:
    """A message is both there and claimed: its receive is done, and its slack is free."""
    message = program.calls[index]
    complete(program, cursor, message.partner)
    if message.flags & BUFFERED:
        pair = _pair(program, message)
        pair.held -= int(message.amount)
        _use_slack(program, cursor, pair)


@inlined
def complete(program: Playback, cursor: Any, index: int) -> None:
    call = program.calls[index]
    call.flags |= DONE
    if program.threads[call.node].awaits == index:
        wake(program, cursor, call.node)


@inlined
def wake(program: Playback, cursor: Any, node: int) -> None:
    """Queue a thread to go on at this instant."""
    tally, thread = program.tally[0], program.threads[node]
    thread.awaits, thread.next, program.causes[node] = 0, NONE, cursor.cause
    if tally.ready == NONE:
        tally.ready = node
    else:
        program.threads[tally.last_ready].next = node
    tally.last_ready = node


@inlined
def answer(program: Playback, cursor: Any, call: Any) -> None:
    """Tell a node what the clock has decided, if it asked."""
    if call.flags & ASKS:
        call.flags ^= ASKS
        row = program.answers[program.tally[0].answers]
        row.time, row.kind, row.node = cursor.now, call.kind, call.node
        row.ticket, row.source = call.partner, call.peer
        program.tally[0].answers += 1


@inlined
def _match(program: Playback, cursor: Any, sent: int, posted: int) -> None:
    message, receive = program.calls[sent], program.calls[posted]
    receive.peer = message.node
    answer(program, cursor, receive)
    message.partner, receive.partner = posted, sent
    if message.flags & ARRIVED:
        hand_over(program, cursor, sent)
    elif not message.flags & LAUNCHED:
        _launch(program, sent)
        _use_slack(program, cursor, _pair(program, message))


@inlined
def _use_slack(program: Playback, cursor: Any, pair: Any) -> None:
    """Let small messages go in order, for as long as they fit."""
    while pair.first[SMALL]:
        index = pair.first[SMALL]
        message = program.calls[index]
        if not message.flags & LAUNCHED:
            if pair.held + message.amount > SLACK_WORDS:
                return
            pair.held += int(message.amount)
            message.flags |= BUFFERED
            _launch(program, index)
            complete(program, cursor, index)
        pair.first[SMALL] = message.behind


@inlined
def _launch(program: Playback, index: int) -> None:
    """Queue a message to set out."""
    tally = program.tally[0]
    program.calls[index].flags |= LAUNCHED
    if tally.leaving:
        program.calls[tally.last_leaving].leaving = index
    else:
        tally.leaving = index
    tally.last_leaving = index


@inlined
def _pair(program: Playback, message: Any) -> Any:
    return program.pairs[program.pair_of[message.peer, message.node]]


@inlined
def _find(calls: Any, pair: Any, which: int, tag: int) -> tuple[int, int]:
    """The first call in a list whose tag goes with `tag`, and the one before it."""
    index, before = pair.first[which], 0
    while index:
        other = calls[index].tag
        if other == tag or min(other, tag) == ANY:  # one is ANY, and neither is a collective's
            break
        index, before = calls[index].link, index
    return index, before


@inlined
def _append(calls: Any, pair: Any, which: int, index: int) -> None:
    calls[index].link = 0
    if pair.first[which]:
        calls[pair.last[which]].link = index
    else:
        pair.first[which] = index
    pair.last[which] = index


@inlined
def _remove(calls: Any, pair: Any, which: int, index: int, before: int) -> None:
    if before:
        calls[before].link = calls[index].link
    else:
        pair.first[which] = calls[index].link
    if pair.last[which] == index:
        pair.last[which] = before
