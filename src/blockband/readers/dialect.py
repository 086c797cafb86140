"""Finding a text file's header and separator from the names that were asked for."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from blockband.inputs.names import matches, unknown_name

_SEPARATORS = ",;\t| "
_TITLE_LINES = 1000
_HEADER_LINES = 5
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
    # Splitting on spaces finds words in any title, so it is the last resort.
    rounds = [sep] if sep else [_SEPARATORS[:-1], _SEPARATORS[-1]]
    best: tuple[tuple[int, int], list[str]] = (0, 0), []
    for header in chain.from_iterable(_candidates(text, wanted, marks) for marks in rounds):
        found = sum(bool(matches(name, header.names)) for name in wanted)
        if found == len(wanted):
            return replace(header, size=len(text[: header.size].encode()))
        score = found, len(set(header.names) - {""}) * (header.sep != " ") + 1
        if any(header.names) and score > best[0] and (found or header.lines <= 20):
            best = score, header.names
    if not best[1]:
        raise ValueError("the file is empty")
    raise unknown_name(next(name for name in wanted if not matches(name, best[1])), best[1])


def _candidates(text: str, wanted: list[Any], separators: str) -> Iterator[Header]:
    """Each early line, split on each separator. Their sizes are in characters."""
    for number, line in enumerate(islice(_LINE.finditer(text), _TITLE_LINES)):
        lines = list(islice(_LINE.finditer(text, line.start()), _HEADER_LINES))
        for separator in separators:
            names, taken = _record([found[0] for found in lines], separator)
            names = _uncommented(names, wanted, separator)
            headerless = number and _NUMBER.match(text) and all(map(_NUMBER.fullmatch, names))
            if not headerless:
                yield Header(separator, names, number + taken, lines[taken - 1].end())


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
