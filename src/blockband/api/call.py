"""One call of a `summarize` function: its arguments as a request, and its tables as a result."""

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from blockband.api.baselines import baselines_in
from blockband.api.options import FileOptions
from blockband.api.sources import refuses_missing, screened
from blockband.core.blocks import Blocks
from blockband.core.checks import choice
from blockband.core.limits import least_blocks
from blockband.core.options import defaults_of
from blockband.core.uncertainty import ErrorKind
from blockband.inputs.by_name import column_names
from blockband.inputs.grids import is_grid
from blockband.inputs.libraries import is_table, series_name
from blockband.inputs.selection import (
    Named,
    Selection,
    as_clusters,
    as_controls,
    is_many,
    is_name,
    several,
)
from blockband.passes.driver import FigurePass, Request, run
from blockband.results.summaries import Summaries
from blockband.results.summary import Summary
from blockband.rules import rule_for
from blockband.rules.categories import Categories
from blockband.rules.like import Like
from blockband.sources.source import Source

_DEFAULTS = defaults_of(FileOptions)


class ForPlot(NamedTuple):
    """In place of `quantiles`: those, and the levels of residuals that "auto" bands may need."""

    quantiles: Any
    residuals: Sequence[float]


class Call:
    """`named` says whether columns may be given by name, and `one_y` that y is a single column.

    `x_label` is that of its x, if that is one among several.
    """

    __slots__ = "_columns", "_x_is_alone", "options", "request", "selection"

    def __init__(
        self,
        x: Any,
        y: Any,
        blocks: Any,
        given: Mapping[str, Any],
        named: bool,
        one_y: bool = False,
        x_label: Hashable = None,
    ) -> None:
        self.options = options = {**_DEFAULTS, **given, "blocks": blocks}
        refuses_missing(options["nan_policy"])  # checked now, before any file is read
        if one_y and named:
            require_one(y, "y")
        on_grid = is_grid(x) or (one_y and is_grid(y))
        many = not (one_y or (on_grid and is_grid(y))) and is_many(y, named)
        ys = several(y, "y", named) if many else [("y", y)]
        self._columns = column_labels(y, ys) if many else None
        self._x_is_alone = x_label is None
        if x_label is not None:
            self._columns = [x_label]
        by = several(options["by"], "group", named, on_grid)
        if options["like"] is not None:
            groupings = len(by) + bool(options["by_file"])
            options["like"] = baselines_in(options["like"], self._columns, groupings)
        is_plain = not given and (blocks is None or type(blocks) is int)
        self.request = _plain_request(blocks) if is_plain else _request(options)
        controls = as_controls(options["controls"], "control", named, on_grid)
        absorb = as_controls(options["absorb"], "effect", named, on_grid)
        clusters = as_clusters(options["clusters"], named, on_grid)
        self.selection = Selection(
            ("x", x),
            ys,
            options["weights"],
            by,
            clusters,
            controls,
            absorb,
            several(options["within"], "within", named, on_grid),
            takes_labels=True,
            counts=options["counts"],
        )
        if (controls or absorb) and any(
            figure.name == "quantiles" for figure in self.request.figures
        ):
            raise ValueError("quantiles cannot be combined with controls; leave one of them out")

    def prepared(self, source: Source) -> Source:
        source.order_matters = self.options["ties"] == "split"
        return screened(source, self.options["nan_policy"])

    def tables(self, source: Source) -> list[Blocks]:
        request = self.request
        if (x := source.head().x).vocabulary is not None and self.options["like"] is None:
            request = request._replace(rule=Categories.of(self.options, x, self._x_is_alone))
        if isinstance(request.rule, Like) and self._x_is_alone:
            request.rule.require_same_x(source)
        return run(source, request, range(len(self.selection.ys)))

    def result(self, source: Source) -> Summary | Summaries:
        if self._columns is None and not self.selection.by:
            return Summary(self.tables(source)[0])
        return self.summaries(source)

    def summaries(self, source: Source) -> Summaries:
        tables = self.tables(source)
        of_columns = self._columns is not None
        names = ["column"] * of_columns + self.key_names()
        if (groups := source.head().groups) is None:
            return Summaries(self._columns or (), tables, names, of_columns)
        first = tables[0]
        rows = first.totals(first.count) + first.dropped + first.outside
        known = groups.vocabulary.labels if groups.vocabulary else ()
        labels = [known[code] for code in rows.nonzero()[0].tolist()]
        tables = [table.only(rows > 0) for table in tables]
        if isinstance(rule := self.request.rule, Like):
            tables = rule.with_own_edges(tables, labels, source.head().x)
        unlabelled = len(source) - int(rows.sum())
        return Summaries(self._with_columns(labels), tables, names, of_columns, unlabelled)

    def key_names(self) -> list[str]:
        return list(map(_name_of, self.selection.by))

    def _with_columns(self, labels: list[Any]) -> list[Hashable]:
        if self._columns is None:
            return labels
        parts = labels if len(self.selection.by) > 1 else [(label,) for label in labels]
        return [(column, *own) for column in self._columns for own in parts]


def require_one(column: Any, role: str) -> None:
    """Where a list of texts can only be meant as names."""
    if isinstance(column, list | tuple) and column and all(isinstance(own, str) for own in column):
        raise TypeError(
            f"only one {role} is taken here, not a list; give one name, and take the others in turn"
        )


def _request(options: Mapping[str, Any]) -> Request:
    return Request(rule_for(options), _figures_asked(options), error_kind(options))


@lru_cache(maxsize=16)  # asking every rule would slow a small call
def _plain_request(blocks: int | None) -> Request:
    return _request({**_DEFAULTS, "blocks": blocks})


def error_kind(options: Mapping[str, Any]) -> str:
    kind = options.get("errors", "auto")
    return "auto" if kind == "auto" else choice(kind, "errors", get_args(ErrorKind))


def _figures_asked(options: Mapping[str, Any]) -> Sequence[FigurePass]:
    """The passes are imported late, for a quick start."""
    figures: list[FigurePass] = []
    quantiles = options["quantiles"]
    if isinstance(quantiles, ForPlot):
        from blockband.passes.residual_quantiles import ResidualQuantiles

        figures.append(ResidualQuantiles(quantiles.residuals))
        quantiles = quantiles.quantiles
    if quantiles is not None:
        from blockband.passes.quantiles import Quantiles

        figures.append(Quantiles.at(quantiles, least_blocks(options)))
    return figures


def _name_of(column: Named) -> str:
    default, value = column
    return str(value) if isinstance(value, str) else series_name(value) or default


def column_labels(given: Any, columns: Sequence[Named]) -> list[Hashable]:
    """What the results for several columns are called: their names, or else their positions."""
    if not columns:
        raise ValueError("there are no columns to summarize")
    if isinstance(given, list | tuple):
        labels: list[Hashable] = [
            value if is_name(value) else series_name(value) or j for j, value in enumerate(given)
        ]
    else:
        labels = list(column_names(given) if is_table(given) else range(len(columns)))
    if len(set(labels)) < len(labels):
        raise ValueError(f"the columns must have different names, not {labels}")
    return labels
