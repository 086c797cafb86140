"""Each feature beside its peers.

An entry takes the `Rows`, prepares what its users would have at hand, and gives the calls to time.
"""

import io
from functools import partial

import boost_histogram as bh
import numpy as np
import peers
import polars as pl
import pyarrow as pa
from matplotlib.figure import Figure
from rows import EVEN, MOMENTS, OF_Y, SHOPS, X, Y, polars
from scipy import interpolate, stats
from streams import stream

import blockband as bb


def plain(r):
    return r.usable.group_by(r.block).agg(MOMENTS)


def by_total(r, name):
    """Blocks with equal totals of a column, and the moments that it weights."""
    w = pl.col(name)
    sums = [(w * z).sum().alias(str(j)) for j, z in enumerate([1, X, Y, X * X, X * Y, Y * Y])]
    block = (w.cum_sum() * (r.blocks / w.sum())).cast(pl.Int32).alias("block")
    return polars(r.usable.select("x", "y", w).sort("x").group_by(block).agg(sums))


def cuts(r):
    sides = r.usable.with_columns(side=X >= 20).with_columns(r.block.over("side"))
    return r.summary(cuts=[20]), polars(sides.group_by("side", "block").agg(MOMENTS))


def in_range(r):
    query = r.usable.filter(X.is_between(5, 80)).group_by(r.block).agg(MOMENTS)
    return r.summary(range=(5, 80)), polars(query)


def days(r, zone=None, shuffled=False):
    t = pl.col("t").dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else "t"
    data = r.frame.select(t, "y")
    data = data.sample(fraction=1, shuffle=True, seed=0) if shuffled else data
    rows = data.lazy().with_columns(x=pl.col("t").to_physical().cast(pl.Float64))
    truncated = rows.group_by(pl.col("t").dt.truncate("1d")).agg(MOMENTS)
    dynamic = rows.set_sorted("t").group_by_dynamic("t", every="1d").agg(MOMENTS)
    rivals = polars(truncated, *[dynamic] * (not shuffled))
    return partial(bb.summarize, "t", "y", data=data, every="1d"), rivals


def width(r):
    query = r.usable.group_by((X * 0.5).cast(pl.Int32).alias("block")).agg(MOMENTS)
    return r.summary(every=2), polars(query)


def on_baseline(r):
    block = pl.lit(pl.Series(r.baseline.edges[1:-1])).search_sorted(X, "right").alias("block")
    return r.usable.with_columns(block)


def like(r):
    axis = bh.axis.Variable(r.baseline.edges[1:-1])
    boost = lambda: bh.Histogram(axis, storage=bh.storage.Mean()).fill(r.x, sample=r.y)  # noqa: E731
    rivals = polars(on_baseline(r).group_by("block").agg(MOMENTS))
    return r.summary(like=r.baseline), [*rivals, ("boost-histogram", boost)]


def within(r, labels):
    rows = r.usable.set_sorted(labels) if labels == "date" else r.usable
    ranked = rows.with_columns(peers.polars_blocks(5).over(labels))
    return r.summary(blocks=5, within=labels), polars(ranked.group_by("block").agg(MOMENTS))


def categories(r, labels):
    data = r.frame.select(labels.alias("x"), "y")
    rivals = polars(data.lazy().group_by("x").agg(OF_Y))
    return partial(bb.summarize, "x", "y", data=data), rivals


def block_of(r):
    numpy = partial(r.baseline.edges[1:-1].searchsorted, r.x, "right")
    return partial(r.baseline.block_of, r.x), [
        ("NumPy", numpy),
        *polars(on_baseline(r).select("block")),
    ]


def predict(r):
    s = r.baseline
    inner, slope, intercept = s.edges[1:-1], s.slope, s.y_mean - s.slope * s.x_mean

    def numpy():
        block = inner.searchsorted(r.x, "right")
        return intercept[block] + slope[block] * r.x

    a, b = (pl.lit(pl.Series(own)).gather(pl.col("block")) for own in (intercept, slope))
    return partial(s.predict, r.x), [("NumPy", numpy), *polars(on_baseline(r).select(a + b * X))]


