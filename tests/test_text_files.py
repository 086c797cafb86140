"""Text files as people save them give the clean file's result, or a message naming the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest
from checks import assert_same
from texts import ignore, read, read_noting

import blockband as bb

CLEAN = "x,y,g\n1,1.5,a\n2,,b\n3,1234.25,a\n4,-8,b\n5,0.5,a\n"
X, Y = [1, 2, 3, 4, 5], [1.5, np.nan, 1234.25, -8, 0.5]


pytestmark = pytest.mark.usefixtures("piece_size")


def times(cells, **options):
    return read("x;y\n" + "".join(f"{cell};1\n" for cell in cells), **options)


SEMICOLONS = CLEAN.replace(",", ";")
SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "grouped, German": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "grouped, French": SEMICOLONS.replace(".", ",").replace("1234", "1\u202f234"),
    "grouped, English": CLEAN.replace("1234.25", '"1,234.25"'),
    "titles": "Plot of x and y,,\nsep=,\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n3", "\n\n,,\n  \n3") + ",,\n\n",
    "repeated header": CLEAN.replace("\n4", "\nx,y,g\n4"),
    "spaces and case": CLEAN.replace("x,y", " X,Y ").replace(",", " , "),
    "space before quotes": CLEAN.replace(",a", ', "a"'),
    "trailing separators": CLEAN.replace("a\n", "a,\n").replace("b\n", "b,\n"),
    "all quoted": "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.split()),
    "quotes in other cells": CLEAN.replace("\n", ',"two\n""lines"",",5" nail\n'),
    "aligned": "#  x       y g\n   1     1.5 a\n   2      NA b\n3 1234.25 a\n4 -8 b \n5  0.5 a\n",
    "space before long quotes": CLEAN.replace("\n", ', "two\nlines"\n'),
    "short rows": CLEAN.replace("x,y,g", "x,y,g,note").replace("a\n", "a,seen\n", 1),
    "Fortran's exponents": CLEAN.replace("1.5", "0.15D+01"),
    "tabs among spaces": CLEAN.replace(",,", ",NA,").replace(",", " \t ").replace("\t ", "", 2),
    "R's row names": '"x" "y" "g"\n"1" 1 1.5 "a"\n"2" 2 NA "b"\n"3" 3 1234.25 "a"\n'
    '"4" 4 -8 "b"\n"5" 5 0.5 "a"\n',
    "NumPy's header": CLEAN.replace("x,y,g", "# x y g"),
    "NumPy's header over spaces": "# x,y,g" + CLEAN[5:].replace(",,", ",nan,").replace(",", " "),
    "a remark with the names": "# y against x by g\n"
    + CLEAN.replace(",,", ",NA,").replace(",", " "),
    "a word before the names": "Data: " + CLEAN.replace(",,", ",NA,").replace(",", " "),
    "full-width digits": CLEAN.replace("1.5", "１．５"),
    "end of file mark": CLEAN + "\x1a",
    "signs": CLEAN.replace("-8", "−8").replace("0.5", "+.5"),
    **{na: CLEAN.replace(",,", f",{na},") for na in ("NA", " n/a ", "#N/A", "NULL", "None", "NAN")},
}


@pytest.mark.parametrize("form", SAVED)
def test_forms(form):
    assert_same(read(SAVED[form]), bb.summarize(X, Y, "unique"))
    assert {label: s.count.sum() for label, s in read(SAVED[form], by="g").items()} == {
        "a": 3,
        "b": 1,
    }


def test_gzip_and_encodings(tmp_path):
    (tmp_path / "rows.tsv.gz").write_bytes(gzip.compress(SAVED["tabs"].encode()))
    assert bb.summarize_file(tmp_path / "rows.tsv.gz", "x", "y", 2).y_mean.tolist() == [
        617.875,
        -3.75,
    ]
    for encoding in ("cp1252", "utf-16"):
        content = (CLEAN * 4 + "6,1,é\n").encode(encoding)
        with pytest.raises(ValueError, match=r"not UTF-8.*encoding="):
            read(content, by="g")
        assert list(read(content, by="g", encoding=encoding)) == ["a", "b", "é"]


def test_integers_that_turn_into_decimals(piece_size):
    n = 100_000 if piece_size == "usual pieces" else 100
    summary = read("x,y\n" + "1,1\n" * n + "1.5,1.5\n")
    assert (summary.x_min.tolist(), summary.y_mean.tolist()) == ([1, 1.5], [1, 1.5])


def test_large_integers_stay_exact():
    assert read(f"x,y\n{2**60},1\n{2**60 + 1},0\n").x_min.tolist() == [2**60, 2**60 + 1]


def test_labels_are_numbers_only_if_all_are():
    def labels(*cells):
        return list(read("x,y,g\n" + "".join(f"1,1,{cell}\n" for cell in cells * 9), by="g"))

    assert labels("10", "9", "NA") == [9, 10]
    assert labels("10", "9", "None") == ["10", "9", "None"]
    assert labels("\u00e9", "e\u0301") == ["\u00e9"]
    assert labels("3", "3.0", "4") == [3, 4]
    assert labels("007", "7") == ["007", "7"]
    assert labels("1.1", "1.10") == ["1.1", "1.10"]
    assert labels("3.9", "3.10") == ["3.10", "3.9"]
    assert labels("10.50", "9.25") == ["9.25", "10.50"]
    assert labels("2", "0.00001") == [0.00001, 2]
    assert labels("New York", "New\u00a0York", "New York\u200b") == ["New York"]


def test_labels_that_look_alike_stay_apart_and_are_noted():
    for other in ("SOUTH", "south.", "ｓｏｕｔｈ"):
        found, notes = read_noting(f"g,x,y\nsouth,1,2\n{other},2,4\n", by="g")
        assert (len(found), notes) == (2, {"labels": []})


def test_a_label_in_quotes_is_not_missing():
    rows = "g,x,y\nEU,1,5\nEU,2,6\n{0},1,1\n{0},2,2\n"
    for mark in ('"NA"', ' "NA"', '"null"'):
        assert list(read(rows.format(mark), by="g")) == ["EU", mark.strip(' "')]
    for mark in ("NA", " NA ", '""'):
        found = read(rows.format(mark), by="g")
        assert (list(found), found.dropped) == (["EU"], 2)
    assert list(read(rows.format("NA"), by="g", keep_labels=["NA"])) == ["EU", "NA"]
    assert list(read(rows.format('"NA"'), by="g", na_values=["NA"])) == ["EU"]
    found = read(rows.format("NA") + 'EU,3,"NA"\nEU,4,NA\n', by="g", keep_labels="NA")
    assert found["EU"].dropped == 2


def test_booleans_and_own_missing_codes():
    assert read("x,y\n1,TRUE\n1,false\n").y_mean.tolist() == [0.5]
    summary = read("x,y\n1,-999.0\n1, -999\n1,?\n" * 5 + "1,2\n1,4\n", na_values=["-999", "?"])
    assert (summary.y_mean.tolist(), summary.dropped) == ([3], 15)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2020-04-03", "2020/4/13"], ["2020-04-03", "2020-04-13"]),
        (["03/04/2020"] * 20 + ["13/04/2020"], ["2020-04-03", "2020-04-13"]),
        (
            ["4/3/2020 12:05 AM"] * 20 + ["4/13/2020 1:05:09 PM"],
            ["2020-04-03T00:05", "2020-04-13T13:05:09"],
        ),
        (["03.04.2020", "04.04.2020 7:00:00,25"], ["2020-04-03", "2020-04-04T07:00:00.25"]),
        (
            ["3 Apr 2020", "April 4th, 2020", "Sun, 05-APR-2020"],
            ["2020-04-03", "2020-04-04", "2020-04-05"],
        ),
        (["20240101T120000Z", "20240101T1301+0100"], ["2024-01-01T12", "2024-01-01T12:01"]),
        (["20240101 120000", "20240101T12:00:01.5"], ["2024-01-01T12", "2024-01-01T12:00:01.5"]),
        (
            ["2024-01-01T12:00:00.1234567+01:00", "2024-01-02T12:00:00.0000000Z"],
            ["2024-01-01T11:00:00.1234567", "2024-01-02T12"],
        ),
        (
            ["2024-01-01 12:00:00"] * 99 + ["2024-01-01 12:00:00.1234567"],
            ["2024-01-01T12", "2024-01-01T12:00:00.1234567"],
        ),
        (
            ["0001-01-01T00:00:00.0000000", "2024-01-01T12:00:00.1230000"],
            ["0001-01-01", "2024-01-01T12:00:00.123"],
        ),
        (["NA"] * 20 + ["2020-04", "May 2020"], ["2020-04-01", "2020-05-01"]),
        (["2020-04-03T02:00+02:00", "2020-04-03 01:00:00 UTC"], ["2020-04-03T00", "2020-04-03T01"]),
        (
            ["2020-04-03"] * 20 + ["2020-04-03 00:00:00.000000001"],
            ["2020-04-03", "2020-04-03T00:00:00.000000001"],
        ),
    ],
)
def test_dates(cells, expected):
    assert list(times(cells).x_min) == [np.datetime64(time) for time in expected]


def test_ambiguity_is_settled_by_options_or_by_later_rows():
    assert times(["03/04/2020"] * 2, dayfirst=False).x_min[0] == np.datetime64("2020-03-04")
    assert times(["03/04/20"] * 2, date_format="%d/%m/%y").x_min[0] == np.datetime64("2020-04-03")
    assert read("x;y\n1,250;3,5\n2,500;4,25\n").x_min.tolist() == [1.25, 2.5]
    assert times(["1,234"] * 2, decimal=".").x_min[0] == 1234
    assert times(["1.234"] * 30 + ["2000,5"]).x_min.tolist() == [1234, 2000.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n03/04/2020;1\n05/06/2020;2\n", r"line 2: '03/04/2020'.*day first.*dayfirst="),
        ("x;y\n13/04/2020;1\n04/14/2020;2\n", "line 3.*has the month first"),
        ("x;y\n13/04/20;1\n14/04/20;2\n", "line 2.*date_format="),
        ("x;y\n2020-02-28;1\n2020-02-30;2\n", "line 3: '2020-02-30'.*not a valid date"),
        ("x;y\n1;1,234\n2;5,678\n", r"line 2: '1,234' in column 'y'.*decimal="),
        ("x;y\n1;1,5\n2;2.5\n", "line 3.*decimal mark is ','"),
        (
            "title\nx,y\n\n" + "1,2\n" * 50 + "3,oops\n",
            "line 54: 'oops' in column 'y' is not a number",
        ),
        ('x,y,z\n1,2,"a\nb"\n3,12%,c\n', "line 4: '12%'"),
        ("x,y\n1,2\n2,3,5\n", "line 3 has 3 cells"),
        ("x,z,y\n1,2,3\n2,3\n", "line 3 has 2 cells"),
        ("x,y\n1,2\n2,73.40K\n", "line 3: '73.40K'.* suffix for its magnitude.*73400"),
        ("x,y\n1,2\n2,(1.62)\n", "line 3.*parentheses.*-1.62"),
        ("x,y\n1,2\n2,1.62-\n", "line 3.*trailing minus"),
        ("x,y\n1,2\n2,4\n3K,5K\n", "line 4.*suffix"),
        ("x,y\n1,$2\n2,$3\n", "line 2.*currency sign"),
        ("x,y\n1,2 kg\n2,3 kg\n", "line 2.*a unit"),
        ("x,y\n1,2\n2,<0.5\n", "line 3.*a limit"),
        ("x,y\n" + "1,5%\n" * 30 + "2,0.3\n", "line 32: '0.3'.*no percent sign"),
        ("x,y\n" + "1,5\n" * 30 + "2,3%\n", "line 32: '3%'.*a percent sign"),
        ("x,y\n1,2\n2,3\n3,oops\n", "line 4: 'oops'"),
        ("x,y\n1,2\n2,3\noops,4\n", "line 4: 'oops'"),
        ("x,y\n1,2\n#DIV/0!,#DIV/0!\n3,4\n", "line 3: '#DIV/0!'"),
        ("x,y\na,b\nc,d\n", "line 2: 'b'"),
        ("1.5,2.5\n2,4\n", "no header, give positions"),
        ('x,y,z\n1,2,a\n2,3,"b\n3,4,c\n', "line 3 has a quote that is never closed"),
        ('x,y,z\n1,2,a\n2,3,"Al\n3,4,c\n4,5,12" disc\n', "line 3 has a quote"),
        ("x,y\n" + "1,2\n" * 50 + "1,0x1F\n", "line 52: '0x1F'"),
        ("x,y\n12:30,1\n12:31,2\n", "date_format="),
        ("x,yy\n1,2\n", "no column is named 'y'; did you mean 'yy'"),
        ("x,y,y\n1,2,3\n", "columns 2 and 3"),
        ("x,y\n", "two rows"),
        ("", "empty"),
    ],
)
def test_messages(content, message):
    with pytest.raises(ValueError, match=message):
        read(content, threads=1)


def test_what_begins_like_something_else_is_not_misread():
    rows = "".join(f"{i},{i % 7},{'?' if i < 4000 else i % 11}\n" for i in range(4100))
    with pytest.raises(ValueError, match="in column 'c' is not a number"):
        read("x,y,c\n" + rows, 2, controls="c")
    assert read("5,2\n0,1\n7,7\n8,8\n", x="0", y="1").count.sum() == 4


def test_files_as_saved(public_data, monkeypatch):
    monkeypatch.undo()
    logger = {"sep": ";", "decimal": ",", "parse_dates": [0], "dayfirst": True}
    for name, x, y, settings in [
        ("ASTMG173.csv", "wavelength", "global", {"skiprows": 1}),
        ("example_Ori_MLog_1.csv", "Date & Time", "Temp [C]", logger),
        ("penguins_raw.csv", "Flipper Length (mm)", "Body Mass (g)", {}),
    ]:
        path = public_data / "as-saved" / name
        expected = bb.summarize(x, y, data=pd.read_csv(path, **settings))
        assert_same(bb.summarize_file(path, x, y, on_warning=ignore), expected)


def test_a_missing_code_is_read_with_the_files_decimal_mark():
    found = read('x,y\n1,1.0\n2,1000\n3,"1,000"\n4,2.5\n', na_values=["1,000"])
    assert (found.y_mean.tolist(), found.dropped) == ([1, 2.5], 2)


def test_a_missing_word_is_no_number():
    assert read("x,y\n1,0\n2,1\n3,false\n", na_values=["false"]).dropped == 1


def test_signed_integers_stay_exact():
    assert read(f"x,y\n+{2**60 + 1},1\n+{2**60 + 2},2\n").x_min.tolist() == [2**60 + 1, 2**60 + 2]


def test_long_cells_and_headers():
    assert read(f'x,y,z\n1,2,{"a" * 200_000}\n2,4\n3,6,"{"b" * 200_000}"\n').count.sum() == 3
    names = ",".join(f"{'sensor ' * 150}{i}" for i in range(1100))
    assert read(f"{names},x,y\n" + f"{',' * 1100}1,2\n" * 2).y_mean.tolist() == [2]
