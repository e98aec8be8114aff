"""Counted cycles: against a real compiler, against closed forms, and what is refused."""

import csv
import math
import pickle
import runpy
from typing import NamedTuple

import numba
import numpy as np
import pytest

from c40face import Machine, UsageError, cycles, load_board

RANDOM = np.random.default_rng(0)
TABLE = np.arange(8.0)
TAPS = 3


def floats(*shape):
    return RANDOM.uniform(0.1, 1, shape).astype(np.float32)


def slope(function, arguments, **settings):
    """The cycles that each further number takes."""
    small, large = (cycles(function, *arguments(n), **settings) for n in (100, 300))
    return (large - small) / 200


def one(n):
    return (floats(n),)


def two(n):
    return floats(n), floats(n)


def dot(a, b):
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def scale(a, b):
    for i in range(len(a)):
        b[i] = 2 * a[i]


@pytest.fixture(scope="module")
def loops(data):
    folder = data / "loops"
    rows = csv.DictReader((folder / "cycles.csv").read_text().splitlines())
    cases = runpy.run_path(str(folder / "loops.py"))["CASES"]
    return {row["name"]: (*cases[row["name"]], int(row["cycles"])) for row in rows}


def test_c_agrees_with_a_real_compiler(loops):
    errors = {name: cycles(f, *args()) / real - 1 for name, (f, args, real) in loops.items()}
    print({name: f"{error:+.1%}" for name, error in errors.items()})
    assert len(errors) >= 18
    assert max(map(abs, errors.values())) < 0.1
    assert np.mean(np.abs(list(errors.values()))) < 0.03


def test_an_fft_in_assembly_takes_what_tuned_code_did(loops):
    fft, arguments, _ = loops["fft1024"]
    re, im, *rest = arguments()
    expected = np.fft.fft(re + 1j * im)
    assert 1e-3 < cycles(fft, re, im, *rest, code="assembly") * 40e-9 < 3e-3
    assert re + 1j * im == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("function", [dot, numba.njit(dot)])
def test_a_dot_product(function):
    a, b = two(1000)
    counted = cycles(function, a, b, code="assembly")
    assert counted == 1011 and cycles(function, a, b) == 2019
    assert counted.compiled and counted.value == pytest.approx(a @ b)


@pytest.mark.parametrize("waits", [0, 1, 3])
def test_closed_forms_for_wait_states(waits):
    outside = {"on_chip": False, "wait_states": waits}
    assert slope(dot, two, code="assembly", **outside) == 1 + waits  # an array on each bus
    assert slope(dot, two, **outside) == 2 + waits
    assert slope(scale, two, code="assembly", **outside) == 1 + waits + (1 + waits)
    assert slope(lambda a: dot(a[1:], a[:-1]), one, **outside) == 2 + 2 * waits
    assert slope(dot, two, wait_states=waits) == 2


def fir(x, taps):
    y = np.empty(len(x) - len(taps))
    for i in range(len(y)):
        total = 0.0
        for k in range(len(taps)):
            total += taps[k] * x[i + k]
        y[i] = total
    return y


@pytest.mark.parametrize(("size", "reads", "writes"), [(500, 0, 0), (1500, 0, 1), (5000, 20, 1)])
def test_the_chip_holds_what_is_used_most_and_fits(size, reads, writes):
    args = floats(size + 20), floats(20)
    waiting = cycles(fir, *args, on_chip="auto", wait_states=2) - cycles(fir, *args)
    assert waiting == size * (2 * reads + 3 * writes)


@pytest.mark.parametrize("code", ["assembly", "c"])
def test_a_node_prices_what_was_counted(code):
    args = floats(5000), floats(20)
    machine = Machine(load_board("chain:1", code=code, wait_states=2))
    with machine.batch(), machine.stage("filter"):
        machine.work(0, 0, cycles(fir, *args))
    expected = cycles(fir, *args, code=code, on_chip="auto", wait_states=2)
    assert machine.timing().stage("filter").cycles == expected


