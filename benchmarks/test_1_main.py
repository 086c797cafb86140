"""The main job"""

import peers
import pytest
from shapes import COMMON, make

import blockband as bb

SEED = 2027  # not the seed that the kernels were tuned on
SIZES = {3: 1.5, 4: 2, 5: 5, 6: 7, 7: 10, 8: 10}
CASES = [
    *(("normal", power, 30 if power == 3 else 150, goal) for power, goal in SIZES.items()),
    *(("uniform", power, 150, 10) for power in (7, 8)),
    *((shape, 7, 150, 6) for shape in COMMON if shape not in ("normal", "uniform")),
    ("normal", 7, 10, 6),
    ("normal", 7, 10_000, 3),
]


@pytest.mark.parametrize(("shape", "power", "blocks", "goal"), CASES)
def test_summarize(race, shape, power, blocks, goal):
    x, y = make(shape, 10**power, SEED)
    others = {"Polars": peers.polars(x, y, blocks)}
    if power < 8:  # the peers that sort are several times behind by 1e7 rows
        others |= {
            "NumPy": peers.numpy(x, y, blocks),
            "NumPy (AVX2)": peers.numpy_avx2_time(shape, 10**power, blocks, SEED),
            "DuckDB": peers.duckdb(x, y, blocks),
            "pandas": peers.pandas(x, y, blocks),
        }
    job = f"1e{power} rows, {shape}, {blocks:,} blocks"
    race(job, lambda: bb.summarize(x, y, blocks), others, goal)


@pytest.mark.parametrize("power", [2, 3, 4, 5, 6, 7])
def test_block_moments(race, power):
    (x, y), blocks = make("normal", 10**power, SEED), min(150, int(10 ** (power / 2)))
    others = {
        "NumPy": peers.numpy(x, y, blocks),
        "NumPy (AVX2)": peers.numpy_avx2_time("normal", 10**power, blocks, SEED),
    }
    race(
        f"`block_moments`, 1e{power} rows",
        lambda: bb.kernels.block_moments(x, y, blocks),
        others,
        1,
    )
