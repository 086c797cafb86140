"""How often a curve's bands, jumps and tests hold on the seeded designs."""

import numpy as np
from designs import YS, Design

import blockband as bb

DESIGNS = [
    Design(),
    Design("lognormal", unequal=True),
    Design("lognormal", "exponential", 4000, unequal=True, weights=True, control=True),
    Design("lognormal", rows=4000, unequal=True, clusters=200),
    Design("lognormal", rows=2000, unequal=True, clusters=30),
    Design(rows=4000, clusters=100, following=True),
    Design("tied", "t(3)", 2000),
    Design(y="lognormal", rows=4000),
    Design(y="2% events", rows=10_000),
    Design("minutes", rows=5000, phi=0.8),
]


def rates(design, runs, seed=0, effects=False):
    """Shares of truths covered, of nulls at their boundary rejected, and of false ones rejected."""
    rng = np.random.default_rng(seed)
    found = [_outcomes(design, rng, effects) for _ in range(runs)]
    return {name: np.ma.masked_invalid([own[name] for own in found]).mean() for name in found[0]}


def _outcomes(design, rng, effects):
    _, mean, sd = YS[design.y]
    x, noise, options = design.draw(rng, design.rows)
    noise = noise - mean
    if effects:
        options["absorb"] = levels = rng.integers(0, len(x) // 10, len(x))
        effect = 3 * sd * rng.normal(size=len(x))[levels]
        noise += effect - np.average(effect, weights=options.get("weights"))
    middle = np.sort(x)[len(x) // 2]

    def along(x):
        """About 1 at the middle."""
        return (x - first) / (middle - first)

    def truth(x):
        return 2 * sd * np.sin(3 * np.log1p(along(x)))

    def holds(band):
        return ((band.lower <= truth(band.x)) & (truth(band.x) <= band.upper))[band.lower > -np.inf]

    def fitted(y, **more):
        return bb.curve(x, y + noise, **options, **more)

    first = x.min()
    curve, line, flat = fitted(truth(x)), fitted(sd * along(x)), fitted(0)
    low, high = (
        fitted(truth(x) + sd * (x >= middle), cuts=middle).jump(middle).confidence_interval()
    )
    dip = fitted(sd * (along(x) - np.exp(-((3 * (along(x) - 1)) ** 2))))
    return {
        "mean band": holds(curve.band(x[:: len(x) // 100])).mean(),
        "simultaneous": holds(curve.band(kind="simultaneous")).all(),
        "jump": low <= sd <= high if low < high else np.nan,
        "monotone": flat.test_monotone().pvalue < 0.05,
        "convex": line.test_convex().pvalue < 0.05,
        "monotone's power": dip.test_monotone().pvalue < 0.05,
        "convex's power": curve.test_convex().pvalue < 0.05,
    }
