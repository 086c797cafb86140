"""Evenly spaced edges find a row's block by arithmetic, which must agree with comparing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import blockband as bb
from blockband.core.axis import axis_of
from blockband.rules.edges import layout_on

EDGES = {
    "unit": (np.linspace(0, 1, 51), True),
    "decimals": (np.arange(-30, 31) / 10, True),
    "one block": (np.array([-1e-200, 3e-200]) * 1e100, True),
    "many": (np.linspace(-7, 1e6, 3001), True),
    "nearly even": (np.arange(9) + np.resize([0, 3e-6, -3e-6], 9), True),
    "not quite": (np.arange(9) + np.resize([0, 3e-5, -3e-5], 9), False),
    "adjacent floats": (2.0**52 + np.arange(9), False),
    "open": (np.array([-np.inf, 0, 1, 2]), False),
}


@pytest.mark.parametrize("name", EDGES)
@pytest.mark.parametrize("on_edges", [False, True])
def test_rows_fall_where_a_search_puts_them(name, on_edges):
    (edges, is_even), rng = EDGES[name], np.random.default_rng(0)
    assert bool(layout_on(edges, axis_of(edges.dtype, None), 1).blocking.shift) == is_even
    finite = edges[np.isfinite(edges)]
    x = finite[0] + np.ptp(finite) * rng.uniform(-0.3, 1.3, 9000)
    if on_edges:
        beside = [np.nextafter(finite, end) for end in (-np.inf, np.inf)]
        x = rng.permutation(np.concatenate([x, finite, *beside, [np.nan, 1e30, -1e30]]))
    y, by = rng.normal(size=len(x)), rng.integers(0, 3, len(x))
    for label, summary in bb.summarize_groups(x, y, by, edges=edges).items():
        own = (by == label) & (x >= edges[0]) & (x <= edges[-1])
        blocks = edges[1:-1].searchsorted(x[own], "right")
        counts, sums = (np.bincount(blocks, w, len(edges) - 1) for w in (None, y[own]))
        assert_array_equal(summary.count, counts)
        assert_allclose(np.nan_to_num(summary.y_mean) * counts, sums, atol=1e-11)


@pytest.mark.parametrize("kind", ["f8", "i8", "u8"])
@pytest.mark.parametrize("edges", [[None, 20, None], [20, None], [None, 10, 20, 40, None]])
def test_rows_beside_an_open_end_find_their_block(kind, edges):
    limits = np.finfo("f4") if kind == "f8" else np.iinfo(kind)
    x = np.array([limits.min, *range(60), limits.max], kind)
    inner = [edge for edge in edges if edge is not None]
    wanted = np.searchsorted(np.array(inner, kind), x, "right") - (edges[0] is not None)
    assert bb.summarize(x, x > 0, edges=edges).block_of(x).tolist() == wanted.tolist()
