"""Turning the entries of a file's wanted columns into a Table."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blockband.core.errors import IF_OMITTED, Advice
from blockband.inputs.column import Column
from blockband.inputs.labels import as_labels
from blockband.inputs.names import match_name, matches
from blockband.inputs.selection import Role
from blockband.inputs.table import Table
from blockband.inputs.values import as_column
from blockband.kernels.arrays import Array
from blockband.readers.dates import are_times, as_times, looks_like_times
from blockband.readers.entries import (
    IF_MISSING,
    MISSING,
    NOT_A_NUMBER,
    ONE_WAY,
    Ambiguous,
    BadEntry,
    Conventions,
    are_numbers,
    as_label_texts,
    as_numbers,
    first,
    matching,
    present,
    share_of,
    share_of_numbers,
    without_numbers,
)
from blockband.readers.parts import Reading
from blockband.readers.records import Spelling, marked

_IF_NO_NUMBER = Advice(
    f"{IF_MISSING.in_python}, or leave such lines out with bad_lines='skip'",
    f"{IF_MISSING.in_command}, or leave such lines out with --bad-lines skip",
)
_FOR_X = Advice(
    f"{IF_MISSING.in_python}; for times give date_format=, for labels by=",
    f"{IF_MISSING.in_command}; for times give --date-format, for labels --by",
)

_AMOUNT = r"[^\pL\d]*\d.*"
FIRST_LINES = 100  # that x is judged by

Wanted = tuple[Role, int]  # what a column is wanted as, and its place in the line


class Columns:
    """Learns each column's type, and the file's conventions, from the entries that it is given."""

    def __init__(
        self,
        names: Sequence[str],
        keys: Sequence[str],
        reading: Reading,
        point_is_usual: bool,
        first_entries: Callable[[int], Any],
    ) -> None:
        """`keys` are further columns that folders give, unless the file has them too.

        `first_entries` gives those at a place, by which an x of labels is known.
        """
        self.names = [*names, *(key for key in keys if not matches(key, list(names)))]
        self.selection = reading.selection.mapped(lambda _, name: match_name(name, self.names))
        self._options = options = reading.text
        self._refuses_missing = reading.refuses_missing
        self._point_is_usual = point_is_usual
        may_be_labels = self.selection.takes_labels and options.date_format is None
        may_be_labels &= self.selection.x[1] < len(names)
        self._x_is_label = may_be_labels and self._are_labels(first_entries(self.selection.x[1]))
        self._types: dict[Wanted, Any] = {}  # each one's Arrow type, once some value has shown it
        self.selection.mapped(lambda *given: self._types.setdefault(self._wanted(*given)))
        self._conventions = Conventions(options.decimal, options.dayfirst)
        self._conventions.offsets = reading.zone.offsets if reading.zone.period else None
        self._in_percent: dict[int, bool] = {}
        stored = [(role, place) for role, place in self._types if place < len(names)]
        self.places = sorted({place for _, place in stored})
        self.labels = [place for role, place in stored if role == "label"]
        self.numeric = sorted({place for role, place in stored if role in ("x", "number")})
        self._keys = {place for _, place in self._types if place >= len(names)}

    def _wanted(self, role: Role, place: int) -> Wanted:
        return "label" if role == "x" and self._x_is_label else role, place

    def _are_labels(self, entries: Any) -> bool:
        """Entries that begin as numbers and seldom repeat are rather amounts or dates, misspelt."""
        some = present(entries, self._options.na_values).drop_null()
        if share_of_numbers(some) >= 0.5 or looks_like_times(some):
            return False
        amounts = some.filter(matching(some, _AMOUNT))
        return 2 * len(amounts.unique()) < len(some)

    def spelling(self) -> Spelling:
        """A label in quotes is never missing by its spelling alone, though a number is."""
        missing = [text for text in MISSING if text not in self._options.keep_labels]
        no_labels = all(role in ("x", "number") for role, _ in self._types)
        decimal = self._conventions.known.get("decimal", ".")
        return Spelling([*missing, *self._options.na_values], no_labels, decimal)

    def plain_numbers(self) -> dict[int, Any]:
        """The columns that Arrow may convert itself, by place."""
        plain = [pa.int64(), pa.float64()][: 1 + ("decimal" in self._conventions.known)]
        kinds = {place: kind for (_, place), kind in self._types.items() if kind in plain}
        for (_, place), kind in self._types.items():
            if kinds.get(place) != kind or self._in_percent.get(place):
                kinds.pop(place, None)
        return kinds

    def in_percent(self) -> list[str]:
        return [self.names[place] for place, found in sorted(self._in_percent.items()) if found]

    def judged(self, entries: Any, place: int, strictly: bool) -> tuple[Array, Array]:
        """Which entries of a numeric column look like values, and which like other text.

        x may hold numbers or times; `strictly`, only the kind that most of it does.
        """
        entries = present(entries, self._options.na_values)
        values = are_numbers(entries)
        if ("x", place) in self._types:
            times = are_times(entries, self._options.date_format)
            if not strictly:
                values = pc.or_(values, times)
            elif self._holds_times(self._types["x", place], entries):
                values = times
        return marked(values), marked(pc.invert(values))

    def table(self, entries: dict[int, Any], keys: Mapping[str, str | None]) -> Table:
        """`keys` are the texts that the file's folders give, which join the entries."""
        rows = len(entries[self.places[0]])
        for place in self._keys:
            entries[place] = pa.repeat(pa.scalar(keys[self.names[place]], pa.string()), rows)
        columns = {}
        for wanted in self._types:
            with suppress(Ambiguous):  # until the other columns have had their say
                columns[wanted] = self._column(wanted, entries[wanted[1]])
        for wanted in [wanted for wanted in self._types if wanted not in columns]:
            columns[wanted] = self._column(wanted, entries[wanted[1]])
        return self.selection.mapped(lambda *given: columns[self._wanted(*given)]).table()

    def checked(self, table: Table, entries: dict[int, Any]) -> Table:
        """The passes would refuse these too, but could not name the line."""
        for column in table.columns():
            if self._refuses_missing and (missing := column.missing()).any():
                raise BadEntry(int(missing.argmax()), f"{column.name} is missing", IF_OMITTED)
            if column is table.weights:
                self._refuse(column.floats() < 0, column, entries, "is a negative weight")
            if column.values.dtype.kind == "f":
                self._refuse(np.isinf(column.values[:]), column, entries, "is infinite")
        return table

    def _refuse(self, wrong: Array, column: Column, entries: dict[int, Any], fault: str) -> None:
        if wrong.any():
            place = self.names.index(column.name)
            bad = BadEntry(int(wrong.argmax()), fault, IF_MISSING)
            raise self._blamed(bad, entries[place], place)

    def _blamed(self, bad: BadEntry, entries: Any, place: int) -> BadEntry:
        """With the entry and its column in the message."""
        shown = repr(str(entries[bad.index].as_py()).strip()[:60])
        bad.fault = f"{shown} in column {self.names[place]!r} {bad.fault}"
        return bad

    def _column(self, wanted: Wanted, values: Any) -> Column:
        role, place = wanted
        try:
            values = self._converted(wanted, values) if values.type == pa.string() else values
        except BadEntry as bad:
            if bad.fault == NOT_A_NUMBER and role != "control":
                is_text = role == "x" and share_of_numbers(values[:100]) < 0.5
                bad.advice = _FOR_X if is_text else _IF_NO_NUMBER
            raise self._blamed(bad, values, place) from None
        if values.type == pa.string():
            return as_labels(values, self.names[place])
        values = without_numbers(values, self._options.na_values, self._conventions)
        return as_column(values, self.names[place], times=True)

    def _converted(self, wanted: Wanted, texts: Any) -> Any:
        role, place = wanted
        known = self._types[wanted]
        if role == "label" or known == pa.string():
            return self._labels(texts)
        values = present(texts, self._options.na_values)
        if values.null_count == len(values):
            return values.cast(pa.float64())
        if known is None and role == "control" and share_of_numbers(values) < 0.5:
            values = self._labels(texts)
        elif role == "x" and self._holds_times(known, values):
            values = as_times(values, self._conventions, self._options.date_format)
        else:
            values = self._numbers(values, place)
        if known != pa.float64():
            self._types[wanted] = values.type
        return values

    def _labels(self, texts: Any) -> Any:
        return as_label_texts(texts, self.spelling().missing, ["", *self._options.na_values])

    def _holds_times(self, known: Any, values: Any) -> bool:
        if known is not None:
            return bool(pa.types.is_temporal(known))
        return self._options.date_format is not None or looks_like_times(values)

    def _numbers(self, values: Any, place: int) -> Any:
        """A column has a percent sign throughout or nowhere: beside 5%, 0.3 reads two ways."""
        signed = pc.ends_with(values, "%")
        has_signs = first(signed) >= 0
        bare = pc.utf8_rtrim_whitespace(pc.utf8_rtrim(values, "%")) if has_signs else values
        numbers = as_numbers(bare, self._conventions, self._point_is_usual)
        if has_signs or self._in_percent.setdefault(place, False):
            signed = pc.if_else(pc.or_(signed, pc.not_equal(numbers, 0)), signed, None)
            usual = self._in_percent.setdefault(place, share_of(signed) > 0.5)
            if (index := first(signed, not usual)) >= 0:
                fault = f"has {'no' if usual else 'a'} percent sign, unlike other cells there"
                raise BadEntry(index, fault, ONE_WAY)
        return numbers
