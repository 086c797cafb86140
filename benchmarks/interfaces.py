"""Each way to hand over the rows, and options to cross them with."""

import contextlib
import io

import dask.dataframe as dd
import duckdb
import peers
import polars as pl
import pyarrow.dataset as ds
import xarray as xr
from rows import EVEN, MOMENTS, polars

import blockband as bb
from blockband.cli import main

OPTIONS = {
    "plain": {},
    "cuts": {"cuts": [20]},
    "range": {"range": (5, 80)},
    "counts": {"counts": "n"},
    "balance": {"weights": "w", "balance": "weight"},
    "every": {"x": "t", "every": "1d"},
    "edges": {"edges": EVEN},
    "within": {"blocks": 5, "within": "date"},
    "categories": {"x": "shop"},
    "absorb": {"blocks": 20, "absorb": ["firm", "date"]},
    "two-way": {"blocks": 20, "clusters": ["firm", "date"]},
    "curve": {"blocks": 10, "degree": 2},
}


def on(data):
    def call(x="x", **options):
        return (bb.curve if "degree" in options else bb.summarize)(x, "y", data=data, **options)

    return call


def chunks(r):
    frames = list(r.frame.iter_slices(r.n // 10))

    def call(x="x", **options):
        function = bb.curve_chunks if "degree" in options else bb.summarize_chunks
        return function(lambda: frames, x=x, y="y", **options)

    return call


def file(r):
    path = r.parquet

    def call(x="x", **options):
        return (bb.curve_file if "degree" in options else bb.summarize_file)(
            path, x, "y", **options
        )

    return call


def command(r):
    """In this process; test_5_processes.py times its start."""

    def call(x="x", **options):
        words = [str(r.parquet), "-x", x, "-y", "y", *["--curve"] * ("degree" in options)]
        for name, value in options.items():
            values = map(str, [value] if isinstance(value, str | int) else value)
            is_list = name in ("cuts", "range", "edges")
            words += [f"--{name}={own}" for own in ([",".join(values)] if is_list else values)]
        with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
            assert not main(words)

    return call


def arrays(r):
    return r.columns | {"shop": r.frame["shop"].to_numpy().astype("U7")}


def grids(r):
    shaped = {name: (("i", "j"), own.reshape(-1, 100)) for name, own in arrays(r).items()}
    return xr.Dataset(shaped)


INTERFACES = {
    "NumPy": lambda r: on(arrays(r)),
    "pandas": lambda r: on(r.frame.to_pandas()),
    "Polars": lambda r: on(r.frame),
    "Arrow": lambda r: on(r.frame.to_arrow()),
    "xarray": lambda r: on(grids(r)),
    "chunks": chunks,
    "Parquet": file,
    "command": command,
    "LazyFrame": lambda r: on(pl.scan_parquet(r.parquet)),
    "DuckDB": lambda r: on(duckdb.read_parquet(str(r.parquet))),
    "dataset": lambda r: on(ds.dataset(r.parquet)),
    "Dask": lambda r: on(dd.from_pandas(r.frame.to_pandas(), npartitions=10).persist()),
}


def peers_for(name, r):
    """Of the plain job, from the same place."""

    def query(rows):
        return rows.drop_nulls(["x", "y"]).group_by(r.block).agg(MOMENTS)

    if name == "Dask":
        rows = dd.from_pandas(r.pandas[["x", "y"]], npartitions=10).persist()
        return [("Dask", lambda: peers.dask_frame_recipe(rows.dropna(), r.blocks))]
    on_disk = name in ("Parquet", "command", "LazyFrame", "DuckDB", "dataset")
    return polars(query(pl.scan_parquet(r.parquet) if on_disk else r.frame.lazy()))
