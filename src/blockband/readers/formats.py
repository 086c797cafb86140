"""Telling what a file holds, by its first bytes."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from blockband.inputs.arrays import HDF5_ADVICE, ZARR_ADVICE
from blockband.readers.options import TextOptions

Format = Literal["text", "parquet", "arrow", "npy"]

HEAD = 1 << 10  # bytes that show a format
_BINARY: dict[Format, bytes] = {
    "parquet": rb"PAR1[\x00-\x08\x15\x16\x19]",
    "arrow": rb"ARROW1\0\0|\xff\xff\xff\xff",
    "npy": rb"\x93NUMPY",
}
_CODECS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](?:1AY&SY|\x17rE8P)",
    "zstd": rb"\x28\xb5\x2f\xfd|[P-_]\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
}
_CODEC_ENDINGS = ("gzip", "gz", "bz2", "snappy", "zstd", "zst", "lz4", "brotli")
_ENDINGS: dict[Format, tuple[str, ...]] = {
    "parquet": ("parquet", "pq", "parq", "pqt"),
    "arrow": ("feather", "arrow", "arrows", "ipc"),
    "npy": ("npy",),
    "text": ("csv", "tsv", "tab", "dat", "txt", "jsonl", "ndjson"),
}
_JSON = "JSON, but not JSON Lines"
# How each begins, what it is, and what loads it.
_FOREIGN = (
    (rb"(?s)PK\x03\x04.*opendocument", "an OpenDocument sheet", "pandas.read_excel"),
    (rb"(?s)PK\x03\x04.*(\[Content_Types|_rels/|xl/|docProps/)", "an Excel workbook",
     "pandas.read_excel"),
    (rb"(?s)PK\x03\x04.*\.npy", "a NumPy .npz archive", "numpy.load"),
    (rb"PK\x03\x04", "a zip archive", "pandas.read_csv"),
    (rb"\xd0\xcf\x11\xe0", "an Excel workbook", "pandas.read_excel"),
    (rb"<stata_dta>|[f-s][\x01\x02]\x01\0", "a Stata file", "pandas.read_stata"),
    (rb"\$FL[23]", "an SPSS file", "pandas.read_spss"),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS file", "pandas.read_sas"),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", "scipy.io.loadmat"),
    (rb"CDF[\x01\x02\x05]", "a netCDF file", "xarray.open_dataset"),
    (rb"FEA1\0", "a Feather file of version 1", "pandas.read_feather"),
    (rb"SIMPLE  = ", "a FITS file", "astropy.table.Table.read"),
    (rb"SQLite format 3\0", "an SQLite database", "pandas.read_sql"),
    (rb"(?s)ORC(?:[\0-\x08\x0b\x0e-\x1f]|.{1,40}\0)", "an ORC file", "pandas.read_orc"),
    (rb"Obj\x01", "an Avro file", "polars.read_avro"),
    (rb"(?s).{257}ustar(?:\0| {2}\0)", "a tar archive", "pandas.read_csv"),
    (rb"(?i)\s*<(?:!doctype html|html|table)\b", "HTML", "pandas.read_html"),
    (rb"(RD[XA]\d\n)?X\n\0\0\0", "an R data file", "pyreadr.read_r"),
    (rb"\x80[\x02-\x05]", "a pickle", "pandas.read_pickle"),
    (rb"\xfd7zXZ\0", "compressed by xz", "pandas.read_csv"),
    (rb'\{"columns":\[.*\],"(?:index|data)":\[', _JSON, "pandas.read_json(orient='split')"),
    (rb'\{"schema":\{"fields":', _JSON, "pandas.read_json(orient='table')"),
    (rb'\s*\[\s*\{\s*"|\s*\{[ \t]*[\r\n]\s*"', _JSON, "pandas.read_json"),
)  # fmt: skip


def format_of(path: Path) -> Format:
    """A pipe is text, since a look at it would use it up."""
    if not path.is_file():
        return "text"
    with path.open("rb", buffering=0) as file:
        head = file.read(HEAD)
    is_text = _codec_of(head) or (b"\n" in head and b"\0" not in head)
    # A damaged file goes to the reader for its name, which says what is wrong with it.
    return _binary_format(head) or (None if is_text else format_by_name(path)) or "text"


def format_by_name(path: Path) -> Format | None:
    """As in a.parquet or a.csv.gz."""
    endings = path.name.lower().split(".")[1:]
    if len(endings) > 1 and endings[-1] in _CODEC_ENDINGS:
        endings.pop()
    return next((kind for kind, own in _ENDINGS.items() if set(endings[-1:]) & set(own)), None)


def _binary_format(head: bytes) -> Format | None:
    return next((kind for kind, start in _BINARY.items() if re.match(start, head)), None)


def _codec_of(head: bytes) -> str | None:
    return next((codec for codec, start in _CODECS.items() if re.match(start, head)), None)


def refuse_json_of_columns(head: bytes | bytearray) -> None:
    """A lone line that begins and ends with a nested field is a table, as pandas writes one."""
    line = head.strip()
    is_cut = not line.endswith(b"}")
    begins = re.match(rb'\{\s*"[^"]*"\s*:\s*[{[]', line)
    if begins and b"\n" not in line and (is_cut or line.endswith((b"}}", b"]}"))):
        raise _foreign(_JSON, "pandas.read_json")


def is_json_lines(head: bytes | bytearray) -> bool:
    return bool(re.match(rb'(?:(?:#|//|```).*\n)*\s*\{\s*"(?:[^"\\]|\\.)*"\s*:', head))


@contextmanager
def opened_text(source: Any, options: TextOptions) -> Iterator[Any]:
    """A path or binary stream as a stream of UTF-8."""
    import pyarrow as pa

    with ExitStack() as stack:
        if isinstance(source, Path):
            source = stack.enter_context(source.open("rb"))
        elif not hasattr(source, "readinto"):
            raise TypeError("a file must be open in binary mode, as by open(path, 'rb')")
        stream = _Peeked(source)
        if codec := _codec_of(stream.head):
            stream = _Peeked(_decompressed(stream, codec))
        _refuse_other_formats(stream.head)
        if options.is_utf8:
            yield stream
        else:
            yield pa.transcoding_input_stream(pa.PythonFile(stream, "r"), options.encoding, "utf-8")


def _decompressed(stream: Any, codec: str) -> Any:
    import pyarrow as pa

    if codec == "gzip" and find_spec("isal"):
        return _Inflated(stream)
    return pa.CompressedInputStream(pa.PythonFile(stream, "r"), codec)


class _Inflated:
    """gzip through ISA-L, which is several times as quick as PyArrow's zlib."""

    def __init__(self, stream: Any) -> None:
        from isal import igzip, isal_zlib

        self._file = igzip.IGzipFile(fileobj=stream, mode="rb")  # type: ignore[no-untyped-call]
        self._faults: Any = isal_zlib.error, EOFError

    def read(self, size: int) -> bytes:
        try:
            return bytes(self._file.read(size))
        except self._faults as error:
            raise OSError(f"the compressed data are truncated or damaged: {error}") from None


