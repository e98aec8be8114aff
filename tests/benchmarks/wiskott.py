"""Writes docs/results/wiskott.md: C40FACE_DATA=FOLDER python tests/benchmarks/wiskott.py"""

import re
from functools import cache

from pages import DATA, SETS, label, lists, table, write

import c40face
from c40face.pipeline.papers.wiskott.findings import PAPER, PAPER_LINKS, PAPER_TABLE_4
from c40face.pipeline.papers.wiskott.shortlists import FIRST_PASSES
from c40face.pipeline.papers.wiskott.variants import ELASTIC, LINKS, PATCH_NAMES

NAMES = ("orl", "london", "pointing", "heads")
PATCHES = [f"P = {name}" for name in PATCH_NAMES]
PAPERS_OWN = "phase/amplitude"


@cache
def found(name):
    if name == "heads":
        return c40face.experiments(*c40face.heads.database(40), frame="whole")
    gallery, probes = lists(name)
    if name == "london":
        gallery = DATA / "london/gallery-landmarks.csv"
        probes = [probe for probe in c40face.collect(probes) if probe.group == "expression"]
    return c40face.experiments(gallery, probes, frame="whole")


def groups(condition=None):
    """Each group of probes of each set, in words, with its rates."""
    for name in NAMES:
        rates = found(name).conditions[condition] if condition else found(name).rates
        yield from ((label(name, group), own) for group, own in rates.items())


def cells(rates):
    return [f"{100 * rate.value:.0f}" for rate in rates]


def uncertainty():
    rates = {words: rates[PAPERS_OWN][2] for words, rates in groups()}
    rows = [[w, r.trials, f"{100 * r.low:.0f}–{100 * r.high:.0f}"] for w, r in rates.items()]
    return table(["probes", "number", "95% interval of the rate at P = 3"], rows)


def claims():
    rows = {}
    for name in NAMES:
        for verdict in found(name).findings:
            ours, theirs = map(float, re.findall(r"(-?[\d.]+)%", verdict.evidence)[-2:])
            answer = "**yes**" if verdict.holds else "no"
            rows.setdefault(verdict.claim, {})[name] = f"{answer}: {ours:.0f} / {theirs:.0f}"
    lines = [[claim, *(row.get(name, "–") for name in NAMES)] for claim, row in rows.items()]
    return table(["claim", *(SETS[name] for name in NAMES)], lines, words=5)


def by_patch(heading, variants):
    rows = [
        [words, variant, *cells(rates[row])]
        for words, rates in groups()
        for variant, row in variants.items()
    ]
    rows += [["the paper, turned 22°", variant, *PAPER[row]] for variant, row in variants.items()]
    return table(["probes", heading, *PATCHES], rows, words=2)


def table_1():
    return by_patch("a patch gives its", {"average": "average", "maximum": "amplitude/amplitude"})


def table_2():
    ways = ("amplitude", "phase")
    return by_patch(
        "matching / recognition", {f"{a} / {b}": f"{a}/{b}" for a in ways for b in ways}
    )


def table_3():
    graphs = {name: name for name in ("bunch graph", "arbitrary model")}
    return by_patch("graph", {"individual models": PAPERS_OWN} | graphs)


def table_4():
    rows = []
    for words, rates in groups():
        rows.append([words, *(c for r in (*ELASTIC, *LINKS, PAPERS_OWN) for c in cells(rates[r]))])
        rows.append([f"{words}, 25 jets", *["–"] * len(ELASTIC + LINKS), *cells(rates["sparse"])])
    for pose, row in PAPER_TABLE_4.items():
        rows.append([f"the paper, {pose}", *row[:2], "–", PAPER_LINKS[pose], *row[2:]])
    return table(["probes", *ELASTIC, *LINKS, *PATCHES], rows)


def conditions():
    systems = (*ELASTIC, LINKS[0])
    rows = [
        [condition, words, *(c for row in (*systems, PAPERS_OWN) for c in cells(rates[row]))]
        for condition in found("orl").conditions
        for words, rates in groups(condition)
    ]
    return table(["change", "probes", *systems, *PATCHES], rows, words=2)


def shortlists():
    result = found("orl")
    (rates,), costs = result.rates.values(), result.shortlists
    rows = []
    for first in FIRST_PASSES:
        pairs = zip(cells(rates[first]), costs.cycles[first], strict=True)
        rows.append([first, *(f"{rate} ({cycles / costs.full:.0%})" for rate, cycles in pairs)])
    return table(["first pass", *costs.lengths], rows)


def errors():
    cases = {f"{SETS[name]}, warped": found(name).errors["warped models"] for name in NAMES[:2]}
    cases |= {case: rows for case, rows in found("heads").errors.items() if "heads" in case}
    rows = [
        [case, name, *(f"{error:.1f}" for error in row), *[""] * (len(PATCHES) - len(row))]
        for case, own in cases.items()
        for name, row in own.items()
    ]
    return table(["faces", "graph or system", *PATCHES], rows, words=2)


if __name__ == "__main__":
    write("wiskott", globals())
