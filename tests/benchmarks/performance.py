"""Writes docs/results/performance.md: C40FACE_DATA=FOLDER python tests/benchmarks/performance.py"""

import json
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from pages import table, write

from c40face.tables import duration

ONE_CORE = "default", "kernels", "probes", "methods"  # which are timed with AVX2 too


@cache
def measured(*words):
    """What the benchmark finds, in a process of its own. A missed goal is its exit status 1."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "found.json"
        subprocess.run([sys.executable, Path(__file__).parent, *words, "--json", path], check=False)
        return json.loads(path.read_text())


def ratio(row):
    text = f"{row['ratio']:.3g}×" + (" the time" if row["at_most"] else "")
    return f"**{text}, missed**" if row["verdict"] == "MISSED" else text


def goals(rows, with_avx2=None):
    lines = []
    for number, row in enumerate(rows):
        sign = "≤ " if row["at_most"] else ""
        times = duration(row["seconds"]), duration(row["baseline_seconds"])
        ratios = [ratio(row), *([ratio(with_avx2[number])] if with_avx2 else [])]
        limits = (f"{sign}{row[goal]:g}" if row[goal] else "" for goal in ("must", "aim"))
        lines.append([row["work"], row["baseline"], *times, *ratios, *limits])
    ratios = ["ratio", "with AVX2"] if with_avx2 else ["ratio"]
    return table(["work", "baseline", "time", "its time", *ratios, "must", "aim"], lines, words=2)


def machine():
    found = measured(*ONE_CORE)
    return (
        f"{found['cores']} cores of a `{found['processor']}` processor with vectors of "
        f"{found['vector bits']} bits, where numpy multiplies float32 matrices at "
        f"{found['SGEMM GFLOP/s']} GFLOP/s on one core"
    )


def one_core():
    return goals(measured(*ONE_CORE)["rows"], measured(*ONE_CORE, "--avx2")["rows"])


def shares():
    both = (measured(*ONE_CORE, *flag)["rows"] for flag in ((), ("--avx2",)))
    rows = [
        [row["work"], *(f"{each['sgemm_share']:.0%}" for each in (row, other))]
        for row, other in zip(*both, strict=True)
        if row["flops"]
    ]
    return table(["kernel", "share of the SGEMM rate", "with AVX2"], rows)


def ranks():
    return goals(measured("scaling", "sixteen", "boards")["rows"])


def tools():
    return goals(measured("nodes", "counting", "search", "startup")["rows"])


def surveys(*parts):
    blocks = []
    for found in measured(*parts)["surveys"]:
        blocks += [f"### {found['title']}", table(found["columns"], found["rows"]), found["note"]]
    return "\n\n".join(filter(None, blocks))


def sizes():
    return surveys("galleries", "memory", "board_sizes", "commands")


def failures():
    return surveys("faults")


if __name__ == "__main__":
    write("performance", globals())
