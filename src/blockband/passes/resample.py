"""The means of random samples."""

import numpy as np

from blockband.inputs.table import Table
from blockband.kernels.arrays import Floats
from blockband.kernels.random import draw_means
from blockband.sources.memory import InMemory
from blockband.sources.threads import map_in_order

_DRAWS_PER_TASK = 1 << 20


def draw_sample_means(
    source: InMemory, size: int, samples: int, replace: bool, rng: np.random.Generator
) -> Floats:
    pool = _present_values(source.table)
    means = np.empty(samples)
    if len(pool) < (1 if replace else size):
        how = "" if replace else " without replacement"
        raise ValueError(f"cannot draw {size} of {len(pool)} values{how}")
    # A large common offset would cost the sums digits, and then comes off exactly.
    origin = pool[0] if np.ptp(pool) < abs(pool[0]) / 2 else 0.0
    pool = pool - origin
    step = max(_DRAWS_PER_TASK // size, 1)
    parts = [means[start : start + step] for start in range(0, samples, step)]
    tasks = zip(parts, rng.integers(2**64, size=len(parts), dtype=np.uint64), strict=True)
    # Drawing without replacement shuffles the one pool, so it stays on one thread.
    threads = source.threads if replace else 1
    map_in_order(lambda task: draw_means(task[0], pool, size, replace, task[1]), tasks, threads)
    return np.asarray(means + origin)


def _present_values(table: Table) -> Floats:
    table.x.require_untimed()
    values = table.x.floats()
    if np.isfinite(values).all():
        return values
    table.refuse_if_wrong()
    return np.asarray(values[~np.isnan(values)])
