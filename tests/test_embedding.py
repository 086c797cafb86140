"""Living in other people's processes: threads, forks, caches and @njit."""

import os
import pickle
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.caching import FunctionCache
from numpy.testing import assert_allclose, assert_array_equal
from shapes import make

import blockband as bb
from blockband.kernels.jit import kernel


def python(script, **environment):
    command = [sys.executable, "-W", "ignore", "-c", textwrap.dedent(script)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, timeout=200
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def as_bytes(summary):
    return b"".join(values.tobytes() for values in summary.to_dict().values())


@pytest.mark.parametrize("shape", ["normal", "clusters", "1%-nan"])
def test_any_thread_count_gives_the_same_bits(shape):
    x, y = make(shape, 1_500_000)

    def bits(threads):
        plain = bb.summarize(x, y, threads=threads)
        rich = bb.summarize(x, y, weights=np.abs(y), quantiles=[0.3], threads=threads)
        others = bb.describe(x, y, threads=threads).cov(), bb.regress(x, y, threads=threads).stderr
        return as_bytes(plain), as_bytes(rich), pickle.dumps(others)

    assert bits(1) == bits(2) == bits(7)


def test_many_callers_at_once():
    inputs = [make("normal", n, n) for n in (1000, 600_000, 700_000)] * 8
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda pair: as_bytes(bb.summarize(*pair)), inputs))
    assert found == [as_bytes(bb.summarize(*pair)) for pair in inputs[:3]] * 8


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_after_a_fork_and_after_the_main_thread_ends():
    script = """
        import multiprocessing, threading
        import numpy as np, blockband as bb

        def rows(_=None):
            return bb.summarize(np.arange(1e6), np.arange(1e6), threads=2).count.sum()

        rows()
        multiprocessing.set_start_method("fork")
        with multiprocessing.Pool(2) as pool:
            print(*pool.map(rows, range(2)))
        threading.Thread(target=lambda: (threading.main_thread().join(), print(rows()))).start()
    """
    assert python(script).split() == ["1000000"] * 3


def test_ctrl_c_stops_a_call_and_the_next_one_works():
    script = """
        import os, signal, threading
        import numpy as np, blockband as bb

        bb.summarize(np.arange(1e6), np.arange(1e6))
        endless = np.broadcast_to(1.0, 10**12)
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            bb.summarize(endless, endless)
        except KeyboardInterrupt:
            print(bb.summarize(np.arange(1e6), np.arange(1e6)).count.sum())
    """
    assert python(script) == "1000000"


def test_imports_are_light():
    script = """
        import sys, blockband as bb
        bb.summarize([1, 2, 3], [1, 2, 4])
        heavy = {"matplotlib", "scipy.stats", "pandas", "polars", "pyarrow", "narwhals"}
        print(*heavy & {*sys.modules})
    """
    assert python(script) == ""


def test_a_bad_cache_costs_only_a_compile(tmp_path):
    package = shutil.copytree(
        Path(bb.__file__).parent,
        tmp_path / "blockband",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    script = """
        import numpy as np
        from blockband.kernels.random import checksum
        print(checksum(np.ones(1, np.uint64), 0, True), len(checksum.stats.cache_hits))
    """
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}

    def run():
        return python(script, PYTHONPATH=str(tmp_path), **homeless).split()

    answer, _ = run()
    assert run() == [answer, "1"]
    (entry,) = package.glob("kernels/__pycache__/*.nbc")
    entry.write_bytes(entry.read_bytes()[:-100] + bytes(100))
    assert run() == [answer, "0"]
    with (package / "kernels/jit.py").open("a") as other_source:
        other_source.write("# an upgrade\n")
    assert run() == [answer, "0"]
    shutil.rmtree(entry.parent)
    entry.parent.touch()  # no folder can be made there, even by root
    assert run() == [answer, "0"]


