"""Coverage of the simultaneous band, sizes of the two tests, and the error of blocks="auto".

Run as `python benchmarks/calibration.py [RUNS]`; it prints the tables in docs/inference.md.
"""

import sys

import numpy as np

import blockband as bb

NOISE = {
    "normal": lambda rng, n: rng.normal(size=n),
    "exponential": lambda rng, n: rng.exponential(size=n) - 1,
    "lognormal": lambda rng, n: rng.lognormal(size=n) - np.exp(0.5),
}
CURVES = {
    "line": lambda x: 2 * x,
    "sine": lambda x: np.sin(2 * np.pi * x),
    "exponential": lambda x: np.exp(2 * x) / 2,
    "bump": lambda x: 2 * np.exp(-50 * (x - 0.5) ** 2),
}
SIZES = [(1000, 10), (1000, 30), (10_000, 10), (10_000, 30), (10_000, 100), (100_000, 50)]


def rates(noise, n, blocks, runs):
    """The band's refusals and its coverage otherwise, and each test's rejections at 5%."""
    rng, edges = np.random.default_rng(n + blocks), np.linspace(0, 1, blocks + 1)
    covered, linear, same = [], [], []

    def draw(slope, **options):
        x = rng.random(n)
        return bb.summarize(x, slope * x + (0.5 + x) * noise(rng, n), **options)

    for _ in range(runs):
        flat = draw(0, edges=edges)
        try:
            band = flat.band("simultaneous")
            covered.append(((band.lower < 0) & (band.upper > 0)).all())
        except ValueError:
            pass
        linear.append(draw(20, blocks=blocks).test_linearity().pvalue < 0.05)
        same.append(flat.compare(draw(0, edges=edges)).pvalue < 0.05)
    coverage = f"{np.mean(covered):.1%}" if len(covered) >= 50 else "–"
    return (
        f"{1 - len(covered) / runs:.0%}",
        coverage,
        f"{np.mean(linear):.1%}",
        f"{np.mean(same):.1%}",
    )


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


def main(runs):
    print("| noise | rows | blocks | band refused | covers | linearity | compare |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, noise in NOISE.items():
        for n, blocks in SIZES:
            cells = name, f"{n:,}", str(blocks), *rates(noise, n, blocks, runs)
            print("|", " | ".join(cells), "|", flush=True)
    print("\n| x | rows |", " | ".join(CURVES), "|\n|---|--:|" + "--:|" * len(CURVES))
    draws = {
        "uniform": lambda rng, n: rng.random(n),
        "Beta(1, 6)": lambda rng, n: rng.beta(1, 6, n),
    }
    for name, draw_x in draws.items():
        for n in (1000, 10_000, 100_000):
            ratios = (auto_excess(curve, draw_x, n, runs // 100) for curve in CURVES.values())
            print(f"| {name} | {n:,} |", " | ".join(f"{r:.2f}" for r in ratios), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
