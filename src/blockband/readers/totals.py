"""Telling a row of totals by its values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from blockband.inputs.column import Column
from blockband.inputs.table import Table
from blockband.kernels.arrays import Floats

_MANY_ROWS = 8  # among fewer, a row may equal the others' sum by chance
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


def ends_in_total(table: Table, before: Sequence[Tally], labelled: bool = False) -> bool:
    """Whether each value in the last row is its column's sum or mean, and not by chance.

    `before` tallies the file's rows that precede the table.
    """
    if not len(table) or (table.x.axis.timed and not table.x[-1:].missing()[0]):
        return False
    telling = False
    for j, column in enumerate((table.x, *table.ys)):
        if column.axis.timed or np.isnan(last := column[-1:].floats()[0]):
            continue
        count, total = _count_and_sum(column[:-1])
        count += sum(tally.counts[j] for tally in before)
        total += sum(tally.sums[j] for tally in before)
        others = column[:-1].floats()
        rounding = _unit([last]) / 2 + _unit(others[-_SAMPLED_VALUES:].tolist()) * count**0.5
        is_sum = abs(last - total) <= rounding + 1e-9 * abs(last)
        if not (is_sum or (count and abs(last - total / count) <= _unit([last]))):
            return False
        if labelled:
            telling |= abs(last - total) < abs(last) / 8 or (bool(count) and not is_sum)
        elif is_sum and count >= _MANY_ROWS:
            telling |= _is_no_chance(last, others[~np.isnan(others)], rounding)
    return telling


def _unit(values: Sequence[float]) -> float:
    """That of the last decimal place which any of them shows."""
    shown = (np.format_float_positional(value, trim="-") for value in values)
    return 10.0 ** -max((len(text.partition(".")[2]) for text in shown), default=0)


def _is_no_chance(last: float, others: Floats, rounding: float) -> bool:
    """A sum dwarfs its terms; if they differ in sign, it must agree to many digits instead."""
    low, high = others.min(initial=0), others.max(initial=0)
    reach = max(-low, high)
    stands_out = abs(last) > max(_FAR_ABOVE * reach, 2 * rounding)
    return bool(stands_out or (low < 0 < high and rounding < _MANY_DIGITS * reach))
