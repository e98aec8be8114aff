"""The log of a node program: a record for each call that a node makes, and the clock's notes on it.

A node's calls run on the clock one after another, as its *thread*. Records are numbered from 1, so
that a new array of zeros holds only empty lists.
"""

from struct import Struct
from typing import Any, NamedTuple, cast

import numpy as np

from c40face.topology.clock.records import record

SLACK_WORDS = 16  # what a link's two FIFOs hold one way; each sender has this *slack* per receiver
ANY = -1  # as a source or a tag. Lower tags belong to the collectives, and ANY does not match them

# The kinds of call. NOW and PRINT only report the time at which the node gets there.
WORK, SEND, RECEIVE, WAIT, NOW, PRINT, END = range(7)

# The flags that a node sets: it waits until the call is DONE; it wants an `answer` from the clock.
BLOCKS, ASKS = 1, 2
# Those that the clock adds. A message is OFFERED once its start-up is paid, and BUFFERED if it
# left on slack alone. A send is DONE when its node is rid of the data, a receive when it has it.
OFFERED, LAUNCHED, BUFFERED, ARRIVED, DONE = 4, 8, 16, 32, 64

# amount   cycles or words
# site     the file and line of the call
# partner  as logged, a *ticket*: the call's number among its rank's or, for WAIT, that of the call
#          that it waits for. Once a send and a receive are matched, each has the other's index.
# The clock's notes:
# next     the thread's next call         link, behind  the next call in a list of a `PAIR`
# task     the replay's task for it       leaving       the next message in the queue for the links
# turn     when the call was made         seen          when its receiver could first see it
NOTES = ("next", "link", "behind", "leaving", "task", "turn", "seen")
CALL = np.dtype(
    [("amount", "f8"), ("tag", "i4"), ("site", "i4"), ("partner", "i4")]
    + [(name, "i2") for name in ("node", "peer", "stage")]
    + [("kind", "u1"), ("flags", "u1")]
    + [(name, "i4") for name in NOTES],
    align=True,
)
pack = Struct(f"=diiihhhBB{4 * len(NOTES)}x").pack

# The traffic from one node to another. Each list has a first and a last call: messages that the
# receiver cannot see yet; those that it can, but has not asked for; receives that have no message;
# small messages that wait for slack. held: slack in use. sibling: the receiver's next pair.
PAIR = np.dtype([("first", "i4", 4), ("last", "i4", 4), ("held", "i4"), ("sibling", "i4")])
UNSEEN, UNCLAIMED, POSTED, SMALL = cast(Any, np.arange(4))

# at, last: the thread's latest call to be made, and to be logged. awaits: the call that holds it
# up. next: in the queue of threads that can go on. pairs: the first that it receives on.
THREAD = record("", "at last awaits next pairs ended", "i8")

# Counts so far; the queues of threads that can go on, and of messages to hand to the links.
# needed: the tasks of all calls that are logged.
TALLY = record(
    "", "calls needed tasks pairs turns answers ready last_ready leaving last_leaving", "i8"
)

# What the clock tells a node that asks: when it got there, and which `source` a receive has.
ANSWER = record("time", "kind node ticket source")


class Playback(NamedTuple):
    """All that the clock keeps of a node program, beside the replay's `State`."""

    tally: Any  # (1,) TALLY
    calls: Any  # CALL
    threads: Any  # THREAD, by node
    causes: Any  # int64, by node: the piece whose end lets the thread go on
    pairs: Any  # PAIR
    pair_of: Any  # [receiver, sender], with ANY for the last column: an index into `pairs`
    answers: Any  # ANSWER
