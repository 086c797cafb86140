"""The levels and powers of the tests and bands over a grid of designs, and the error of "auto".

Run as `python benchmarks/calibration.py [RUNS]`; it writes docs/calibration.md.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

import blockband as bb

ROOT = Path(__file__).parents[1]
sys.path[:0] = str(ROOT / "tests"), str(ROOT / "docs/examples")

import flights  # noqa: E402
from designs import XS, YS, Design, rates, resampled  # noqa: E402

DIAMONDS = pd.read_csv(ROOT.parent / "shared/data/tables/diamonds.csv")
PENGUINS = pd.read_csv(ROOT.parent / "shared/data/tables/penguins.csv")
REAL = {  # x and y are drawn apart, which makes every null true
    ("carat", "price"): DIAMONDS,
    ("price", "depth"): DIAMONDS,
    ("dep_delay", "arr_delay"): flights.load(),
    ("flipper_length_mm", "body_mass_g"): PENGUINS,
}
for (x_name, y_name), frame in REAL.items():
    xs, ys = frame[[x_name, y_name]].dropna().to_numpy(float).T
    XS[x_name] = resampled(xs)
    YS[y_name] = resampled(ys), ys.mean(), ys.std()

GRID = {
    "Kinds of y": [
        *(Design("uniform", y) for y in list(YS)[:8]),
        *(Design("lognormal", y) for y in ("normal", "lognormal", "2% events")),
        *(Design("tied", y) for y in ("normal", "80% zeros")),
    ],
    "Sizes": [
        *(
            Design("uniform", y, n)
            for n in (30, 100)
            for y in ("normal", "lognormal", "30% events")
        ),
        *(Design("lognormal", "lognormal", n) for n in (10_000, 100_000, 1_000_000)),
    ],
    "Unequal variances, sizes and weights": [
        *(Design("lognormal", y, unequal=True) for y in ("normal", "lognormal")),
        *(Design(y=y, larger=20) for y in ("lognormal", "Poisson(0.2)")),
        *(Design(y=y, weights=True) for y in ("normal", "lognormal", "2% events")),
        Design("lognormal", "exponential", control=True),
    ],
    "Clusters": [
        *(Design(clusters=count) for count in (8, 16, 300)),
        Design("lognormal", "lognormal", clusters=16, weights=True, control=True),
        *(Design(rows=5000, clusters=count, following=True) for count in (150, 365)),
    ],
    "Times": [
        *(Design("minutes", y) for y in ("normal", "2% events")),
        *(Design("minutes", rows=n, phi=0.5) for n in (100, 1000)),
        *(Design("minutes", y, 10_000, phi=0.9) for y in ("normal", "exponential")),
        *(Design("days", rows=10_000, phi=phi) for phi in (0.5, 0.9)),
    ],
    "Real tables": [Design(*names, n) for names in REAL for n in (300, 10_000)],
}
INTRODUCTION = """# Calibration

`python benchmarks/calibration.py {runs}` writes this page. Each row is {runs:,} seeded runs with
default options (a fifth as many from 100,000 rows), so a rate near 5% or 95% is known to
±{error:.1f} points. `tests/designs.py` defines the designs.

The five tests' columns are true nulls rejected at 5%, and the two bands' are true means covered
at 95%. A figure in brackets is the share of runs in which it was given, rather than NaN or refused.
Power is against a trend that the best test would find 90 times in 100 if the rows were independent
and alike. `anova` has six groups, of 5 to 50% of the rows. [Inference](inference.md#limits)
discusses the rates that miss.
"""
CURVES = {
    "line": lambda x: 2 * x,
    "sine": lambda x: np.sin(2 * np.pi * x),
    "exponential": lambda x: np.exp(2 * x) / 2,
    "bump": lambda x: 2 * np.exp(-50 * (x - 0.5) ** 2),
}


def row(design, runs):
    found = rates(design, runs if design.rows < 100_000 else runs // 5)
    cells = [
        f"{100 * rate:.1f}" + f" ({given:.0%})" * (given < 0.95) if given >= 0.1 else "–"
        for rate, given in found.values()
    ]
    return {"design": str(design), "rows": f"{design.rows:,}"} | dict(
        zip(found, cells, strict=True)
    )


def table(title, rows):
    lines = [rows[0], ["---", *["--:"] * (len(rows[0]) - 1)], *(row.values() for row in rows)]
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def auto_excess(curve, draw_x, n, runs):
    """The mean squared error of "auto" over that of the best fixed count."""
    rng = np.random.default_rng(n)
    counts = sorted({int(k) for k in np.geomspace(4, 500, 25)})
    errors = np.zeros(len(counts) + 1)
    for _ in range(runs):
        x, fresh = draw_x(rng, n), draw_x(rng, 20_000)
        y, truth = curve(x) + rng.normal(size=n), curve(fresh)
        for i, blocks in enumerate(["auto", *counts]):
            summary = bb.summarize(x, y, blocks)
            steps = summary.y_mean[np.searchsorted(summary.edges[1:-1], fresh, "right")]
            errors[i] += np.mean((steps - truth) ** 2)
    return errors[0] / errors[1:].min()


def auto_rows():
    draws = {"uniform": XS["uniform"], "Beta(1, 6)": lambda rng, n: rng.beta(1, 6, n)}
    return [
        {"x": name, "rows": f"{n:,}"}
        | {shape: f"{auto_excess(curve, draw, n, 20):.2f}" for shape, curve in CURVES.items()}
        for name, draw in draws.items()
        for n in (1000, 10_000, 100_000)
    ]


def main(runs):
    page = INTRODUCTION.format(runs=runs, error=196 * (0.05 * 0.95 / runs) ** 0.5)
    with ProcessPoolExecutor() as pool:
        for title, designs in GRID.items():
            page += table(title, list(pool.map(row, designs, repeat(runs))))
    page += table('The squared error of `blocks="auto"` over the best count\'s', auto_rows())
    page += "\nEach is the mean of 20 runs with unit noise.\n"
    (ROOT / "docs/calibration.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
