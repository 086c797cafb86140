import os
from pathlib import Path

import matplotlib
import pytest

from blockband.engines import argsort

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


@pytest.fixture(autouse=True)
def close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")
