"""From paths, folders and patterns to the files that they stand for."""

import errno
import glob
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from blockband.readers.formats import Format, format_by_name, format_of, refuse_zarr
from blockband.readers.notes import Notify, file_left_out

_ABOUT_THE_DATA = ("readme", "license", "licence", "changelog")
_TABLE_FORMATS = (
    ("_delta_log", "a Delta", "polars.read_delta"),
    ("metadata/*.metadata.json", "an Iceberg", "polars.scan_iceberg(...).collect()"),
    (".hoodie", "a Hudi", "hudi or Spark"),
)


class File(NamedTuple):
    source: Any  # a Path, or an open binary stream
    format: Format

    @property
    def name(self) -> str | None:
        return str(self.source) if isinstance(self.source, Path) else None


def locate(given: Any, notify: Notify) -> list[File]:
    """`given` is a path, a folder, a pattern or a stream, or a list of them."""
    single = isinstance(given, str | bytes | os.PathLike) or hasattr(given, "read")
    files = [file for item in ([given] if single else given) for file in _files_of(item, notify)]
    if not files:
        raise ValueError("the list of files is empty")
    counts = Counter(os.path.normpath(file.name) for file in files if file.name)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"{twice[0]} is given twice, which would double its rows; give it once")
    return files


def _files_of(item: Any, notify: Notify) -> list[File]:
    if hasattr(item, "read"):
        return [File(item, "text")]
    path = Path(os.fsdecode(item))
    if path.exists() and not path.is_dir():
        return [File(path, format_of(path))]
    refuse_zarr(path)
    found = sorted(_walked(path, ()) if path.is_dir() else _matched(path))
    _refuse_table_formats(found)
    files = [File(file, format_of(file)) for file in found]
    kept = _the_data(files, whole_folder=path.is_dir())
    if not kept:
        raise ValueError(f"{path} holds no file of a known format; give the files by name")
    for file in sorted(set(files).difference(kept)):
        notify(file_left_out(str(file.source), "it is not of the data's kind; name it to read it"))
    return kept


def _refuse_table_formats(files: list[Path]) -> None:
    """Such a table keeps files that it has removed, and only its log says which."""
    parents = {path.parent for path in files}
    for folder in sorted({up for own in parents for up in (own, *own.absolute().parents)}):
        for log, what, loader in _TABLE_FORMATS:
            if any(folder.glob(log)):
                raise ValueError(
                    f"{folder} is {what} table, whose files may hold removed rows; load it with "
                    f"{loader}, and pass that to blockband.summarize as data="
                )


def _is_hidden(name: str) -> bool:
    """Such files hold the writers' own records."""
    return name.startswith(("_", "."))


def _walked(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, unless they lead back to a folder above."""
    real = folder.resolve()
    for path in () if real in above else folder.iterdir():
        if not _is_hidden(path.name):
            yield from _walked(path, (*above, real)) if path.is_dir() else [path]


def _matched(pattern: Path) -> Iterator[Path]:
    found = [Path(name) for name in glob.glob(str(pattern), recursive=True)]  # noqa: PTH207
    if not found:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(pattern))
    depth = len(next(folder for folder in pattern.parents if folder.is_dir()).parts)
    shown = [path for path in found if not any(map(_is_hidden, path.parts[depth:]))]
    # A pattern such as year=* stands for all that its folders hold.
    files = [path for path in shown if path.is_file()]
    yield from files or {path for folder in shown for path in _walked(folder, ())}


def _the_data(files: list[File], whole_folder: bool) -> list[File]:
    """A folder with Parquet files is one data set. Elsewhere, a name must say that text is data."""
    if whole_folder and (parquet := [file for file in files if file.format == "parquet"]):
        return parquet
    files = [file for file in files if file.source.stem.lower() not in _ABOUT_THE_DATA]
    if whole_folder:
        return [file for file in files if file.format != "text" or format_by_name(file.source)]
    return files
