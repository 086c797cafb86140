"""What every reader gives: stretches of rows that can be read again."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from blockband.inputs.selection import Selection
from blockband.inputs.table import Table
from blockband.readers.notes import Notify
from blockband.readers.options import TextOptions
from blockband.readers.spool import Spool
from blockband.readers.zones import Zone

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


class Part(NamedTuple):
    """A stretch of rows. `read(x_only)` gives one or more tables, of x and the groups if so."""

    rows: int
    read: Callable[[bool], Iterable[Table]]


@dataclass(frozen=True)
class Reading:
    """What the readers of one call share."""

    selection: Selection
    text: TextOptions
    zone: Zone
    by_file: bool
    refuses_missing: bool
    each: Mapper  # maps work over threads
    spool: Spool
    report: Callable[[str], None]
    notify: Notify
    check: Callable[[Table], None]  # is shown the first rows, before the others are read

    def kept(self, table: Table) -> Part:
        return spooled(table, self.spool)


def spooled(table: Table, spool: Spool) -> Part:
    """For rows that can be read only once."""
    load = spool.keep(table)

    def read(x_only: bool) -> list[Table]:
        table = load()
        return [Table(table.x, groups=table.groups) if x_only else table]

    return Part(len(table), read)


def wanted(selection: Selection, x_only: bool) -> Selection:
    """The columns that `Part.read` is asked for."""
    if not x_only:
        return selection
    return Selection(selection.x, by=selection.by, takes_labels=selection.takes_labels)


@contextmanager
def unreadable_if(path: Path, *faults: type[Exception]) -> Iterator[None]:
    try:
        yield
    except faults as error:
        raise ValueError(f"cannot read {path}: {error}") from None


class Stamp:
    """Shows whether a file has been written to since it was first opened."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._first = self._now()

    def _now(self) -> tuple[int, int, int]:
        status = self._path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around a read, whose failure a change would explain."""
        try:
            yield
        finally:
            if self._now() != self._first:
                raise ValueError(f"{self._path} changed while it was read; try again once it rests")
