"""Each benchmark times blockband and its peers side by side, and adds a row to one table."""

import os
import platform
import time
from importlib.metadata import version
from pathlib import Path

import matplotlib
import pytest
from cpuinfo import get_cpu_info
from peers import best_time

matplotlib.use("Agg")

SECTIONS = {}
HEADER = "| job | blockband | fastest peer | its time | ratio | goal |\n|---|--:|---|--:|--:|--:|"


def pytest_addoption(parser):
    parser.addoption("--table", type=Path, help="write the table of ratios to this Markdown file")
    parser.addoption("--draws", type=int, default=100, help="of each kind of random mixture")


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}".replace("1e+03", "1000")


@pytest.fixture
def report(request):
    """Add a row to this module's section of the table."""
    rows = SECTIONS.setdefault(request.module.__doc__.strip(), [])
    return lambda *cells: rows.append(f"| {' | '.join(cells)} |")


@pytest.fixture
def race(benchmark, report):
    """Time `ours`, and peers that are given as calls or as times already taken."""

    def race(job, ours, peers, goal=2):
        ours()
        start = time.perf_counter()
        ours()
        rounds = int(min(max(0.6 / (time.perf_counter() - start), 3), 5000))
        benchmark.pedantic(ours, rounds=rounds)
        times = {name: _peer_time(peer) if callable(peer) else peer for name, peer in peers.items()}
        peer, own = min(times, key=times.get), benchmark.stats.stats.min
        benchmark.extra_info.update(times, ratio=times[peer] / own)
        report(*_row(job, own, peer, times[peer], goal))

    return race


@pytest.fixture
def spread(report):
    """Report the median and the worst of many pairs of our time and Polars'."""

    def spread(job, times, median, worst):
        ordered = sorted(times, key=lambda pair: pair[1] / pair[0])
        for name, place, goal in (("median", len(ordered) // 2, median), ("worst", 0, worst)):
            report(*_row(f"{job}: {name}", ordered[place][0], "Polars", ordered[place][1], goal))

    return spread


def _row(job, own, peer, theirs, goal):
    ratio = theirs / own
    shown = f"{ratio:.2f}x" if ratio < 3 else f"{ratio:.1f}x"
    verdict = f"{goal:.3g}x" + " (missed)" * (ratio < goal) if goal else ""
    return job, duration(own), peer, duration(theirs), shown, verdict


def _peer_time(call):
    first = best_time(call, 0, 1)
    return first if first > 5 else min(first, best_time(call, 0.6, 3 if first < 0.5 else 1))


def _page():
    names = "numpy", "numba", "scipy", "polars", "pandas", "pyarrow", "duckdb", "dask"
    versions = ", ".join(f"{name} {version(name)}" for name in names)
    machine = f"{get_cpu_info()['brand_raw']}, {os.cpu_count()} cores"
    filled = {title: rows for title, rows in SECTIONS.items() if rows}
    sections = (f"## {title}\n\n{HEADER}\n" + "\n".join(rows) for title, rows in filled.items())
    return (
        "# Benchmarks\n\nWritten by `pytest benchmarks --table FILE.md`; "
        "docs/performance.md gives the method.\n\n"
        f"{machine}, Python {platform.python_version()}, {versions}.\n\n"
        + "\n\n".join(sections)
        + "\n"
    )


def pytest_terminal_summary(terminalreporter, config):
    if SECTIONS:
        terminalreporter.write("\n" + _page())
        if path := config.getoption("--table", None):
            path.write_text(_page())
