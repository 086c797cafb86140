"""Arrays on a GPU give the CPU's results: on a real one, and on a stand-in with fewer rows."""

from types import SimpleNamespace

import numpy as np
import pytest
import stand_in
from checks import assert_close, assert_same
from devices import TINY, real_cupy, standing_in
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.testing import assert_allclose, assert_array_equal
from shapes import SHAPES, make

import blockband as bb


@pytest.fixture(params=["stand-in", "real"])
def gpu(request):
    """`put` sends an array there. `rows` fill several tiles; `many` blocks list their rows."""
    if request.param == "real":
        yield SimpleNamespace(put=real_cupy().asarray, rows=300_007, several=700, many=20_000)
        return
    with standing_in(TINY) as cupy:
        yield SimpleNamespace(put=cupy.asarray, rows=301, several=45, many=100)


def untimed(shape, n, seed=0):
    x, y = make(shape, n, seed)
    return x.view(np.int64) if x.dtype.kind == "M" else x, y


def check(gpu, x, y, blocks=None, weights=None, tolerance=1e-12, **options):
    there = None if weights is None else gpu.put(weights)
    found = bb.summarize(gpu.put(x), gpu.put(y), blocks, weights=there, **options)
    assert_same(found, bb.reference.summarize(x, y, blocks, weights=weights, **options), tolerance)
    return found


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "high-uint64"])
def test_shapes(gpu, shape):
    x, y = untimed(shape, gpu.rows)
    check(gpu, x, y)
    rng = np.random.default_rng(1)
    check(gpu, x, y, 5, rng.exponential(size=len(x)) * (rng.random(len(x)) > 0.02))


@pytest.mark.parametrize("shape", ["lognormal", "sorted", "1%-nan", "zipf", "float32"])
def test_more_blocks_than_threads(gpu, shape):
    x, y = untimed(shape, gpu.rows)
    check(gpu, x, y, gpu.several)
    check(gpu, x, y, gpu.many)
    check(gpu, x, y, gpu.many, weights=1 + y * y)


def test_sizes_around_thresholds(gpu):
    from blockband.gpu import sizes

    for n in (2, 3, 31, sizes.SAMPLE, sizes.SAMPLE + 1, sizes.OWNERS * sizes.EACH - 1):
        check(gpu, *make("normal", n))
    for blocks in (1, 2, *range(sizes.OWNERS - 3, sizes.OWNERS + 1), 2 * sizes.OWNERS - 3):
        check(gpu, *make("normal", gpu.rows), blocks)


def test_the_stand_in_at_the_real_sizes():
    with standing_in({}) as cupy:
        check(SimpleNamespace(put=cupy.asarray), *make("1%-nan", 5000), 150)


@pytest.mark.parametrize("shape", ["normal", "counts", "1%-nan", "signed-zeros", "float32"])
@pytest.mark.parametrize(
    "edges", [[-1, 0, 0, 0.1, 1, 1], [None, 0, 2.5, None], [-np.inf, 3, 1e30], [50, 60]]
)
def test_given_edges(gpu, shape, edges):
    for n in (0, gpu.rows):
        x, y = make(shape, n)
        found = bb.summarize(gpu.put(x), gpu.put(y), edges=edges)
        assert_same(found, bb.summarize(x, y, edges=edges))


def test_results_add_to_those_of_the_host(gpu):
    (x, y), edges = make("normal", gpu.rows), [-1, 0, 2]
    found = bb.summarize(gpu.put(x[99:]), gpu.put(y[99:]), edges=edges)
    assert_same(found + bb.summarize(x[:99], y[:99], edges=edges), bb.summarize(x, y, edges=edges))


def test_edges_at_the_ends_of_the_integers(gpu):
    x, y = make("all-int64", gpu.rows)
    x[:3], x[3:6] = np.iinfo(x.dtype).max, np.iinfo(x.dtype).min
    check(gpu, x, y, edges=[None, 0, None])
    check(gpu, np.where(x > 0, x[0], x), y, 7)


