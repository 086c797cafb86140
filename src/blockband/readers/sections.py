"""Finding the totals that stand among a file's rows, or above them.

A label alone proves nothing, since Total may be a category or a firm. So each piece names its
suspects, and once all are read, those that hold the sums of the rows beside them are totals.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from blockband.inputs.table import Table
from blockband.kernels.arrays import Array, Floats
from blockband.readers.records import NULLS, Records
from blockband.readers.totals import MANY_ROWS, Tally, tally_of, unit_of, values_of
from blockband.readers.words import with_total_label

_REACH = 3  # suspects that are mere rows, across which a section may run
_MOST_LEVELS = 5
MANY_SUSPECTS = 20

Totals = dict[int, bool]  # by line: whether each closes its section, rather than opens it


class Suspects(NamedTuple):
    """Rows that may be totals. Values and sums have a column for x and each y."""

    lines: Array
    rows: Array
    values: Floats
    sums: Floats  # of all the rows above each
    units: Floats  # of the last decimal place
    sure: Array
    labelled: Array  # the others merely end a table, before a repeat of the header


@np.errstate(all="ignore")
def outer_sums(table: Table) -> list[int]:
    """Of the first and the last row, those that the others add up to, once for each level."""
    values, sums = values_of(table[np.array([0, len(table) - 1])]), tally_of(table).sums
    levels = sums / values - 1
    whole = (abs(levels - levels.round()) < 1e-3) & (abs(levels - 3) < _MOST_LEVELS / 2)
    whole &= levels < len(table) - 1.5  # as they would among equal rows
    fits = np.asarray(whole.any(1) & (whole | np.isnan(levels)).all(1))
    return [row for row, fit in zip((0, len(table) - 1), fits, strict=True) if fit]


@np.errstate(all="ignore")
def suspects_among(
    records: Records,
    table: Table,
    outer: Sequence[int],
    sure: Sequence[int],
    headers: Sequence[int],
) -> Suspects | None:
    """`outer` rows may be grand totals, and `sure` ones are totals. `headers` are lines."""
    chosen = records.holding(with_total_label(records.dialect)).copy()
    for row in outer:
        chosen |= _as_blank_as(records, row, len(outer_sums(table)) > 0)
    # A label that comes again after other rows may be a category, and so is a long run of them.
    sure = [row for row in sure if not (chosen[row] and chosen[row + 2 :].any())]
    runs = (~chosen).cumsum()
    chosen &= np.bincount(runs, chosen)[runs] <= _MOST_LEVELS
    chosen[sure] = True
    ends = records.lines.searchsorted(headers) - 1
    if not len(rows := np.union1d(np.flatnonzero(chosen), ends[ends >= 0])):
        return None
    values = values_of(table)
    known = np.where(np.isfinite(values), values, 0)
    units = np.tile([unit_of(own) for own in known.T], (len(rows), 1))
    sums = (known.cumsum(0) - known)[rows]
    marks = np.isin(rows, sure), chosen[rows]
    found = Suspects(records.lines[rows], rows, values[rows], sums, units, *marks)
    is_category = len(rows) > MANY_SUSPECTS and not _judged(found, len(table), known.sum(0))
    return None if is_category else found


def _as_blank_as(records: Records, row: int, with_others: bool) -> Array:
    """A rollup labels its totals by leaving labels out, and the grand one leaves out all."""
    cells = records.cells(row)
    places = [place for place, cell in enumerate(cells) if cell in NULLS]
    lacking = records.lacking(places, len(cells))
    return lacking if with_others else lacking & (np.arange(len(records)) == row)


@np.errstate(all="ignore")
def totals_among(pieces: Sequence[tuple[Suspects | None, int, Tally]], has_others: bool) -> Totals:
    """Each of a file's pieces has its suspects, its number of rows and its tally.

    `has_others` is whether some line has been left out as a total already.
    """
    found, rows, sums = [], 0, np.zeros_like(pieces[0][2].sums)
    for own, count, tally in pieces:
        if own:
            found.append(own._replace(rows=own.rows + rows, sums=own.sums + sums))
        rows, sums = rows + count, sums + tally.sums
    return _judged(Suspects(*map(np.concatenate, zip(*found, strict=True))), rows, sums, has_others)


def _judged(suspects: Suspects, rows: int, sums: Floats, has_others: bool = False) -> Totals:
    above, below = _rows_summed(suspects, rows, sums)
    summed = np.maximum(above, below)
    # A few small numbers may add up by chance, but not at most of the suspects.
    likely = _with_neighbours((summed > 0) & suspects.labelled, suspects)
    is_usual = summed[likely].sum() + has_others > 1 and 2 * likely.sum() > suspects.labelled.sum()
    is_telling = (summed >= MANY_ROWS) & (len(summed) <= MANY_SUSPECTS)
    found = _with_neighbours(is_telling | suspects.sure, suspects) | (likely & is_usual)
    closes = (above >= below) & (suspects.rows > 0)
    return dict(zip(suspects.lines[found].tolist(), closes[found].tolist(), strict=True))


def _with_neighbours(found: Array, suspects: Suspects) -> Array:
    """A suspect beside a total is one too, of a higher level or of another kind."""
    runs = np.append(0, np.diff(suspects.rows) > 1).cumsum()
    return np.asarray(found | (np.isin(runs, runs[found]) & suspects.labelled))


def _rows_summed(suspects: Suspects, rows: int, sums: Floats) -> tuple[Array, Array]:
    """The number of rows above each whose sums it holds, or 0; and the same for those below."""
    own = np.where(np.isfinite(suspects.values), suspects.values, 0)
    # The file's two ends stand as suspects too.
    places = np.r_[-1, suspects.rows, rows]
    before = np.vstack([0 * sums, suspects.sums, sums])
    after = before + np.vstack([0 * sums, own, 0 * sums])
    at = np.arange(1, len(own) + 1)

    def between(first: Array, last: Array) -> Array:
        return _if_held(suspects, before[last] - after[first], places[last] - places[first] - 1)

    steps = range(1, _REACH + 2)
    above = np.max([between(np.maximum(at - step, 0), at) for step in steps], 0)
    below = np.max([between(at, np.minimum(at + step, len(own) + 1)) for step in steps], 0)
    apart = own[suspects.labelled]
    grand = _if_held(suspects, sums - apart.sum(0), np.full(len(own), rows - len(apart)))
    is_early = 2 * suspects.rows < rows
    return np.maximum(above, grand * ~is_early), np.maximum(below, grand * is_early)


def _if_held(suspects: Suspects, sums: Floats, counts: Array) -> Array:
    """The counts, where a suspect holds these sums in every column that it fills.

    One with the sum of many rows beside another figure, such as a rate, counts as 1, which is as
    weak as evidence gets. But beside a value that the rows share, such as a year, it is a category.
    """
    size = abs(suspects.values)
    rounding = np.minimum(suspects.units * np.sqrt(abs(counts))[:, None], size / 100)
    near = abs(suspects.values - sums) <= rounding + 1e-12 * (size + abs(suspects.sums))
    near &= np.isfinite(size)
    is_sum = np.asarray((near & (size > 0)).any(1))
    is_shared = np.isinf(size) | np.isclose(suspects.values * counts[:, None], sums, 1e-12, 0)
    partly = is_sum & (counts >= MANY_ROWS) & ~is_shared.any(1)
    return np.where(is_sum & (near | np.isnan(size)).all(1), counts, partly)
