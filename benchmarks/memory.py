"""Extra memory, growth of time with size, and what Dask sends to its client.

Run as `PYTHONPATH=tests python benchmarks/memory.py`, on Linux; it prints the figures in
docs/performance.md and docs/large-data.md.
"""

import ctypes
import pickle
import re
from pathlib import Path

import dask.array as da
import numpy as np
from peers import best_time
from shapes import COMMON, make

import blockband as bb
from blockband.sources.dask import Partitions


def extra_bytes(call):
    """The rise of the process's peak resident memory during a call."""

    def status(name):
        return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)  # or memory freed earlier would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    call()
    return status("VmHWM") - before


def memory():
    print("| 1e8 rows | extra memory | of the input |\n|---|--:|--:|")
    jobs = [(shape, shape, bb.summarize) for shape in COMMON]
    jobs += [(f"`{call.__name__}`", "normal", call) for call in (bb.regress, bb.describe, bb.ttest)]
    for name, shape, call in jobs:
        call(*make(shape, 10**6))
        x, y = make(shape, 10**8)
        extra = extra_bytes(lambda: call(x, y))  # noqa: B023
        print(
            f"| {name} | {extra / 1e6:.0f} MB | {extra / (x.nbytes + y.nbytes):.1%} |", flush=True
        )


def growth():
    rng = np.random.default_rng(0)

    def rows(n, controls=0):
        x, y, *others = rng.normal(size=(2 + controls, n))
        return lambda: bb.summarize(x, y, 50, controls=others or None)

    def blocks(k):
        x, y = rng.normal(size=(2, 10**7))
        return lambda: bb.summarize(x, y, k)

    def groups(count):
        (x, y), by = rng.normal(size=(2, 100 * count)), rng.integers(0, count, 100 * count)
        return lambda: bb.summarize_groups(x, y, by, 4).to_dict()

    def columns(count):
        x, *ys = rng.normal(size=(count + 1, 10**6))
        return lambda: bb.summarize_columns(x, ys)

    print("\n| tenfold | from | time grows | extra memory |\n|---|--:|--:|--:|")
    for name, job, size in [
        ("rows", rows, 10**7),
        ("rows, with 3 controls", lambda n: rows(n, 3), 10**7),
        ("blocks, on 1e7 rows", blocks, 10_000),
        *(("groups of 100 rows, to a table", groups, count) for count in (1000, 10_000, 100_000)),
        ("columns of 1e6 rows", columns, 10),
    ]:
        small, large = job(size), job(10 * size)
        ratio = best_time(large, 1, 2) / best_time(small, 1, 2)
        peaks = " → ".join(f"{extra_bytes(call) / 1e6:.0f}" for call in (small, large))
        print(f"| {name} | {size:,} | {ratio:.1f}x | {peaks} MB |", flush=True)


def dask_traffic():
    print("\n| rows | bytes to the client, by pass | in all |\n|--:|---|--:|")
    fold, sizes = Partitions._fold, []

    def measured(*arguments):
        result = fold(*arguments)
        sizes.append(len(pickle.dumps(result, 5)) / 1e6)
        return result

    Partitions._fold = measured
    for power in (7, 8, 9):
        sizes.clear()
        bb.summarize(
            *(da.random.default_rng(s).normal(size=10**power, chunks=5 * 10**6) for s in (0, 1))
        )
        print(f"| 1e{power} | {', '.join(f'{s:.1f}' for s in sizes)} MB | {sum(sizes):.1f} MB |")


if __name__ == "__main__":
    memory()
    growth()
    dask_traffic()