HARD_Y = {
    "far from zero": lambda x, e: 1e12 + e,
    "a tight line": lambda x, e: 3 * x + 1e-9 * e,
    "constant": lambda x, e: np.full(len(x), 0.576),
    "an outlier": lambda x, e: np.append(e[1:], 1e15),
    "a level for each block": lambda x, e: 1e9 * np.floor(x) + e,
    "huge": lambda x, e: 1e120 * e,
    "tiny": lambda x, e: 1e-120 * e,
    "rare events": lambda x, e: e > 2,
    "large integers": lambda x, e: 2**62 + (100 * e).astype(int),
    "one missing": lambda x, e: np.where(np.arange(len(x)) == 7, np.nan, e),
    "mostly missing": lambda x, e: np.where(np.arange(len(x)) < len(x) - 60, np.nan, e),
}


@pytest.mark.parametrize("case", HARD_Y)
@pytest.mark.parametrize("weighted", [False, True])
def test_hard_y_with_its_errors_and_bands(gpu, case, weighted):
    x = noise(gpu.rows)
    y = HARD_Y[case](x, noise(gpu.rows, 1))
    weights = np.exp(noise(gpu.rows, 2)) if weighted else None
    found = bb.summarize(gpu.put(x), gpu.put(y), 4, weights=gpu.put(weights) if weighted else None)
    expected = bb.summarize(x, y, 4, weights=weights)
    assert_same(found, expected)
    assert_allclose(found.spread(), expected.spread(), 1e-6)
    assert_allclose(found.fit.stderr, expected.fit.stderr, 1e-6)
    for kind in ("mean", "spread"):
        assert_close(found.band(kind).upper, expected.band(kind).upper, found.y_sem, 1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_weights_on_any_scale_in_each_block(gpu, scale):
    x, y = make("normal", gpu.rows)
    weights = (1 + y * y) * np.where(x > 0, scale, 1)
    found = bb.summarize(gpu.put(x), gpu.put(y), edges=[-9, 0, 9], weights=gpu.put(weights))
    assert_same(found, bb.summarize(x, y, edges=[-9, 0, 9], weights=weights))


@pytest.mark.parametrize("dtype", ["f2", "f4", "i1", "u2", "i4", "i8", "?"])
def test_types(gpu, dtype):
    x, y, weights = (abs(9 * noise(gpu.rows, seed)).round(1).astype(dtype) for seed in range(3))
    check(gpu, x, y, 6, weights)


def test_views_and_grids(gpu):
    table = noise((gpu.rows, 4))
    there = gpu.put(table)
    for x, y in [
        (np.s_[:, 0], np.s_[:, 1]),
        (np.s_[::-2, 2], np.s_[::2, 3]),
        (np.s_[:9], np.s_[9:18]),
    ]:
        assert_same(bb.summarize(there[x], there[y], 5), bb.summarize(table[x], table[y], 5))
    assert_same(bb.summarize(there.T, there.T, 5, controls=[]), bb.summarize(table, table, 5))
    found = bb.summarize_columns(there[:, 0], there[:, 1:], 3)
    assert_same(found[2], bb.summarize(table[:, 0], table[:, 3], 3))


def test_names_and_the_automatic_count(gpu):
    x, y = make("normal", gpu.rows)
    found = bb.summarize("dose", "effect", "auto", data={"dose": gpu.put(x), "effect": gpu.put(y)})
    assert_same(found, bb.summarize(x, y, "auto"))
    assert found.plot().get_xlabel() == "dose"
    assert bb.describe(*[gpu.put(x)] * 2).names == bb.describe(x, x).names


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_describe(gpu, width, weighted):
    table = 1e9 + np.exp(noise((gpu.rows, width))).cumsum(1)
    table[5, 0] = table[9, -1] = np.nan
    weights = np.exp(noise(gpu.rows, 1)) if weighted else None
    found = bb.describe(gpu.put(table), weights=gpu.put(weights) if weighted else None)
    expected = bb.describe(table, weights=weights)
    for own, theirs in ((found, expected), (found + expected, expected + expected)):
        assert (own.count, own.dropped, own.names) == (theirs.count, theirs.dropped, theirs.names)
        assert_allclose(own.mean, theirs.mean, 1e-15)
        assert_allclose(own.cov(), theirs.cov(), 1e-12)
        assert_allclose(own.sem, theirs.sem, 1e-11)


@pytest.mark.parametrize("errors", ["auto", "classical"])
def test_regress(gpu, errors):
    x, y = make("1%-nan", gpu.rows)
    y *= np.exp(x)
    found, expected = (bb.regress(put(x), put(y), errors=errors) for put in (gpu.put, np.asarray))
    for name in ("slope", "intercept", "stderr", "rvalue", "count"):
        assert_allclose(getattr(found, name), getattr(expected, name), 1e-10)


def test_a_plot_of_skewed_y_says_what_its_band_is(gpu):
    x, y = noise(gpu.rows), np.exp(2 * noise(gpu.rows, 1))
    drawn, expected = bb.plot(gpu.put(x), gpu.put(y), 3), bb.summarize(x, y, 3)
    assert_allclose(drawn.lines[0].get_ydata(), expected.y_mean)
    assert any(
        "sd" in text.get_text() for text in drawn.figure.findobj(lambda a: hasattr(a, "get_text"))
    )


@pytest.mark.parametrize("look", [{}, {"logx": True, "ylim": (-1, 1)}])
def test_density(gpu, look):
    x, y = make("1%-nan", gpu.rows)
    pictures = []
    for put in (gpu.put, np.asarray):
        ax = Figure().add_subplot()
        bb.plot(
            put(np.exp(x)),
            put(y),
            5,
            ax=ax,
            band="mean",
            weights=put(1 + x * x),
            density=True,
            **look,
        )
        (raster,) = [own for own in ax.get_children() if isinstance(own, AxesImage | QuadMesh)]
        pictures.append(np.ma.filled(raster.get_array(), 0))
    assert pictures[0].any()
    assert_allclose(*pictures, 1e-9)


@pytest.mark.parametrize(
    ("column", "value", "fault"),
    [("x", np.inf, "infinite"), ("y", -np.inf, "infinite"), ("weights", -1, "negative")],
)
def test_bad_values_are_refused_with_their_row(gpu, column, value, fault):
    given = {name: 1 + noise(gpu.rows) ** 2 for name in ("x", "y", "weights")}
    given[column][[77, 200]] = value
    given["y" if column == "x" else "x"][77] = np.nan
    there = {name: gpu.put(values) for name, values in given.items()}
    for blocks in (3, gpu.many):
        with pytest.raises(ValueError, match=f"{column} is {fault} at row 77 "):
            bb.summarize(blocks=blocks, **there)


def test_too_few_rows_and_too_wide_a_spread(gpu):
    x = noise(50)
    for call in (bb.summarize, bb.regress, bb.describe):
        with pytest.raises(ValueError, match="at least two rows"):
            call(gpu.put(x), gpu.put(x * np.nan))
        with pytest.raises(ValueError, match="at least two rows"):
            call(gpu.put(x[:0]), gpu.put(x[:0]))
        for scale in (1e200, 1e-200):
            with pytest.raises(ValueError, match="spread does not fit"):
                call(gpu.put(x), gpu.put(x * scale))


@pytest.mark.parametrize(
    "option",
    [
        {"quantiles": [0.5]},
        {"ties": "split"},
        {"blocks": "unique"},
        {"every": 1},
        {"range": (0, 1)},
        {"cuts": [0]},
        {"xlim": (0, 1)},
        {"nan_policy": "raise"},
        *(
            {name: np.arange(50) % 5}
            for name in ("controls", "clusters", "absorb", "within", "counts", "by")
        ),
    ],
    ids=lambda option: next(iter(option)),
)
def test_other_options_are_refused_by_name(gpu, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}=.* GPU"):
        bb.plot(gpu.put(noise(50)), gpu.put(noise(50)), **option)


def test_other_input_is_refused(gpu):
    host, there = noise(50), gpu.put(noise(50))
    with pytest.raises(TypeError, match="x is on GPU 0 but y is on the host"):
        bb.summarize(there, host)
    with pytest.raises(TypeError, match="weights is on GPU 0"):
        bb.regress(host, host, weights=there)
    with pytest.raises(ValueError, match=r"x has .*50.* but y has .*9"):
        bb.summarize(there, there[:9])
    with pytest.raises(TypeError, match="must hold numbers"):
        bb.describe(gpu.put(host * 1j))
    with pytest.raises(TypeError, match="uint64"):
        bb.describe(gpu.put(np.arange(9, dtype="u8")))
    with pytest.raises(TypeError, match="Quantity on a GPU"):
        bb.describe(type("Quantity", (), {"magnitude": there})())
    for call in (bb.curve, bb.anova, bb.Accumulator(edges=[0, 1]).add):
        with pytest.raises(TypeError, match="GPU"):
            call(there, there)


def test_only_a_sample_and_some_tables_reach_the_host():
    with standing_in(TINY) as cupy:
        fetched = []
        for n in (500, 2000):
            cupy.fetched = 0
            bb.summarize(*map(cupy.asarray, make("normal", n)), 5)
            fetched.append(cupy.fetched)
    assert fetched[0] == fetched[1] < 1000


def test_tensors_come_through_dlpack_without_their_gradient():
    class Tensor:
        dtype = "float64"

        def __init__(self, values, requires_grad):
            self.values, self.requires_grad = values, requires_grad

        def detach(self):
            return Tensor(self.values, False)

        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self):
            assert not self.requires_grad
            return stand_in.DeviceArray(self.values)

    x, y = make("normal", 100)
    with standing_in(TINY):
        assert_same(bb.summarize(Tensor(x, True), Tensor(y, False)), bb.summarize(x, y))
        with pytest.raises(TypeError, match="GPU 0 but y is on GPU 1"):
            bb.summarize(Tensor(x, True), stand_in.DeviceArray(y, device=1))


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_pytorch(dtype):
    real_cupy()
    torch = pytest.importorskip("torch")
    table = torch.randn(50_000, 2, device="cuda").to(getattr(torch, dtype)).requires_grad_()
    found = bb.summarize(table[:, 0], 2 * table[:, 1])
    x, y = table.detach().double().cpu().numpy().T
    assert_same(found, bb.summarize(x, 2 * y))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int32"])
