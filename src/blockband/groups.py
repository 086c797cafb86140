"""The blocks of many groups, kept in one array.

A Python object for each group would take longer than its moments, and the garbage collector would
make that time grow faster than the number of groups.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from blockband.arrays import Array
from blockband.moments import Blocks, Errors


@dataclass(slots=True)
class GroupBlocks:
    """Group g has the blocks starts[g] … stops[g] − 1 of `shared`."""

    shared: Blocks
    starts: Array
    stops: Array
    dropped: Array
    outside: Array
    errors: list[Errors] | None = None

    def __getitem__(self, group: int) -> Blocks:
        own, shared = slice(self.starts[group], self.stops[group]), self.shared
        return shared._replace(
            states=shared.states[own],
            quantiles=None if shared.quantiles is None else shared.quantiles[own],
            dropped=int(self.dropped[group]),
            outside=int(self.outside[group]),
            errors=self.errors[group] if self.errors else None,
        )

    def __iter__(self) -> Iterator[Blocks]:
        return map(self.__getitem__, range(len(self.starts)))

    def part(self, slots: Array) -> Blocks:
        quantiles = None if self.shared.quantiles is None else self.shared.quantiles[slots]
        return self.shared._replace(states=self.shared.states.take(slots), quantiles=quantiles)

    def rows(self) -> Array:
        """How many rows have each group's label, be they usable or not."""
        totals = np.append(0, self.shared.states["count"].cumsum())
        return np.asarray(totals[self.stops] - totals[self.starts] + self.dropped + self.outside)

    def joined(self, groups: Array) -> tuple[Blocks, Array]:
        """These groups' blocks end to end, without any errors, and how many each has."""
        starts, lengths = self.starts[groups], self.stops[groups] - self.starts[groups]
        shifts = (starts + lengths - lengths.cumsum()).repeat(lengths)
        return self.part(shifts + np.arange(len(shifts))), lengths