def test_block_moments_inside_a_compiled_function():
    @numba.njit
    def steepest(rows):
        moments = bb.kernels.block_moments(rows[:, 0], rows[:, 1].astype(np.float32), 5)
        return moments.count, (moments.xy_cov / moments.x_var).max()

    rows = np.column_stack(make("1%-nan", 2000))
    expected = bb.summarize(rows[:, 0], rows[:, 1].astype("f4"), 5)
    count, slope = steepest(rows)
    assert_array_equal(count, expected.count)
    assert_allclose(slope, expected.slope.max(), rtol=1e-12)
    with pytest.raises(ValueError, match="inf"):
        bb.kernels.block_moments(np.array([1, np.inf]), np.ones(2), 1)


def test_block_moments_raises_nothing_that_prange_would_lose():
    script = """
        import numba, numpy as np
        from blockband.kernels import block_moments

        @numba.njit(parallel=True)
        def rows_in_blocks(table, blocks):
            rows = np.full(len(table), -1)
            for i in numba.prange(len(table)):
                rows[i] = block_moments(table[i], table[i], blocks[i]).count.sum()
            return rows

        table = np.random.default_rng(0).normal(size=(8, 20))
        table[0], table[2, 3:], table[4, 0], table[5] = np.nan, np.nan, np.inf, 1e200 * table[5]
        print(*rows_in_blocks(table, np.array([2, 2, 2, 2, 2, 2, 0, 2])))
    """
    assert python(script) == "0 20 0 20 0 0 0 20"
    assert not len(bb.kernels.block_moments(np.ones(3), np.ones(3), 2).count)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    "pause",
    [
        "pause_on_event('import', 'numba.core.types')",
        "pause_on_event('open', '.nbc')",  # under the compiler's lock
        "call = lambda: bb.summarize_chunks(lambda: pause(forked) or [(x, x)])",
    ],
)
def test_a_fork_during_another_threads_first_call(pause):
    script = f"""
        import os, signal, sys, threading
        import numpy as np, blockband as bb

        x, paused, forked = np.arange(9.0), threading.Event(), threading.Event()

        def pause(until):
            if threading.current_thread() is not threading.main_thread() and not paused.is_set():
                paused.set()
                until.wait(100 if until is forked else 0.3)

        def pause_on_event(kind, ending):
            def hook(event, arguments):
                if event == kind and str(arguments[0]).endswith(ending):
                    pause(threading.Event())
            sys.addaudithook(hook)

        def summarize():
            return bb.summarize_chunks(lambda: [(x, x)])

        call = summarize
        {pause}
        threading.Thread(target=call).start()
        assert paused.wait(100)
        if not os.fork():
            signal.alarm(90)
            os._exit(int(summarize().count.sum()))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        forked.set()
    """
    assert python(script) == "9"


def test_a_slow_read_keeps_no_other_thread_waiting():
    x = np.arange(9.0)

    def read():
        assert pool.submit(bb.summarize_chunks, lambda: [(x, x)]).result(100).count.sum() == 9
        return [(x, x)]

    with ThreadPoolExecutor(1) as pool:
        assert bb.summarize_chunks(read).count.sum() == 9


@pytest.mark.parametrize("name", ["_cache_file", "_impl", "_cache_path", "_py_func"])
def test_a_private_name_that_numba_drops_costs_only_a_compile(name, monkeypatch, tmp_path):
    def without_it(store, function, original=FunctionCache.__init__):
        original(store, function)
        delattr(store, name)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(FunctionCache, "__init__", without_it)
    assert kernel(lambda value: value + 1)(1) == 2
    assert not list(tmp_path.rglob("*.nb?"))


def test_kernels_with_bounds_checks_are_cached_apart(monkeypatch, tmp_path):
    def second(values):
        return values[1]

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert kernel(second)(np.arange(2)) == 1
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    with pytest.raises(IndexError):
        kernel(second)(np.arange(2)[:1])
    assert len(list(tmp_path.rglob("*.nbc"))) == 2
