"""The event loop of a node program: each node's calls, in order, on the replay's CPUs and links.

The loop stops where a thread has no further call yet, and later goes on from just that point. So
what it finds depends on the calls alone, and not on when they were logged.
"""

from typing import Any

import numpy as np

from c40face.kernels.jit import inlined, kernel
from c40face.topology.clock import calls as kinds
from c40face.topology.clock import tasks
from c40face.topology.clock.calls import ANY, ARRIVED, ASKS, BLOCKS, DONE, OFFERED, Playback
from c40face.topology.clock.events import end_piece, forward, pass_on, queue_work, settle
from c40face.topology.clock.messages import answer, complete, hand_over, offer, post, show
from c40face.topology.clock.queues import NEVER
from c40face.topology.clock.records import NONE, State

# Why the loop stops: a thread lacks its next call; the pieces lack room; nothing moves any more.
STARVED, FULL, STILL = range(3)


@kernel
def take_in(program: Playback, logged: Any, places: Any, ticket: int) -> int:
    """Hand the calls that a rank has `logged` to their threads. Returns how many have ASKS.

    `places` maps the rank's tickets to indices of calls. The first call here has `ticket`.
    """
    tally, calls, asking = program.tally[0], program.calls, 0
    for row in range(len(logged)):
        index = tally.calls + row
        calls[index], places[ticket + row] = logged[row], index
        call = calls[index]
        tally.needed += call.kind == kinds.WORK or call.kind == kinds.SEND
        thread = program.threads[call.node]
        calls[thread.last].next, thread.last = index, index
        asking += (call.flags & ASKS) != 0
        if call.kind == kinds.WAIT:
            call.partner = places[call.partner]
        elif call.kind == kinds.SEND:
            _open_pair(program, call.peer, call.node)
        elif call.kind == kinds.RECEIVE:
            _open_pair(program, call.node, call.peer)
    tally.calls += len(logged)
    return asking


@kernel
def advance(state: State, program: Playback, most: int, is_whole: bool) -> int:
    """Run the threads as far as their calls go; to the end if the log `is_whole`.

    It also stops after `most` pieces. Returns why it stopped.
    """
    return _advance(state, program, most, is_whole)


@inlined
def _open_pair(program: Playback, receiver: int, sender: int) -> None:
    if not program.pair_of[receiver, sender]:
        tally, thread = program.tally[0], program.threads[receiver]
        program.pair_of[receiver, sender] = tally.pairs
        if sender != ANY:
            program.pairs[tally.pairs].sibling, thread.pairs = thread.pairs, tally.pairs
        tally.pairs += 1


@inlined
def _advance(state: State, program: Playback, most: int, is_whole: bool) -> int:
    cursor, tally, agenda = state.cursor[0], program.tally[0], state.agenda
    mask = (len(agenda) >> 1) - 1  # agenda[1] is the next event, with its resource in these bits
    while cursor.pieces <= most:
        seen = 0
        if tally.leaving:
            message = program.calls[tally.leaving]
            tally.leaving = message.leaving
            forward(state, message.task, True)
        elif agenda[1] <= cursor.instant:
            seen = _finish(state, program, agenda[1] & mask)
        elif tally.ready != NONE:
            # Threads go on only once all that ends at this instant has ended.
            thread = program.threads[tally.ready]
            if not program.calls[thread.at].next and not is_whole:
                _tell_the_time(program, cursor)
                return STARVED
            seen = _step(state, program, tally.ready)
        else:
            settle(state)
            if agenda[1] == NEVER:
                return STILL
            cursor.instant = agenda[1] | mask
        if seen:
            show(program, cursor, seen)
    return FULL


@inlined
def _step(state: State, program: Playback, node: int) -> int:
    """Make a thread's next call. Returns a message that its receiver can now see, or 0."""
    cursor, tally, thread = state.cursor[0], program.tally[0], program.threads[node]
    cursor.cause, index = program.causes[node], program.calls[thread.at].next
    call = program.calls[index]
    if not index or call.kind == kinds.END:
        thread.ended = 1
        _suspend(program, node, 0)
        return 0
    thread.at = index
    if call.kind == kinds.NOW or call.kind == kinds.PRINT:
        answer(program, cursor, call)
        return 0
    tally.turns += 1
    call.turn = tally.turns
    if call.kind == kinds.SEND:
        _suspend(program, node, index)
        _add_task(state, tally, call, index, tasks.SEND)
        if call.peer == node or state.resources[node].startup == 0:
            return index if offer(program, cursor, index) else 0
        forward(state, call.task, False)
    elif call.kind == kinds.RECEIVE:
        post(program, cursor, index)
        if call.flags & BLOCKS and not call.flags & DONE:
            _suspend(program, node, index)
    elif call.kind == kinds.WAIT:
        if not program.calls[call.partner].flags & DONE:
            _suspend(program, node, call.partner)
    elif call.amount > 0:
        _suspend(program, node, index)
        _add_task(state, tally, call, index, tasks.WORK)
        queue_work(state, node, call.task)
    return 0


@inlined
def _suspend(program: Playback, node: int, awaited: int) -> None:
    """Take the first thread off the queue, until the call `awaited` is done."""
    thread = program.threads[node]
    program.tally[0].ready, thread.awaits, program.causes[node] = thread.next, awaited, NONE


@inlined
def _add_task(state: State, tally: Any, call: Any, index: int, kind: int) -> None:
    """Make the replay's task for a call. The task's field `after` leads back to the call."""
    call.task, task = tally.tasks, state.tasks[tally.tasks]
    tally.tasks += 1
    task.kind, task.node, task.goal, task.amount = kind, call.node, call.peer, call.amount
    task.stage, task.after, task.next, task.right = call.stage, index, NONE, NONE


@inlined
def _finish(state: State, program: Playback, place: int) -> int:
    """End a resource's piece. Returns a message that its receiver can now see, or 0."""
    cursor, task = state.cursor[0], end_piece(state, place)
    index: Any = np.int64(state.tasks[task].after)
    call = program.calls[index]
    if call.kind == kinds.SEND and not call.flags & OFFERED:
        return index if offer(program, cursor, index) else 0
    if not call.flags & DONE:  # this was work, or a message's first hop
        complete(program, cursor, index)
    if call.kind != kinds.SEND or not pass_on(state, place, task):
        return 0
    call.flags |= ARRIVED
    if not call.partner:
        return index
    hand_over(program, cursor, index)
    return 0


@inlined
def _tell_the_time(program: Playback, cursor: Any) -> None:
    """Answer the other threads of this instant that ask the time, so their nodes run together."""
    node = program.tally[0].ready
    while node != NONE:
        thread = program.threads[node]
        call = program.calls[program.calls[thread.at].next]
        if call.kind == kinds.NOW:
            answer(program, cursor, call)
        node = thread.next
