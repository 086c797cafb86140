"""Numbering the distinct values of fixed-width text."""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import high_product
from blockband.kernels.jit import inline, kernel
from blockband.kernels.random import scrambled

TOO_MANY = -1
_VACANT = -1


@kernel
def number_rows(codes: Array, firsts: Array, words: Array) -> int:
    """Give equal rows of `words` one code, note each code's first row, and count the codes.

    Returns TOO_MANY if `firsts` is too short for them.
    """
    table = np.full(4 * len(firsts), _VACANT, np.int32)
    count = 0
    for row in range(len(words)):
        place = high_product(_hash(words, row), np.uint64(len(table)))
        while table[place] != _VACANT and _differ(words, row, firsts[table[place]]):
            place = place + np.uint64(1) if place < len(table) - 1 else np.uint64(0)
        if table[place] == _VACANT:
            if count == len(firsts):
                return TOO_MANY
            table[place] = count
            firsts[count] = row
            count = count + 1
        codes[row] = table[place]
    return count


@inline
def _hash(words: Array, row: int) -> np.uint64:
    total = np.uint64(0)
    for j in range(words.shape[1]):
        total = (total + np.uint64(words[row, j])) * np.uint64(0x9E3779B97F4A7C15)
    return scrambled(total)


@inline
def _differ(words: Array, row: int, other: int) -> bool:
    for j in range(words.shape[1]):  # noqa: SIM110 (Numba has no any() of a generator)
        if words[row, j] != words[np.uint64(other), j]:
            return True
    return False
