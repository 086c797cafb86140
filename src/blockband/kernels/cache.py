"""A disk cache for compiled kernels whose worst failure is a recompile.

Numba's own watches only the file that defines a kernel, raises on a damaged index, and numbers its
data files in a way that two processes can race on. Here each signature has one file, sealed with
a digest of its content and of every kernel source.
"""

import hashlib
import pickle
import sys
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_SEAL_BYTES = hashlib.sha256().digest_size


def enable_cache(dispatcher: Any) -> None:
    """Cache a kernel on disk, unless there is no folder to do it in."""
    with suppress(RuntimeError, OSError):
        store = FunctionCache(dispatcher.py_func)
        store._cache_file = _SealedFiles(Path(store.cache_path), dispatcher.__name__)
        store._impl.locator.ensure_cache_path = lambda: None  # save() does it, and may fail
        dispatcher._cache = store


@cache
def _source_digest() -> bytes:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sources + numba.__version__.encode()).digest()


def _seal(payload: bytes) -> bytes:
    return hashlib.sha256(_source_digest() + payload).digest()


class _SealedFiles:
    def __init__(self, folder: Path, kernel: str) -> None:
        self._folder = folder
        self._kernel = kernel

    def _path(self, signature: object) -> Path:
        name = hashlib.sha256(f"{signature}{sys.implementation.cache_tag}".encode()).hexdigest()
        return self._folder / f"{self._kernel}-{name[:20]}.nbc"

    def load(self, signature: object) -> object:
        with suppress(OSError):
            content = self._path(signature).read_bytes()
            seal = content[:_SEAL_BYTES]
            payload = content[_SEAL_BYTES:]
            if seal == _seal(payload):
                return pickle.loads(payload)
        return None

    def save(self, signature: object, compiled: object) -> None:
        payload = dumps(compiled)
        draft = self._folder / f"{uuid.uuid4().hex}.tmp"
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(_seal(payload) + payload)
                draft.replace(self._path(signature))
            finally:
                draft.unlink(missing_ok=True)
