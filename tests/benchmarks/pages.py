"""What the scripts that write docs/results share: the data's folder, tables, and templates."""

import os
import sys
from pathlib import Path
from string import Template

DATA = Path(os.environ.get("C40FACE_DATA", "."))
TEMPLATES = Path(__file__).with_name("templates")
RESULTS = Path(__file__).parents[2] / "docs" / "results"
SETS = {
    "orl": "ORL",
    "london": "London crops",
    "london-photos": "London photographs",
    "pointing": "Pointing",
    "yaleb": "Yale B",
    "lfw": "LFW",
    "heads": "rendered heads",
}


def lists(name):
    return DATA / name / "gallery.csv", DATA / name / "probes.csv"


def label(name, group=None):
    """A set and one of its groups of probes, in words."""
    if group in (None, "", "all probes"):
        return SETS[name]
    if group.startswith("turned-"):
        angle = int(group.removeprefix("turned-"))
        group = f"turned {angle}°" if angle else "frontal"
    elif group == "expression" and name != "heads":
        group = "smiling"
    return f"{SETS[name]}, {group}"


def percent(rate):
    return f"{100 * rate.value:.1f}"


def with_interval(rate):
    return f"{percent(rate)} ({100 * rate.low:.0f}–{100 * rate.high:.0f})"


def table(columns, rows, words=1):
    """A Markdown table whose first `words` columns hold text, and the rest numbers."""
    rule = ["---"] * words + ["--:"] * (len(columns) - words)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (columns, rule, *rows))


def write(page, parts):
    """Write a page from its template, where `$name` stands for what `parts[name]()` returns."""
    template = Template((TEMPLATES / f"{page}.md").read_text(encoding="utf-8"))
    found = {}
    for name in template.get_identifiers():
        print(f"Measuring {name}...", file=sys.stderr, flush=True)
        found[name] = parts[name]()
    (RESULTS / f"{page}.md").write_text(template.substitute(found), encoding="utf-8")
