"""Seeded designs whose nulls are all true, and the rates at which tests and bands hold on them."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import lfilter

import blockband as bb

EPOCH = np.datetime64("2024-01-01T00:00")
XS = {
    "uniform": lambda rng, n: rng.random(n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "tied": lambda rng, n: rng.geometric(0.25, n).astype(float),
    "minutes": lambda rng, n: EPOCH + np.arange(n),
    "days": lambda rng, n: EPOCH + 1440 * np.sort(rng.integers(0, 730, n)),
}
# Each with its mean and its standard deviation.
YS = {
    "normal": (lambda rng, n: rng.normal(size=n), 0, 1),
    "exponential": (lambda rng, n: rng.exponential(size=n), 1, 1),
    "lognormal": (lambda rng, n: rng.lognormal(size=n), np.exp(0.5), 2.161),
    "t(3)": (lambda rng, n: rng.standard_t(3, n), 0, 3**0.5),
    "30% events": (lambda rng, n: 1.0 * (rng.random(n) < 0.3), 0.3, 0.458),
    "2% events": (lambda rng, n: 100.0 * (rng.random(n) < 0.02), 2, 14),
    "Poisson(0.2)": (lambda rng, n: 1.0 * rng.poisson(0.2, n), 0.2, 0.447),
    "80% zeros": (lambda rng, n: (rng.random(n) < 0.2) * rng.exponential(size=n), 0.2, 0.6),
}


def resampled(values):
    """As an entry of XS."""
    return lambda rng, n: values[rng.integers(0, len(values), n)]


@dataclass
class Design:
    x: str = "uniform"
    y: str = "normal"
    rows: int = 1000
    unequal: bool = False  # the deviation triples along x, and doubles in the second sample
    weights: bool = False  # lognormal, with σ = 0.7
    clusters: int = 0  # of lognormal sizes, holding a third of the variance
    following: bool = False  # whether they are instead equal stretches of x
    control: bool = False  # which follows x
    phi: float = 0  # from one time to the next
    larger: int = 1  # how many times as many rows the second sample has

    def __str__(self):
        extras = {
            "unequal variances": self.unequal,
            "weights": self.weights,
            f"{self.clusters} clusters": self.clusters,
            "that follow x": self.following,
            "a control": self.control,
            f"φ = {self.phi}": self.phi,
            f"against {self.larger}× the rows": self.larger > 1,
        }
        return ", ".join([f"{self.x} x", f"{self.y} y", *(k for k, on in extras.items() if on)])

    def draw(self, rng, n, scale=1):
        """x, y and the options that go with them."""
        x = XS[self.x](rng, n)
        noise, mean, sd = YS[self.y]
        error = noise(rng, n) - mean
        options = {}
        if self.phi:
            times = np.unique(x, return_inverse=True)[1]
            shocks = noise(rng, times.max() + 501) - mean
            series = lfilter([(1 - self.phi**2) ** 0.5], [1, -self.phi], shocks)[500:][times]
            error = series if self.x == "minutes" else (series + 2 * error) / 5**0.5
        if self.clusters:
            sizes = np.random.default_rng(0).lognormal(size=self.clusters)
            options["clusters"] = rng.choice(self.clusters, n, p=sizes / sizes.sum())
            if self.following:
                options["clusters"] = (ranks(x) * self.clusters).astype(int)
            error = (
                sd * rng.normal(size=self.clusters)[options["clusters"]] + 2**0.5 * error
            ) / 3**0.5
        if self.unequal:
            error = scale * error * (0.5 + ranks(x))
        if self.weights:
            options["weights"] = rng.lognormal(0, 0.7, n)
        if self.control:
            options["controls"] = w = 3 * ranks(x) + rng.normal(size=n)
            error = error + sd * (w - np.average(w, weights=options.get("weights")))
        return x, mean + error, options


def ranks(x):
    """From 0 to 1."""
    _, places, counts = np.unique(x, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[places] / len(x)


def rates(design, runs, seed=0):
    """Each figure's share of true nulls rejected or of truths covered, and of runs that gave it."""
    rng = np.random.default_rng(seed)
    found = defaultdict(list)
    for _ in range(runs):
        for name, measure in _measures(design, rng).items():
            outcome = np.nan
            with suppress(ValueError):
                outcome = measure()
            found[name].append(outcome)
    given = {name: np.array(values)[~np.isnan(values)] for name, values in found.items()}
    return {name: (v.mean() if len(v) else np.nan, len(v) / runs) for name, v in given.items()}


def _measures(design, rng):
    _, mean, sd = YS[design.y]
    x, y, options = design.draw(rng, design.rows)
    summary = bb.summarize(x, y, **options)

    def rejects(test):
        return np.nan if np.isnan(test.pvalue) else float(test.pvalue < 0.05)

    def covers(kind, join):
        band = summary.band(kind)
        known = np.isfinite(band.lower)
        return join(((band.lower <= mean) & (mean <= band.upper))[known]) if known.any() else np.nan

    def compare(lift):
        other_x, other_y, own = design.draw(rng, design.rows * design.larger, scale=2)
        if design.control:  # back to one and the same line in the control
            lift += sd * np.subtract(
                *(np.average(o["controls"], weights=o.get("weights")) for o in (own, options))
            )
        edges = [None, *summary.x_min[1:], None]
        second = bb.summarize(other_x, other_y + lift, edges=edges, **own)
        return bb.summarize(x, y, edges=edges, **options).compare(second)

    def anova():
        groups = rng.choice(6, len(y), p=[0.05, 0.05, 0.1, 0.1, 0.2, 0.5])
        plain = not (options or design.phi)
        return (
            rejects(bb.anova(mean + (y - mean) * (1 + design.unequal * (groups < 2)), groups))
            if plain
            else np.nan
        )

    def sloped():
        """With a trend that the best test of independent rows would find nine times in ten."""
        along = x.astype(float)
        trend = 3.24 * sd / len(x) ** 0.5 * (along - along.mean()) / along.std()
        return bb.summarize(x, y + trend, **options)

    tilted = cache(sloped)
    return {
        "slope": lambda: rejects(summary.fit),
        "flatness": lambda: rejects(summary.test_flatness()),
        "linearity": lambda: rejects(summary.test_linearity()),
        "compare": lambda: rejects(compare(0)),
        "anova": anova,
        "mean band": lambda: covers("mean", np.mean),
        "simultaneous": lambda: covers("simultaneous", np.min),
        "slope's power": lambda: rejects(tilted().fit),
        "flatness's power": lambda: rejects(tilted().test_flatness()),
    }
