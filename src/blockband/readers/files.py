"""Files of any formats as one sequence of parts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from blockband.inputs.column import Column, Vocabulary
from blockband.inputs.table import Table
from blockband.readers.formats import Format
from blockband.readers.notes import file_left_out
from blockband.readers.options import TextOptions
from blockband.readers.parts import Part, Reading
from blockband.readers.paths import File
from blockband.readers.zones import in_zone

FILE_COLUMN = "file"
_READERS: dict[Format, str] = {"parquet": "parquet", "arrow": "ipc", "npy": "npy", "text": "text"}


def parts_of(files: list[File], reading: Reading) -> list[Part]:
    """In the files' order, and at least one."""
    formats = {file.format for file in files}
    _check(formats, reading.text)
    parts: dict[File, list[Part]] = {}
    for kind, reader in _READERS.items():
        if own := [file for file in files if file.format == kind]:
            found = import_module(f"blockband.readers.{reader}").read_parts(own, reading)
            parts.update(zip(own, found, strict=True))
    if "text" in formats:
        from blockband.readers.labels import with_written_labels

        parts |= {f: _changed(parts[f], with_written_labels) for f in files if f.format != "text"}
    if tz := reading.zone.found(all_text=formats == {"text"}):
        parts = {file: _changed(own, partial(in_zone, tz)) for file, own in parts.items()}
    if reading.by_file:
        for number, file in enumerate(files, 1):
            label = file.name or f"stream {number}"
            parts[file] = _changed(parts[file], partial(_labelled, label))
    filled = [part for file in files for part in parts[file] if part.rows]
    for file in files if filled else ():
        if reading.by_file and not any(part.rows for part in parts[file]):
            reading.notify(file_left_out(file.name, "it has no rows"))
    return filled or parts[files[0]][:1]


def _check(formats: set[Format], text: TextOptions) -> None:
    if "text" not in formats and text != TextOptions():
        raise ValueError(f"options for reading text do not apply to a .{min(formats)} file")
    if formats != {"npy"} and not find_spec("pyarrow"):
        hint = "reading this file needs PyArrow; install blockband with its [files] extra"
        raise ModuleNotFoundError(hint, name="pyarrow")


def _changed(parts: list[Part], change: Callable[[Table], Table]) -> list[Part]:
    def read(part: Part, x_only: bool) -> Iterator[Table]:
        return map(change, part.read(x_only))

    return [Part(part.rows, partial(read, part)) for part in parts]


def _labelled(name: str, table: Table) -> Table:
    """With the file's name as its rows' label, or as the first part of it."""
    if table.groups is None or table.groups.vocabulary is None:
        groups = Column(FILE_COLUMN, np.zeros(len(table), np.int32), vocabulary=Vocabulary([name]))
    else:
        own = (own if isinstance(own, tuple) else (own,) for own in table.groups.vocabulary.labels)
        groups = replace(table.groups, vocabulary=Vocabulary([(name, *label) for label in own]))
    if (within := table.within) is not None and within.vocabulary is not None:
        strata = Vocabulary([(name, label) for label in within.vocabulary.labels])
        within = replace(within, vocabulary=strata)
    return replace(table, groups=groups, within=within)