@pytest.mark.parametrize(
    ("function", "assembly", "c"),
    [
        (lambda a, b: a @ b, 1, 2),
        (lambda a, b: np.dot(a, b), 1, 2),
        (lambda a, b: a.dot(b), 1, 2),
        (lambda a, b: np.sum(a * b), 1, 2),
        (lambda a, b: np.abs(a - b).sum(), 3, 3),
        (lambda a, b: ((a - b) ** 2).mean(), 2, 3),
        (lambda a, b: np.linalg.norm(a), 1, 3),
        (lambda a, b: 3 * a + b, 2, 3),
        (lambda a, b: a / b, 9, 10),
        (lambda a, b: np.sqrt(a), 12, 14),
        (lambda a, b: np.exp(a), 26, 68),
        (lambda a, b: np.where(a > b, a, 0), 2, 4),
        (lambda a, b: a.max(), 2, 2),
        (lambda a, b: np.zeros(len(a)), 1, 1),
        (lambda a, b: a[::2].copy(), 0.5, 1),
        (lambda a, b: a.reshape(-1, 10).sum(axis=1), 2.1, 2.4),
        (lambda a, b: a.reshape(-1, 10) @ b[:10], 2.1, 3.4),
        (lambda a, b: np.convolve(a, b[:5], "same"), 16, 24),
        (lambda a, b: (a.reshape(-1, 10).T, a[3:], len(b)), 0, 0),
    ],
)
def test_numpy_costs_what_its_loop_would(function, assembly, c):
    assert [slope(function, two, code=code) for code in ("assembly", "c")] == [assembly, c]
    args = two(100)
    np.testing.assert_equal(cycles(function, *args).value, function(*args))


def in_place(a, b):
    a += b
    a[:] = 0
    b[b > 2] = 1
    b[1:] *= 2


def test_arrays_are_written_in_place():
    a, b = two(10)
    doubled = 2 * b[1:]
    cycles(in_place, a, b)
    assert not a.any() and (b[1:] == doubled).all()
    assert slope(in_place, two) == 2 + 1 + (2 + 1) + 2


