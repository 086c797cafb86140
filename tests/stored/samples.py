"""Results of every kind, and the figures that they give, using only what release 0.1 had.

`python tests/stored/samples.py NAME`, run with a release installed, stores both in NAME.pickle.
"""

import datetime as dt
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import blockband as bb


def results():
    rng, n = np.random.default_rng(0), 400
    x, w, weights = rng.random(n), rng.normal(size=n), rng.uniform(1, 3, n)
    y, firm, kind = x + w + rng.exponential(size=n), np.arange(n) % 40, rng.choice(["a", "b"], n)
    y[3] = np.nan
    times = pd.Series(pd.date_range("2024-03-30", periods=n, freq="h", tz="Europe/Berlin"))
    edges, days = [None, 0.2, 0.2, 0.5, 0.9], [dt.date(2024, 1, 1 + i % 2) for i in range(n)]
    halves = bb.summarize_groups(x, y, firm < 20, edges=edges, clusters=firm)
    kinds = bb.summarize_groups(x, y, np.where(firm == 0, None, kind), edges=edges)
    return {
        "plain": bb.summarize(x, y, 4),
        "on edges": bb.summarize(x, y, edges=edges, weights=weights),
        "binary": bb.summarize(x, y > 1, edges=edges),
        "zoned": bb.summarize(times, y, 4, quantiles=[0.025, 0.5, 0.975]),
        "durations": bb.summarize(firm.astype("m8[m]"), y, 4, ties="split"),
        "huge integers": bb.summarize(2**60 + firm, y, edges=[None, 2**60 + 9, None]),
        "controls": bb.summarize(x, y, 4, controls=[w, kind]),
        "clusters": halves[True],
        "groups": kinds,
        "clustered groups": halves,
        "crossed groups": bb.summarize_groups(x, y, [kind, days], 2),
        "columns": bb.summarize_columns({"x": x, "time": times}, y, 3),
        "comparison": kinds["a"].compare(kinds["b"]),
        "clustered comparison": halves[True].compare(halves[False]),
        "fit": bb.regress(times, y, weights=weights),
        "clustered fit": halves[True].fit,
        "moments": bb.describe(x, y),
        "weighted moments": bb.describe(y, weights=weights),
        "band": bb.summarize(times, y, 4).band("mean"),
        "mean test": bb.ttest(x, w),
        "interval": bb.ttest(x).confidence_interval(),
        "F test": bb.anova(y, kind),
        "descent": bb.gradient_descent(x, y, rate=0.1, epochs=3),
    }


FIGURES = {
    "Summary": "x_name y_name tz dropped outside edges quantile_levels fit",
    "Summaries": "key_names of_columns dropped",
    "Comparison": "x_name y_name tz test",
    "Regression": "slope intercept stderr intercept_stderr rvalue pvalue df residual_std count",
    "Moments": "names count size dropped mean sem",
    "Band": "x center lower upper kind level",
    "MeanTest": "method estimate stderr null alternative statistic df pvalue",
    "FTest": "method statistic df pvalue",
    "Interval": "low high",
    "Descent": "slope intercept path loss converged",
}


def figures(result):
    """As nested dicts of built-in and NumPy values."""
    kind = type(result).__name__
    if kind not in FIGURES:
        return result
    found = {name: figures(getattr(result, name)) for name in FIGURES[kind].split()}
    if kind == "Summaries":
        return found | {label: figures(summary) for label, summary in result.items()}
    return found | (result.to_dict() if kind in ("Summary", "Comparison") else {})


if __name__ == "__main__":
    made = results()
    stored = {name: (result, figures(result)) for name, result in made.items()}
    (Path(__file__).parent / f"{sys.argv[1]}.pickle").write_bytes(pickle.dumps(stored))
