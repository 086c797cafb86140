"""Saying which of several groups or columns an error is about."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from blockband.text import label_text


@contextmanager
def blamed_on(label: Hashable) -> Iterator[None]:
    """Put the label, unless it is None, before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        if label is not None:
            error.args = (f"for {label_text(label)}: {error}",)
        raise
