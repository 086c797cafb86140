"""Saved files, pickles and equality, now and from earlier releases."""

import copy
import datetime as dt
import enum
import io
import json
import pickle
import pickletools
import struct
import subprocess
import sys
import tracemalloc
import uuid
import zlib
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from stored import samples

import blockband as bb

STORED = Path(__file__).parent / "stored"
KINDS = list(pickle.loads((STORED / "0.2-every-kind.pickle").read_bytes()))
HEADER = struct.Struct("<8sQQI")


@pytest.fixture(scope="module")
def results():
    return samples.results()


def saved(result):
    result.save(file := io.BytesIO())
    return file.getvalue()


def loaded(content):
    return bb.load(io.BytesIO(content))


def rewritten(content, change):
    """With its document changed, and a checksum to match."""
    magic, size, _, _ = HEADER.unpack_from(content)
    document, arrays = json.loads(content[HEADER.size :][:size]), content[HEADER.size + size :]
    change(document)
    text = json.dumps(document).encode()
    return HEADER.pack(magic, len(text), len(arrays), zlib.crc32(text + arrays)) + text + arrays


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_comes_back_to_the_bit(results, kind, tmp_path):
    result = results[kind]
    result.save(tmp_path / "a.bb")
    pickled = [pickle.loads(pickle.dumps(result, protocol)) for protocol in (0, 2, 5)]
    for again in (bb.load(tmp_path / "a.bb"), copy.deepcopy(result), *pickled):
        assert type(again) is type(result)
        assert again == result and not again != result and hash(again) == hash(result)  # noqa: SIM202
        assert repr(again) == repr(result)
        assert_equal(samples.figures(again), samples.figures(result))
        assert saved(again) == saved(result)


