"""Totals are found wherever they stand, and no ordinary row is taken for one."""

import numpy as np
import pandas as pd
import pytest
from texts import read, read_noting

R = "".join(f"r{i},{i},{i * 7 % 11 + 0.5}/" for i in range(1, 13))  # whose sums are 78 and 68


def text(lines):
    return lines.replace("H", "id,x,y/").replace("R/", R).replace("/", "\n")


TOTALS = {
    "HR/Mean,6.5,5.67/Std Dev,3.6,3.1": (12, [14, 15]),
    "HR/Mean,6.5,5.67/SD,3.6,3.1/SEM,1,.9": (12, [14, 15, 16]),
    "HR/,78,68/,6.5,5.67": (12, [14, 15]),
    "HR/Total,78,68/% of total,100,100": (12, [14, 15]),
    "HR/Total,78,68/HR/Total,78,68": (24, [14, 28]),
    "HR/Total,78,5.1/HR/Total,78,5.2": (24, [14, 28]),
    "HR/Total,78,5.1/% of total,100,100": (12, [14, 15]),
    "HR/,78,68/HR/,78,68": (24, [14, 28]),
    "HR/Total,78,68/R/": (24, [14]),
    "HR/Total,78,68/Average,6.5,5.67/R/Total,78,68/Average,6.5,5.67": (24, [14, 15, 28, 29]),
    "HR/East Total,78,68/R/West Total,78,68/Grand Total,156,136": (24, [14, 27, 28]),
    "HAll,78,68/R/": (12, [2]),
    "H,78,68/R/": (12, [2]),
    "HAll,3,6/a,1,2/b,2,4": (2, [2]),
    "a,b,x,y/E,p,1,2/E,q,2,3/E,Total,3,5/W,p,4,1/W,Total,4,1/Total,,7,6": (3, [4, 6, 7]),
    "a,b,x,y/,,12,8/E,,3,5/E,p,1,2/E,q,2,3/W,,9,3/W,p,4,1/W,q,5,2": (4, [2, 3, 6]),
    "a,b,x,y/E,p,1,2/E,q,2,3/E,,3,5/W,p,4,1/W,q,5,2/W,,9,3/,,12,8": (4, [4, 7, 8]),
}


@pytest.mark.parametrize("lines", TOTALS)
def test_totals_are_left_out_and_can_be_kept(lines, piece_size):
    rows, totals = TOTALS[lines]
    found, left_out = read_noting(text(lines))
    assert (found.count.sum(), left_out["total"]) == (rows, totals)
    assert read(text(lines), keep="total").count.sum() == rows + len(totals)


@pytest.mark.parametrize(
    "figures", [pd.DataFrame.describe, lambda s: s.agg(["sum", "mean", "var"])]
)
def test_pandas_figures_below_the_rows(figures):
    rows = pd.DataFrame(np.random.default_rng(0).normal(5, 9, (40, 2)), columns=["x", "y"])
    rows.loc[3, "y"] = np.nan
    found, left_out = read_noting(pd.concat([rows, figures(rows)]).to_csv())
    assert (found.count.sum(), len(left_out["total"])) == (39, len(figures(rows)))


@pytest.mark.parametrize("line", ["Per day,2.6,2.3", "Prior year,70,60", "r13,13,5"])
@pytest.mark.parametrize("files", [1, 2])
def test_what_follows_a_total_is_for_the_caller_to_judge(line, files):
    content = text(f"HR/Total,78,68/{line}/" * files)
    with pytest.raises(ValueError, match=r"line \d+ is a total.*bad_lines='skip'.*keep='footer'"):
        read(content)
    assert read(content, bad_lines="skip").count.sum() == 12 * files
    assert read(content, keep="footer").count.sum() == 13 * files


@pytest.mark.parametrize(
    "lines",
    [
        "HR/Total,4,3/Toyota,5,1/Unilever,2,2/",
        "HR/Total Recall,4,3/R/",
        "HAll,7,6/R/",
        "H,1,2/,1,2/a,1,2/",
        "H,1,2/,1,2/,2,4/",
        "HTotal,1,1/Total,1,1/Total,2,2/Total,1,1/Total,1,1/Total,2,2/Total,3,1/",
        "H" + "".join(f"a,{x},1/" * 9 + f"Total,{x},9/" for x in (2000, 2001)),
        "H,7,6/R/",
        "sex,x,y/" + "".join(f"m,{x},1/f,{x},2/Total,{x},3/" for x in range(2000, 2040)),
    ],
)
def test_rows_that_only_look_like_totals(lines, piece_size):
    found, left_out = read_noting(text(lines))
    assert (found.count.sum(), left_out) == (text(lines).count("\n") - 1, {})


@pytest.mark.parametrize("least", [1, -3])
def test_a_category_named_total_that_adds_up_now_and_then(least):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(least, 4, (60_000, 2)), columns=["x", "y"])
    rows["id"] = ["a", "b", "Total"] * 20_000
    assert read_noting(rows.to_csv(index=False))[1] == {}


def test_a_total_makes_no_group(piece_size):
    assert list(read(text("H1,1,2/2,2,4/Total,3,6/1,4,1/2,5,1/Total,9,2"), by="id")) == [1, 2]
