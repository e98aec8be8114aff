"""The discrete-event loop: runs a graph of tasks on a board's CPUs, links and I/O interface."""

from typing import Any

import numpy as np

from c40face.kernels.jit import inlined, kernel
from c40face.topology.clock.fairness import reshare, touch
from c40face.topology.clock.queues import NEVER, key_of, merge, schedule
from c40face.topology.clock.records import NONE, UNLISTED, State
from c40face.topology.clock.tasks import FEED, MARK, ROOT, SEND


@kernel
def start(state: State) -> None:
    """Set the cursor to the beginning of a batch."""
    cursor = state.cursor[0]
    cursor.now, cursor.pieces = 0.0, 0
    cursor.cause = cursor.woken = cursor.touched = NONE
    cursor.instant, cursor.unreleased = (len(state.agenda) >> 1) - 1, state.tasks[ROOT].first


@kernel
def simulate(state: State, most: int) -> bool:
    """Run the tasks, and add to the totals in `state`. Returns whether all are done.

    It pauses at the first event after `most` pieces. An event starts at most one on each resource.
    """
    return _run(state, most)


@kernel
def forget(state: State, places: Any, held: Any) -> None:
    """Drop the pieces that no running one waited for, since no critical path can pass them.

    `places` is scratch: a NONE for each piece. `held` lists more pieces to keep.
    """
    cursor, pieces, resources = state.cursor[0], state.pieces, state.resources
    _keep(pieces, places, cursor.cause)
    for index in range(len(resources)):
        resource = resources[index]
        if resource.next == UNLISTED:
            resource.waker = NONE
        _keep(pieces, places, resource.piece)
        _keep(pieces, places, resource.waker)
    for piece in held:
        _keep(pieces, places, piece)
    kept = 0
    for index in range(cursor.pieces):
        if places[index] != NONE:
            places[index], pieces[kept] = kept, pieces[index]
            pieces[kept].cause = _moved(places, pieces[kept].cause)
            kept += 1
    cursor.pieces, cursor.cause = kept, _moved(places, cursor.cause)
    for index in range(len(resources)):
        resource = resources[index]
        resource.piece = _moved(places, resource.piece)
        resource.waker = _moved(places, resource.waker)
    for index in range(len(held)):
        held[index] = _moved(places, held[index])


@inlined
def _keep(pieces: Any, places: Any, piece: int) -> None:
    while piece != NONE and places[piece] == NONE:
        places[piece], piece = piece, pieces[piece].cause


@inlined
def _moved(places: Any, piece: int) -> int:
    return NONE if piece == NONE else places[piece]


@kernel
def conclude(state: State, critical: Any) -> tuple[float, int, float]:
    """Add the batch's critical path to `critical` [stage, resource].

    Returns the time taken, the number of pieces, and the jobs' longest latency.
    """
    cursor = state.cursor[0]
    _follow_critical_path(state, critical)
    longest = 0.0
    for index in range(len(state.jobs)):
        job = state.jobs[index]
        longest = max(longest, job.answered - job.arrived)
    return cursor.now, cursor.pieces, longest


@inlined
def _run(state: State, most: int) -> bool:
    cursor, agenda = state.cursor[0], state.agenda
    while cursor.pieces <= most:
        if cursor.unreleased != NONE:
            release_first(state)
            continue
        # CPUs choose, and links share, only once all that ends at this instant has ended.
        if agenda[1] > cursor.instant:
            settle(state)
            if agenda[1] == NEVER:
                return True
            cursor.instant = agenda[1] | (len(agenda) >> 1) - 1
        step(state)
    return False


@inlined
def release_first(state: State) -> None:
    """The root's followers go one by one, so that all that starts at once is in job order."""
    cursor, root = state.cursor[0], state.tasks[ROOT]
    root.first, task = cursor.unreleased, state.tasks[cursor.unreleased]
    cursor.unreleased, task.sibling, root.job = task.sibling, NONE, task.job
    state.jobs[task.job].left += 1
    _release(state, ROOT)


@inlined
def step(state: State) -> None:
    """End the piece that is due first, and start what has waited for it."""
    place = state.agenda[1] & (len(state.agenda) >> 1) - 1
    done = end_piece(state, place)
    if state.tasks[done].kind != SEND or pass_on(state, place, done):
        _release(state, done)


@inlined
def settle(state: State) -> None:
    """End an instant: the CPUs choose their work, and the links share their rates."""
    if state.cursor[0].woken != NONE:
        _start_work(state)
    if state.cursor[0].touched != NONE:
        reshare(state)


@inlined
def end_piece(state: State, index: int) -> int:
    """End the piece that a resource has in hand, and return its task."""
    cursor, resource = state.cursor[0], state.resources[index]
    done = resource.task
    if resource.end > cursor.now:
        cursor.now = resource.end
    cursor.cause = resource.piece
    state.pieces[resource.piece].end = cursor.now
    is_lane = resource.link != NONE
    if resource.head != NONE:
        waiting = resource.head
        resource.head = state.tasks[waiting].next
        _begin(state, index, waiting, cursor.cause)
    else:
        resource.piece = NONE
        schedule(state.agenda, index, NEVER)
        if is_lane:
            touch(state.links, cursor, resource.link)
        elif resource.heap != NONE:
            _wake(resource, cursor, index)
    return done


