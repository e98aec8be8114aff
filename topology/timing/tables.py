"""A timing report as tables."""

from collections.abc import Sequence
from typing import TypeVar

from c40face.spelling import counted
from c40face.tables import Table, duration, per_second
from c40face.topology.board import MOST_ROWS, cut_short, units
from c40face.topology.board.processors import CODE_NAMES
from c40face.topology.clock.stream import IDLE
from c40face.topology.timing.bottleneck import CAUSES
from c40face.topology.timing.host import crowded_hosts
from c40face.topology.timing.ledger import Ledger, LinkTimes, NodeTimes, StageTimes

NOT_MODELLED = "No time was checked against hardware; shared buses and caches are not modelled."
_TWO_CLOCKS = "Host time is spent on your computer, and emulated time on the board."
_TRIED_BY = {"replay": "replaying this run", "run": "a new run"}
_NOTABLE = 0.01  # the share of the time below which a stage is not worth a sentence

Loaded = TypeVar("Loaded", NodeTimes, LinkTimes)


def _time(seconds: float) -> str:
    return duration(seconds) if seconds else "–"


def _count(number: int) -> str:
    return f"{number:,}" if number else "–"


def _share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if part else "–"


def _factor(gain: float | None) -> str:
    return f"{gain:.2f}×" if gain else "–"


def _crowding(timing: Ledger) -> list[str]:
    return [
        f"{ranks} ranks share {counted(cores, 'core')} on {host}, so host times include waiting."
        for host, ranks, cores in crowded_hosts(timing.ranks)
    ]


def _pace(timing: Ledger) -> list[str]:
    if not timing.probe_seconds:
        return []
    probes = counted(timing.probes, "probe")
    setup = f" Set-up took {duration(timing.setup_seconds)}." if timing.setup_seconds else ""
    if pace := timing.pace:
        return [f"With {probes} at {pace.rate:g} a second, the board {pace.sentence}.{setup}"]
    up_to = "up to " if timing.probes > 1 else ""
    return [
        f"{probes} in {duration(timing.probe_seconds)}: {per_second(timing.probes_per_second)} "
        f"a second. Latency of one probe on an idle board: {up_to}"
        f"{duration(timing.latency_seconds)}.{setup}"
    ]


def _other_code(timing: Ledger) -> list[str]:
    other = timing.other_code
    if other.emulated_seconds in (0, timing.emulated_seconds):
        return []
    lead = f"These times are for {CODE_NAMES[timing.board.code]}. In {CODE_NAMES[other.code]},"
    if timing.other_pace:
        return [f"{lead} the board {timing.other_pace.sentence}."]
    about = "" if other.exact else "about "
    figures = f"the run takes {about}{duration(other.emulated_seconds)}"
    if other.probe_seconds:
        rate, latency = per_second(other.probes_per_second), duration(other.latency_seconds)
        figures += f": {rate} probes a second, with a latency of {latency}"
    return [f"{lead} {figures}."]


def _memory(timing: Ledger) -> list[str]:
    return [
        f"Stage {stage.name} spends {stage.memory_cycles / stage.cycles:.0%} of its cycles "
        "waiting for external memory."
        for stage in timing.stages
        if stage.memory_bound and stage.emulated_seconds >= _NOTABLE * timing.emulated_seconds
    ]


def _legend(timing: Ledger) -> str:
    """What the two clocks are, and the rows that are no stage of the user's program."""
    rows = {"emulate": "working out the emulated times", "compile": "compiling or loading code"}
    if timing.pace:
        rows[IDLE] = "the board's wait for the next probe"
    return f"{_TWO_CLOCKS} " + "; ".join(f'"{row}" is {what}' for row, what in rows.items()) + "."


def stages(timing: Ledger) -> Table:
    shares = {"share": "emulated_seconds"}  # each column of shares, and the field that it divides
    if timing.setup_seconds and timing.probe_seconds:
        shares = {"share of set-up": "setup_seconds", "share of probe time": "probe_seconds"}

    def row(name: str, part: StageTimes | Ledger, cycles: int, words: int) -> list[str]:
        times = _time(part.host_seconds), _time(part.emulated_seconds)
        own = (_share(getattr(part, key), getattr(timing, key)) for key in shares.values())
        return [name, *times, *own, _count(cycles), _count(words)]

    cycles, words = sum(s.cycles for s in timing.stages), sum(s.words for s in timing.stages)
    rows = [row(s.name, s, s.cycles, s.words) for s in timing.stages]
    rows.append(row("total", timing, cycles, words))
    notes = [*_pace(timing), *_other_code(timing), timing.verdict, *_memory(timing)]
    size = f"{counted(len(timing.board), 'node')}, {counted(len(timing.ranks), 'rank')}"
    return Table(
        f"Time by stage on {timing.board.name} ({size})",
        ["stage", "host time", "emulated time", *shares, "CPU cycles", "words sent"],
        rows,
        "\n".join([*notes, _legend(timing), *_crowding(timing), NOT_MODELLED]),
    )


def critical_path(timing: Ledger) -> Table:
    parts = ["set-up", "probes"] if timing.probes else []
    rows = []
    for stage in timing.stages:
        times = [stage.setup_seconds, stage.probe_seconds] if parts else []
        if stage.emulated_seconds:
            rows.append([stage.name, *map(_time, [*times, *stage.critical_seconds.values()])])
    note = "The critical path is the chain of work and transfers that sets the emulated time."
    if parts:
        note += " Each stage's time is given twice: as set-up and probes, and by cause."
    causes = [name.removeprefix("the ") for name in CAUSES.values()]
    return Table("What the critical path is spent on", ["stage", *parts, *causes], rows, note)


