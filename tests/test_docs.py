"""Every example in the manual runs, and its links lead somewhere."""

import io
import re
import shlex
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import flights
import gallery
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from checks import assert_same
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from run_page import run_page

import blockband as bb
from blockband.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
BEGINNINGS = {".png": b"\x89PNG", ".svg": b"<?xml", ".csv": b"y_mean", ".bb": b"bband"}


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()


def readme(page):
    inner = np.abs(page.summary.x_mean) < 2
    assert_allclose(page.summary.y_mean[inner], np.sin(page.summary.x_mean[inner]), atol=0.06)


def bands(page):
    legends = [plt.figure(n).axes[0].get_legend().get_texts() for n in plt.get_fignums()]
    assert [len(texts) for texts in legends] == [3, 3]


def blocks(page):
    assert page.both.count.sum() == page.days.count.sum() == len(page.sales)
    assert (np.diff(page.cheap_to_dear.y_mean) < 0).all()


def curves(page):
    low, high = page.jump.confidence_interval()
    assert (low, high) == approx((40, 51), abs=1)
    assert page.slope.lower[0] > 0 and page.delays.test_monotone().pvalue < 0.001


def embedding(page):
    assert page.steepest(page.x, page.x**2) == approx(1.9, abs=0.01)


def files(page):
    assert [own.count.sum() for own in page.runs.values()] == [3, 3]
    assert [(note.kind, note.lines) for note in page.notes] == [("total", (5,))] * 2


def getting_started(page):
    assert_same(page.summary, bb.reference.summarize(page.sales.price, page.sales.units))
    assert_array_equal(page.total.count, page.summary.count)
    assert page.by_shop["north"].y_mean.mean() - page.by_shop["south"].y_mean.mean() == approx(
        3, 0.1
    )


def inference(page):
    assert (page.fit.slope, page.fit.stderr) == approx((0.169, 0.0495), abs=5e-4)
    expected = bb.reference.summarize(page.hour, page.heat, 12, clusters=page.day)
    assert_allclose(page.clustered.y_sem, expected.y_sem)


def large_data(page):
    assert_same(page.summary, bb.reference.summarize(page.rows.x, page.rows.y))
    assert_same(page.once, page.summary)
    assert page.positive.count.sum() == (page.rows.x > 0).sum()
    assert_same(page.by_rain, bb.reference.summarize(*page.cube.reshape(2, -1)))


def plots(page):
    assert page.ax.images[0].get_label().startswith(f"{np.sum(np.abs(page.x) <= 2):,} rows")
    assert Path("trend.pdf").read_bytes().startswith(b"%PDF")


def recipes(page):
    assert page.daily["count"].sum() == sum(map(len, page.batches))
    assert (page.table.flatness_pvalue < 1e-6).sum() == 1
    assert (page.alarms.sum(), len(page.alarms)) == (4, 184)
    broken = page.later.assign(error=page.later.error + 0.5 * (page.later.origin == "JFK"))
    assert (page.drift_in(broken) > page.limits).any(axis=1).all()
    assert 0 in page.today["carrier"].count and all(0 < own < 0.25 for own in page.shifts.values())
    assert (
        page.returns.lower[4] < page.returns.upper[2]
        and page.returns.y_mean.is_monotonic_increasing
    )


def storage(page):
    assert page.week.count.tolist() == [7 * count for count in page.day.count]


def streams(page):
    assert page.summary.count.sum() == 100_000
    assert len(page.table) == 2 * 48
    assert page.table["q0.99_approx"].median() == approx(np.exp(3 + 0.8 * 2.326), rel=0.05)


def tutorial(page):
    assert page.fit.slope == approx(0.528571, abs=1e-6)
    assert len(list(Path("images").glob("*.png"))) == text(ROOT / "docs/tutorial.md").count("![")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in text(page) and page.name != "gallery.md"],
    ids=lambda page: page.name,
)
def test_python_blocks(page):
    """Each page has a function of its name above, which checks what its examples made."""
    check = globals()[page.stem.lower().replace("-", "_")]
    check(SimpleNamespace(**run_page(page)))


def test_the_gallery_is_current(tmp_path):
    gallery.main(tmp_path)
    assert text(tmp_path / "gallery.md") == text(ROOT / "docs/gallery.md")


def test_the_readmes_picture(tmp_path, capsys):
    flights.main()
    assert "327,346 rows in 150 blocks, 9,430 dropped" in capsys.readouterr().out
    assert (tmp_path / "flights.png").read_bytes().startswith(b"\x89PNG")


def test_commands(tmp_path, capsys):
    rows = gallery.flights[::10]
    rows.to_csv("flights.csv", index=False)
    rows.to_parquet(tmp_path, partition_cols=["year"])
    for month, name in enumerate(["january", "february"], 1):
        rows[rows.month == month].to_csv(f"{name}.csv", index=False)
    commands = re.findall(r"(?m)^blockband (?![A-Z]{4})(.* -.*)", "".join(map(text, PAGES)))
    assert len(commands) >= 13
    for words in map(shlex.split, commands):
        assert main(words) == 0
        printed = capsys.readouterr().out
        written = [Path(name) for flag, name in pairwise(words) if flag == "-o"]
        for path in written:
            assert BEGINNINGS[path.suffix] in path.read_bytes()[:200]
        if "--stats" in words:
            assert re.search(r"p = [\d.]", printed)
        elif not written:
            table = pd.read_csv(io.StringIO(printed))
            figure = next(name for name in ("y_mean", "difference", "slope") if name in table)
            assert table[figure].notna().sum() > 1
    expected = bb.summarize("distance", "air_time", data=rows)
    assert_allclose(pd.read_csv("table.csv").y_mean, expected.y_mean)
    assert bb.load("winter.bb").count.sum() == rows[rows.month < 3].arr_delay.count()


def test_what_the_bands_leave_out_among_the_flights():
    x, y = gallery.flights[["dep_delay", "arr_delay"]].dropna().to_numpy().T
    summary = bb.summarize(x, y, quantiles=[0.025, 0.5, 0.975])
    block = np.searchsorted(summary.edges[1:-1], x, "right")

    def left_out(band):
        return [100 * np.mean(y < band.lower[block]), 100 * np.mean(y > band.upper[block])]

    assert np.round(left_out(summary.band()), 1).tolist() == [1.6, 3.7]
    assert all(2 < share < 2.5 for share in left_out(summary.band("quantile")))


def test_the_api_page_leads_to_every_name():
    named = re.findall(r"`(?:bb\.)?(\w+)", text(ROOT / "docs/api.md"))
    assert set(bb.__all__) - set(named) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text(path).lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
