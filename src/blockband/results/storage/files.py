"""The container: a short header, a document in JSON, and the bytes of its arrays."""

import io
import json
import os
import shutil
import struct
import uuid
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from blockband.results.result import FORMAT, Content, Target
from blockband.results.storage.values import decoded, encoded

MAGIC = b"\x89bband\r\n"
_HEADER = struct.Struct("<8sQQI")  # the magic, the two parts' lengths, and their CRC-32
_STEP = 1 << 20


def write_document(document: Content, target: Target) -> None:
    arrays = bytearray()
    text = json.dumps(encoded(document, arrays), allow_nan=False).encode()
    header = _HEADER.pack(MAGIC, len(text), len(arrays), zlib.crc32(arrays, zlib.crc32(text)))
    if isinstance(target, str | os.PathLike):
        arrays[:0] = header + text
        write_all({Path(target): arrays})
        return
    _require_binary(target, "write", "wb")
    for unwritten in memoryview(header + text), memoryview(arrays):
        while unwritten:  # an unbuffered file may take only a part
            unwritten = unwritten[target.write(unwritten) or len(unwritten) :]


def read_document(source: Target) -> Content:
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            return read_document(file)
    _require_binary(source, "read", "rb")
    header = _read(source, _HEADER.size)
    if not header.startswith(MAGIC):
        pickled = "; a pickle opens with pickle.load" * header.startswith(b"\x80")
        raise ValueError(f"{name_of(source)} is not a saved blockband result{pickled}")
    _, text_size, arrays_size, checksum = _HEADER.unpack(header.ljust(_HEADER.size, b"\xff"))
    content = memoryview(_read(source, text_size + arrays_size))
    if len(content) < text_size + arrays_size:
        raise ValueError(f"{name_of(source)} is cut short: it holds less than its header claims")
    if zlib.crc32(content) != checksum:
        raise ValueError(f"{name_of(source)} is damaged: its checksum does not match")
    try:
        return _document_in(bytes(content[:text_size]), content[text_size:])
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{name_of(source)} is damaged: {error}") from None


def _document_in(text: bytes, arrays: memoryview) -> Content:
    document = json.loads(text)
    # A newer release's content may hold values that are unknown here.
    known = document["format"] <= FORMAT
    return {**document, "content": decoded(document["content"], arrays) if known else None}


def _read(file: IO[bytes], size: int) -> bytearray:
    """Up to that many bytes. Memory follows what the file holds, not what it claims."""
    content = bytearray()
    while len(content) < size and (more := file.read(min(size - len(content), _STEP))):
        content += more
    return content


def _require_binary(file: object, method: str, mode: str) -> None:
    if not hasattr(file, method) or isinstance(file, io.TextIOBase):
        wanted = f"a path, or a binary file as from open(path, {mode!r})"
        raise TypeError(f"file must be {wanted}, not {type(file).__name__}")


def name_of(source: Target) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else "the file"


def holds_result(path: Path) -> bool:
    """Only ordinary files are looked into, since reading a pipe would use it up."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def write_all(contents: Mapping[Path, bytes | bytearray]) -> None:
    """Write every file beside its place, and only then move each into it."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
                path.write_bytes(content)
                continue
            target = path.resolve()
            draft = target.with_name(f".blockband-{uuid.uuid4().hex}.tmp")
            drafts[draft] = target
            try:
                draft.write_bytes(content)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
            if target.exists():
                shutil.copymode(target, draft)
        for draft, target in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
