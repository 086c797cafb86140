"""What all results share: saving, pickling and equality, each by way of their content."""

import os
from collections.abc import Hashable
from dataclasses import fields
from typing import IO, Any, Self, TypeAlias

import numpy as np

import blockband
from blockband.results.display import Display, one_row

Content: TypeAlias = dict[str, Any]  # of arrays, labels, and what JSON can hold
Target: TypeAlias = str | os.PathLike[str] | IO[bytes]

FORMAT = 1  # of the content; see docs/storage.md
_PROVENANCE = "call"  # says where a result came from, not what it is


class Result:
    """A subclass is a dataclass of plain fields, or gives `_content` and `_from_content`."""

    __slots__ = ()

    def _content(self) -> Content:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    @classmethod
    def _from_content(cls, content: Content) -> Self:
        return cls(**content)

    def _document(self) -> Content:
        return {"format": FORMAT, "kind": type(self).__name__, "content": self._content()}

    def save(self, file: Target) -> None:
        """Store this result, for `bb.load` in this or any later release.

        Args:
            file: A path, or a file open for binary writing. If saving to a path fails, whatever
                was there stays whole.

        Returns:
            Nothing.

        Examples:
            >>> bb.summarize(x, y).save("trend.bb")
            >>> bb.load("trend.bb") == bb.summarize(x, y)
            True
        """
        from blockband.results.storage.files import write_document

        write_document(self._document(), file)

    def _display(self) -> Display:
        return Display(type(self).__name__, one_row(self._content()))

    def __repr__(self) -> str:
        return self._display().text()

    def _repr_html_(self) -> str:
        return self._display().html()

    def __reduce__(self) -> tuple[Any, ...]:
        return blockband.restore, (self._document(),)

    def __eq__(self, other: object) -> bool:
        """Whether the two hold the same content to the bit, NaN included."""
        if not isinstance(other, type(self)):
            return NotImplemented
        return _frozen(self._content()) == _frozen(other._content())

    def __hash__(self) -> int:
        return hash(_frozen(self._content()))


def _frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return tuple((name, _frozen(part)) for name, part in value.items() if name != _PROVENANCE)
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, np.ndarray):
        items = _frozen(value.ravel().tolist()) if value.dtype.hasobject else value.tobytes()
        return value.dtype, value.shape, items
    return value if value == value else "NaN"
