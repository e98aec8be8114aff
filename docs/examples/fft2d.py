"""A parallel 2-D FFT on an emulated board: transform the rows, turn the corner, do it again.

python docs/examples/fft2d.py mesh:4x4
mpirun -n 4 python docs/examples/fft2d.py ring:4
"""

import sys

import numpy as np

from c40face import Machine, Rows, owners


def fft2d(machine: Machine, image: np.ndarray) -> np.ndarray:
    """The spectrum of a square complex64 image, on the first rank; no rows on the others."""
    size = len(image)
    owner = owners(size, machine.board, machine.board.takers("fft"))  # the node of each line

    def transform(lines: Rows) -> Rows:
        with machine.stage("fft"):
            work = {"arithmetic": 5 * size * np.log2(size)}
            return machine.compute(lines, np.fft.fft(lines.data), work)

    with machine.batch():
        with machine.stage("scatter"):
            lines = machine.feed(image, job=0)  # one job; a line's key is its number
            lines = machine.send(lines, owner[lines.key])
        lines = transform(lines)
        with machine.stage("transpose"):
            # Each value goes to the owner of its column, under its place in the transpose.
            places = (lines.key[:, None] + size * np.arange(size)).ravel()
            values = Rows.of(lines.data.ravel(), job=0, node=lines.node.repeat(size), key=places)
            values = machine.send(values, owner[places // size]).sorted()
            first = values[::size]
            lines = Rows(first.job, first.node, first.key // size, values.data.reshape(-1, size))
        lines = transform(lines)
        with machine.stage("gather"):
            return machine.gather(lines).data.T


if __name__ == "__main__":
    picture = np.random.default_rng(0).random((256, 256)).astype(np.complex64)
    with Machine(sys.argv[1] if len(sys.argv) > 1 else None) as machine:
        spectrum = fft2d(machine, picture)
        timing = machine.timing()
    if machine.is_host:
        expected = np.fft.fft2(picture)
        print(f"Relative error: {abs(spectrum - expected).max() / abs(expected).max():.1e}\n")
        print(timing)
