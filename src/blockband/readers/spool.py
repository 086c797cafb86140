"""A temporary file of objects."""

import mmap
import pickle
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import IO, Any

_IN_MEMORY = 1 << 24  # bytes that are kept as they are, before any go to disk


class Spool:
    """Objects kept on disk. Their arrays come back memory-mapped, so unused ones cost nothing."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = Lock()
        self._room = _IN_MEMORY

    def keep(self, value: object) -> Callable[[], Any]:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, 5, buffer_callback=buffers.append)
        pieces = [memoryview(outline), *(buffer.raw() for buffer in buffers)]
        with self._lock:
            self._room -= sum(map(len, pieces))
            if self._room >= 0:
                return lambda: value
            try:
                return self._written(pieces)
            except OSError as error:
                raise OSError(
                    error.errno,
                    f"cannot keep the parsed columns in {tempfile.gettempdir()}: {error.strerror}; "
                    "set TMPDIR to a folder with room for about 8 bytes a value",
                ) from None

    def _written(self, pieces: list[memoryview]) -> Callable[[], Any]:
        # The file has no name, so it is gone however the process ends.
        file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        places = []
        for piece in pieces:
            file.write(bytes(-file.tell() % 8))
            places.append((file.tell(), file.write(piece)))
        file.flush()
        return partial(self._load, file, places)

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        with suppress(OSError):  # a full disk, which has been reported
            if self._file:
                self._file.close()

    def _load(self, file: IO[bytes], places: list[tuple[int, int]]) -> Any:
        """A method, so that the spool lives as long as anything in it is wanted."""
        first = places[0][0]
        end = sum(places[-1])
        first -= first % mmap.ALLOCATIONGRANULARITY
        view = memoryview(
            mmap.mmap(file.fileno(), end - first, access=mmap.ACCESS_READ, offset=first)
        )
        outline, *buffers = (view[start - first :][:size] for start, size in places)
        return pickle.loads(outline, buffers=buffers)