def test_jax(dtype, monkeypatch):
    real_cupy()
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    x, y = (jnp.asarray(99 * values).astype(dtype) for values in make("normal", 50_000))
    assert_same(
        bb.summarize(x, y), bb.summarize(*(np.asarray(own).astype(float) for own in (x, y)))
    )


def test_work_on_the_callers_stream_comes_first():
    cupy, torch = real_cupy(), pytest.importorskip("torch")
    x = torch.zeros(10_000, device="cuda")
    bb.describe(x)  # a compile would hide any race
    stream = torch.cuda.Stream()
    for value, view in enumerate([x, cupy.from_dlpack(x)], 1):
        torch.cuda.synchronize()
        own = cupy.cuda.Stream.null if view is x else cupy.cuda.Stream.from_external(stream)
        with torch.cuda.stream(stream), own:
            torch.cuda._sleep(200_000_000)
            x.fill_(value)
            assert bb.describe(view).mean == value


def test_more_rows_than_32_bits_count():
    cupy, n = real_cupy(), 2**32 + 2**20
    if cupy.cuda.Device().mem_info[0] < 2 * n:
        pytest.skip("needs 9 GB on the GPU")
    x = cupy.tile(cupy.arange(256, dtype="u1"), n // 256)
    x[-1] = 0
    for step in (1, -2):
        found = bb.summarize(x[::step], x[::step], 2)
        half = len(x[::step]) // 2
        assert_array_equal(found.count, [half + 1, half - 1])
        assert_array_equal(found.x_max, [127, 255])
