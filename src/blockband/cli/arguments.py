"""The command's options."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from blockband import __version__
from blockband.readers.options import KEEPABLE

PICTURES = ".png", ".svg", ".pdf"
SAVED = ".bb"
_OUTPUTS = *PICTURES, ".csv", ".json", ".parquet", SAVED


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"blockband: {message} (see --help)\n")


class _Once(argparse.Action):
    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if getattr(options, self.dest) is not None:
            parser.error(f"{flag} takes one column, and may be given only once")
        setattr(options, self.dest, value)


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """With `saved`, whether the files hold results rather than rows."""
    parser, about_rows = _parser()
    options = parser.parse_intermixed_args(
        _with_pairs(sys.argv[1:] if arguments is None else arguments)
    )
    given = [action for action in about_rows if getattr(options, action.dest) != action.default]
    options.saved = not (options.x or options.y)
    if options.saved and given:
        flag = given[0].option_strings[-1]
        parser.error(f"{flag} applies to rows, so it needs -x and -y; a saved result has no rows")
    if not (options.saved or (options.x and options.y)):
        parser.error("rows need both -x and -y")
    return options


def _with_pairs(arguments: Sequence[str]) -> list[str]:
    """Two ends may be written A B or A,B, whichever their flag declares."""
    words = list(arguments)
    for at in reversed(range(words.index("--") if "--" in words else len(words))):
        flag, attached, value = words[at].partition("=")
        given = [value] if attached else words[at + 1 : at + 3]
        if flag in ("--xlim", "--ylim") and given and given[0].count(",") == 1:
            words[at : at + 1 + (not attached)] = flag, *map(str.strip, given[0].split(","))
        elif flag == "--range" and len(given) == 2 and "," not in given[0]:
            words[at : at + 3] = [f"{flag}={','.join(given)}"]
    return words


def parse_compile(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="blockband compile",
        description="Compile every kernel for this processor and cache it, so that no later run "
        "has to. For a file named compile, write ./compile.",
    )
    parser.add_argument("--processes", type=int, metavar="N", help="default: one for each core")
    return parser.parse_args(arguments)


def _parser() -> tuple[argparse.ArgumentParser, list[argparse.Action]]:
    """The parser, and those of its options that mean nothing without rows."""
    parser = _Parser(
        prog="blockband",
        usage="blockband FILE... -x COL -y COL [options]\n       blockband SAVED... [options]"
        "\n       blockband compile [--processes N]",
        description="Cut a file's rows into equal-count blocks by x, and print or plot each "
        "block's moments. Results saved with -o NAME.bb can be merged, compared and plotted.",
        epilog="example: blockband flights.csv -x dep_delay -y arr_delay -o delays.png",
    )
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf)")  # as in --edges -1,0,1
    add = parser.add_argument
    add(
        "files",
        metavar="FILE",
        nargs="+",
        help="text (also compressed), JSON Lines, Parquet, Arrow or .npy files, folders or globs, "
        "which read as one table; - for standard input; or saved results",
    )
    add(
        "-x",
        metavar="COL",
        action=_Once,
        help="the column to order by: numbers or times; or text, with a block for each label",
    )
    add(
        "-y",
        metavar="COL",
        action="append",
        help="the column to average; repeatable",
    )
    add("-o", "--output", metavar="PATH", action="append", type=_output, default=[],
        help=f"write {', '.join(_OUTPUTS)} instead of printing; repeatable")  # fmt: skip
    add("--stats", action="store_true", help="print the fit and its tests instead of the table")
    add("--overview", action="store_true", help="make the table one row for each group or column")
    add("--version", action="version", version=f"blockband {__version__}")
    blocks = parser.add_argument_group("blocks")
    _add_blocks(blocks)
    _add_selection(parser.add_argument_group("selecting and comparing"))
    density = _add_picture(parser.add_argument_group("picture"))
    shape = _add_fits(parser.add_argument_group("curves and regressions"))
    text = parser.add_argument_group("text files")
    _add_text(text)
    of_rows = [action for action in blocks._group_actions if action.dest != "quantiles"]
    return parser, [*of_rows, *shape, density, *text._group_actions]


def _add_blocks(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "-k",
        "--blocks",
        type=_blocks,
        metavar="N",
        help="a count, auto or unique (default: 150 at most)",
    )
    add("--edges", type=_edges, metavar="A,B,...", help="fixed edges; an empty end is open")
    add("--every", type=_edge, metavar="STEP", help="a period such as 15m, 1d or 1mo, or a width")
    add("--tz", metavar="ZONE", help="the zone, such as Europe/Berlin, for times with an offset")
    add("--like", metavar="SAVED", help="the blocks of a saved result, with open ends")
    add("--range", type=_edges, metavar="LOW,HIGH", help="block only the rows inside")
    add("--within", metavar="COL", action="append", help="rank x within each label; repeatable")
    add(
        "--ties",
        choices=["keep", "split"],
        default="keep",
        help="keep equal x together, or split them",
    )
    add("--by", metavar="COL", action="append", help="summarize each group; repeatable")
    add("--by-file", action="store_true", help="summarize each file, as a group")
    add("--weights", metavar="COL", action=_Once, help="relative weights")
    add("--quantiles", type=_numbers, metavar="Q,...", help="quantiles of y in each block")
    add("--controls", metavar="COL", action="append", help="adjust y for this; repeatable")
    add("--absorb", metavar="COL", action="append", help="labels, each with an effect; repeatable")
    add("--errors", choices=["auto", "robust", "classical"], default="auto",
        help="auto is robust, and allows for serial dependence where x is a time")  # fmt: skip
    add("--clusters", metavar="COL", action="append", help="labels of dependent rows; up to two")
    add("--cuts", type=_edges, metavar="A,B,...", help="values of x that no block crosses")
    add("--counts", metavar="COL", action=_Once, help="how many rows each row stands for")
    add("--balance", choices=["count", "weight"], default="count", help="what blocks share equally")
    add(
        "--nan-policy",
        choices=["omit", "raise"],
        default="omit",
        help="drop or refuse missing values",
    )
    add("--threads", type=int, metavar="N", help="default: all")


def _add_fits(group: argparse._ArgumentGroup) -> list[argparse.Action]:
    """Returns those that need rows."""
    add = group.add_argument
    add(
        "--curve", action="store_true", help="fit a smooth curve; --stats tests its shape and jumps"
    )
    add("--derivative", type=int, default=0, metavar="N", help="give this derivative of the curve")
    add("--regress", action="store_true", help="give the coefficients of x and of the controls")
    return [
        add("--degree", type=int, metavar="N", help="of the curve's polynomials (default: 2)"),
        add("--smooth", type=int, metavar="N", help="its continuous derivatives (default: degree)"),
    ]


def _add_selection(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--only", metavar="LABEL", action="append", help="keep only this group; repeatable")
    add("--compare", nargs=2, metavar=("A", "B"), help="group A's means less B's, on shared edges")
    add("--against", metavar="SAVED", help="this result's means less those of a saved one")
    add(
        "--at-same-x",
        action=argparse.BooleanOptionalAction,
        help="whether to compare at the same x (default: yes)",
    )


def _add_picture(group: argparse._ArgumentGroup) -> argparse.Action:
    """Returns the one that needs rows."""
    add = group.add_argument
    kinds = ["auto", "spread", "prediction", "mean", "simultaneous", "quantile"]
    add(
        "--band",
        choices=kinds,
        action="append",
        help="repeatable; also adds its bounds to the table",
    )
    add("--level", type=float, action="append", metavar="P", help="default: 0.95; repeatable")
    add(
        "--slope",
        choices=["local", "global"],
        default="local",
        help="the trend taken out of a band",
    )
    add(
        "--style",
        choices=["line", "dots"],
        default="line",
        help="a line and fill, or dots and bars",
    )
    add("--no-extents", action="store_false", dest="extents", help="no bars for dots' extent in x")
    add("--color", action="append", help="a name or #rrggbb; repeatable, for each group in turn")
    add("--size", type=float, nargs=2, metavar=("WIDTH", "HEIGHT"), help="in inches")
    add("--fit", action="store_true", help="overlay the least-squares line")
    add("--zero-line", action="store_true", default=None, help="draw a line at y = 0")
    add("--no-legend", action="store_false", dest="legend", help="name the band in a title instead")
    add("--facet", action="store_true", help="one panel for each group")
    add("--free-y", action="store_false", dest="sharey", default=None, help="a y scale per panel")
    add("--xlim", type=_edge, nargs=2, metavar=("LOW", "HIGH"),
        help="block only the rows in view; LOW, or ,HIGH leaves an end open")  # fmt: skip
    add("--ylim", type=_end, nargs=2, metavar=("LOW", "HIGH"), help="likewise, of the y axis")
    add("--logx", action="store_true", help="logarithmic x axis")
    add("--logy", action="store_true", help="logarithmic y axis")
    add("--title", help="a title above the picture")
    return add("--density", action="store_true", help="draw all the rows behind the band")


def _add_text(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--sep", type=lambda text: {r"\t": "\t", "tab": "\t"}.get(text, text), metavar="CHAR",
        help="the separator (default: found from the header)")  # fmt: skip
    add("--decimal", metavar="CHAR", help="the decimal mark, . or ,")
    add("--encoding", default="utf-8", metavar="NAME", help="default: utf-8")
    add("--dayfirst", action="store_true", default=None, help="03/04/2020 is 3 April")
    add(
        "--monthfirst",
        action="store_false",
        dest="dayfirst",
        default=None,
        help="03/04/2020 is March 4",
    )
    add("--date-format", metavar="FORMAT", help="as for strptime, such as %%d/%%m/%%y")
    add("--na", metavar="TEXT", action="append", default=[], dest="na_values",
        help="another spelling of a missing value; repeatable")  # fmt: skip
    add("--keep-label", metavar="TEXT", action="append", default=[], dest="keep_labels",
        help="a label, such as NA, that does not mean missing; repeatable")  # fmt: skip
    either = argparse.BooleanOptionalAction
    add("--header", action=either, help="whether a line names the columns; if not, give 0, 1, ...")
    add("--row-names", action=either, help="whether rows begin with a name that the header lacks")
    add("--no-quotes", action="store_false", dest="quotes", help="quotes are only text")
    add("--keep", choices=KEEPABLE, action="append", default=[],
        help="read such lines as rows, rather than leave them out; repeatable")  # fmt: skip
    add("--bad-lines", choices=["raise", "skip", "fit"], default="raise",
        help="refuse or leave out unreadable lines, or fit them to the header's width")  # fmt: skip


def _output(text: str) -> Path:
    path = Path(text)
    if path.suffix.lower() not in _OUTPUTS:
        raise argparse.ArgumentTypeError(f"{text} must end in one of {', '.join(_OUTPUTS)}")
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is a folder, or lies in one that does not exist")
    return path


def _blocks(text: str) -> int | str:
    if text in ("auto", "unique") or text.isdecimal():
        return int(text) if text.isdecimal() else text
    raise argparse.ArgumentTypeError(f"must be a whole number, auto or unique, not {text!r}")


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be numbers and commas, not {text!r}") from None


def _end(text: str) -> float | None:
    return _numbers(text)[0] if text else None


def _edges(text: str) -> list[object]:
    return [_edge(part.strip()) for part in text.split(",")]


def _edge(text: str) -> object:
    """An integer, a float, None if empty, or else text that must be an ISO date."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text or None
