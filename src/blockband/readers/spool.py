"""A temporary file of objects."""

import mmap
import pickle
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import IO, Any

_IN_MEMORY = 1 << 24  # bytes that are kept as they are, before any go to disk


class Spool:
    """Objects kept on disk. Their arrays come back memory-mapped, so unused ones cost nothing."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._lock = Lock()
        self._room = _IN_MEMORY

    def keep(self, value: object) -> Callable[[], Any]:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, 5, buffer_callback=buffers.append)
        pieces = [memoryview(outline), *(buffer.raw() for buffer in buffers)]
        places = []
        with self._lock:
            self._room -= sum(map(len, pieces))
            if self._room >= 0:
                return lambda: value
            for piece in pieces:
                self._file.write(bytes(-self._file.tell() % 8))
                places.append((self._file.tell(), self._file.write(piece)))
            self._file.flush()
        return partial(self._load, places)

    def _load(self, places: list[tuple[int, int]]) -> Any:
        first = places[0][0]
        end = sum(places[-1])
        first -= first % mmap.ALLOCATIONGRANULARITY
        view = memoryview(
            mmap.mmap(self._file.fileno(), end - first, access=mmap.ACCESS_READ, offset=first)
        )
        outline, *buffers = (view[start - first :][:size] for start, size in places)
        return pickle.loads(outline, buffers=buffers)
