"""The processors, what each operation costs on them, and how well each cost is known."""

from dataclasses import dataclass
from typing import Any

from c40face.tables import Table
from c40face.topology.rows import WORD_BYTES

TOKEN_PORTS = (0, 1, 2)  # these hold the token after reset, so a link joins one of them...
OTHER_PORTS = (3, 4, 5)  # ...to one of these
CODE_NAMES = {"assembly": "hand-written assembly", "c": "compiled C"}  # how programs are written
CODES = tuple(CODE_NAMES)
# What a message costs each end: with no operating system, and with Helios's 52-cycle interrupt.
MESSAGES: dict[str, dict[str, Any]] = {
    "bare": {"startup_cycles": 15, "receive_cycles": 0},
    "helios": {"startup_cycles": 15 + 52, "receive_cycles": 15 + 52},
}


@dataclass(frozen=True)
class Processor:
    """A chip. Every field after `ports` is a number of cycles; `COSTS` says what each is for."""

    name: str
    cycle_seconds: float
    ports: tuple[int, ...] = TOKEN_PORTS + OTHER_PORTS
    word_cycles: float = 5
    token_cycles: float = 4
    dma_cycles: float = 2
    startup_cycles: int = 15
    arithmetic: float = 1
    compare: float = 2
    divide: float = 8
    square_root: float = 11
    sine: float = 22
    arctangent: float = 40
    exponential: float = 25
    branch: float = 4
    dot_product: float = 10
    receive_cycles: int = 0
    c_arithmetic: float = 2
    c_divide: float = 9
    c_square_root: float = 13
    c_sine: float = 64
    c_arctangent: float = 178
    c_exponential: float = 67
    c_dot_product: float = 13

    @property
    def port_bandwidth(self) -> float:
        """The peak rate of one port, in bytes a second."""
        return WORD_BYTES / (self.word_cycles * self.cycle_seconds)


# field: (what it pays for, status, basis). A cost is "sourced" if it stands in the document named,
# "derived" if it follows from such figures, and "assumed" if it is an estimate.
COSTS = {
    "word_cycles": ("a word through a port", "derived", "the ports' peak rate"),
    "token_cycles": ("reversing a link's direction", "assumed", "a short handshake"),
    "dma_cycles": (
        "a word by DMA, over all of a node's links",
        "sourced",
        "TMS320C4x User's Guide",
    ),
    "startup_cycles": ("starting a transfer", "derived", "the send path of Helios"),
    "receive_cycles": ("receiving a transfer", "derived", "DMA needs no CPU"),
    "arithmetic": ("add, multiply or multiply-accumulate", "sourced", "TI's data sheet"),
    "compare": ("compare, and keep or swap", "assumed", "a compare and a conditional load"),
    "divide": ("a division, inline", "derived", "instructions in GCC's C4x library"),
    "square_root": ("a square root, inline", "assumed", "a seed and two refinements"),
    "sine": ("a sine or a cosine", "assumed", "libraries take 22 to 64"),
    "arctangent": ("an arctangent", "assumed", "a division and a polynomial"),
    "exponential": ("an exponential or a logarithm", "assumed", "a polynomial"),
    "branch": ("a branch or a call", "assumed", "the pipeline's depth"),
    "dot_product": ("entering a loop", "assumed", "a repeat block and its addresses"),
    "c_arithmetic": ("a multiply-accumulate in C", "derived", "GCC's code"),
    "c_divide": ("a division in C", "derived", "GCC's code"),
    "c_square_root": ("a square root in C", "derived", "GCC's code"),
    "c_sine": ("a sine or a cosine in C", "derived", "Helios's library"),
    "c_arctangent": ("an arctangent in C", "derived", "Helios's library"),
    "c_exponential": ("an exponential or a logarithm in C", "derived", "Helios's library"),
    "c_dot_product": ("entering a loop in C", "derived", "GCC's code"),
}
ASSUMED = frozenset(name for name, (_, status, _) in COSTS.items() if status == "assumed")

# A part's suffix is its input clock in MHz, and a cycle takes two ticks of it. TI's data sheets,
# SPRS038 and SPRS031, round 1/30 µs to 33 ns.
_C44_PORTS = (1, 2, 4, 5)
PROCESSORS = {
    processor.name: processor
    for processor in (
        Processor("C40-40", 2 / 40e6),
        Processor("C40-50", 2 / 50e6),
        Processor("C40-60", 2 / 60e6),
        Processor("C44-50", 2 / 50e6, _C44_PORTS),
        Processor("C44-60", 2 / 60e6, _C44_PORTS),
    )
}
DEFAULT = PROCESSORS["C40-50"]


def other_code(code: str) -> str:
    return CODES[1 - CODES.index(code)]


def cost_name(operation: str, code: str) -> str | None:
    """The processor's field that prices an operation in this kind of code, if any does.

    The operations "assembly" and "c" are instructions that only that kind of code has.
    """
    if operation in CODES:
        return "arithmetic" if operation == code else None
    return next((name for name in (f"{code}_{operation}", operation) if name in COSTS), None)


def cost_table(processors: list[Processor]) -> Table:
    """Every cost of these processors, with where it comes from."""
    rows = []
    for name, (purpose, status, basis) in COSTS.items():
        costs = [getattr(processor, name) for processor in processors]
        changed = set(costs) != {getattr(DEFAULT, name)}
        source = "set for this board" if changed else f"{status}: {basis}"
        rows.append([name, purpose, *(f"{cost:g}" for cost in costs), source])
    columns = ["key", "what it pays for", *(p.name for p in processors), "source"]
    return Table("Costs in cycles", columns, rows)
