"""Telling what a path holds, and opening the formats that need no reader."""

import errno
import glob
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from blockband.inputs.names import match_name
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table

_PARQUET = ("parquet", "pq", "parq")
_CODECS = ("gzip", "gz", "snappy", "zstd", "zst", "lz4", "brotli")
_UNREADABLE = (
    ".xlsx",
    ".xls",
    ".ods",
    ".json",
    ".jsonl",
    ".zip",
    ".npz",
    ".feather",
    ".arrow",
    ".bz2",
    ".xz",
    ".zst",
)


class Part(NamedTuple):
    """A stretch of rows. `read(x_only)` gives one or more tables, of x and the groups if so."""

    rows: int
    read: Callable[[bool], Iterable[Table]]


def locate(path: Path) -> tuple[str, list[Path]]:
    """The format, "text", "parquet" or "npy", and the files."""
    if path.exists() and not path.is_dir():
        suffix = path.suffix.lower()
        if suffix and _is_parquet(path):
            return "parquet", [path]
        if suffix in _UNREADABLE:
            raise ValueError(f"cannot read {suffix} files; use CSV (also .gz), Parquet or .npy")
        return "npy" if suffix == ".npy" else "text", [path]
    root = next(folder for folder in (path, *path.parents) if folder.is_dir())
    if root == path:
        found = [file for file in path.rglob("*") if _is_parquet(file)]
    else:
        found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        if not found:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    # Names that begin with _ or . hold the writers' own records.
    shown = (file for file in found if all(n[0] not in "_." for n in file.relative_to(root).parts))
    files = sorted(file for file in shown if file.is_file())
    if not files or not all(map(_is_parquet, files)):
        raise ValueError(f"a folder or pattern must hold Parquet files, and {path} does not")
    return "parquet", files


def _is_parquet(path: Path) -> bool:
    """By its name, as in a.parquet, a.parquet.gzip, or Hive's 000000_0."""
    endings = path.name.lower().split(".")[1:]
    if len(endings) > 1 and endings[-1] in _CODECS:
        endings.pop()
    return not endings or endings[-1] in _PARQUET


def open_npy(path: Path, selection: Selection) -> Table:
    """A 2-D array's columns go by position, and a structured array's by name."""
    array = np.lib.format.open_memmap(path, "r")
    if array.dtype.names:
        names = list(array.dtype.names)
        return selection.mapped(lambda _, name: names[match_name(name, names)]).table(array)
    if array.ndim != 2:
        raise ValueError(
            f"{path} must hold rows × columns or named fields, not shape {array.shape}"
        )
    columns = [str(place) for place in range(array.shape[1])]
    return selection.mapped(lambda _, name: array[:, match_name(str(name), columns)]).table()
