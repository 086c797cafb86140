import os
from pathlib import Path

import matplotlib
import pytest

from blockband.passes import quantiles
from blockband.readers import pieces, spool, text
from blockband.rules import argsort
from blockband.sources import chunks, files

matplotlib.use("Agg")

ROOT = Path(__file__).parents[1]


@pytest.fixture
def public_data():
    """The folder of public data sets that is kept beside a checkout; see CONTRIBUTING.md."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{folder} is absent")
    return folder


@pytest.fixture(params=["argsort", "passes"])
def both_paths(request, monkeypatch):
    """Run a test of small input through the path for large input too."""
    if request.param == "passes":
        monkeypatch.setattr(argsort, "SMALL", -1)
        monkeypatch.setattr(quantiles, "AT_ONCE", -1)


@pytest.fixture
def hold_nothing(monkeypatch):
    """Make small files and streams take the passes of those that are too large to hold."""
    monkeypatch.setattr(chunks, "MOST_HELD", -1)
    monkeypatch.setattr(files, "MOST_HELD", -1)
    monkeypatch.setattr(spool, "_IN_MEMORY", -1)


@pytest.fixture(params=["held", "streamed"])
def held_or_streamed(request):
    if request.param == "streamed":
        request.getfixturevalue("hold_nothing")
    return request.param


@pytest.fixture(params=["usual pieces", "tiny pieces"])
def piece_size(request, monkeypatch):
    """Cut small text files as often as large ones."""
    if request.param == "tiny pieces":
        request.getfixturevalue("hold_nothing")
        for name, size in {"_FIRST_PIECE": 24, "_PIECE": 140, "_TAIL": 96}.items():
            monkeypatch.setattr(pieces, name, size)
        monkeypatch.setattr(text, "_HEAD", 90)
        monkeypatch.setattr(text, "_TASK", 1)
    return request.param


@pytest.fixture(autouse=True)
def close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")
