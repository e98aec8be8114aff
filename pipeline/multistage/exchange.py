"""Components on their way over the links, and how the nodes learn that a network has ended.

Components are float64, so that results are the same everywhere. On a link each number takes two
words, and a component one more for its place.
"""

import math

import numpy as np

from c40face.pipeline.multistage.network import Channels, Matrix
from c40face.pipeline.multistage.wheel import Wheel
from c40face.pipeline.recogniser.placement import Unfinished
from c40face.topology.machine import Machine
from c40face.topology.rows import WORD_BYTES, Rows


class Exchange:
    """The traffic of a batch of `images`, each with so many `networks`.

    Nothing is left of a network once its row 0 is empty, so that row's node decides. It may do so
    when it holds the network's *baton*: a blank component, which comes from the node of the last
    level's row 0. `unfinished` is what the whole board has been told.
    """

    def __init__(self, machine: Machine, wheel: Wheel, images: int, networks: int) -> None:
        self._machine, self._networks = machine, networks
        self.node = wheel.channels(images, networks)
        self.unfinished = Unfinished(machine, images, networks)
        self._side = math.isqrt(2**32 // networks)  # far more than an image has pixels
        everyone = np.arange(images * networks)
        self._batons = everyone[machine.carries[self.node(everyone, 0, 1)]]
        self._ended_on = np.full(len(everyone), -1)  # the node that has yet to tell of an end

    def channels(self, rows: Matrix, k: int) -> Channels:
        """Bring each entry of level k's rows to its channel's node, and pass the batons on."""
        # After T, an entry's column is the row that it came from.
        source = self.node(rows.network, rows.column, k - 1)
        target = self.node(rows.network, rows.row, k)
        held, no_row = self._batons, self._side - 1
        before, head = self.node(held, 0, k - 1), self.node(held, 0, k)
        leaves, passed = np.flatnonzero(source != target), np.flatnonzero(before != head)
        nowhere = np.full(len(passed), no_row)
        batons = Matrix(held[passed], nowhere, nowhere, np.zeros((len(passed), rows.width)))
        arrived = self._sent(
            Matrix.join([rows.take(leaves), batons]),
            np.concatenate([source[leaves], before[passed]]),
            np.concatenate([target[leaves], head[passed]]),
        )
        channels = Matrix.join([rows, arrived.where(arrived.row != no_row)]).channels(leaves)

        held = np.concatenate([held[before == head], arrived.network[arrived.row == no_row]])
        self._batons = channels.network[channels.row == 0]
        self._ended_on[held] = self.node(held, 0, k)
        self._ended_on[self._batons] = -1
        return channels

    def announce(self) -> None:
        """The nodes that have seen a network end tell the board."""
        network = np.flatnonzero(self._ended_on >= 0)
        self.unfinished.end(*np.divmod(network, self._networks), self._ended_on[network])
        self._ended_on[network] = -1

    def moved(self, entries: Matrix, source: np.ndarray, target: np.ndarray) -> Channels:
        """Bring each entry from its `source` node to its `target`."""
        leaves = np.flatnonzero(source != target)
        arrived = self._sent(entries.take(leaves), source[leaves], target[leaves])
        return Matrix.join([entries, arrived]).channels(without=leaves)

    def _sent(self, leaving: Matrix, source: np.ndarray, target: np.ndarray) -> Matrix:
        """The entries that come to this rank's nodes."""
        # On a link, a component is its float64 numbers and a word for its network, row and column.
        on_link = np.dtype([("values", "f8", (leaving.width,)), ("place", "u4")])
        data, side = np.empty(len(leaving), on_link), self._side
        image, part = np.divmod(leaving.network, self._networks)
        data["values"] = leaving.values
        data["place"] = (part * side + leaving.row) * side + leaving.column
        words = data.view(np.uint32).reshape(-1, on_link.itemsize // WORD_BYTES)
        rows = self._machine.send(Rows.of(words, job=image, node=source), target)
        data = rows.data.ravel().view(on_link)
        rest, column = np.divmod(data["place"].astype(np.int64), side)
        part, row = np.divmod(rest, side)
        return Matrix(rows.job * self._networks + part, row, column, data["values"].copy())
