"""Whole processes"""

import compileall
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import peers
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import blockband as bb

# The child is started by a small parent, since a process inherits its parent's peak memory.
PEAK = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"  # noqa: E501


def python(*arguments, **environment):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent), **environment}
    command = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.check_output(command, env=environment)


def peak_megabytes(*arguments):
    return int(python("-c", PEAK, sys.executable, *arguments)()) * 1024 / 1e6


def tables(n):
    rng = np.random.default_rng(n)
    for start in range(0, n, 10**7):
        x, noise = rng.normal(size=(2, min(10**7, n - start)))
        yield pa.table({"x": x, "y": x + noise})


@pytest.mark.parametrize(
    ("ending", "rows", "goal"),
    [
        ("parquet", "1e8", 2),
        ("parquet", "3e8", 2),
        *(("parquet", rows, 2) for rows in ("1e7", "1e5", "1e3")),
        ("csv", "3e7", 1),
        ("csv", "1e7", 2),
        ("csv", "1e5", 2),
        ("csv", "1e3", 2),
    ],
)
def test_command(race, ending, rows, goal, tmp_path):
    path, parts = tmp_path / f"rows.{ending}", tables(int(float(rows)))
    if ending == "csv":
        pl.from_arrow(pa.concat_tables(parts)).write_csv(path)
    else:
        with pq.ParquetWriter(path, pa.schema({"x": pa.float64(), "y": pa.float64()})) as writer:
            for part in parts:
                writer.write_table(part)
    os.sync()
    ours = "-m", "blockband", path, "-x", "x", "-y", "y"
    query = f"peers.polars_query(pl.scan_{ending}({str(path)!r}), 150).collect(engine='streaming')"
    theirs = "-c", f"import peers, polars as pl; print({query}.write_csv())"
    python(*ours)()
    peaks = f"{peak_megabytes(*ours):.0f} MB", f"{peak_megabytes(*theirs):.0f} MB"
    job = f"command, {rows} rows of .{ending}, in {peaks[0]}"
    race(job, python(*ours), {f"Polars, in {peaks[1]}": python(*theirs)}, goal)
    path.unlink()


SCRIPTS_FOR_MANY_FILES = {
    "a query for each file": "for path in paths: show(peers.polars_query(scan(path), 31))",
    "one query for all": "show(scan(paths, include_file_paths='file').group_by("
    "'file', peers.polars_blocks(31).over('file')).agg(peers.polars_moments()))",
}


@pytest.mark.parametrize("script", SCRIPTS_FOR_MANY_FILES)
@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("count", [200, 2000])
def test_many_small_files(race, count, ending, script, tmp_path):
    rows = pl.from_arrow(pa.concat_tables(tables(1000 * count)))
    for number, part in enumerate(rows.iter_slices(1000)):
        getattr(part, f"write_{ending}")(tmp_path / f"{number}.{ending}")
    ours = "-m", "blockband", tmp_path, "-x", "x", "-y", "y", "-k", 31, "--by-file"
    theirs = (
        f"import glob, peers, polars as pl; paths = glob.glob({str(tmp_path / '*')!r})\n"
        f"scan, show = pl.scan_{ending}, lambda query: print(query.collect().write_csv())\n"
    )
    peer = {f"Polars, {script}": python("-c", theirs + SCRIPTS_FOR_MANY_FILES[script])}
    race(f"command, --by-file, {count} .{ending} files of 1e3 rows", python(*ours), peer)


def test_dask(race):
    column = "da.random.default_rng(seed).normal(size=10**8, chunks=4 * 10**6)"
    rows = f"x, y = ({column}.persist() for seed in (0, 1))"
    ours, theirs = (
        python("-c", f"import dask.array as da, {module}; {rows}; {call}(x, y, 150)")
        for module, call in [("blockband", "blockband.summarize"), ("peers", "peers.dask_recipe")]
    )
    race("Dask, 1e8 rows, with the time to generate them", ours, {"Dask": theirs}, 5)


@pytest.mark.parametrize("power", [3, 6])
def test_start_with_a_warm_cache(race, power, tmp_path):
    compileall.compile_dir(Path(bb.__file__).parent, quiet=1)  # as installing it would
    rows = f"import numpy as np; x = np.sin(np.arange(1e{power}))\n"
    (tmp_path / "trivial.py").write_text(
        rows + "import numba\n@numba.njit(cache=True)\ndef f(x): return x[0]\nf(x)"
    )
    ours = python("-c", rows + "import blockband as bb; bb.summarize(x, x).y_mean")
    others = {"a trivial cached function": python(tmp_path / "trivial.py")}
    race(f"first result, 1e{power} rows, warm cache", ours, others, 1 if power == 3 else 1 / 1.15)


@pytest.mark.parametrize("power", [3, 6])
def test_first_compile(benchmark, report, power, tmp_path):
    script = (
        f"import numpy as np, blockband as bb; x = np.sin(np.arange(1e{power})); bb.summarize(x, x)"
    )
    benchmark.pedantic(python("-c", script, NUMBA_CACHE_DIR=str(tmp_path)))
    report(
        f"first result, 1e{power} rows, no cache",
        f"{benchmark.stats.stats.min:.1f} s",
        "",
        "",
        "",
        "",
    )


QUERY = """
import sys, blockband as bb, polars as pl
bb.summarize("x", "y", data=pl.scan_parquet(sys.argv[1]))
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024 // 10**6)
"""


def test_lazy_frame(race, tmp_path):
    path, rng = tmp_path / "rows.parquet", np.random.default_rng(0)
    with pq.ParquetWriter(path, pa.schema({"x": "f8", "y": "f8"}), use_dictionary=False) as writer:
        for _ in range(100):
            writer.write_table(pa.table(list(rng.normal(size=(2, 10**6))), ["x", "y"]))
    query = pl.scan_parquet(path)
    bb.summarize("x", "y", data=query)  # so that the other process has nothing to compile
    peak = int(subprocess.check_output([sys.executable, "-c", QUERY, path]))
    others = {"Polars": lambda: peers.polars_query(query, 150).collect(engine="streaming")}
    job = f"a LazyFrame over 1e8 rows of Parquet, in {peak} MB"
    race(job, lambda: bb.summarize("x", "y", data=query), others)
    path.unlink()
