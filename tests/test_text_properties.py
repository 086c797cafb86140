"""Random tables, written in random dialects, read back as they were."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from checks import assert_same
from texts import read, read_noting

import blockband as bb

LABELS = ["a", "b c", "d,e", 'f"g', "h;i|j", "k\nl", "é", "#1", "3.10", "m\tn"]
TIME_FORMATS = ["%Y-%m-%dT%H:%M:%S", "%Y%m%dT%H%M%S", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"]


def random_table(rng):
    n = int(rng.integers(12, 60))
    ticks = rng.integers(-(10**9), 10**9, n)
    x = [ticks, ticks / 16 + 1 / 64, ticks.astype("M8[s]")][rng.integers(3)]
    y = np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n) * 10.0 ** rng.integers(-8, 8))
    return pd.DataFrame({"x": x, "y": y, "g": rng.choice(LABELS, n), "unused": "text"})


def written(rng, table, sep):
    """The text, and the lines in it that are no rows."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    decimal = pick(".", ",") if sep in ";\t" else "."
    missing, time_format = pick("NA", "nan", *[""] * (sep != " ")), pick(*TIME_FORMATS)
    quoting, ending = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), pick("\n", "\r\n", "\r")
    gap = sep + pick("", " ", "  ")

    def cell(value):
        if isinstance(value, float):
            value = missing if np.isnan(value) else repr(value).replace(".", decimal)
        value = value.strftime(time_format) if isinstance(value, pd.Timestamp) else str(value)
        if "\t" in value or (value and quoting == csv.QUOTE_ALL):
            return '"' + value.replace('"', '""') + '"'
        csv.writer(text := io.StringIO(), delimiter=sep).writerow([value, ""])
        return text.getvalue()[:-3]

    names = list(rng.permutation(table.columns))
    rows = table[names].astype(object).itertuples(index=False)
    records = [("title", "Measured by us")] * pick(0, 1) + [(None, gap.join(map(cell, names)))]
    records += [("units", gap.join(["[-]"] * 4))] * pick(0, 0, 1, 2)
    for row in rows:
        is_short = names[-1] == "unused" and sep != " " and rng.random() < 0.2
        records.append((None, gap.join(map(cell, row[: 4 - is_short]))))
        records += pick(*[[]] * 20, [(None, "")], [("comment", '# a "remark')])
    total = {"x": "Total", "y": 1.0, "g": "", "unused": "-"} | ({"g": "-"} if sep == " " else {})
    records += [("total", gap.join(cell(total[name]) for name in names))] * pick(0, 1)
    records += pick([], [(None, ""), ("footer", "Source: lab")])
    line, others = 1, {}
    for kind, record in records:
        if kind:
            others.setdefault(kind, []).append(line)
        line += 1 + record.count("\n")
    return pick("", "\ufeff") + ending.join(record for _, record in records) + pick(
        "", ending
    ), others


@pytest.mark.parametrize("sep", ",;\t| ")
def test_tables_read_back(sep, piece_size):
    for seed in range(25 if piece_size == "usual pieces" else 6):
        rng = np.random.default_rng([seed, ord(sep)])
        table = random_table(rng)
        content, others = written(rng, table, sep)
        found, left_out = read_noting(content, blocks=2, by="g")
        expected = bb.summarize_groups("x", "y", "g", 2, data=table)
        assert (list(found), left_out) == (list(expected), others), content
        for label in expected:
            assert_same(found[label], expected[label])


@pytest.mark.filterwarnings("error")
def test_damaged_text_gives_a_result_or_one_clear_error():
    rng, outcomes = np.random.default_rng(0), set()
    for sep in ",;\t| " * 30:
        content = bytearray(written(rng, random_table(rng)[:6], sep)[0].encode())
        for place in rng.integers(len(content), size=3):
            content[place] = rng.choice(list(b'",; \n\r#%0e.\0\xff'))
        try:
            outcomes.add(type(read(bytes(content), 1, by="g")).__name__)
        except ValueError as error:
            outcomes.add(type(error).__name__)
    assert outcomes == {"Summaries", "AdvisedError", "ValueError"}