def remedies(timing: Ledger) -> Table:
    rows = [
        [r.action, _factor(r.speedup), _factor(r.sooner), _TRIED_BY[r.confirmed]]
        for r in timing.remedies
    ]
    note = "Each change was tried alone." if rows else "None of the changes that were tried helps."
    if timing.probes and not timing.tried:
        note += " `identify --advise` also tries other numbers of nodes, placements and options."
    columns = ["change", "gain in throughput", "gain in latency", "tried by"]
    return Table("What would help", columns, rows, note)


def what_ifs(timing: Ledger) -> Table:
    rows = [
        [row.label, _time(row.seconds), _factor(row.speedup), row.bottleneck.label]
        for row in timing.what_ifs
    ]
    return Table(
        f"What if one thing changed? Timed on {timing.excerpt and timing.excerpt.description}",
        ["change", "emulated time", "speed-up", "bottleneck"],
        rows,
        f"{timing.advice}\nHere a faster CPU clock does not speed up the links, and faster links "
        "are still limited by DMA. `c40face board show` says which costs are assumed.",
    )


def levels(timing: Ledger) -> Table:
    names = list(dict.fromkeys(row.name for row in timing.levels))
    cells: dict[int | None, dict[str, list[str]]] = {}
    for row in timing.levels:
        figures = [_time(row.emulated_seconds), _count(row.cycles), _count(row.words)]
        cells.setdefault(row.level, {})[row.name] = figures
    rows = [
        [str(level), *(cell for name in names for cell in found.get(name, ["–"] * 3))]
        for level, found in cells.items()
    ]
    columns = [f"{name} {figure}" for name in names for figure in ("time", "cycles", "words")]
    return Table(
        "Stages that have levels: emulated time, CPU cycles and words sent",
        ["level", *columns],
        rows,
    )


def marks(timing: Ledger) -> Table:
    rows = [[str(number), duration(seconds)] for number, seconds in timing.marks.items()]
    columns = ["mark", "time since arrival"]
    note = "A mark is a numbered point in the program, such as a component of `multistage`."
    return Table("When the first probe reached each mark", columns, rows, note)


def _busiest(items: Sequence[Loaded]) -> Sequence[Loaded]:
    """All `items` in their order if they fit into a table, or else the busiest."""
    if len(items) <= MOST_ROWS:
        return items
    return sorted(items, key=lambda item: -item.load)[:MOST_ROWS]


def _load_note(items: Sequence[Loaded], what: str, timing: Ledger) -> str:
    aside = ", not counting set-up" if timing.setup_seconds and timing.probe_seconds else ""
    load = f"Load: how much of the run the {what} was busy{aside}."
    return f"{cut_short(len(items), 'busiest')} {load}".strip()


def nodes(timing: Ledger) -> Table:
    rows = [
        [node.name, _time(node.busy_seconds), _time(node.waiting_seconds), _share(node.load, 1)]
        for node in _busiest(timing.nodes)
    ]
    note = _load_note(timing.nodes, "node", timing)
    return Table("Nodes", ["node", "busy", "waiting", "load"], rows, note)


def placement(timing: Ledger) -> Table:
    shown, note = _busiest(timing.nodes), cut_short(len(timing.nodes), "busiest")
    names = [row.name for row in timing.stages if any(row.name in n.work_seconds for n in shown)]
    memories = {node.name: node.memory for node in timing.board.nodes}
    has_models = any(node.models for node in timing.nodes)

    def row(node: NodeTimes) -> list[str]:
        cells = [node.name, *(_time(node.work_seconds.get(name, 0)) for name in names)]
        if has_models:
            cells.append(f"{round(node.models, 2):,.10g}" if node.models else "–")
        used = units.rough_size(node.peak_words) if node.peak_words else "–"
        memory = memories[node.name]
        return [*cells, used, units.size_text(memory) if memory else "no limit"]

    if any(node.models % 1 for node in shown):
        note += " A node that holds a part of a model counts that fraction."
    columns = ["node", *names, *(["models held"] if has_models else []), "memory used", "memory"]
    rows = list(map(row, shown)) if names else []
    return Table("Each node’s work, by stage", columns, rows, note.strip())


def links(timing: Ledger) -> Table:
    rows = [
        [*link.ends, *map(_count, link.words_from), _time(link.busy_seconds), _share(link.load, 1)]
        for link in _busiest(timing.links)
    ]
    columns = ["end A", "end B", "words A → B", "words B → A", "busy", "load"]
    return Table("Links", columns, rows, _load_note(timing.links, "link", timing))


def ranks(timing: Ledger) -> Table:
    rows = [
        [str(number), rank.host, *map(_time, (rank.computed, rank.waited, rank.cpu_seconds))]
        for number, rank in enumerate(timing.ranks)
    ]
    columns = ["rank", "host", "working", "waiting in MPI", "CPU time without compiling"]
    notes = [timing.host_limit.sentence, *_crowding(timing)]
    return Table("Host time by rank", columns, rows, "\n".join(notes))


ALL = (stages, remedies, critical_path, what_ifs, levels, marks, placement, nodes, links, ranks)