def compare(r, *by):
    """Today's rows against a stored baseline, with Welch's t for each block."""
    call = partial(bb.summarize_groups if by else bb.summarize, "x", "y", *by, data=r.frame)
    baseline = call(edges=EVEN) if by else r.baseline
    rows = r.usable.with_columns(block=(X / 3).cast(pl.Int32)) if by else on_baseline(r)
    today = rows.group_by(*by, "block").agg(OF_Y)
    error = pl.col("var") / pl.col("len") + pl.col("var_right") / pl.col("len_right")
    t = (pl.col("mean") - pl.col("mean_right")) / error.sqrt()
    query = today.join(today.collect().lazy(), [*by, "block"]).select(t)
    return lambda: call(like=baseline).compare(baseline).to_dict(), polars(query)


def regress(r, x):
    def scipy():
        values = r.t.view(np.int64) if x == "t" else r.x
        usable = ~(np.isnan(values) | np.isnan(r.y))
        return stats.linregress(values[usable], r.y[usable])

    return lambda: bb.regress(r.columns[x], r.y).pvalue, [("linregress", scipy)]


def fixest(r, formula, errors):
    import pyfixest

    rows = r.pandas.assign(block=bb.summarize(r.x, r.y, 20).block_of(r.x)).query("block >= 0")
    lean = {"copy_data": False, "store_data": False, "lean": True}
    return [("pyfixest", partial(pyfixest.feols, formula, rows, errors, **lean))]


def with_controls(r):
    def numpy():
        usable = ~(np.isnan(r.x) | np.isnan(r.y))
        terms = np.stack([np.ones(r.n), *(r.columns[name] for name in "xab")]).compress(usable, 1)
        inverse, y = np.linalg.inv(terms @ terms.T), r.y[usable]
        terms *= y - inverse @ (terms @ y) @ terms
        return inverse @ (terms @ terms.T) @ inverse

    ours = partial(bb.regress, "x", "y", data=r.frame, controls=["a", "b"])
    return lambda: ours().coefficients, [("NumPy", numpy)]


