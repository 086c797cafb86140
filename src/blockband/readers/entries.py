"""Turning entries of text into numbers and labels, however they are spelled."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from blockband.core.errors import Advice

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
NOT_A_NUMBER = "is not a number"
IF_MISSING = Advice.naming("if it means missing, add it to {}", "na_values", "--na")
ONE_WAY = Advice.plain("write them all one way")
_THOUSANDS = {".": "[ '’,]", ",": "[ '’.]"}  # by decimal mark
_DIGITS = r"[-+−]?[\d.,' ]*\d[.,]?"
# Spellings that are refused, since each reads more than one way: what it is, and a plain one.
_FORMS = {
    rf"{_DIGITS} ?(?:[kKMBGT]|bn|mn|m)": ("has a suffix for its magnitude", "73400 for 73.4K"),
    rf"\(\W?{_DIGITS}\W?\)": ("is in an accountant's parentheses", "-1.62 for (1.62)"),
    rf"{_DIGITS} ?[-−]": ("has a trailing minus sign", "-1.62 for 1.62-"),
    rf"-?[$€£¥₹] ?{_DIGITS}|{_DIGITS} ?[$€£¥₹]": ("has a currency sign", "5 for $5"),
    rf"[<>≤≥~]=? ?{_DIGITS}": ("is a limit or an estimate", "0.5 for <0.5"),
    r"-?\d+ days?,? \+?[\d:.]+": ("is a duration, which only x may be", "90 for 0 days 00:01:30"),
    r"0[xX][\da-fA-F]+": ("is hexadecimal", "31 for 0x1F"),
    rf"{_DIGITS} ?[^\d\s.,:/-]\D*": ("has a unit or other text after it", "12 for 12 kg"),
}
_UNSEEN = {**dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f"), " "), 0x200B: "", 0xFEFF: ""}
_WORDS = {"true": "1", "false": "0"}


class BadEntry(Exception):
    """An entry, by its index in the piece, and what is wrong with it."""

    def __init__(self, index: int, fault: str, advice: Advice | None = None) -> None:
        self.index = index
        self.fault = fault
        self.advice = advice


class Ambiguous(BadEntry):
    """An entry that reads two ways, unless another part of the file shows which."""


class Conventions:
    """How the file writes decimals and dates: as the caller said, or as its entries have shown."""

    def __init__(self, decimal: str | None, dayfirst: bool | None) -> None:
        self.offsets: set[Any] | None = None  # from UTC, which are collected if this is a set
        given = {"decimal": decimal, "dayfirst": dayfirst}
        self.known: dict[str, Any] = {
            question: value for question, value in given.items() if value is not None
        }

    def learn(self, question: str, answer: Any) -> Any:
        """The answer that holds, which is the first one given."""
        return self.known.setdefault(question, answer)


def _tidied(entries: Any, missing: Sequence[str], any_case: bool = False) -> Any:
    """Without surrounding space, and null where an entry spells a missing value."""
    entries = pc.utf8_trim_whitespace(entries)
    spellings = pa.array([spelling.strip() for spelling in missing], pa.string())
    fold = pc.utf8_lower if any_case else lambda texts: texts
    return pc.if_else(pc.is_in(fold(entries), fold(spellings)), None, entries)


def present(entries: Any, na_values: Sequence[str]) -> Any:
    """Those of a column of numbers or times, tidied."""
    return _tidied(entries, [*MISSING, "None", *na_values], any_case=True)


def as_label_texts(entries: Any, if_padded: Sequence[str], missing: Sequence[str]) -> Any:
    """With one spelling for each label: 3.0 is 3, and spaces and accents take one Unicode form.

    Arrow has seen the quotes, so it has judged the spellings `if_padded` where they stand alone.
    """
    if first(pc.string_is_ascii(entries), False) >= 0:
        encoded = entries.dictionary_encode()
        seen = (label.translate(_UNSEEN) for label in encoded.dictionary.to_pylist())
        entries = pa.array([unicodedata.normalize("NFC", s) for s in seen]).take(encoded.indices)
    bare = _tidied(pc.ascii_rtrim(entries, "\0"), missing)  # as fixed-width exports pad them
    if first(padded := pc.not_equal(bare, entries)) >= 0:
        bare = pc.if_else(padded, _tidied(bare, if_padded), bare)
    if first(pc.ends_with(bare, ".0")) >= 0:
        bare = _tidied(pc.replace_substring_regex(bare, r"^(-?\d+)\.0$", r"\1"), missing)
    return bare


def without_numbers(values: Any, missing: Sequence[str], conventions: Conventions) -> Any:
    """With nulls for a code such as -999, however it was spelled."""
    for spelling in missing if not pa.types.is_temporal(values.type) else ():
        if (code := _code(spelling, conventions.known.get("decimal", "."))) is not None:
            values = pc.if_else(pc.equal(values.cast(pa.float64(), safe=False), code), None, values)
    return values


@lru_cache(maxsize=64)
def _code(spelling: str, decimal: str) -> float | None:
    """Read with the file's decimal mark or, if that makes no number of it, with the other."""
    for mark in () if spelling.strip().lower() in _WORDS else (decimal, ".", ","):
        with suppress(BadEntry):
            entry = pa.array([spelling.strip()])
            return float(as_numbers(entry, Conventions(mark, None), True)[0].as_py())
    return None