def test_equality_sees_every_difference(results):
    assert samples.results() == results
    assert sum(a == b for a in results.values() for b in results.values()) == len(results)
    x = np.arange(10.0)
    assert bb.summarize(x, x) != bb.summarize(x, np.where(x == 3, np.nextafter(3, 4), x))
    assert bb.summarize(x, x) != bb.summarize(x, pd.Series(x, name="other"))
    groups = results["groups"]
    assert groups.select(["a", "b"]) == groups != groups.select(["b", "a"])
    assert results["interval"] == tuple(results["interval"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_pickle_names_one_public_function(results, kind):
    named = {arg for op, arg, _ in pickletools.genops(pickle.dumps(results[kind], 2))
             if op.name == "GLOBAL" and "blockband" in arg}  # fmt: skip
    assert named == {"blockband restore"}


def test_loaded_results_merge_compare_and_plot(results):
    groups = results["groups"]
    again = loaded(saved(groups))
    assert again + groups == groups + groups
    assert again["a"].compare(again["b"]) == results["comparison"]
    assert_equal(again.plot().lines[0].get_ydata(), groups["a"].y_mean)


def test_shared_clusters_are_still_noticed_after_saving():
    rows = np.arange(40)
    groups = bb.summarize_groups(rows, np.sin(rows), rows % 2, edges=[0, 40], clusters=rows // 4)
    with pytest.raises(ValueError, match="share 10 clusters"):
        loaded(saved(groups[0])).compare(loaded(saved(groups[1])))


BERLIN = ZoneInfo("Europe/Berlin")
LABELS = [
    *("é\ud800$", b"\xff", True, 2**70, 0.1, -np.inf, Decimal("1.10"), Fraction(1, 3), ("a", (1,))),
    *(uuid.UUID(int=7), dt.date(2024, 2, 29), dt.time(1, 2), dt.timedelta(-1, 2, 3)),
    *(dt.datetime(2024, 1, 1), dt.datetime(2024, 10, 27, 3, 30, tzinfo=BERLIN)),
    *(dt.datetime(2024, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=-3))), np.datetime64(1, "ns")),
    *(pd.Interval(0, 1.5), pd.Period("2024Q1"), pd.Timestamp(1, tz=BERLIN), pd.Timedelta(1)),
]


def groups_of(label):
    return bb.summarize_groups([1, 2], [3, 4], np.fromiter([label] * 2, object))


@pytest.mark.parametrize("label", LABELS, ids=ascii)
def test_labels_keep_their_type(label):
    (again,) = loaded(saved(groups_of(label)))
    assert (again, type(again), str(again)) == (label, type(label), str(label))


class Colour(enum.Enum):
    RED = 1


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    (path := tmp_path / "a.bb").write_bytes(b"earlier")
    with pytest.raises(TypeError, match="the format has no Colour"):
        groups_of(Colour.RED).save(path)
    assert list(pickle.loads(pickle.dumps(groups_of(Colour.RED)))) == [Colour.RED]

    def run_out_of_room(self, content):
        self.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", run_out_of_room)
    with pytest.raises(OSError, match=r"No space.*a\.bb"):
        groups_of("a").save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_several_results_in_one_stream(results):
    stream = io.BytesIO(saved(results["plain"]) + saved(results["fit"]))
    assert [bb.load(stream), bb.load(stream)] == [results["plain"], results["fit"]]
    with pytest.raises(TypeError, match="binary file"):
        results["plain"].save(io.StringIO())


def test_every_truncation_and_changed_byte_is_refused(results):
    content = saved(results["weighted moments"])
    for place in range(len(content)):
        changed = content[:place] + bytes([content[place] ^ 16]) + content[place + 1 :]
        for damaged in (content[:place], changed):
            with pytest.raises(ValueError, match=r"not a saved|cut short|damaged"):
                loaded(damaged)


def test_foreign_and_newer_files_are_named(results):
    with pytest.raises(ValueError, match=r"not a saved blockband result.*pickle\.load"):
        loaded(pickle.dumps(results["plain"]))
    for news in ({"format": 99, "content": {"$": "novelty"}}, {"kind": "Novelty"}):
        with pytest.raises(ValueError, match=r"newer release.*upgrade"):
            loaded(rewritten(saved(results["plain"]), lambda old, news=news: old.update(news)))


def test_huge_claims_allocate_nothing(results):
    content = saved(results["plain"])

    def claim_rows(document):
        document["content"]["states"]["is"][1] = [10**12]

    def claim_the_same_bytes_again(document):
        document["content"]["more"] = [document["content"]["states"]] * 1000

    huge_header = content[:8] + struct.pack("<Q", 2**40) + content[16:]
    files = [rewritten(content, change) for change in (claim_rows, claim_the_same_bytes_again)]
    tracemalloc.start()
    for file in (huge_header, *files):
        with pytest.raises(ValueError, match=r"claim|does not lie within"):
            loaded(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize(
    ("part", "place", "value"), [("states", 1, [2]), ("bounds", 1, [1]), ("bounds", 0, "|O")]
)
def test_parts_that_disagree_are_refused(results, part, place, value):
    def change(document):
        document["content"][part]["is"][place] = value

    with pytest.raises(ValueError, match="damaged"):
        loaded(rewritten(saved(results["on edges"]), change))


def assert_holds(found, expected, name=""):
    """Later releases may give more figures, and round the last digits otherwise."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value, name)
    elif np.asarray(expected).dtype.kind == "f":
        assert_allclose(found, expected, rtol=1e-9, err_msg=name)
    else:
        assert_equal(found, expected, name)


@pytest.fixture(params=["0.1", "0.2"])
def old(request):
    return pickle.loads((STORED / f"{request.param}-every-kind.pickle").read_bytes())


@pytest.mark.parametrize("kind", KINDS)
def test_old_pickles_give_the_figures_that_they_gave(old, kind, results):
    result, figures = old[kind]
    assert type(result) is type(results[kind])
    assert_holds(samples.figures(result), figures)
    assert loaded(saved(result)) == result
    assert repr(result)
    if hasattr(result, "plot"):
        assert np.ravel(result.plot())[0].collections


def test_old_pickles_merge_and_compare_with_new_results(old, results):
    for kind in ("on edges", "binary", "huge integers", "groups"):
        total, expected = old[kind][0] + results[kind], results[kind] + results[kind]
        for name in ("count", "y_mean", "y_var", "slope"):
            assert_allclose(total.to_dict()[name], expected.to_dict()[name], rtol=1e-12)
    assert (old["moments"][0] + results["moments"]).count == 2 * results["moments"].count
    difference = old["groups"][0]["a"].compare(results["groups"]["b"], at_same_x=False).difference
    assert_allclose(difference, old["comparison"][0].difference, rtol=1e-9)


def test_old_pickles_open_in_a_process_that_has_not_imported_blockband():
    script = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer)['groups'][0]['a']))"
    content = (STORED / "0.1-every-kind.pickle").read_bytes()
    assert subprocess.check_output([sys.executable, "-c", script], input=content).strip() == b"4"


def test_results_stored_by_release_0_1_still_open():
    stored = pickle.loads((STORED / "0.1.pickle").read_bytes())
    assert (stored["summary"] + stored["summary"]).y_mean.tolist() == [2, 7]
    assert stored["summary"].x_max.astype(str).tolist() == ["1970-01-02", "1970-01-04"]
    assert stored["groups"]["a"].quantiles.tolist() == [[3]]
    assert stored["clustered"].y_sem == pytest.approx([1.5])
    assert stored["comparison"].to_dict()["difference"].tolist() == [0, 0]
    assert (stored["moments"] + stored["moments"]).var(0) == 8.75
    assert stored["fit"].predict(4) == pytest.approx(11)
    assert stored["test"].estimate == 4.5
    assert stored["band"].center.tolist() == [2, 7]
    assert len(stored["descent"].path) == 3


def test_results_stored_by_release_0_2_still_open():
    stored = pickle.loads((STORED / "0.2.pickle").read_bytes())
    assert stored["comparison"].to_dict()["x_difference"].tolist() == [-2]