def spline(r):
    """SciPy's least-squares spline on given knots, which has no errors."""
    usable = (~(np.isnan(r.x) | np.isnan(r.y))).nonzero()[0]
    order = usable[r.x[usable].argsort()]
    x = r.x[order]
    return interpolate.splrep(x, r.y[order], k=2, t=x[np.arange(1, 10) * len(x) // 10])


def binsreg(r, test=False, **options):
    import binsreg

    if r.n > 10**6:  # which would take minutes
        return []
    call = binsreg.binstest if test else partial(binsreg.binsreg, noplot=True)
    return [("binsreg", partial(call, r.y, r.x, **options))]


def curve_predict(r):
    pieces = interpolate.PPoly.from_spline(spline(r))
    return partial(bb.curve(r.x, r.y, 10).predict, r.x), [("SciPy", partial(pieces, r.x))]


def table(r, library):
    ours = {"pandas": bb.Summary.to_pandas, "polars": bb.Summary.to_polars, "arrow": pa.table}
    theirs = {"pandas": pl.DataFrame.to_pandas, "arrow": pl.DataFrame.to_arrow}.get(library, id)
    rivals = [(name, lambda run=run: theirs(run())) for name, run in polars(plain(r))]
    return lambda: ours[library](r.summary()()), rivals


def stored(r):
    """The result for each firm, written and read again."""
    result = bb.summarize_groups("x", "y", "firm", 10, data=r.frame)
    frame = result.to_polars()

    def both_ways(write, read):
        write(file := io.BytesIO())
        file.seek(0)
        return read(file)

    rivals = [("Polars, Parquet", partial(both_ways, frame.write_parquet, pl.read_parquet))]
    return partial(both_ways, result.save, bb.load), rivals


def picture(draw):
    figure = Figure()
    draw(figure.subplots())
    figure.savefig(io.BytesIO())


def density(r):
    import datashader

    def theirs(ax):
        counts = datashader.Canvas(420, 252).points(r.pandas, "x", "y")
        ax.imshow(datashader.transfer_functions.shade(counts).to_pil())

    ours = partial(picture, lambda ax: bb.plot(r.x, r.y, ax=ax, density=True))
    return ours, [("Datashader, Matplotlib", partial(picture, theirs))]


def xlim(r):
    tails = [Y.quantile(q, "linear").alias(str(q)) for q in (0.025, 0.975)]
    blocks = r.usable.filter(X.is_between(5, 80)).group_by(r.block).agg(X.mean(), Y.mean(), *tails)

    def theirs(ax):
        found = blocks.sort("block").collect(engine="streaming")
        ax.plot(found["x"], found["y"], label="block means")
        ax.fill_between(found["x"], found["0.025"], found["0.975"], label="95% quantile band")
        ax.set(xlabel="x", ylabel="y")
        ax.legend()

    ours = partial(picture, lambda ax: bb.plot(r.x, r.y, ax=ax, xlim=(5, 80)))
    return ours, [("Polars, Matplotlib", partial(picture, theirs))]


FEATURES = {
    "plain": lambda r: (r.summary(), polars(plain(r))),
    "cuts": cuts,
    "range": in_range,
    "counts": lambda r: (r.summary(counts="n"), by_total(r, "n")),
    "balance": lambda r: (r.summary(weights="w", balance="weight"), by_total(r, "w")),
    "every-day": days,
    "every-day-zoned": partial(days, zone="CET"),
    "every-day-shuffled": partial(days, shuffled=True),
    "every-width": width,
    "like": like,
    "within-dates": partial(within, labels="date"),
    "within-firms": partial(within, labels="firm"),
    "categories-text": partial(categories, labels=pl.col("shop")),
    "categories-enum": partial(categories, labels=pl.col("shop").cast(pl.Enum(SHOPS))),
    "categories-long": partial(
        categories, labels=pl.format("a long name {}", pl.col("firm") % 2000)
    ),
    "block_of": block_of,
    "predict": predict,
    "compare": compare,
    "compare-groups": lambda r: compare(r, "team"),
    "errors-robust": partial(regress, x="x"),
    "errors-serial": partial(regress, x="t"),
    "regress-controls": with_controls,
    "absorb": lambda r: (
        r.summary(blocks=20, absorb=["firm", "date"], clusters="firm"),
        fixest(r, "y ~ i(block) | firm + date", {"CRV1": "firm"}),
    ),
    "two-way-clusters": lambda r: (
        r.summary(blocks=20, clusters=["firm", "date"]),
        fixest(r, "y ~ i(block)", {"CRV1": "firm + date"}),
    ),
    "curve": lambda r: (partial(bb.curve, r.x, r.y, 10), [("SciPy", partial(spline, r))]),
    "curve-band": lambda r: (
        lambda: bb.curve(r.x, r.y).band(kind="simultaneous"),
        binsreg(r, dots=(2, 2), line=(2, 2), cb=(3, 3)),
    ),
    "curve-monotone": lambda r: (
        lambda: bb.curve(r.x, r.y).test_monotone(),
        binsreg(r, test=True, bins=(2, 2), testshaper=0, deriv=1),
    ),
    "curve-jump": lambda r: (
        lambda: bb.curve(r.x, r.y, 10, cuts=[20]).jump(20),
        [("SciPy", partial(spline, r))],
    ),
    "curve-predict": curve_predict,
    "stream": partial(stream, rows=1000),
    "stream-large": partial(stream, rows=10**7),
    "stream-groups": partial(stream, rows=1000, by="team"),
    "stream-finding": partial(stream, rows=1000, blocks=50),
    "stream-quantiles": partial(stream, rows=1000, edges=EVEN, quantiles=[0.5, 0.99]),
    **{f"stream-{k}": partial(stream, rows=1000, kind=k) for k in ("pandas", "Polars", "Arrow")},
    **{f"to-{own}": partial(table, library=own) for own in ("pandas", "polars", "arrow")},
    "save-load": stored,
    "density": density,
    "xlim": xlim,
}
