"""The levels and powers of a curve's bands, jumps and tests, as the table in docs/curves.md.

Run as `python benchmarks/curve_calibration.py [RUNS]`.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from curve_designs import DESIGNS, rates

CASES = [(design, False) for design in DESIGNS] + [(DESIGNS[1], True), (DESIGNS[3], True)]


def row(design, effects, runs):
    shares = (
        f"{100 * v:.1f}" if v >= 0 else "NaN" for v in rates(design, runs, 1, effects).values()
    )
    return f"| {design}{', effects' * effects} | {design.rows:,} | {' | '.join(shares)} |"


if __name__ == "__main__":
    for case in CASES:
        print(row(*case, int(sys.argv[1]) if sys.argv[1:] else 400), flush=True)