def _refuse_other_formats(head: bytes) -> None:
    if kind := _binary_format(head):
        raise ValueError(
            f"this is {kind} data, which cannot be read from a stream or an archive; "
            "save it as a plain file, and give its path"
        )
    if head.startswith(b"\x89HDF"):
        raise ValueError(f"the file is HDF5, {HDF5_ADVICE}")
    for start, what, loader in _FOREIGN:
        if re.match(start, head):
            raise _foreign(what, loader)


def _foreign(what: str, loader: str) -> ValueError:
    return ValueError(
        f"the file is {what}, which is not read; load it with {loader}, and pass that to "
        "blockband.summarize as data=, or save it as CSV or Parquet"
    )


def refuse_zarr(folder: Path) -> None:
    if any((folder / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup")):
        raise ValueError(f"{folder} is a Zarr store, {ZARR_ADVICE}")


class _Peeked(io.RawIOBase):
    """A stream whose first bytes can be seen before they are read. It never closes the source."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self.head = b""
        while len(self.head) < HEAD and (more := source.read(HEAD - len(self.head))):
            self.head += more
        self._unread = self.head

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        first, self._unread = self._unread[:size], self._unread[size:]
        rest: bytes = self._source.read(size - len(first)) if len(first) < size else b""
        return first + rest if first else rest

    def readinto(self, buffer: Any) -> int:
        found = self.read(len(buffer))
        buffer[: len(found)] = found
        return len(found)
