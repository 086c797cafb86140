"""One named column, converted only a chunk at a time."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from blockband.core.axis import Axis, axis_of
from blockband.core.labels import in_order
from blockband.core.lazy import cached_property
from blockband.inputs.arrays import require_same_unit
from blockband.inputs.nullable import Nullable
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.rows import NO_LABEL

_EXACT_IN_FLOAT = 2**53
SMALL_PIECE = 1 << 14  # chunks shorter than this, on average, are quicker joined
_FILLED_AT_ONCE = 1 << 17  # rows with nulls, which is a chunk of a pass


class Pieces:
    """Arrays that read as one, such as the chunks of an Arrow column, without being copied."""

    def __init__(self, pieces: Sequence[Array | Nullable]) -> None:
        self.pieces = pieces
        self.dtype = pieces[0].dtype
        self.breaks: Any = np.cumsum([0, *map(len, pieces)])

    def __len__(self) -> int:
        return int(self.breaks[-1])

    def __getitem__(self, rows: slice | Array) -> Array:
        """A slice, or the rows at sorted indexes."""
        if isinstance(rows, slice):
            parts = [piece[own] for piece, own in self._spans(rows)]
        else:
            shares = np.split(rows, rows.searchsorted(self.breaks[1:-1]))
            parts = [p[s - at] for p, s, at in zip(self.pieces, shares, self.breaks, strict=False)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def part(self, rows: slice) -> "Array | Pieces":
        """A slice. If it is long, its nulls are left for the thread that works on it to fill."""
        spans = self._spans(rows)
        if len(range(*rows.indices(len(self)))) <= _FILLED_AT_ONCE or all(
            isinstance(piece, np.ndarray) for piece, _ in spans
        ):
            return self[rows]
        return Pieces([p.part(own) if isinstance(p, Nullable) else p[own] for p, own in spans])

    def _spans(self, rows: slice) -> list[tuple[Array | Nullable, slice]]:
        start, stop, _ = rows.indices(len(self))
        first = min(self.breaks.searchsorted(start, "right"), len(self.pieces)) - 1
        last = max(self.breaks.searchsorted(stop), first + 1)
        return [
            (self.pieces[i], slice(max(start - self.breaks[i], 0), stop - self.breaks[i]))
            for i in range(first, last)
        ]


def as_one(arrays: Sequence[Array | Nullable]) -> Array | Pieces:
    """Without a copy, unless they are short or differ in type."""
    filled = [array for array in arrays if len(array)] or arrays[:1]
    rows = sum(map(len, filled))
    if len(filled) == 1 and (isinstance(filled[0], np.ndarray) or rows <= _FILLED_AT_ONCE):
        return filled[0][:]
    if rows < SMALL_PIECE * len(filled) or len({array.dtype for array in filled}) > 1:
        return np.concatenate([array[:] for array in filled])
    return Pieces(filled)


class Declared(NamedTuple):
    """Where labels stand among their column's categories, of which a chunk may use only a few."""

    categories: Any  # a list or a series
    places: Mapping[Hashable, int]

    def is_like(self, other: "Declared") -> bool:
        mine, theirs = self.categories, other.categories
        if mine is theirs or type(mine) is not type(theirs):
            return mine is theirs
        return bool(mine == theirs if isinstance(mine, list) else mine.equals(theirs))