@inlined
def pass_on(state: State, index: int, message: int) -> bool:
    """Move a message on from the resource that is done with it. Returns whether it has arrived."""
    resource, task = state.resources[index], state.tasks[message]
    is_lane = resource.link != NONE
    if is_lane:
        state.links[resource.link].backlog -= task.amount
        task.node, task.landed = resource.far, 1
    paid = not is_lane or _handling(state.resources[task.node], task) == 0
    if paid and task.node == task.goal:
        return True
    forward(state, message, paid)
    return False


@inlined
def _handling(cpu: Any, message: Any) -> float:
    """The cycles that a node spends on a message: to take it in, and to start it on its way."""
    return cpu.receive * message.landed + cpu.startup * (message.node != message.goal)


@inlined
def _release(state: State, done: int) -> None:
    """Signal all that waits for the task `done`, and for those that end with it in no time."""
    cursor, tasks = state.cursor[0], state.tasks
    last = done
    tasks[done].next = NONE
    while done != NONE:
        ended = tasks[done]
        job = state.jobs[ended.job]
        job.answered, job.left = cursor.now, job.left - 1
        following: Any = np.int64(ended.first if ended.join == NONE else ended.join)
        while following != NONE:
            index, task = following, tasks[following]
            following = ended.first if index == ended.join else task.sibling
            task.waits -= 1
            if task.waits:
                continue
            if task.kind == SEND:
                forward(state, index, state.resources[task.node].startup == 0)
            elif task.kind == FEED or (task.kind != MARK and task.amount > 0):
                queue_work(state, len(state.dma) if task.kind == FEED else task.node, index)
            else:
                task.amount = cursor.now
                tasks[last].next = last = index
        done = ended.next


@inlined
def queue_work(state: State, index: int, task: int) -> None:
    """Give a CPU, or the I/O interface, a task that is ready."""
    resource = state.resources[index]
    resource.heap = merge(state.tasks, resource.heap, task)
    _wake(resource, state.cursor[0], index)


@inlined
def _wake(resource: Any, cursor: Any, index: int) -> None:
    if resource.piece == NONE:
        resource.waker = cursor.cause
        if resource.next == UNLISTED:
            resource.next = cursor.woken
            cursor.woken = index


@inlined
def _start_work(state: State) -> None:
    """Give each woken resource that no start-up has taken the task of its oldest job and step."""
    cursor = state.cursor[0]
    while cursor.woken != NONE:
        index, resource = cursor.woken, state.resources[cursor.woken]
        cursor.woken = resource.next
        resource.next = UNLISTED
        if resource.piece == NONE:
            chosen, task = resource.heap, state.tasks[resource.heap]
            resource.heap = merge(state.tasks, task.next, task.right)
            job = state.jobs[task.job]
            if task.kind == FEED and not job.fed:
                job.arrived, job.fed = cursor.now, 1
            _begin(state, index, chosen, resource.waker)


@inlined
def forward(state: State, message: int, paid: bool) -> None:
    """Queue a message for its node's start-up or, once that is paid, for the next lane."""
    task = state.tasks[message]
    index = task.node
    if paid:
        lane = state.lanes[task.node, state.toward[task.goal, task.node]]
        index = _soonest(state.resources, state.links, lane, task.amount)
        state.links[state.resources[index].link].backlog += task.amount
    resource = state.resources[index]
    if resource.piece == NONE:
        _begin(state, index, message, state.cursor[0].cause)
        if resource.link != NONE:
            touch(state.links, state.cursor[0], resource.link)
        return
    task.next = NONE
    if resource.head == NONE:
        resource.head = message
    else:
        state.tasks[resource.tail].next = message
    resource.tail = message


@inlined
def _soonest(resources: Any, links: Any, lane: int, words: float) -> int:
    """Of a lane and its twins, the one whose link would be first to clear with `words` more."""
    twin = resources[lane].twin
    while twin != NONE:
        best, other = links[resources[lane].link], links[resources[twin].link]
        if (other.backlog + words) * best.alone < (best.backlog + words) * other.alone:
            lane = twin
        twin = resources[twin].twin
    return lane


@inlined
def _begin(state: State, index: int, chosen: int, cause: int) -> None:
    """Start a piece of the task `chosen` on a resource, and count it."""
    cursor, resource, task = state.cursor[0], state.resources[index], state.tasks[chosen]
    stage, amount = state.stages[task.stage], task.amount
    if resource.link != NONE:
        time = amount / state.links[resource.link].rate
        resource.words += amount
        stage.words += amount
    else:
        amount = _handling(resource, task) if task.kind == SEND else amount
        time = amount * resource.pace
        resource.busy += time
        if task.kind == FEED:
            stage.fed += amount
        else:
            stage.cycles += amount
    piece = state.pieces[cursor.pieces]
    piece.task, piece.resource, piece.cause = chosen, index, cause
    piece.stage, piece.is_start_up = task.stage, task.kind == SEND and resource.link == NONE
    resource.piece, resource.task, resource.end = cursor.pieces, chosen, cursor.now + time
    cursor.pieces += 1
    schedule(state.agenda, index, key_of(state.agenda, index, resource.end))


@inlined
def _follow_critical_path(state: State, critical: Any) -> None:
    """Walk back from the last piece through what each one waited for: its input or its resource."""
    index = state.cursor[0].cause
    while index != NONE:
        piece = state.pieces[index]
        index = piece.cause
        time = piece.end - (0.0 if index == NONE else state.pieces[index].end)
        critical[piece.stage, piece.resource] += time
        if piece.is_start_up:
            state.stages[piece.stage].starting += time
