"""What the rules may ask of a source whose rows the processor cannot read."""

from collections.abc import Callable

from blockband.kernels.arrays import Array
from blockband.passes.search import Found, Targets


class Device:
    """A source that ranks x for itself, and folds only the jobs that are sums between cuts."""

    def values_at(self, y: int | None, targets: Callable[[Array], Targets]) -> tuple[Found, int]:
        """The x at each target among the rows that have this y, if any; and their number."""
        raise NotImplementedError
