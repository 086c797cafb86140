import os
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from filelock import FileLock

from blockband.kernels.random import checksum
from blockband.passes import quantiles
from blockband.readers import pieces, spool, text
from blockband.rules import argsort
from blockband.sources import chunks, files, viewed

matplotlib.use("Agg")
# For pytest-xdist's workers: BLAS's idle threads spin, on the cores that the other workers need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def filled_cache(tmp_path_factory):
    """A cache that `blockband compile` alone has filled, once for all the workers."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    cache = shared / "filled-cache"
    with FileLock(shared / "filled-cache.lock"):
        if not cache.exists():
            environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
            subprocess.run(
                [sys.executable, "-m", "blockband", "compile"], env=environment, check=True
            )
            (entries,) = cache.glob("kernels_*")  # which spare the other tests their compiles
            shutil.copytree(entries, checksum.stats.cache_path, dirs_exist_ok=True)
    return cache


@pytest.fixture(scope="session", autouse=True)
def compile_first(request):
    """If some test will fill a cache anyway, let it do so before any other needs a kernel."""
    if any("filled_cache" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("filled_cache")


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
        monkeypatch.setattr(viewed, "MOST_CHANGED", -1)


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
