"""What can be refused before any row is read."""

import math
import os
from argparse import Namespace
from pathlib import Path

from blockband.cli.arguments import PICTURES
from blockband.readers.paths import locate
from blockband.results.storage.files import holds_result
from blockband.results.summary import Summary

_OR_OTHER_BLOCKS = "--like, --every, --within or, for text, -k unique serve as well"

_UNSET = None, False, "keep", "count"


def check_files(options: Namespace) -> None:
    """A saved result may be replaced by a sum that holds it, but no other input may be lost."""
    if options.saved:
        for name in options.files:
            if name == "-" or (Path(name).exists() and not holds_result(Path(name))):
                raise ValueError(f"{name} is not a saved result; for rows, give -x and -y")
    elif holds_result(Path(first := options.files[0])):
        raise ValueError(f"{first} is a saved result, which has no columns; leave out -x and -y")
    for path in options.output:
        if not os.access(path if path.exists() and not path.is_file() else path.parent, os.W_OK):
            raise ValueError(f"{path} cannot be written there; choose another folder")
    outputs = [path for path in options.output if path.exists()]
    for status in _inputs(options) if outputs else ():
        for path in outputs:
            if os.path.samestat(status, path.stat()):
                raise ValueError(f"{path} is the input; write to another file")


def _inputs(options: Namespace) -> list[os.stat_result]:
    names = [name for name in options.files if name != "-"]
    if not options.saved:
        names = [file.source for file in locate(names, lambda _: None)] if names else []
    elif not (options.only or options.compare or options.against):
        names = []
    piped = [os.fstat(0)] if "-" in options.files else []
    return [*piped, *map(os.stat, names + list(filter(None, [options.against, options.like])))]


def check_options(options: Namespace) -> None:
    """A saved result is checked once it is open."""
    _check_comparison(options)
    _check_fits(options)
    _check_picture(options)
    if options.saved:
        return
    groupings = len(options.by or ()) + options.by_file
    if options.facet and (not groupings or len(options.y) > 1):
        raise ValueError("--facet needs --by and one -y")
    if options.only and not groupings:
        raise ValueError("--only needs --by")
    # Whether x holds text, whose blocks would serve too, shows only in the rows.
    fixed = options.edges or options.every or options.like or options.within
    fixed = fixed or options.blocks == "unique"
    if options.compare and not (fixed and groupings == len(options.y) == 1):
        raise ValueError(f"--compare needs --edges, one --by and one -y; {_OR_OTHER_BLOCKS}")
    if options.against and not fixed:
        raise ValueError(
            f"--against needs the blocks of the saved result; add --like {options.against}, "
            "or the --edges, --every or --within that made it"
        )


def check_baseline(options: Namespace, baseline: object) -> None:
    if isinstance(baseline, Summary) and len(options.y or ()) > 1 and not options.only:
        raise ValueError("--against holds one summary; give one -y")


def _check_picture(options: Namespace) -> None:
    drawn = any(path.suffix.lower() in PICTURES for path in options.output)
    for axis in "xy" if drawn else "x":  # whose limits choose the rows of a table too
        ends = getattr(options, f"{axis}lim") or ()
        numbers = [end for end in ends if isinstance(end, int | float)]
        if not all(map(math.isfinite, numbers)) or len(set(ends)) == 1:
            raise ValueError(f"--{axis}lim needs two different, finite ends")
        if getattr(options, f"log{axis}") and min(numbers, default=1) <= 0:
            raise ValueError(f"with --log{axis}, --{axis}lim must be above 0")
    if options.size and not all(1 <= inches <= 30 for inches in options.size):
        raise ValueError("--size needs a width and a height from 1 to 30 inches")
    if options.color:
        from blockband.plotting.checks import require_look  # late, since it loads Matplotlib

        require_look({"color": options.color})
    if options.density and not drawn:
        raise ValueError("--density needs a picture, such as -o rows.png")
    for name in ("controls", "absorb", "compare", "against", "derivative") * options.density:
        if getattr(options, name):
            raise ValueError(f"--density shows y as it is, so it cannot be combined with --{name}")


def _check_fits(options: Namespace) -> None:
    def given(names: str) -> list[str]:
        return [name for name in names.split() if getattr(options, name) not in _UNSET]

    if not options.curve and (options.derivative or {options.degree, options.smooth} != {None}):
        raise ValueError("--degree, --smooth and --derivative need --curve")
    if not (options.curve or options.regress):
        return
    mode = "--regress" if options.regress else "--curve"
    refused = given("quantiles ties every like range within only compare against overview fit")
    if options.regress:
        refused += given("curve blocks edges cuts balance by by_file band level facet xlim")
        if any(path.suffix.lower() in PICTURES for path in options.output):
            raise ValueError("--regress draws no picture; --fit draws its line over the blocks")
    if refused:
        raise ValueError(f"{mode} cannot be combined with --{refused[0].replace('_', '-')}")
    if len(options.y or ()) > 1:
        raise ValueError(f"{mode} takes one -y")
    if set(options.band or ()) - {"mean", "simultaneous"}:
        raise ValueError("a curve has only the bands mean and simultaneous")


def _check_comparison(options: Namespace) -> None:
    compares = options.compare or options.against
    if options.at_same_x is not None and not compares:
        raise ValueError("--at-same-x needs --compare or --against")
    if options.compare and options.overview:
        raise ValueError("a comparison has no --overview; --stats prints its test")
    if options.compare and options.against:
        raise ValueError("give --compare or --against, not both")
    if options.compare and options.facet:
        raise ValueError("--compare gives one comparison, so it cannot be combined with --facet")
    if compares and (options.quantiles or options.slope == "global"):
        raise ValueError("a comparison cannot be combined with --quantiles or --slope")
    if compares and set(options.band or ()) & {"spread", "prediction", "quantile"}:
        raise ValueError("a comparison has only the bands mean and simultaneous")
