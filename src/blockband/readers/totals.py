"""Telling a row of totals by its values."""

import math
from collections.abc import Sequence
from enum import IntEnum
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from blockband.inputs.column import Column
from blockband.inputs.table import Table
from blockband.kernels.arrays import Floats

MANY_ROWS = 8  # among fewer, a row may equal the others' sum by chance
CLOSING_ROWS = 12  # that a total and the figures after it may take
_FAR_ABOVE = 2.5  # times the greatest other value; a series that doubles stays below this
_MANY_DIGITS = 1e-3
_SAMPLED_VALUES = 8


class Tally(NamedTuple):
    """Of x and each y: the count and the sum of the values."""

    counts: Floats
    sums: Floats


def tally_of(table: Table) -> Tally:
    counts, sums = zip(*map(_count_and_sum, (table.x, *table.ys)), strict=True)
    return Tally(np.array(counts, float), np.array(sums))


def _count_and_sum(column: Column) -> tuple[int, float]:
    if column.axis.timed:
        return 0, 0.0
    values = column.floats()
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isnan(total := values.sum()):
            values = values[~np.isnan(values)]
            total = values.sum()
    return len(values), float(total)


def values_of(table: Table) -> Floats:
    """A column for x and each y. A time is infinite, since it is the sum of nothing."""
    columns = (table.x, *table.ys)
    own = [np.where(c.missing(), np.nan, np.inf) if c.axis.timed else c.floats() for c in columns]
    return np.array(own).T


@np.errstate(all="ignore")
def closing_totals(
    table: Table, before: Sequence[Tally], labelled: Sequence[bool] = ()
) -> list[int]:
    """Those among the last rows that total all above. `labelled` is for each of the last rows."""
    values = values_of(table[max(len(table) - CLOSING_ROWS, 0) :])
    sums = sum((tally.sums for tally in before), tally_of(table).sums)
    above = sums - np.nancumsum(values[::-1], axis=0)[::-1]
    near = np.asarray((abs(values - above) <= abs(values) / 8).any(1))
    rows = range(len(table) - len(values), len(table))
    return [
        row
        for row, is_near, has_label in zip_longest(rows, near, labelled, fillvalue=False)
        if (has_label or (is_near and (row or len(table) == 1)))
        and ends_in_total(table[: row + 1], before, has_label)
    ]


def ends_in_total(table: Table, before: Sequence[Tally], labelled: bool = False) -> bool:
    """Whether the last row holds its columns' sums, or some their means, and not by chance.

    `before` tallies the file's rows that precede the table. A row that is `labelled` as a sum,
    mean or count needs less evidence.
    """
    columns = [(j, c) for j, c in enumerate((table.x, *table.ys)) if not c[-1:].missing().all()]
    found = [_evidence(j, column, before, labelled) for j, column in columns]
    weakest = min(found, default=_Evidence.AGAINST)
    if _Evidence.CERTAIN in found or (labelled and weakest >= _Evidence.AGREES):
        return True
    return _Evidence.TELLING in found and (labelled or weakest > _Evidence.AGAINST)


class _Evidence(IntEnum):
    AGAINST = 0
    ROUGHLY = 1
    AGREES = 2
    TELLING = 3
    CERTAIN = 4  # whatever the other columns hold


def _evidence(j: int, column: Column, before: Sequence[Tally], labelled: bool) -> _Evidence:
    if column.axis.timed:
        return _Evidence.AGAINST
    last, others = float(column[-1:].floats()[0]), column[:-1].floats()
    count, total = _count_and_sum(column[:-1])
    count += sum(int(tally.counts[j]) for tally in before)
    total += sum(float(tally.sums[j]) for tally in before)
    if not (count and math.isfinite(last + total)):
        return _Evidence.AGAINST
    unit = unit_of(np.array([last]))
    rounding = unit / 2 + unit_of(others) * count**0.5 + 1e-9 * abs(last)
    is_sum = abs(last - total) <= rounding
    if is_sum and count >= MANY_ROWS:
        low, high = np.nanmin(np.append(others, 0)), np.nanmax(np.append(others, 0))
        reach = float(max(-low, high))
        if abs(last) > max(_FAR_ABOVE * reach, 2 * rounding):
            return _Evidence.CERTAIN if rounding < _MANY_DIGITS * abs(last) else _Evidence.TELLING
        if low < 0 < high and rounding < _MANY_DIGITS * reach:  # terms that cancel
            return _Evidence.TELLING
    if labelled and last == count:
        return _Evidence.AGREES
    if abs(last - total / count) <= unit / 2 + 1e-12 * abs(last) or (
        is_sum and abs(last - total) < abs(last) / 8
    ):
        return _Evidence.AGREES
    return _Evidence.ROUGHLY if is_sum else _Evidence.AGAINST


def unit_of(values: Floats) -> float:
    """That of the last decimal place which any of the last few shows."""
    shown = (np.format_float_positional(value, trim="-") for value in values[-_SAMPLED_VALUES:])
    return 10.0 ** -max((len(text.partition(".")[2]) for text in shown), default=0)
