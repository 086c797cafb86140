"""Tables and options"""

import boost_histogram as bh
import numpy as np
import pandas as pd
import peers
import polars as pl
import pytest
from shapes import make

import blockband as bb

SEED = 2028
sizes = pytest.mark.parametrize("power", [3, 5, 7])


def streaming(query):
    return lambda: query.collect(engine="streaming")


def by_group(data):
    return peers.polars_by_group(data.lazy())


def test_weights(race):
    (x, y), (weights, _) = make("normal", 10**7, SEED), make("uniform", 10**7)
    plain = {"own, unweighted": lambda: bb.summarize(x, y)}
    race(
        "the cost of weights, 1e7 rows", lambda: bb.summarize(x, y, weights=weights), plain, 1 / 1.6
    )


@sizes
@pytest.mark.parametrize("even", [True, False])
def test_edges(race, power, even):
    x, y = make("normal", 10**power, SEED)
    edges = np.linspace(-4, 4, 151) if even else np.sinh(np.linspace(-2, 2, 151))
    axis = bh.axis.Regular(150, -4, 4) if even else bh.axis.Variable(edges)

    def boost():
        bh.Histogram(axis, storage=bh.storage.Mean()).fill(x, sample=y)

    job, goal = (
        f"{'even' if even else 'uneven'} edges, 1e{power} rows",
        15 if power == 7 and not even else 2,
    )
    race(job, lambda: bb.summarize(x, y, edges=edges), {"boost-histogram": boost}, goal)


def test_streamed_sum(race):
    (x, y), edges = make("normal", 1000, SEED), np.linspace(-3, 3, 31)
    total = bb.summarize(x, y, edges=edges)
    others = {"own NumPy reference": lambda: bb.reference.summarize(x, y, edges=edges)}
    race("`total += chunk`, 1e3 rows", lambda: total + bb.summarize(x, y, edges=edges), others, 1)


@pytest.mark.parametrize(
    ("power", "groups", "kind"),
    [
        *((7, groups, kind) for groups in (10, 10_000) for kind in ("integer", "categorical")),
        *((power, 10, "string") for power in (3, 5, 7)),
    ],
)
def test_groups(race, power, groups, kind):
    x, y = make("normal", 10**power, SEED)
    by = pl.Series(np.random.default_rng(SEED).integers(0, groups, len(x)))
    if kind != "integer":
        by = by.cast(pl.String).cast(
            pl.String if kind == "string" else pl.Enum(map(str, range(groups)))
        )
    data = pl.DataFrame({"x": x, "y": y, "g": by})
    others = {"Polars": by_group(data)}
    job, goal = f"{groups:,} {kind} groups, 1e{power} rows", 2 if kind == "string" else 4
    race(job, lambda: bb.summarize_groups("x", "y", "g", 20, data=data), others, goal)


@sizes
@pytest.mark.parametrize("holder", ["pandas", "NumPy"])
def test_text_labels(race, holder, power):
    x, y = make("normal", 10**power, SEED)
    by = np.array([f"shop {i}" for i in range(10)])[
        np.random.default_rng(SEED).integers(0, 10, len(x))
    ]
    data = {"x": x, "y": y, "g": by}
    data = pd.DataFrame(data) if holder == "pandas" else data
    others = {"Polars, from its own": by_group(pl.DataFrame(data))}
    job = f"10 string groups from {holder}, 1e{power} rows"
    race(job, lambda: bb.summarize_groups("x", "y", "g", 20, data=data), others)


def test_the_table_of_many_groups(race):
    x, y = make("normal", 10**7, SEED)
    data = pl.DataFrame(
        {"x": x, "y": y, "g": np.random.default_rng(SEED).integers(0, 10**4, len(x))}
    )
    ours = lambda: bb.summarize_groups("x", "y", "g", 20, data=data).to_dict()  # noqa: E731
    race("10,000 groups to one table, 1e7 rows", ours, {"Polars": by_group(data)})


@sizes
def test_columns(race, power):
    x, *ys = np.random.default_rng(SEED).normal(size=(21, 10**power))
    rows = pl.LazyFrame({"x": x} | {f"y{j}": y for j, y in enumerate(ys)})
    figures = peers.polars_moments("y0") + [
        figure for j in range(1, 20) for figure in peers.polars_y_moments(f"y{j}")
    ]
    query = rows.group_by(peers.polars_blocks(30 if power == 3 else 150)).agg(figures)
    job, ours = f"one x, 20 y, 1e{power} rows", lambda: bb.summarize_columns(x, ys)
    race(job, ours, {"Polars": streaming(query)})


