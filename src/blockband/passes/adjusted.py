"""The table that either regression on controls gives: y as adjusted, and each group's errors."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import States, taken
from blockband.core.uncertainty import Errors, Footing, PartialLine
from blockband.kernels.arrays import Array, Floats
from blockband.passes.design import Regressors
from blockband.passes.moments import Blocked, Totals
from blockband.stats.terms import Term, named_once


class Held(NamedTuple):
    """What a group's regression says of its terms; the fields are those of a `Footing`."""

    terms: Sequence[Term]
    means: Floats
    centre: Floats
    known: Array
    stuck: Array  # by term
    gamma: Floats
    covariance: Floats
    with_means: Floats
    rank: int
    line: PartialLine

    def footing(self, unadjusted: States) -> Footing:
        controls = [term.control for term in self.terms]
        names: dict[str, Any] = {"terms": [term.name for term in self.terms]}
        names |= {"controls": controls, "stuck": named_once(controls, self.stuck)}
        return Footing(**self._asdict() | names, outcomes=unadjusted.two_values())


def adjusted_table(
    blocked: Blocked,
    regressors: Regressors,
    measured: Totals | None,
    errors_of: Callable[[int, States], tuple[Errors, Held | None]],
) -> Blocks:
    """`measured` is the adjusted y, if it differs. `errors_of` takes a group's filled blocks."""
    table = adjusted = blocked.blocks
    if measured is not None:
        adjusted = replace(table, records=taken(measured.records[0], blocked.slots))
    errors = [Errors(np.full((n, n), np.nan)) for n in np.diff(table.bounds)]
    call = uuid4().int
    for g, blocks in regressors.blocks.items():
        own, held = errors_of(g, adjusted.take(blocks))
        footing = held and held.footing(table.take(blocks))
        own = own._replace(footing=footing, call=0 if own.members is None else call)
        if not (filled := table.group(g).count > 0).all():
            own = own.rearranged(np.where(filled, filled.cumsum() - 1, -1))
        errors[g] = own
    return replace(adjusted, errors=errors)
