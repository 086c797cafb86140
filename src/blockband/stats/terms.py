"""The columns that controls become: a number as it is, and an indicator for each label."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Floats


class Term(NamedTuple):
    name: str
    control: str
    source: int  # which control that is
    indicator: bool


def bases_of(terms: Sequence[Term], means: Floats) -> dict[int, int]:
    """For each label that some row has, the first such of its control, which it is set against."""
    firsts: dict[int, int] = {}
    present = (j for j, term in enumerate(terms) if term.indicator and means[j] > 0)
    return {j: firsts.setdefault(terms[j].source, j) for j in present}


def stuck(controls: Sequence[object], start: Floats, target: Floats, known: Array) -> Array:
    """The terms of every control that would have to move along a term that is not known."""
    if known.all():
        return ~known
    blocked = ~known & ~np.isclose(start, target, rtol=1e-12, atol=0)
    named = {control for control, own in zip(controls, blocked, strict=True) if own}
    return np.array([control in named for control in controls], bool)


def named_once(controls: Sequence[str], chosen: Iterable[object]) -> list[str]:
    """The controls of the chosen terms."""
    return list(dict.fromkeys(name for name, own in zip(controls, chosen, strict=True) if own))
