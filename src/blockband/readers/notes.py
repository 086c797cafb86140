"""Telling the caller what was left out of a file, or taken for granted about it."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from blockband.core.errors import Advice
from blockband.readers.options import KEEPABLE

_LISTED_LINES = 5
_LEFT_OUT_AS = {
    "title": "as standing above the table",
    "comment": "as a comment",
    "units": "as units",
    "header": "as a repeat of the header",
    "total": "as a total",
    "footer": "as a footer",
    "bad": "as unreadable",
}


class FileWarning(UserWarning):
    """Something that was left out of a file, or taken for granted about it.

    Attributes:
        file: Its path, or None for a stream or for all the files.
        kind: For lines, "title", "comment", "units", "header", "total", "footer" or "bad";
            "fitted" for lines that `bad_lines="fit"` padded or cut;
            "percent" for a column with that sign; "labels" for two that look alike; "file" for a
            whole file.
        lines: The number of every line that was left out or fitted, counting from 1.
    """

    def __init__(
        self, file: str | None, kind: str, words: Advice, lines: Sequence[int] = ()
    ) -> None:
        super().__init__(file, kind, words, lines)
        self.file = file
        self.kind = kind
        self.lines = tuple(lines)

    def __str__(self) -> str:
        return f"{self.file}: " * bool(self.file) + str(self.args[2].in_python)


Notify: TypeAlias = Callable[[FileWarning], None]


def for_command(note: FileWarning) -> str:
    return f"{note.file}: " * bool(note.file) + str(note.args[2].in_command)


def lines_left_out(file: str | None, kind: str, lines: Sequence[int]) -> FileWarning:
    plural = "s" * (len(lines) > 1)
    listed = ", ".join(map(str, lines[:_LISTED_LINES])) + ", …" * (len(lines) > _LISTED_LINES)
    fate = "padded or cut to fit" if kind == "fitted" else f"left out {_LEFT_OUT_AS[kind]}"
    fact = f"{len(lines):,} line{plural} {fate} (line{plural} {listed})"
    words = Advice.plain(fact)
    if kind in KEEPABLE:
        effect = "reads such lines as rows"
        words = Advice(f'{fact}; keep="{kind}" {effect}', f"{fact}; --keep {kind} {effect}")
    return FileWarning(file, kind, words, lines)


def file_left_out(file: str | None, reason: str) -> FileWarning:
    return FileWarning(file, "file", Advice.plain(f"left out, since {reason}"))


def in_percent(file: str | None, column: str) -> FileWarning:
    words = Advice.plain(f"column {column!r} is in percent: 1.5% is read as 1.5")
    return FileWarning(file, "percent", words)


def alike_labels(first: str, second: str) -> FileWarning:
    fact = f"{first!r} and {second!r} are separate groups; if they are one, spell them one way"
    return FileWarning(None, "labels", Advice.plain(fact))
