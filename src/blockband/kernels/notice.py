"""Telling a person who is waiting that kernels are being compiled."""

import os
import sys
import time
from contextlib import suppress
from typing import Any

from numba.core import event

PATIENCE = 2.0  # seconds
MESSAGE = (
    "blockband: compiling for this processor. The result will be cached, so later runs start at "
    "once. (BLOCKBAND_QUIET=1 hides this note.)"
)


class Notice(event.Listener):  # type: ignore[misc]
    """Speaks once, when the compiles of this package's functions have outlasted PATIENCE."""

    def __init__(self) -> None:
        self._depth = 0  # Numba's lock keeps these events to one thread at a time
        self._spent = self._since = 0.0

    def on_start(self, started: Any) -> None:
        self._note(started, 1)

    def on_end(self, ended: Any) -> None:
        self._note(ended, -1)

    def _note(self, happened: Any, step: int) -> None:
        function = getattr(happened.data["dispatcher"], "py_func", None)
        if self._spent > PATIENCE or not str(getattr(function, "__module__", "")).startswith(
            "blockband."
        ):
            return
        now = time.monotonic()
        self._spent += now - self._since if self._depth else 0.0
        self._since = now
        self._depth += step
        if self._spent > PATIENCE:
            with suppress(AttributeError, OSError, ValueError):  # there may be no standard error
                _speak()


def _speak() -> None:
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    if watched and os.environ.get("BLOCKBAND_QUIET", "") in ("", "0"):
        print(MESSAGE, file=sys.stderr, flush=True)


def listen() -> None:
    event.register("numba:compile", Notice())
