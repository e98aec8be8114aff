"""The instructions that a block takes on a C40, in hand-written assembly and in compiled C.

The rules for C were chosen to fit GCC 3.4.6's best code for the C40. Those for assembly and for
memory follow TI's data sheet. Every number is one word, and a complex one two.

An index that depends on data costs 2 cycles. In C, several accesses to an array with a stride above
1 cost 1 a round. In assembly, entering a `while` or a fixed loop of up to 8 rounds is free, and
going round a `while` costs 2.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

from c40face.topology.clock.counting.flow import Block, Line, Value
from c40face.topology.clock.counting.kinds import COMPLEX

Price = Mapping[str, float]  # by the names of `kernels.work.OPERATIONS`

FUNCTION: Price = {"c": 5}  # entering and leaving the function that is counted
CALL: Price = {"branch": 2, "c": 10}  # with its arguments and its return
BRANCH: Price = {"branch": 1}
SELECT: Price = {"assembly": 1, "c": 1}  # a conditional load, in place of a branch
ENTER_LOOP: Price = {"dot_product": 1}
ENTER_IN_C: Price = {"c": 13}  # a loop that assembly need not set up: a `while`, or one unrolled
ROUND_WITH_BRANCH: Price = {"c": 5}  # each round of a loop that branches: it has no repeat block
ROUND_OF_WHILE: Price = {"assembly": 2, "c": 5}

# Instructions of one cycle: for the multiplier, for the adder beside it, and all others.
_MULTIPLY, _ADD, _OTHER = _SLOTS = "multiply", "add", "other"
INSTRUCTIONS: dict[str, Price] = {
    **{name: {} for name in ("free", "merge", "load", "store")},
    **{name: {_ADD: 1} for name in ("add", "subtract")},
    **{name: {_MULTIPLY: 1} for name in ("multiply", "square")},
    **{name: {_OTHER: 1} for name in ("negate", "absolute", "shift_left", "bits", "test")},
    **{name: {_OTHER: 1} for name in ("convert", "move", "select")},
    **{name: {name: 1} for name in ("divide", "square_root", "sine", "arctangent", "exponential")},
    "index": {_OTHER: 2},
    "rounding": {_OTHER: 2},
    "extreme": {"compare": 1},
    "place": {"compare": 1, _OTHER: 1},
    "clip": {"compare": 2},
    "quotient": {"divide": 1, _OTHER: 4},
    "whole_quotient": {_OTHER: 40},  # the chip has no integer division: a step for each bit
    "power": {"exponential": 2, _MULTIPLY: 1},
    "hypot": {_MULTIPLY: 2, _ADD: 1, "square_root": 1},
    "tangent": {"sine": 2, "divide": 1},
    "angle": {"arctangent": 1, "divide": 1},
    "arcsine": {"arctangent": 1, "divide": 1, "square_root": 1, _MULTIPLY: 1, _ADD: 1},
    "hyperbolic": {"exponential": 1, "divide": 1, _ADD: 2},
}
# For complex operands, or a complex divisor. Any other complex operation is done twice.
_ON_COMPLEX: dict[str, Price] = {
    **{name: {_MULTIPLY: 4, _ADD: 2} for name in ("multiply", "square")},
    "divide": {_MULTIPLY: 8, _ADD: 3, "divide": 1},
    "absolute": INSTRUCTIONS["hypot"],
    "exponential": {"exponential": 1, "sine": 2, _MULTIPLY: 2},
}


def block_work(block: Block) -> Iterator[tuple[Line, Price]]:
    """The work of one run of a block, with the line that each part stands for."""
    yield from block.charges
    counts = [(value, _instructions(value)) for value in block.values]
    singles = [sum(each.get(slot, 0) for slot in _SLOTS) for _, each in counts]
    moves = [value.kind.words * _is_move(value) for value in block.values]
    # Assembly's saving is shared among the lines, since it comes from pairing their instructions.
    in_c = sum(singles) + sum(moves)
    share = _in_assembly(block, [each for _, each in counts]) / max(in_c, 1)
    for (value, each), single, move in zip(counts, singles, moves, strict=True):
        named = {name: count for name, count in each.items() if name not in _SLOTS}
        yield value.line, named | {"c": single + move, "assembly": (single + move) * share}
    # The compiler steps an address register by itself, where several accesses share a long stride.
    stepped = sum(len(skips) > 1 and any(skips) for skips in block.strides.values())
    if stepped and (lines := [v.line for v in block.values if v.operation in ("load", "store")]):
        yield lines[0], {"c": stepped}


def accesses(block: Block, operation: str) -> Counter[int]:
    """The words that one run of a block moves by "load" or by "store", for each array's home."""
    words: Counter[int] = Counter()
    for value in block.values:
        if value.operation == operation:
            words[value.kind.home] += value.kind.words
    return words


def _instructions(value: Value) -> Price:
    operands = value.args[1:] if value.operation == "divide" else value.args
    sorts = {arg.kind.sort for arg in operands}
    if sorts == {COMPLEX} and value.operation in _ON_COMPLEX:
        return _ON_COMPLEX[value.operation]
    return {name: n * value.kind.words for name, n in INSTRUCTIONS[value.operation].items()}


def _is_move(value: Value) -> bool:
    """Whether C spends a load or store instruction on it. A load with one user is its operand."""
    if value.operation != "load":
        return value.operation == "store"
    (user, *others) = value.users or [None]
    if others or not user or user.block is not value.block or value.kind.sort == COMPLEX:
        return True
    return not INSTRUCTIONS[user.operation] or user.operation == "index"


def _in_assembly(block: Block, counts: list[Price]) -> float:
    """The cycles of a block's one-cycle instructions, when they are paired by hand.

    A multiply pairs with an add, and what is left with a store. Loads are free, up to two accesses
    to memory a cycle.
    """
    multiplies, adds, others = (sum(each.get(slot, 0) for each in counts) for slot in _SLOTS)
    loads, stores = (accesses(block, operation).total() for operation in ("load", "store"))
    unpaired = abs(multiplies - adds) + others
    longer = sum(name not in _SLOTS for each in counts for name in each)  # such as divisions
    return max(min(multiplies, adds) + max(unpaired, stores), (loads + stores) / 2 - longer)
