"""Prints the words that MPI carried from node to node, and those charged, for each method."""

import io
import json
import pickle
import sys
from collections import Counter

import numpy as np
from mpi4py import MPI
from runs import RUNS

import c40face
from c40face.pipeline import heads
from c40face.pipeline.sources.frames import Frames
from c40face.topology.clock import log
from c40face.topology.clock.batches import Summary
from c40face.topology.machine import ranks as ranks_module
from c40face.topology.machine.leader import led
from c40face.topology.machine.ranks import Ranks

carried, smuggled, probing = Counter(), [], False


def is_control(buffer):
    """The end of a block, a rank's log with its stages' names, or a call that has no pixels."""
    parts = io.BytesIO(buffer)
    message = pickle.load(parts) if len(buffer) > 1 else True
    if isinstance(message, tuple) and parts.tell() < len(buffer):
        (_, dealt), (_, arguments) = message, pickle.load(parts)
        arrays = [getattr(argument, "pixels", argument) for argument in arguments or ()]
        return not (dealt or any(isinstance(a, np.ndarray) and a.size for a in arrays))
    if isinstance(message, tuple):
        return all(map(is_for_the_clock, message[0]))
    last_call = ranks._watch.calls[ranks.size][-1].text
    return isinstance(message, int) and last_call in ("the end of answer", "the end of the batch")


def is_for_the_clock(item):
    if isinstance(item, tuple):
        return isinstance(item[1], Summary)
    return item.dtype == np.int64 and item.shape[1:] == (log.COLUMNS,)


class Watched:
    """A communicator that offers point-to-point calls alone, and notes what is sent."""

    def __init__(self, name, communicator):
        self.name, self.communicator = name, communicator
        self.Iprobe, self.Recv = communicator.Iprobe, communicator.Recv

    def Isend(self, buffer, rank, tag):
        if self.name == "links" and len(buffer):
            envelope = 8 + 24 * int.from_bytes(buffer[:8].tobytes(), sys.byteorder)
            carried[f"{node_of[ranks.rank]} {node_of[rank]}"] += (len(buffer) - envelope) / 4
        if self.name == "housekeeping" and probing and not is_control(buffer):
            smuggled.append(repr(buffer.tobytes())[:200])
        return self.communicator.Isend(buffer, rank, tag)


@led
def answer(recogniser):
    recogniser.driver.run("answer", frames, 1)


def account():
    """All that was carried and charged since the recogniser was made."""
    charged = Counter()
    for link, times in zip(board.links, recogniser.timing().links, strict=True):
        for (near, far), words in zip(
            (link.nodes, link.nodes[::-1]), times.words_from, strict=True
        ):
            charged[f"{near} {far}"] += words
    return {"carried": sum(MPI.COMM_WORLD.allgather(carried), Counter()), "charged": +charged}


ranks_module.APART = np.inf  # so that each message of housekeeping is a whole pickle
ranks, board = Ranks.world(), c40face.load_board(sys.argv[1])
node_of = MPI.COMM_WORLD.allgather(c40face.Machine(board).nodes.item())
ranks.communicators = {name: Watched(name, c) for name, c in ranks.communicators.items()}
gallery, probes = heads.database(4, poses=("turned-11",))
frames = Frames.of(np.array([p.source for p in probes[:2]]))

accounts = {}
for options in RUNS:
    carried.clear()
    recogniser = c40face.Recogniser(gallery, board=board, frame="whole", **options)
    accounts[f"{options} set-up"] = account()
    probing = True
    answer(recogniser)
    probing = False
    recogniser.explain(probes[2])
    accounts[f"{options} probes"] = account()

smuggled = MPI.COMM_WORLD.reduce(smuggled)
if ranks.rank == 0:
    print(json.dumps({"accounts": accounts, "smuggled": smuggled}))
