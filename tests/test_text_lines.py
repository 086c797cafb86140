"""Lines that are no rows are left out and reported, and the advice of every error works."""

import io

import numpy as np
import pytest
from texts import read, read_noting

import blockband as bb
from blockband.readers import parser, records

pytestmark = pytest.mark.usefixtures("piece_size")

LEFT_OUT = {
    "id,x,y/a,1,2/b,2,4/c,3,6/Total,6,12": (3, {"total": [5]}),
    'x,y,id/1,2,a/2,4,b/3,6,"Grand total:"': (2, {"total": [4]}),
    "x;y/1;2/2;4/Summe;6": (2, {"total": [4]}),
    "x,y/2024-01-01,2/2024-01-02,4/TOTAL (kWh),6": (2, {"total": [4]}),
    "id,x,y/a,1,2/b,2,4/Total sales,3,6": (2, {"total": [4]}),
    "id,x,y/a,1,2/b,2,4/Average,1.5,3": (2, {"total": [4]}),
    "id,x,y/a,1,2/b,2,4/Sum,3,6/Max,2,4//Source: lab,,": (2, {"total": [4, 5], "footer": [7]}),
    "id,x,y/Total,3,6/a,1,2/b,2,4": (2, {"total": [2]}),
    "id,x,y/a,1,2/b,2,4/Min,1,2/Max,2,4/Mean,1.5,3": (2, {"total": [4, 5, 6]}),
    "x,y/1,2/2,4/Exported 5 May 2020": (2, {"footer": [4]}),
    "x y/1 2/2 4//2 rows selected": (2, {"footer": [5]}),
    "x,y/1,2/2,4//Source: lab": (2, {"footer": [5]}),
    "x,y/1,2/2,4/(2 rows)/Source: lab, 2024, all rights": (2, {"footer": [4, 5]}),
    "x,y/1,2/2,4//Rows exported,2": (2, {"footer": [5]}),
    "x y/1 2/2 4//Made on 5 May": (2, {"footer": [5]}),
    "x,y/1,2/2,4/# end of run": (2, {"comment": [4]}),
    "id,x,y/a,1,2/#paused,,/b,2,4": (2, {"comment": [3]}),
    'x,y/# a,"b/1,2/#gain, offset/2,4/# 5"/3,6': (3, {"comment": [2, 4, 6]}),
    "id x y/a 1 2/# 7 7/b 2 4": (2, {"comment": [3]}),
    "x,y/s,V/1,2/2,4": (2, {"units": [2]}),
    "x,y/s,V/[UTC],/1,2/2,4": (2, {"units": [2, 3]}),
    "Run 5//# by hand/x,y/1,2/X,Y/2,4": (2, {"title": [1, 3], "header": [6]}),
    # These are all rows.
    "id,x,y/#1,1,2/#FF0000,2,4/# of cars,3,6": (3, {}),
    "id,x,y/Ann,1,2/Bo,2,4/Max,3,5": (3, {}),
    "id,x,y/sum,1,2/Bo,2,4/Suma,7,5": (3, {}),
    "id,x,y/Ann,1,2/Bo,3,4/Max,2,3": (3, {}),
    "op,x,y/sum,1,2/min,2,4/max,7,5": (3, {}),
    "sex,x,y/All,1,2/All,3,4//All,5,6/All,3,4": (4, {}),
    "id,x,y/A,1,2/B total,3,4/C total,5,6/D total,2,9": (4, {}),
    "id,x,y/Up,1,2/Heat,2,4/Total Recall,7,5": (3, {}),
    "id,x,y/men,1,2/Total,2,4/men,3,5/Total,4,9": (4, {}),
    "x,y/1,2/2,4/3,6/6,12": (4, {}),
    "x;y;note/1;2;/2;4": (2, {}),
    "x y note/1 2 a/2 4": (2, {}),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("lines", LEFT_OUT)
def test_what_is_left_out(lines, ending):
    found, left_out = read_noting(lines.replace("/", ending))
    assert (found.count.sum(), left_out, found.dropped) == (*LEFT_OUT[lines], 0)


def test_slashes_begin_a_comment_too():
    assert read_noting("x,y\n1,2\n// paused\n2,4\n")[1] == {"comment": [3]}


def test_a_last_row_with_missing_values_is_still_a_row():
    found, left_out = read_noting("id,x,y\na,1,2\nb,2,4\n#c,NA,5\nd,,\n")
    assert (found.dropped, left_out) == (2, {})


def as_lines(rows):
    return "x,y\n" + "".join(f"{x},{y}\n" for x, y in rows)


@pytest.mark.parametrize("centre", [0, 50])
@pytest.mark.parametrize("decimals", [3, 12])
def test_a_total_without_a_label(centre, decimals):
    rows = np.random.default_rng(0).normal(centre, 10, (60, 2))
    content = as_lines(np.r_[rows, [rows.sum(0)]].round(decimals))
    found, left_out = read_noting(content, blocks=1)
    assert (found.count[0], left_out) == (60, {"total": [62]})
    assert read(content, 1, keep="total").count[0] == 61


def test_a_total_beside_a_mean_or_no_date():
    assert read_noting(as_lines([(3, 5), (4, 6)] * 9 + [(63, 5.5)]))[1] == {"total": [20]}
    assert read_noting(as_lines([(3, 5.125), (4, 6)] * 9 + [(4, 100.125)]))[1] == {"total": [20]}
    days = [(f"2024-01-{day}", 2) for day in range(10, 30)]
    found, left_out = read_noting(as_lines([*days, ("", 40)]), nan_policy="raise")
    assert (found.dropped, left_out) == (0, {"total": [22]})
    assert read_noting(as_lines([*days, ("2024-01-30", 40)]))[1] == {}


def test_rows_that_equal_the_sums_by_chance():
    doubling = [(1, 1), *((2**n, 2**n) for n in range(30))]
    for rows in (doubling, [(0, 0)] * 30, [(1, -1), (-1, 1)] * 10 + [(1, 1), (1, 1)]):
        assert read_noting(as_lines(rows))[1] == {}


@pytest.mark.parametrize(
    ("lines", "kind"),
    [
        ("id,x,y/a,1,2/b,2,4/Total,3,6", "total"),
        ("id,x,y/a,1,2/#b,,/c,2,4", "comment"),
        ("id,x,y/a,1,2/c,2,4/Source: lab,,", "footer"),
    ],
)
def test_an_option_keeps_them(lines, kind):
    found, left_out = read_noting(lines.replace("/", "\n"), keep=[kind])
    assert (found.count.sum() + found.dropped, left_out) == (3, {})


def test_python_is_warned_at_the_callers_line():
    with pytest.warns(bb.FileWarning, match=r'1 line .* total \(line 4\); keep="total"') as caught:
        bb.summarize_file(io.BytesIO(b"x,y\n1,2\n2,4\nTotal,6\n"), "x", "y")
    assert [(w.filename, w.message.lines) for w in caught] == [(__file__, (4,))]


def test_percent_signs():
    found, notes = read_noting("x,y\n" + "1,1.5%\n2,-3 %\n3,0\n" * 20)
    assert (found.y_mean.tolist(), notes) == ([1.5, -3, 0], {"percent": []})
    assert read("x;y\n1;1,5%\n2;-3%\n").y_mean.tolist() == [1.5, -3]


@pytest.mark.parametrize(
    "content",
    [
        "1.5 2.5\n2 4\n3 6\n",
        "1,5;2,5\n2;4\n3;6\n",
        "# made by hand\n1.5, 2.5, a\n2, 4, b\n3, 6, c",
        "x\ty\n1.5\t2.5\n2\t4\n3\t6\n",
        "0,1,note\n1.5,2.5,a\n2,4,b\n3,6,c\n".replace("0,1", ",0,1").replace("\n", "\nr,", 3),
    ],
)
def test_columns_by_position(content):
    for x, y in (("0", "1"), (0, 1)):
        found = read(content, x=x, y=y)
        assert (found.x_min.tolist(), found.y_mean.tolist()) == ([1.5, 2, 3], [2.5, 4, 6])


def test_names_that_are_numbers():
    assert read("2019,2020\n1,2\n3,4\n", x="2019", y="2020").y_mean.tolist() == [2, 4]


POSITIONS = {"x": "0", "y": "1"}
ADVICE = [
    ("0 1/2 4/3 6/4 8", POSITIONS, "line 1 may be a header", {"header": False}, [1, 4, 6, 8]),
    ("0 1/2 4/3 6/4 8", POSITIONS, "line 1 may be a header", {"header": True}, [4, 6, 8]),
    ("x y/1 10 2/2 20 4", {}, "line 2 has 3 cells", {"row_names": True}, [2, 4]),
    ("x y/1 10 2/2 20 4", {}, "line 2 has 3 cells", {"bad_lines": "fit"}, [10, 20]),
    ("# x y/1 10 2/2 20 4", {}, "line 2 has 3 cells", {"row_names": True}, [2, 4]),
    ("id,x,y/a,1,2/Subtotal,1,4/b,3,6", {}, "line 3.*subtotal", {"bad_lines": "skip"}, [2, 6]),
    ("id,x,y/a,1,2/SUB-TOTAL a,2,4/b,3,6", {}, "line 3.*subtotal", {"keep": "total"}, [2, 4, 6]),
    ("x,y/1,2/2/3,6", {}, "line 3 has 1 cell,", {"bad_lines": "skip"}, [2, 6]),
    ("x,y/1,2/2,4/3", {}, "line 4 has 1 cell,", {"bad_lines": "fit"}, [2, 4]),
    ("x,y/1,2/2,4,4/3,6", {}, "line 3 has 3 cells", {"bad_lines": "fit"}, [2, 4, 6]),
    ("x y z/1 2 3/2   5/3 6 7", {}, "line 3 has 2 cells", {"bad_lines": "skip"}, [2, 6]),
    ("x,y/1,2/Part two,/3,6", {}, "line 3", {"na_values": ["Part two"]}, [2, 6]),
    ("x,y/1,2/2,?/3,1.5.2020/4,8", {}, "line 3", {"bad_lines": "skip"}, [2, 8]),
    ("x,y/1,2/2,inf/3,6", {}, "line 3: 'inf'.*infinite", {"na_values": ["inf"]}, [2, 6]),
    ("x,y/1,2/-1e999,4/3,6", {}, "line 3.*infinite", {"na_values": ["-1e999"]}, [2, 6]),
    ("x,y,w/1,2,1/2,4,-9/3,6,1", {"weights": "w"}, "line 3.*negative", {"na_values": "-9"}, [2, 6]),
    ("x,y/1,2//2,/3,6", {"nan_policy": "raise"}, "line 4", {"nan_policy": "omit"}, [2, 6]),
    ('x,y,z/1,2,"a/2,4,b/3,6,c', {}, "line 2 has a quote", {"quotes": False}, [2, 4, 6]),
    (
        "x,y/2024-02-28,2/2024-02-30,4/2024-03-01,6",
        {},
        "line 3",
        {"na_values": "2024-02-30"},
        [2, 6],
    ),
    ("x,y/0:0:1.1234567,2/0:0:2.5,4", {}, "line 2", {"date_format": "%H:%M:%S.%f"}, [2, 4]),
]


@pytest.mark.parametrize(("lines", "options", "fault", "remedy", "y"), ADVICE)
def test_advice_works_when_followed(lines, options, fault, remedy, y):
    content = lines.replace("/", "\n")
    with pytest.raises(ValueError, match=f"{fault}.*{next(iter(remedy))}="):
        read(content, **options)
    assert read(content, **options | remedy).y_mean.tolist() == y


def test_skipped_lines_are_reported():
    found = read_noting("x,y\n" + "1,2\n2,?\n3\n" * 30 + "4,8\n", bad_lines="skip")
    assert found[1] == {"bad": [line for line in range(3, 92) if line % 3 != 2]}


def test_no_rows_make_no_groups():
    assert list(read("g,x,y\n", by="g")) == []


@pytest.mark.parametrize("missing", ["NA", "None"])
def test_a_first_row_with_a_missing_value_is_no_title(missing):
    result, left_out = read_noting(f"1,{missing}\n2,3\n3,4\n4,4\n", x=0, y=1)
    assert (result.dropped, left_out) == (1, {})


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_an_empty_x_needs_no_look_at_each_line_but_a_blank_row_does(ending, monkeypatch):
    lines = ["x,y", "1,2", ",-.5", ",7", "2,3", "3,5"]
    assert read(ending.join([*lines[:3], ",", *lines[3:]])).dropped == 2
    monkeypatch.setattr(parser, "Rows", None)
    assert read(ending.join(lines)).dropped == 2


@pytest.mark.parametrize("record", ["a, b ,,", ",1", " ,\t,", "", "\x1a", "é\u00a0,\\,'c'"])
def test_a_plain_record_is_cut_as_arrow_cuts_it(record):
    dialect = records.Dialect(",")
    assert records.entries_of(record, dialect) == records.entries_of(record + "\r", dialect)
