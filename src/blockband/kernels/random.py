"""What is built on scrambled bits: resampling, and a checksum."""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import high_product
from blockband.kernels.jit import inline, kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)


@inline
def scrambled(counter: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    mixed = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@kernel
def draw_means(means: Array, values: Array, size: int, replace: bool, seed: np.uint64) -> None:
    """Fill `means` from samples of `values`, which are shuffled in place unless `replace`."""
    n = np.uint64(len(values))
    counter = seed
    for sample in range(len(means)):
        total = 0.0
        for i in range(np.uint64(size)):
            counter += _STEP
            # The high word of the product is uniform to within n / 2⁶⁴.
            if replace:
                total += values[high_product(scrambled(counter), n)]
            else:
                pick = i + high_product(scrambled(counter), n - i)
                values[i], values[pick] = values[pick], values[i]
                total += values[i]
        means[sample] = total / size


@kernel
def checksum(words: Array, first_row: int, ordered: bool) -> np.uint64:
    """A hash of a column that adds up over its chunks, wherever they are cut."""
    total = np.uint64(0)
    step = _STEP * np.uint64(ordered)
    for i in range(len(words)):
        total += scrambled(words[i] + np.uint64(first_row + i) * step + _STEP)
    return total
