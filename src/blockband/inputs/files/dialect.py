"""Finding a text file's header and separator from the names that were asked for."""

import csv
import re
from dataclasses import dataclass
from typing import Any

from blockband.inputs.files.paths import match_name, matches

_SEPARATORS = ",;\t| "
_TITLE_LINES = 1000
_NUMBER = re.compile(r"[-+]?[\d.][-+\d.,eE]*")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")


@dataclass(frozen=True)
class TextOptions:
    """What the caller has settled. None leaves a question to the file."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    date_format: str | None = None
    dayfirst: bool | None = None
    na_values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.sep is not None and (len(self.sep.encode()) != 1 or self.sep in '"\r\n'):
            raise ValueError(f"sep must be one ASCII character, not {self.sep!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")


@dataclass(frozen=True)
class Header:
    sep: str
    names: list[str]
    lines: int  # up to and including it
    size: int  # of those lines, in bytes


def find_header(text: str, wanted: list[Any], sep: str | None) -> Header:
    """The first line that holds all the wanted names."""
    lines = [found[0] for found, _ in zip(_LINE.finditer(text), range(_TITLE_LINES), strict=False)]
    best: tuple[tuple[int, int], list[str]] = (0, 0), []
    # Splitting on spaces finds words in any title, so it is the last resort.
    for separators in [sep] if sep else [_SEPARATORS[:-1], _SEPARATORS[-1]]:
        for start in range(len(lines)):
            for separator in separators:
                names, taken = _record(lines[start : start + 5], separator)
                names = _uncommented(names, wanted, separator)
                if start and all(map(_NUMBER.fullmatch, names)) and _NUMBER.match(lines[0]):
                    continue  # a row of a file that has no header
                found = sum(bool(matches(name, names)) for name in wanted)
                if found == len(wanted):
                    size = len("".join(lines[: start + taken]).encode())
                    return Header(separator, names, start + taken, size)
                score = found, len(set(names) - {""}) * (separator != " ") + 1
                if any(names) and score > best[0] and (found or start < 20):
                    best = score, names
    if not best[1]:
        raise ValueError("the file is empty")
    for name in wanted:
        match_name(name, best[1])
    raise AssertionError("a line with all the names would have been the header")


def _uncommented(names: list[str], wanted: list[Any], sep: str) -> list[str]:
    """Without the # that numpy.savetxt puts before a header."""
    if not names or any(matches(name, names[:1]) for name in wanted):
        return names
    return (
        names[1:] if names[0] == "#" and sep == " " else [names[0].removeprefix("# "), *names[1:]]
    )


def _record(lines: list[str], sep: str) -> tuple[list[str], int]:
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    try:
        names = next(reader, [])
    except csv.Error:
        return [], 1
    return [name.strip() for name in names], reader.line_num
