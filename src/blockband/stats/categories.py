"""Whether categories have one mean. They have no neighbours, so none are pooled."""

import numpy as np

from blockband.core.blocks import Blocks
from blockband.stats.estimates import block_means
from blockband.stats.groups import among_states
from blockband.stats.joint import joint_test
from blockband.stats.significance import FRatio


def equal_means(blocks: Blocks) -> FRatio:
    """Among those that have a standard error."""
    means = block_means(blocks)
    known = np.flatnonzero(np.isfinite(means.variance))
    if len(known) < 2:
        raise ValueError("a test of flatness needs at least two categories with a standard error")
    if not blocks.errors:
        welch = among_states(blocks.take(known), equal_var=False)
        if not welch.cause:  # else some category shows no scatter, and its mean needs a floor
            return welch
    return joint_test(means.among(known), np.ones((len(known), 1)))
