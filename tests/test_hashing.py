"""Long columns of labels, which are numbered by their bytes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from blockband.inputs import encoded, frames, hashing
from blockband.inputs.hashing import Workers
from blockband.inputs.labels import as_labels
from blockband.sources.threads import map_in_order

# Of every length about a view's twelve bytes, and alike but for one byte at each place.
WORDS = ["", "\0", "a\0", "é", "日本語のテキスト"]
WORDS += [
    "a" * i + "b" + "a" * (n - i)
    for n in (*range(18), 19, 20, 27, 28, 35, 40)
    for i in range(n + 1)
]


@pytest.fixture(autouse=True)
def small_shares(monkeypatch):
    monkeypatch.setattr(hashing, "_LEAST_SHARE", 500)
    monkeypatch.setattr(hashing, "_PIECE", 700)


def assert_labelled(values, expected):
    for threads in (1, 3):
        column = as_labels(values, "by", Workers(threads, map_in_order))
        labels = column.vocabulary.labels
        assert list(labels) == sorted(set(expected) - {None})
        assert [None if code < 0 else labels[code] for code in column.values] == expected


def drawn(items, n=4000):
    return [items[i] for i in np.random.default_rng(0).integers(0, len(items), n)]


def in_chunks(texts, kind):
    return pa.chunked_array(
        [pa.array(["x"] * 3 + own, kind)[3:] for own in (texts[:1501], [], texts[1501:])]
    )


@pytest.mark.parametrize("words", [WORDS, [*WORDS[:40], None], [None], [""]])
@pytest.mark.parametrize(
    "hold",
    [
        *(lambda texts, kind=kind: in_chunks(texts, kind) for kind in hashing.ARROW_LAYOUTS),
        lambda texts: pl.Series(["x", *texts], dtype=pl.String)[1:],
        lambda texts: pd.Series(texts, dtype="string[pyarrow]"),
        lambda texts: pd.Index(texts, dtype=pd.ArrowDtype(pa.string())),
    ],
)
def test_text_in_arrows_layouts(words, hold):
    values = hold(texts := drawn(words))
    assert encoded.arrow_texts(values) is not None
    assert_labelled(values, texts)


def test_polars_text_needs_no_arrow(monkeypatch):
    for module in (encoded, frames):
        monkeypatch.setattr(module, "has_arrow", lambda: False)
    texts = drawn([*WORDS, None])
    assert_labelled(pl.Series(texts), texts)


def test_text_under_a_missing_row_is_no_label():
    texts = drawn(["a", "b", "hidden"])
    shown = np.array([text != "hidden" and i % 7 > 0 for i, text in enumerate(texts)])
    buffers = [pa.py_buffer(np.packbits(shown, bitorder="little")), *pa.array(texts).buffers()[1:]]
    values = pa.Array.from_buffers(pa.string(), len(texts), buffers)
    assert_labelled(values, values.to_pylist())


@pytest.mark.parametrize("count", [127, 128, 5000, 40_000])
def test_codes_widen_as_labels_turn_up(count):
    values = np.append(np.tile([0.5, 1.5], 2000), np.arange(count) + 0.5)
    assert_labelled(values, values.tolist())


@pytest.mark.parametrize(
    "items",
    [
        np.array(WORDS[3:]),
        np.array(["a", "bc", ""], "S"),
        np.array([0.0, -0.0, np.nan, -np.nan, 2.5], "f4"),
        np.array([-(2**63), 0, 2**62]),
        np.array([3, 4, 9], ">M8[D]"),
        np.array([3, 4, 9], "M8[D]"),
        np.array([3, "NaT", 10**15], "M8[us]"),
        np.array(["NaT"], "m8[s]"),
    ],
)
def test_arrays_of_any_type(items):
    values = items[drawn(range(len(items)))][::-1]
    assert_labelled(values, [own if own == own else None for own in values.tolist()])


def test_polars_dates_may_be_missing():
    values = pl.Series(drawn([3, 4, None])).cast(pl.Date)
    assert_labelled(values, values.to_list())


@pytest.mark.parametrize("layout", ["string", "string_view"])
@pytest.mark.parametrize("wrong", [-5, 2**30])
def test_damaged_text_is_refused(layout, wrong):
    pytest.importorskip("pyarrow", "20", "it cannot make views from buffers")
    sound = pa.array(["a text too long for a view"] * 2000, layout)
    _, items, *rest = sound.buffers()
    numbers = np.frombuffer(items, np.int32).copy()
    numbers[1003] = wrong  # where a text begins
    with pytest.raises(ValueError, match="damaged"):
        as_labels(pa.Array.from_buffers(sound.type, 2000, [None, pa.py_buffer(numbers), *rest]), "")
