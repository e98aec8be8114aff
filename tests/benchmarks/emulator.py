"""Writes docs/results/emulator.md: C40FACE_DATA=FOLDER python tests/benchmarks/emulator.py

The comparisons are the suite's own, which print their gaps. It needs Debian's python3-simgrid.
"""

import ast
import re
import subprocess
import sys
from pathlib import Path

from pages import table, write

TESTS = Path(__file__).parents[1] / "topology"


def printed(file, tests):
    command = [sys.executable, "-m", "pytest", "-sq", TESTS / file, "-k", tests]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    if "skipped" in output:
        sys.exit(output)
    return output


def largest_gap(file, tests):
    gaps = re.findall(r"(?:largest gap|differs by) (\S+)", printed(file, tests))
    return f"{100 * max(abs(float(gap)) for gap in gaps):.2g}%"


def links():
    replay, nodes = "clock/test_replay_peers.py", "machine/nodes/test_node_peers.py"
    ports, patterns = "ports, word by word", "each arrival in ten patterns of traffic"
    cases = [
        ("SimGrid", "each arrival of 1,000 random messages, on four boards", replay, "simgrid"),
        ("SimGrid's actors", "the total time of three node programs", nodes, "simgrid"),
        (ports, f"{patterns}, messages of 256 words or more", replay, "each_arrival and 256"),
        (ports, f"{patterns}, messages of 1,024 words or more", replay, "each_arrival and 1024"),
        (ports, "the last arrival of 20 random messages, in nine runs", replay, "random_traffic"),
    ]
    rows = [[other, what, largest_gap(file, tests)] for other, what, file, tests in cases]
    return table(["against", "what is compared", "largest gap"], rows, words=2)


def compiler():
    output = printed("clock/test_counting.py", "real_compiler")
    errors = ast.literal_eval(re.search(r"\{.*\}", output)[0])
    sizes = [abs(float(error.rstrip("%"))) for error in errors.values()]
    summary = f"The mean error is {sum(sizes) / len(sizes):.1f}%, and the largest {max(sizes)}%."
    return f"{summary}\n\n{table(['loop', 'error of the count'], errors.items())}"


if __name__ == "__main__":
    write("emulator", globals())