def collatz(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def first_above(a, limit=0.5):
    for i, number in enumerate(a):
        if number > limit:
            return i
    return -1


def some_sines(a):
    total = 0.0
    for number in a:
        if number < 0:
            continue
        total += math.sin(number)
    return total


def test_only_the_path_that_was_taken_counts():
    assert cycles(collatz, 27).value == 111
    assert cycles(collatz, 64) - cycles(collatz, 32) == cycles(collatz, 4) - cycles(collatz, 2) > 5
    a = np.zeros(1000)
    a[10] = 1
    assert cycles(first_above, a) == cycles(first_above, a[:11]) < cycles(first_above, a, 2) / 50
    signs = np.array([1.0, -1, 1, -1])
    assert cycles(some_sines, abs(signs)) - cycles(some_sines, signs) == 2 * (64 + 1)


def fibonacci(n):
    if n < 2:
        return n
    return fibonacci(n - 1) + fibonacci(n - 2)


fast_dot = numba.njit(dot)


def rows_by(matrix, vector):
    out = np.zeros(len(matrix))
    for i in numba.prange(len(matrix)):
        out[i] = fast_dot(matrix[i], b=vector)
    return out


def test_calls_are_followed():
    assert cycles(fibonacci, 12).value == 144
    assert cycles(fibonacci, 12) / cycles(fibonacci, 11) == pytest.approx(1.618, abs=0.02)
    assert slope(rows_by, lambda n: (floats(n, 50), floats(50))) == 1 + 18 + 114 + 1 + 5


def window(image):
    out = np.empty(len(image) - TAPS)
    for i in range(len(out)):
        total = 0.0
        for k in range(TAPS):
            total += image[i + k] * TABLE[k]
        out[i] = total
    return out


def test_assembly_unrolls_small_loops_and_globals_may_change(monkeypatch):
    assert [slope(window, one, code=code) for code in ("assembly", "c")] == [4, 21]
    monkeypatch.setitem(globals(), "TAPS", 2)
    monkeypatch.setitem(globals(), "TABLE", np.ones(2))
    assert cycles(window, np.arange(4.0)).value.tolist() == [1, 3]
    assert slope(window, one, code="assembly") == 3


def test_what_does_not_change_in_a_loop_is_worked_out_once():
    def rotated(a, angle):
        for i in range(len(a)):
            a[i] *= math.cos(angle)

    assert slope(rotated, lambda n: (floats(n), 0.5)) == 2


def test_closures_of_one_function_share_their_code():
    def scaler(factor, offsets):
        def scaled(a):
            total = 0.0
            for x, offset in zip(a, offsets):  # noqa: B905
                total += factor * x + offset
            return total

        return scaled

    first, second = (cycles(scaler(k, np.full(2, k)), np.ones(2)) for k in (2.0, 3.0))
    assert (first.value, second.value) == (8, 12)
    assert first._program is second._program and first.compiled


class Filter:
    def __init__(self, taps):
        self.taps, self.gain = floats(taps), 2

    def once(self, x):
        return self.gain * dot(x, self.taps)

    def twice(self, x):
        return self.once(x) + self.once(x)


class Pair(NamedTuple):
    a: np.ndarray
    b: np.ndarray


def test_methods_tuples_and_functions_as_arguments():
    own, x = Filter(30), floats(30)
    assert cycles(own.twice, x).value == pytest.approx(4 * x @ own.taps)
    assert slope(lambda pair: pair.a @ pair[1], lambda n: (Pair(*two(n)),)) == 2
    assert slope(lambda f, a: f(a, a), lambda n: (fast_dot, floats(n))) == 2


def either(a, weights=None, how="sum"):
    if weights is not None:
        return a @ weights
    if how == "sum":
        return a.sum()
    return a.reshape(-1, 2, 2).max(axis=(1, 2)) / 2


def digits(numbers):
    total = 0
    for i, j in np.ndindex(len(numbers), 2):
        total += divmod(numbers[i], 10)[j]
    return total


def test_options_lists_and_axes():
    assert [slope(either, make) for make in (one, two)] == [1, 2]
    assert slope(either, lambda n: (floats(n), None, "max")) == 2 + (13 + 1 + 2) / 4
    assert cycles(digits, [12, 34]).value == 10


def test_complex_numbers():
    def spun(n):
        return (floats(n) + 1j,) * 2

    assert [slope(dot, spun, code=code) for code in ("assembly", "c")] == [4, 12]


def test_what_numba_cannot_compile_still_runs():
    def norms(blocks):
        total = 0.0
        for block in blocks:
            total += block.max(axis=0).sum()
        return total

    counted = cycles(norms, np.ones((2, 3, 4)))
    assert (counted.value, counted.compiled) == (8, False)


def test_the_costliest_lines():
    counted = cycles(fir, floats(500), floats(50))
    first = fir.__code__.co_firstlineno
    assert [line - first for _, line in counted.lines][:2] == [5, 4]
    assert sum(counted.lines.values()) == pytest.approx(counted, abs=5)
    assert "total += taps[k] * x[i + k]" in str(counted.table())
    assert pickle.loads(pickle.dumps(counted)) == counted


def test_an_error_in_the_function_is_its_own():
    with pytest.raises(IndexError):
        cycles(dot, floats(5), floats(4))


def by_library(a):
    a += 1
    return np.fft.fft(a)


def by_list(a):
    a += 1
    return [x for x in a]  # noqa: C416


def by_sorting(a):
    a += 1
    return sorted(a)


def by_trying(a):
    a += 1
    with np.errstate():
        return a


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (by_library, "np.fft.fft"),
        (by_list, "for x in a"),
        (by_sorting, "sorted"),
        (by_trying, "with"),
    ],
)
def test_what_cannot_be_counted_is_refused_before_it_runs(function, named):
    a, line = np.zeros(4), function.__code__.co_firstlineno + 2
    with pytest.raises(UsageError, match=f"test_counting.py, line {line}: cannot count `.*{named}"):
        cycles(function, a)
    assert not a.any()


@pytest.mark.parametrize(
    ("function", "settings", "cause"),
    [
        (np.sum, {}, "give a Python function"),
        (eval("lambda a: a"), {}, "its source is not in"),
        (dot, {}, "missing a required argument"),
        (some_sines, {"code": "fortran"}, "assembly"),
        (some_sines, {"wait_states": -1}, "wait_states"),
        (some_sines, {"on_chip": "yes"}, "on_chip"),
    ],
)
def test_wrong_calls(function, settings, cause):
    with pytest.raises(UsageError, match=cause):
        cycles(function, floats(3), **settings)


def test_arguments_by_keyword_are_counted_or_refused():
    assert cycles(lambda n: np.zeros(shape=n), 50) == cycles(lambda n: np.zeros(n), 50) > 50
    with pytest.raises(UsageError, match="with an array given by keyword"):
        cycles(lambda x: np.sum(a=x), np.ones(3))