@dataclass(frozen=True)
class Vocabulary:
    """The labels that a column's codes stand for."""

    labels: Sequence[Hashable]
    declared: Declared | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def codes(self) -> dict[Hashable, int]:
        return {label: code for code, label in enumerate(self.labels)}

    def translated(self, codes: Array, other: "Vocabulary") -> Array:
        """The other vocabulary's codes for the same labels."""
        if other is self:
            return codes
        try:
            table = [other.codes[label] for label in self.labels]
        except KeyError:
            raise changed_error() from None
        return np.array([*table, NO_LABEL], np.int32).take(codes)

    def joined(self, *others: "Vocabulary") -> "Vocabulary":
        """With their labels too: in their declared order if they share one, or else sorted."""
        rest = {id(other): other for other in others if other is not self}.values()
        theirs = dict.fromkeys(label for other in rest for label in other.labels)
        if not (new := [label for label in theirs if label not in self.codes]):
            return self
        places: dict[Hashable, int] = {}
        for own in (self, *rest):
            if not (self.declared and own.declared and self.declared.is_like(own.declared)):
                return Vocabulary(in_order([*self.labels, *new]))
            places |= own.declared.places
            declared = Declared(own.declared.categories, places)
        return Vocabulary(sorted(places, key=places.__getitem__), declared)


@dataclass(slots=True)
class Column:
    """Numbers, times or, with a vocabulary, integer codes that are NO_LABEL where missing."""

    name: str
    values: Array | Pieces
    mask: Array | None = None  # True where missing, beyond any NaN or NaT
    tz: str | None = None
    vocabulary: Vocabulary | None = None
    unit: str | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Array) -> "Column":
        mask = None if self.mask is None else self.mask[rows]
        whole = self.values
        values = whole.part(rows) if type(whole) is Pieces and type(rows) is slice else whole[rows]
        return Column(self.name, values, mask, self.tz, self.vocabulary, self.unit)

    def copy(self) -> "Column":
        mask = None if self.mask is None else self.mask.copy()
        return Column(self.name, self.values[:].copy(), mask, self.tz, self.vocabulary, self.unit)

    @property
    def axis(self) -> Axis:
        return axis_of(self.values.dtype, self.tz)

    def require_untimed(self) -> None:
        if self.axis.timed:
            raise TypeError(f"{self.name} must hold numbers, not times; convert it first")

    def is_ready(self, dtype: np.dtype[Any] | None = None) -> bool:
        """Whether it can be read as this type, or else its axis's, without a copy."""
        values = self.values
        plain = isinstance(values, np.ndarray) and values.flags.c_contiguous and self.mask is None
        return plain and values.dtype == (self.axis.dtype if dtype is None else dtype)

    def exact(self) -> Array:
        """As the axis stores it. Masked integers keep whatever lies under the mask."""
        if self.values.dtype.kind == "f":
            return self.floats()
        dtype = self.axis.dtype
        values = frozen(self.values[:], dtype)
        return values.view(np.int64) if dtype.kind in "mM" else values

    def floats(self) -> Floats:
        """As float64, with NaN where masked."""
        values = self.values[:]
        return frozen(values if self.mask is None else np.where(self.mask, np.nan, values), _FLOAT)

    def needs_integers(self) -> bool:
        """Whether `floats` would round some value."""
        if self.values.dtype.kind not in "iu" or self.values.dtype.itemsize < 8 or not len(self):
            return False
        values = self.values[:]
        return max(int(values.max()), -int(values.min())) > _EXACT_IN_FLOAT

    def missing(self) -> Array:
        values = self.values[:]
        found = values < 0 if self.vocabulary is not None else values != values
        return np.asarray(found if self.mask is None else found | self.mask)

    def is_complete(self) -> bool:
        """Whether every value is present and finite."""
        values = self.values[:]
        usable = (
            np.isfinite(values).all() if self.vocabulary is None else values.min(initial=0) >= 0
        )
        return self.mask is None and bool(usable)

    def is_blank(self) -> bool:
        """Whether it holds no value at all, and so has no type that matters."""
        return bool(self[:1].missing().all() and self.missing().all())

    def like(self, model: "Column") -> "Column":
        """Recoded or converted to match another part of the same column."""
        values = self.values[:]
        if not self._is_typed_as(model):
            if self.is_blank():
                return self._blank_like(model)
            require_same_unit(f"a chunk of {self.name}", self.unit, "one", model.unit)
            values = self._converted(model)
        elif self.vocabulary is not None and model.vocabulary is not None:
            values = self.vocabulary.translated(values, model.vocabulary)
        return Column(self.name, values, self.mask, model.tz, model.vocabulary, model.unit)

    def _is_typed_as(self, model: "Column") -> bool:
        if self.vocabulary is None and model.vocabulary is None:
            return (self.axis, self.unit) == (model.axis, model.unit)
        return self.unit == model.unit and None not in (self.vocabulary, model.vocabulary)

    def _blank_like(self, model: "Column") -> "Column":
        n = len(self)
        if model.vocabulary is not None:
            return replace(model, name=self.name, values=np.full(n, NO_LABEL, np.int32), mask=None)
        values = np.zeros(n, model.values.dtype)
        return replace(model, name=self.name, values=values, mask=np.ones(n, bool))

    def _converted(self, model: "Column") -> Array:
        if self.vocabulary is not model.vocabulary:
            raise TypeError(f"{self.name} holds numbers in one chunk and labels in another")
        if model.axis.joined(self.axis) != model.axis:
            raise TypeError(
                f"{self.name} changed type from {model.axis.dtype} to {self.axis.dtype}"
            )
        values = self.values[:]
        if self.mask is not None:  # what it hides need not fit
            values = np.where(self.mask, np.zeros((), values.dtype), values)
        return model.axis.cast(values)


