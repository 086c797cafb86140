"""A disk cache for compiled kernels whose worst failure is a recompile.

Numba's own watches only the file that defines a kernel, raises on a damaged index, and numbers its
data files in a way that two processes can race on. Here each signature has one file, sealed with
a digest of its content and of every kernel source.

That takes Numba's private API, so whatever fails here leaves a kernel uncached.
"""

import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba

_SEAL_BYTES = hashlib.sha256().digest_size


def enable_cache(dispatcher: Any) -> None:
    """Cache a kernel on disk, unless there is no folder to do it in or Numba has changed."""
    with suppress(Exception):
        _replace(dispatcher, "_cache", _sealed_store(dispatcher))


def _sealed_store(dispatcher: Any) -> Any:
    from numba.core.caching import FunctionCache

    store = FunctionCache(dispatcher.py_func)
    _replace(store, "_cache_file", _SealedFiles(Path(store.cache_path), dispatcher.__name__))
    _replace(store._impl.locator, "ensure_cache_path", lambda: None)  # save() does it, and may fail
    with suppress(Exception):
        _replace(
            store,
            "load_overload",
            partial(_load_lightly, store._load_overload, store.load_overload),
        )
    for step in ("load_overload", "save_overload"):
        _replace(store, step, partial(_attempt, getattr(store, step)))
    return store


def _load_lightly(
    load: Callable[..., object],
    load_fully: Callable[..., object],
    signature: object,
    context: object,
) -> object:
    """Numba's own readies its whole compiler, and imports SciPy. Kernels need only its runtime."""
    try:
        from numba.core.runtime import rtsys

        rtsys.initialize(context)
    except Exception:
        return load_fully(signature, context)
    return load(signature, context)


def _replace(owner: Any, name: str, value: object) -> None:
    """Set an attribute that exists. Numba would ignore a new one, and use its unsealed files."""
    getattr(owner, name)
    setattr(owner, name, value)


def _attempt(step: Callable[..., object], *arguments: object, **options: object) -> object:
    with suppress(Exception):
        return step(*arguments, **options)
    return None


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
        build = sys.implementation.cache_tag, bool(numba.config.BOUNDSCHECK)
        name = hashlib.sha256(f"{signature}{build}".encode()).hexdigest()
        return self._folder / f"{self._kernel}-{name[:20]}.nbc"

    def load(self, signature: object) -> object:
        content = self._path(signature).read_bytes()
        seal = content[:_SEAL_BYTES]
        payload = content[_SEAL_BYTES:]
        return pickle.loads(payload) if seal == _seal(payload) else None

    def save(self, signature: object, compiled: object) -> None:
        from numba.core.serialize import dumps

        payload = dumps(compiled)
        draft = self._folder / f"{uuid.uuid4().hex}.tmp"
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(_seal(payload) + payload)
            draft.replace(self._path(signature))
        finally:
            draft.unlink(missing_ok=True)
