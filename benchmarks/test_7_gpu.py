"""On a GPU"""

import numpy as np
import pytest
from devices import real_cupy

import blockband as bb

BLOCKS = 150


def _mixed(rng, n, cp):
    """A tie, a tight cluster far off, a skewed part and a cap."""
    part = rng.rand(n)
    x = cp.where(part < 0.5, cp.exp(2 * rng.standard_normal(n)), 1e6 + rng.standard_normal(n))
    return cp.minimum(cp.where(part < 0.1, -9999, x), 1e6 + 1)


SHAPES = {
    "normal": lambda rng, n, cp: rng.standard_normal(n),
    "sorted": lambda rng, n, cp: cp.sort(rng.standard_normal(n)),
    "2,000 values": lambda rng, n, cp: cp.floor(2000 * rng.rand(n)),
    "90% zeros": lambda rng, n, cp: cp.where(rng.rand(n) < 0.9, 0, rng.standard_normal(n)),
    "mixed": _mixed,
    "tight clusters": lambda rng, n, cp: cp.floor(100 * rng.rand(n)) + 1e-7 * rng.rand(n),
    "int64 times": lambda rng, n, cp: 17 * 10**17 + (1e13 * rng.rand(n)).astype(int),
    "float32": lambda rng, n, cp: rng.standard_normal(n, dtype=np.float32),
}
CASES = [
    *(("normal", power, goal) for power, goal in {6: 0, 7: 1.5, 8: 6, 9: 9}.items()),
    *((shape, 8, 4) for shape in SHAPES if shape != "normal"),
]


def make(shape, power):
    """With rows that the peers can reshape into blocks."""
    cp, n = real_cupy(), 10**power // BLOCKS * BLOCKS
    cp.get_default_memory_pool().free_all_blocks()
    rng = cp.random.RandomState(2027)
    x = SHAPES[shape](rng, n, cp)
    return x, rng.standard_normal(n, dtype=np.float32 if shape == "float32" else float)


def by_torch(x, y):
    torch = pytest.importorskip("torch")
    x, order = torch.sort(torch.from_dlpack(x))
    x, y = x.view(BLOCKS, -1), torch.from_dlpack(y)[order].view(BLOCKS, -1)
    x = x if x.is_floating_point() else x.double()
    (x_var, x_mean), (y_var, y_mean) = torch.var_mean(x, 1), torch.var_mean(y, 1)
    covariance = ((x - x_mean[:, None]) * (y - y_mean[:, None])).mean(1)
    return torch.stack([x_mean, y_mean, x_var, y_var, covariance]).cpu()


def by_cupy(x, y):
    order = x.argsort()
    x, y = x[order].reshape(BLOCKS, -1), y[order].reshape(BLOCKS, -1)
    means = x.mean(1), y.mean(1)
    dx, dy = x - means[0][:, None], y - means[1][:, None]
    return [own.get() for own in (*means, (dx * dx).mean(1), (dy * dy).mean(1), (dx * dy).mean(1))]


@pytest.mark.parametrize(("shape", "power", "goal"), CASES)
def test_summarize(race, shape, power, goal):
    from peers import best_time

    x, y = make(shape, power)
    peers = {"`torch.sort`": best_time(lambda: by_torch(x, y), 0.2)}
    pytest.importorskip("torch").cuda.empty_cache()
    peers["`cupy.argsort`"] = best_time(lambda: by_cupy(x, y), 0.2)
    race(f"1e{power} rows, {shape}", lambda: bb.summarize(x, y, BLOCKS), peers, goal)


@pytest.mark.parametrize(
    ("shape", "blocks"), [*((shape, BLOCKS) for shape in SHAPES), ("normal", 10_000)]
)
def test_memory(report, shape, blocks):
    cp, (x, y) = real_cupy(), make(shape, 8)
    pool = cp.cuda.MemoryPool()
    with cp.cuda.using_allocator(pool.malloc):
        bb.summarize(x, y, blocks)
    share = pool.total_bytes() / (x.nbytes + y.nbytes)
    job = f"extra memory, 1e8 rows, {shape}, {blocks:,} blocks"
    report(job, f"{share:.1%} of the input", "", "", "", "10%" + " (missed)" * (share > 0.1))
