"""What a repr says of a result's errors, controls and clusters."""

from collections.abc import Sequence

import numpy as np

from blockband.core.blocks import SKETCH, Blocks
from blockband.core.uncertainty import FORMER
from blockband.kernels.arrays import Floats
from blockband.stats.serial import TOO_FEW_PERIODS
from blockband.stats.sketch import NOTE

ADJUSTED = "adjusted for "
FORMER_ERRORS = "classical errors, as stored by release 0.1 or 0.2"


def notes_on(blocks: Blocks, cause: str = "") -> str:
    """`cause` is that of any NaN."""
    notes = [_kind_of_errors(blocks)]
    notes += filter(None, [adjustment_of(blocks)])
    footings = [errors.footing for errors in blocks.errors if errors.footing]
    if stuck := dict.fromkeys(name for footing in footings for name in footing.stuck):
        whose = "at its" if blocks.group_count == 1 else "some groups at their"
        notes.append(f"{whose} own mean of {', '.join(stuck)}")
    notes += [NOTE] * (SKETCH in blocks.figures)
    return "; ".join(notes + [f"NaN: {cause}"] * bool(cause))


def adjustment_of(blocks: Blocks) -> str:
    """Empty if there is none."""
    for errors in blocks.errors:
        if errors.footing:
            return ADJUSTED + ", ".join(dict.fromkeys(errors.footing.controls))
    return f"{ADJUSTED}controls" * blocks.has_controls


def _kind_of_errors(blocks: Blocks) -> str:
    ways = max(((errors.clusters, errors.more_clusters) for errors in blocks.errors), default=())
    counts = [count for count in ways if count]
    return kind_of_errors(blocks.error_kind, blocks.serial, counts, blocks.group_count == 1)


def kind_of_errors(kind: str, serial: bool, clusters: Sequence[int], counted: bool = True) -> str:
    """`clusters` has the count of each way."""
    counts = " and ".join(f"{count:,}" for count in sorted(clusters)) + " "
    among = f", in {counts * counted}clusters" * bool(clusters)
    if serial:
        return "robust errors that allow for serial dependence"
    classical = "textbook robust errors" if clusters else "classical errors"
    return {FORMER: FORMER_ERRORS, "classical": classical}.get(kind, "robust errors") + among


def cause_of_nan(blocks: Blocks, errors: Floats) -> str:
    """That of blocks which have rows enough, but none of these errors."""
    if not (np.isnan(errors) & (blocks.count > 1)).any():
        return ""
    if blocks.errors and blocks.errors[0].clusters == 1:
        return "too few clusters"
    if blocks.errors and blocks.errors[0].clusters:
        return "a block within one cluster has no error; use fewer blocks"
    return TOO_FEW_PERIODS if blocks.serial else "too few rows for the controls"