def label_count(column: Column | None) -> int:
    """0 for no column, and otherwise at least 1, so that arrays by label are never empty."""
    return 0 if column is None else max(len(column.vocabulary or ()), 1)


def require_same_units(columns: Sequence[Column]) -> None:
    """For columns whose values are compared with each other."""
    for column in columns[1:]:
        require_same_unit(columns[0].name, columns[0].unit, column.name, column.unit)


def concatenate(parts: Sequence[Column], copy: bool = True) -> Column:
    """Parts of one column as one, in a type and with a vocabulary that hold them all."""
    if len({(p.values.dtype, p.tz, p.unit, id(p.vocabulary)) for p in parts}) > 1:
        common = _common_model(parts)
        # A blank part must not widen float32, which would change how edges are rounded.
        parts = [p._blank_like(common) if p.is_blank() else p.like(common) for p in parts]
    if copy or parts[0].vocabulary is not None:
        values: Array | Pieces = np.concatenate([part.values[:] for part in parts])
    else:
        held = (part.values for part in parts)
        values = as_one(
            [p for own in held for p in (own.pieces if isinstance(own, Pieces) else [own])]
        )
    masked = any(part.mask is not None and len(part) for part in parts)
    mask = np.concatenate([part.missing() for part in parts]) if masked else None
    return replace(parts[0], values=values, mask=mask)


def _common_model(parts: Sequence[Column]) -> Column:
    typed = [part for part in parts if part.vocabulary or not part.is_blank()] or [parts[0]]
    model = typed[0]
    if vocabularies := [part.vocabulary for part in typed if part.vocabulary is not None]:
        model = replace(model, vocabulary=Vocabulary.joined(*vocabularies))
    elif len(axes := {part.axis for part in typed}) > 1:
        axis = reduce(Axis.joined, axes, model.axis)
        model = Column(model.name, np.empty(0, axis.dtype), tz=axis.tz, unit=model.unit)
    return model


def changed_error() -> ValueError:
    return ValueError(
        "the data changed between two passes; it must be the same on every read "
        "(with Dask, persist() it first)"
    )


_FLOAT = np.dtype(np.float64)


def frozen(values: Array, dtype: np.dtype[Any]) -> Array:
    """Contiguous and read-only, the one layout that the kernels are compiled for."""
    result = np.ascontiguousarray(values, dtype)
    result = result.view() if result.flags.aligned else result.copy()
    result.setflags(False)  # type: ignore[call-arg]  # a keyword would take twice as long
    return result
