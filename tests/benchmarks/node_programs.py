"""The speed goal of node programs: a message round a ring, against SimGrid's Python actors."""

import sys
from functools import partial

import numpy as np
from measure import Row, fastest

import c40face
from twins import simgrid_peer, skeletons

LAPS, WORDS = 2000, 64


def nodes(work):
    if not simgrid_peer.available():
        print("SimGrid is missing, so node programs have no row", file=sys.stderr)
        return
    # With no start-up, SimGrid's actors do nothing but put and get.
    board, block = simgrid_peer.comparable("ring:16"), partial(np.zeros, dtype=np.float32)
    runs = [simgrid_peer.actors(board, skeletons.ring, LAPS, WORDS) for _ in range(3)]
    theirs = min(run["seconds"] for run in runs) / (16 * LAPS)
    for name, named in (
        ("node programs, a message round a ring", True),
        ("the same, received from any source", False),
    ):
        ring = partial(c40face.emulate, skeletons.ring, "ring:16", block, LAPS, WORDS, named)
        yield Row(name, fastest(ring)[0] / (16 * LAPS), "SimGrid's actors", theirs, 2, 5)
