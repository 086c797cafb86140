"""Every example in the manual runs, and its links lead somewhere."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import blockband as bb
from blockband.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
sys.path.insert(0, str(ROOT / "docs/examples"))

import flights  # noqa: E402
import gallery  # noqa: E402
from run_page import run_page  # noqa: E402


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in text(page) and page.name != "gallery.md"],
    ids=lambda page: page.name,
)
def test_python_blocks(page):
    assert run_page(page) > 0


def test_the_gallery_is_current(tmp_path):
    gallery.main(tmp_path)
    assert text(tmp_path / "gallery.md") == text(ROOT / "docs/gallery.md")


def test_the_readmes_picture(tmp_path, capsys):
    flights.main()
    assert "327,346 rows in 61 blocks, 9,430 dropped" in capsys.readouterr().out
    assert (tmp_path / "flights.png").read_bytes().startswith(b"\x89PNG")


def test_commands(tmp_path):
    rows = gallery.flights[::10]
    rows.to_csv("flights.csv", index=False)
    rows.to_parquet(tmp_path, partition_cols=["year"])
    commands = [
        line for page in PAGES for line in re.findall(r"(?m)^blockband ([^F].* -x .*)", text(page))
    ]
    assert [main(shlex.split(command)) for command in commands] == [0] * 9


def test_what_the_bands_leave_out_among_the_flights():
    x, y = gallery.flights[["dep_delay", "arr_delay"]].dropna().to_numpy().T
    summary = bb.summarize(x, y, quantiles=[0.025, 0.5, 0.975])
    block = np.searchsorted(summary.edges[1:-1], x, "right")

    def left_out(band):
        return [100 * np.mean(y < band.lower[block]), 100 * np.mean(y > band.upper[block])]

    assert np.round(left_out(summary.band()), 1).tolist() == [1.6, 3.7]
    assert all(2 < share < 2.5 for share in left_out(summary.band("quantile")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text(path).lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
