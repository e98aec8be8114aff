"""Sizes, rates and times as people write them: "4 MiB", "64K words", "12,5 MB/s", "500ms"."""

import re

from c40face.topology.rows import WORD_BYTES

_QUANTITY = re.compile(r"\s*\+?([.,]?\d[\d.,_'’\s]{0,40}?(?:e[-+]?\d{1,2})?)\s*([^\d\s.,].*?)?\s*")
# Digits in groups of three, as in 1,234.5 or 1.234,5. Group 1 or 3 is the mark between them.
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(,)\d{3})+(\.\d*)?|[1-9]\d{0,2}(?:(\.)\d{3})+(,\d*)?")
_SIZE = re.compile(r"([kmg]?)(i?)(b|bytes?|w|words?|bits?)")
_TIMES = {"ns": 1e-9, "us": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0}
_SPANS = dict.fromkeys(["", "/s", "/sec", "/second", "hz", "fps"], 1) | {"/min": 60, "/h": 3600}


def size(text: str) -> int:
    """Bytes. kB, MB and GB count in thousands; KiB, MiB, GiB and K or M words in 1,024s."""
    example = '"4 MiB" or "64K words"'
    number, unit = _split(text, example)
    return round(number * _bytes(unit, text, example, binary_words=True))


def rate(text: str) -> float:
    """Bytes a second."""
    number, unit = _split(text, '"12 MB/s"')
    amount = re.fullmatch(r"(.*?)(?:/s|/sec|/second|ps)", unit, re.IGNORECASE)
    return number * _bytes(amount[1] if amount else "", text, '"12 MB/s"', binary_words=False)


def seconds(text: str) -> float:
    number, unit = _split(text, '"40 ns" or "500 ms"')
    if (scale := _TIMES.get(unit.casefold())) is None:
        raise ValueError(f'"{text}" needs a unit of time: ns, us, ms, s or min')
    # 1e9 is exact as a float and 1e-9 is not, so dividing gives the nearest value.
    return number / round(1 / scale) if scale < 1 else number * scale


def frequency(text: str) -> float:
    """How many a second."""
    number, unit = _split(text, '"25/s"')
    if (span := _SPANS.get(unit.casefold())) is None:
        raise ValueError(f'"{text}" needs a unit such as /s, /min, Hz or fps')
    return number / span


def size_text(count: int) -> str:
    """A number of bytes, exactly, in the largest unit that divides it."""
    named = {"GiB": 2**30, "MiB": 2**20, "MB": 10**6, "KiB": 2**10, "kB": 10**3, "B": 1}
    return next(f"{count // unit} {name}" for name, unit in named.items() if count % unit == 0)


def rough_size(words: int) -> str:
    """A number of 32-bit words, in a unit that is easy to read."""
    size = int(words) / 256
    return f"{size:,.0f} KiB" if size < 1024 else f"{size / 1024:,.2f} MiB"


def rate_text(bytes_a_second: float) -> str:
    return f"{bytes_a_second / 1e6:.10g} MB/s"


def _split(text: str, example: str) -> tuple[float, str]:
    """A positive number and its unit. A decimal comma is a point, but "1,024" is refused."""
    wrong = ValueError(f'"{text}" is not a positive number with a unit, such as {example}')
    if len(text) > 100 or not (found := _QUANTITY.fullmatch(text)):
        raise wrong
    digits = re.sub(r"[\s_'’]", "", found[1])
    grouped = _GROUPED.fullmatch(digits)
    if grouped and len(re.findall("[.,]", digits)) > 1:
        digits = digits.replace(grouped[1] or grouped[3], "")
    elif grouped and grouped[1]:
        raise ValueError(
            f'the comma in "{text}" could mark thousands or decimals. '
            f"Write {digits.replace(',', '')} or {digits.replace(',', '.')}"
        )
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        raise wrong from None
    if not number:
        raise wrong
    return number, "".join((found[2] or "").split())


def _bytes(unit: str, text: str, example: str, *, binary_words: bool) -> float:
    if not (found := _SIZE.fullmatch(unit.lower())):
        raise ValueError(f'"{text}" needs a unit, as in {example}')
    if re.fullmatch("[KMG]i?b", unit):
        raise ValueError(f'"{text}" could be bits or bytes. Write {unit}it or {unit[:-1]}B')
    prefix, binary, item = found.groups()
    words = item.startswith("w")
    base = 1024 if binary or (words and binary_words) else 1000
    each = WORD_BYTES if words else 1 / 8 if item.startswith("bit") else 1
    return each * base ** ["", "k", "m", "g"].index(prefix)