@sizes
def test_weights_against_polars(race, power):
    (x, y), (weights, _) = make("normal", 10**power, SEED), make("uniform", 10**power)
    a, b, w = map(pl.col, "xyw")
    sums = [(w * term).sum().alias(str(j)) for j, term in enumerate([1, a, b, a * a, a * b, b * b])]
    blocks, rows = 30 if power == 3 else 150, pl.LazyFrame({"x": x, "y": y, "w": weights})
    others = {"Polars": streaming(rows.group_by(peers.polars_blocks(blocks)).agg(pl.len(), *sums))}
    race(f"weights, 1e{power} rows", lambda: bb.summarize(x, y, blocks, weights=weights), others)


@sizes
def test_quantiles(race, power):
    (x, y), levels, blocks = (
        make("normal", 10**power, SEED),
        [0.025, 0.5, 0.975],
        30 if power == 3 else 150,
    )
    others = {"Polars": peers.polars_quantiles(x, y, blocks, levels)}
    job, goal = f"three quantiles, 1e{power} rows", 2 + (power == 7)
    race(job, lambda: bb.summarize(x, y, blocks, quantiles=levels), others, goal)


@sizes
def test_unique(race, power):
    x, y = make("counts", 10**power, SEED)
    others = {
        "Polars": streaming(
            pl.LazyFrame({"x": x, "y": y}).group_by(b="x").agg(peers.polars_moments())
        )
    }
    race(f'`blocks="unique"`, 1e{power} rows', lambda: bb.summarize(x, y, "unique"), others)


@sizes
@pytest.mark.parametrize(
    "option", [{"blocks": "auto"}, {"ties": "split"}, {"nan_policy": "raise"}], ids=str
)
def test_other_blockings(race, power, option):
    x, y = make("1000-values", 10**power, SEED)
    ((name, value),) = option.items()
    job, others = f'`{name}="{value}"`, 1e{power} rows', {"Polars, plain": peers.polars(x, y, 150)}
    race(job, lambda: bb.summarize(x, y, **option), others)


def controlled(n):
    rng = np.random.default_rng(SEED)
    x, controls = rng.normal(size=n), rng.normal(size=(3, n)).T
    return x, np.sin(x) + controls.sum(axis=1) + rng.normal(size=n), controls


@pytest.mark.parametrize(
    ("peer", "power", "goal"),
    [("binsreg", 6, 100), ("binscatter", 6, 4), *(("binscatter", power, 2) for power in (3, 5, 7))],
)
def test_controls(race, peer, power, goal):
    x, y, controls = controlled(10**power)
    frame, module = (
        pl.DataFrame(controls, list("abc")).with_columns(x=x, y=y),
        pytest.importorskip(peer),
    )
    knots = bb.summarize(x, y, 50).edges[1:-1]
    calls = {
        "binsreg": lambda: module.binsreg(y, x, controls, binspos=knots, ci=(0, 0), noplot=True),
        "binscatter": lambda: module.binscatter(
            frame, "x", "y", controls=list("abc"), num_bins=50, return_type="native"
        ),
    }
    ours = lambda: bb.summarize(x, y, 50, controls=controls).band("mean")  # noqa: E731
    race(f"3 controls, 1e{power} rows", ours, {peer: calls[peer]}, goal)


@sizes
def test_clusters(race, power):
    x, y = make("normal", 10**power, SEED)
    firm = np.random.default_rng(SEED).integers(0, 500, len(x))
    others = {"Polars": peers.polars_clustered(x, y, firm, 30)}
    race(f"500 clusters, 1e{power} rows", lambda: bb.summarize(x, y, 30, clusters=firm), others)


USES = {
    "`to_dict()`": bb.Summary.to_dict,
    "`fit`": lambda summary: summary.fit.pvalue,
    "`overview()`": bb.Summary.overview,
    "`test_linearity()`": bb.Summary.test_linearity,
    "`test_flatness()`": bb.Summary.test_flatness,
    "`compare()`": lambda summary: summary.compare(summary).pvalue,
    **{
        f"the {kind} band": lambda summary, kind=kind: summary.band(kind)
        for kind in ("spread", "prediction", "mean", "simultaneous")
    },
}


@sizes
@pytest.mark.parametrize("use", USES)
def test_a_summary_and_its_use(race, use, power):
    (x, y), blocks = make("normal", 10**power, SEED), 30 if power == 3 else 150
    others = {"Polars, moments only": peers.polars(x, y, blocks)}
    job = f"with {use}, 1e{power} rows"
    race(job, lambda: USES[use](bb.summarize(x, y, blocks)), others, 2 * (power > 3))