def matching(entries: Any, pattern: str) -> Any:
    return pc.match_substring_regex(entries, f"^(?:{pattern})$")


def first(found: Any, value: bool = True) -> int:
    """The index of the first entry that is `value`, or −1."""
    return int(pc.index(found, value).as_py())


def share_of(found: Any, if_none: float = 0) -> float:
    """Among the answers that are not null."""
    share = pc.mean(found.cast(pa.int8())).as_py()
    return if_none if share is None else float(share)


def _number_pattern(decimal: str) -> str:
    marks = _THOUSANDS[decimal]
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{marks}\d{{3}})+|[1-9]\d?(?:{marks}\d\d)+{marks}\d{{3}}"
    point = f"[{decimal}]"
    return rf"[-+]?(?:(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?|inf|infinity)"


def _spelled_plainly(entries: Any) -> Any:
    entries = pc.replace_substring(pc.utf8_lower(entries), "−", "-")
    entries = pc.replace_substring_regex(entries, "[\u00a0\u202f\u2009]", " ")
    if first(wide := pc.match_substring_regex(entries, "^[＋-９]+$")) >= 0:
        entries = pc.if_else(wide, pc.utf8_normalize(entries, "NFKC"), entries)
    entries = pc.replace_substring_regex(entries, r"(\.\d*)d([-+]\d+)$", r"\1e\2")  # Fortran's
    for word, digit in _WORDS.items():
        entries = pc.if_else(pc.equal(entries, word), digit, entries)
    return entries


def are_numbers(entries: Any) -> Any:
    either = "|".join(map(_number_pattern, ".,"))
    return matching(_spelled_plainly(entries), f"(?:{either})(?: ?%)?")


def share_of_numbers(entries: Any) -> float:
    return share_of(are_numbers(entries), if_none=1)


def as_numbers(entries: Any, conventions: Conventions, point_is_usual: bool) -> Any:
    """Integers if all are, or else floats. If `point_is_usual`, 1.234 alone is not ambiguous."""
    if conventions.known.get("decimal", "." if point_is_usual else None) == ".":
        with suppress(pa.ArrowInvalid):
            return _plain_numbers(entries, conventions)
    written, entries = entries, _spelled_plainly(entries)
    fits = {mark: matching(entries, _number_pattern(mark)) for mark in ".,"}
    if (index := first(pc.or_(*fits.values()), False)) >= 0:
        raise _no_number(index, written[index].as_py())
    misfits = {index: mark for mark, fit in fits.items() if (index := first(fit, False)) >= 0}
    if misfits:
        conventions.learn("decimal", "," if misfits[min(misfits)] == "." else ".")
    decimal = conventions.known.get("decimal")
    if decimal is None:
        marked = pc.match_substring_regex(entries, "," if point_is_usual else "[.,]")
        if (index := first(marked)) >= 0:
            advice = Advice.naming("say which with {}", "decimal")
            raise Ambiguous(index, "may have a decimal mark or a thousands mark", advice)
        dotted = first(pc.match_substring(entries, ".")) >= 0
        decimal = conventions.learn("decimal", ".") if dotted else "."
    if (index := first(fits[decimal], False)) >= 0:
        fault = f"is not a number where the decimal mark is {decimal!r}"
        raise BadEntry(index, fault, Advice.plain("write all the numbers with one mark"))
    entries = pc.replace_substring_regex(entries, f"^[+]|{_THOUSANDS[decimal]}", "")
    entries = pc.replace_substring(entries, ",", ".")
    try:
        return entries.cast(pa.int64())
    except pa.ArrowInvalid:
        return entries.cast(pa.float64())


def _no_number(index: int, entry: str) -> BadEntry:
    for pattern, (form, example) in _FORMS.items():
        if re.fullmatch(pattern, entry[:60]):
            return BadEntry(index, form, Advice.plain(f"write plain numbers, such as {example}"))
    return BadEntry(index, NOT_A_NUMBER, IF_MISSING)


def _plain_numbers(entries: Any, conventions: Conventions) -> Any:
    """Spelled as Arrow reads them, which needs no pattern."""
    floats = entries.cast(pa.float64())  # even for integers, among which Arrow would accept 0x1F
    if first(pc.match_substring(entries, ".")) < 0:
        return entries.cast(pa.int64())
    if conventions.learn("decimal", ".") != ".":
        raise pa.ArrowInvalid("another piece has just shown a decimal comma")
    return floats
