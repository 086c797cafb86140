"""Turning cells of text into numbers and labels, however they are spelled."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

MISSING = (
    "",
    "NA",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "-nan",
    "NULL",
    "null",
    "#N/A",
    "<NA>",
    "NaT",
    r"\N",
)
NOT_A_NUMBER = "is not a number; if it means missing, add it to na_values= (--na)"
_WORDS = {"true": "1", "false": "0"}


class BadCell(Exception):
    """A cell, by its index in the block, and what is wrong with it."""

    def __init__(self, index: int, fault: str) -> None:
        self.index, self.fault = index, fault


class Ambiguous(BadCell):
    """A cell that reads two ways, unless another part of the file shows which."""


class Conventions:
    """How the file writes decimals and dates: as the caller said, or as its cells have shown."""

    def __init__(self, decimal: str | None, dayfirst: bool | None) -> None:
        given = {"decimal": decimal, "dayfirst": dayfirst}
        self.known: dict[str, Any] = {
            key: value for key, value in given.items() if value is not None
        }

    def learn(self, question: str, answer: Any) -> Any:
        """The answer that holds, which is the first one given."""
        return self.known.setdefault(question, answer)


def tidied(cells: Any, missing: Sequence[str], any_case: bool = False) -> Any:
    """Without surrounding space, and null where a cell spells a missing value."""
    cells, spellings = pc.utf8_trim_whitespace(cells), pc.utf8_trim_whitespace(pa.array(missing))
    fold = pc.utf8_lower if any_case else lambda texts: texts
    return pc.if_else(pc.is_in(fold(cells), fold(spellings)), None, cells)


def as_label_texts(cells: Any, missing: Sequence[str]) -> Any:
    """With one spelling for each label: 3.0 is 3, and accents take one Unicode form."""
    cells = tidied(cells, missing)
    if first(pc.ends_with(cells, ".0")) >= 0:
        cells = tidied(pc.replace_substring_regex(cells, r"^(-?\d+)\.0$", r"\1"), missing)
    if first(pc.string_is_ascii(cells), False) < 0:
        return cells
    encoded = cells.dictionary_encode()
    labels = [unicodedata.normalize("NFC", label) for label in encoded.dictionary.to_pylist()]
    return pa.array(labels).take(encoded.indices)


def without_numbers(values: Any, missing: Sequence[str], conventions: Conventions) -> Any:
    """With nulls for a code such as -999, however it was spelled."""
    for spelling in missing if not pa.types.is_timestamp(values.type) else ():
        if (code := _code(spelling, conventions.known.get("decimal", "."))) is not None:
            values = pc.if_else(pc.equal(values.cast(pa.float64(), safe=False), code), None, values)
    return values


@lru_cache(maxsize=64)
def _code(spelling: str, decimal: str) -> float | None:
    """Read with the file's decimal mark or, if that makes no number of it, with the other."""
    for mark in () if spelling.strip().lower() in _WORDS else (decimal, ".", ","):
        with suppress(BadCell):
            cell = pa.array([spelling.strip()])
            return float(as_numbers(cell, Conventions(mark, None), True)[0].as_py())
    return None


def matching(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def first(found: Any, value: bool = True) -> int:
    """The index of the first cell that is `value`, or −1."""
    return int(pc.index(found, value).as_py())


def _number_pattern(decimal: str) -> str:
    marks = "[ '’" + ("," if decimal == "." else ".") + "]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{marks}\d{{3}})+|[1-9]\d?(?:{marks}\d\d)+{marks}\d{{3}}"
    point = f"[{decimal}]"
    return rf"[-+]?(?:(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?|inf|infinity)"


def _spelled_plainly(cells: Any) -> Any:
    cells = pc.replace_substring(pc.utf8_lower(cells), "−", "-")
    cells = pc.replace_substring_regex(cells, "[\u00a0\u202f\u2009]", " ")
    for word, digit in _WORDS.items():
        cells = pc.if_else(pc.equal(cells, word), digit, cells)
    return cells


def are_numbers(cells: Any) -> Any:
    return matching(_spelled_plainly(cells), f"{_number_pattern('.')}|{_number_pattern(',')}")


def share_of_numbers(cells: Any) -> float:
    share = pc.mean(are_numbers(cells).cast(pa.int8())).as_py()
    return 1.0 if share is None else float(share)


def as_numbers(cells: Any, conventions: Conventions, point_is_usual: bool) -> Any:
    """Integers if all are, or else floats. If `point_is_usual`, 1.234 alone is not ambiguous."""
    if conventions.known.get("decimal", "." if point_is_usual else None) == ".":
        with suppress(pa.ArrowInvalid):
            return _plain_numbers(cells, conventions)
    cells = _spelled_plainly(cells)
    fits = {mark: matching(cells, _number_pattern(mark)) for mark in ".,"}
    if (index := first(pc.or_(*fits.values()), False)) >= 0:
        raise BadCell(index, NOT_A_NUMBER)
    misfits = {index: mark for mark, fit in fits.items() if (index := first(fit, False)) >= 0}
    if misfits:
        conventions.learn("decimal", "," if misfits[min(misfits)] == "." else ".")
    decimal = conventions.known.get("decimal")
    if decimal is None:
        if (
            index := first(pc.match_substring_regex(cells, "," if point_is_usual else "[.,]"))
        ) >= 0:
            fault = (
                "may have a decimal mark or a thousands mark; say which with decimal= (--decimal)"
            )
            raise Ambiguous(index, fault)
        dotted = first(pc.match_substring(cells, ".")) >= 0
        decimal = conventions.learn("decimal", ".") if dotted else "."
    if (index := first(fits[decimal], False)) >= 0:
        raise BadCell(index, f"is not a number where the decimal mark is {decimal!r}")
    cells = pc.replace_substring_regex(
        cells, "^[+]|[ '’" + ("," if decimal == "." else ".") + "]", ""
    )
    cells = pc.replace_substring(cells, ",", ".")
    try:
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return cells.cast(pa.float64())


def _plain_numbers(cells: Any, conventions: Conventions) -> Any:
    """Spelled as Arrow reads them, which needs no pattern."""
    floats = cells.cast(pa.float64())  # even for integers, among which Arrow would accept 0x1F
    if first(pc.match_substring(cells, ".")) < 0:
        return cells.cast(pa.int64())
    if conventions.learn("decimal", ".") != ".":
        raise pa.ArrowInvalid("another block has just shown a decimal comma")
    return floats
