"""The accumulator for rows that come block by block, as times usually do: no row needs a slot."""

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import blank, plain, stretch
from blockband.kernels.jit import inline, lean
from blockband.kernels.numbers import key_of
from blockband.kernels.rows import Columns, all_usable
from blockband.kernels.runs import add_piece
from blockband.kernels.state import STATE, absorb
from blockband.kernels.sums import PIECE


@lean
def add_ascending(states: Array, edges: Array, columns: Columns) -> int:
    """Merge rows into the states between these keys, and count them.

    It stops at the first piece that strays from its block, or holds a row that cannot be used.
    """
    done, block = 0, 0
    while done < len(columns.x):
        piece = stretch(columns, done, done + PIECE)
        key = key_of(piece.x[0], piece.x_kind)
        while block + 1 < len(edges) and key >= edges[block + 1]:
            block += 1
        if block + 1 == len(edges):
            break
        piece = stretch(piece, plain(0), _rows_below(piece, edges[block + 1]))
        part = blank(STATE)
        add_piece(part, piece)
        if not (all_usable(piece) and edges[block] <= part.x_min and part.x_max < edges[block + 1]):
            break
        absorb(states[block], part)
        done += len(piece.x)
    return done


@inline
def _rows_below(piece: Columns, edge: int) -> int:
    """At least the first. If x is in no order, some of them may lie beyond the edge."""
    low, high = 1, len(piece.x)
    if key_of(piece.x[high - 1], piece.x_kind) < edge:
        return high
    while low < high:
        middle = (low + high) >> 1
        below = key_of(piece.x[middle], piece.x_kind) < edge
        low, high = (middle + 1, high) if below else (low, middle)
    return low
