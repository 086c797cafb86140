"""Everything that opens the pickles of 0.1 and 0.2, which name the classes of those releases.

Each class here stands in for the one of the same name. Their modules are gone, and
`blockband/__init__.py` sends a pickle that asks for one of them here.
"""

from typing import Any, NamedTuple

import numpy as np

import blockband
from blockband.core import blocks, uncertainty
from blockband.core.axis import Axis
from blockband.core.states import States, from_first_releases
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.covariance import Crossed
from blockband.results.hypothesis import Interval
from blockband.results.notes import FORMER_ERRORS
from blockband.results.regression import line_through
from blockband.results.result import Result
from blockband.results.summaries import summaries_of
from blockband.stats import estimates
from blockband.stats.line import line_errors

__all__ = ["Axis", "Crossed", "Interval"]  # which have not changed


class Errors(NamedTuple):
    covariance: Floats
    clusters: int = 0
    skew: Floats | None = None
    off_line: Floats | None = None
    line: Floats | None = None
    members: Array | None = None
    call: int = 0
    spans: Floats | None = None

    def upgraded(self, states: States) -> uncertainty.Errors:
        fields: dict[str, Any] = self._asdict() | {"overall": self.clusters}
        if self.line is not None:
            whole = states.pooled()
            spare = whole.whole_size() - 2
            df = self.clusters - 1 if self.clusters else spare if spare > 0 else np.nan
            (height, both), (_, slope) = self.line.tolist()
            fields["line"] = line_errors((height, both, slope), 1, 1, df)
        return uncertainty.Errors(**fields)


class Blocks(NamedTuple):
    states: Array
    axis: Axis
    x_name: str = "x"
    y_name: str = "y"
    weighted: bool = False
    dropped: int = 0
    split: bool = False
    outside: int = 0
    edges: Array | None = None
    levels: Floats | None = None
    quantiles: Floats | None = None
    errors: Errors | None = None

    def upgraded(self) -> blocks.Blocks:
        states = States(from_first_releases(self.states), self.weighted)
        figures = {}
        if self.levels is not None and self.quantiles is not None:
            levels = self.levels.tolist()
            headings = [f"q{level:.15g}" for level in levels]
            figures["quantiles"] = blocks.Figure(headings, self.quantiles, levels)
        return blocks.Blocks(
            states.records,
            self.weighted,
            self.axis,
            self.x_name,
            self.y_name,
            bounds=(0, len(self.states)),
            dropped=(self.dropped,),
            outside=(self.outside,),
            split=self.split,
            edges=self.edges,
            figures=figures,
            errors=[self.errors.upgraded(states)] if self.errors else [],
            error_kind=uncertainty.FORMER,
        )


class Means(NamedTuple):
    value: Floats
    variance: Floats
    df: Floats
    skew: Floats
    covariance: Floats | None = None
    clusters: int = 0
    source: Blocks | None = None


def Summary(old: Blocks) -> "blockband.Summary":
    return blockband.Summary(old.upgraded())


def Regression(old: Blocks) -> "blockband.Regression":
    return line_through(old.upgraded())


class _ByAttributes(Result):
    """A class that was pickled as its attributes. Given those, it turns into today's."""

    def __setstate__(self, old: dict[str, Any]) -> None:
        result = self._upgraded(old)
        vars(self).update(vars(result))
        self.__class__ = type(result)

    def _upgraded(self, old: dict[str, Any]) -> Any:
        return getattr(blockband, type(self).__name__)(**old)


class Band(_ByAttributes): ...


class Descent(_ByAttributes): ...


class FTest(_ByAttributes): ...


class MeanTest(_ByAttributes): ...


class Moments(_ByAttributes):
    def _upgraded(self, old: dict[str, Any]) -> Any:
        state = old["_state"]
        weighted = not np.isclose(state.squares[0] * state.count[0], 1, rtol=1e-11, atol=0)
        return blockband.Moments(state, old["names"], old["dropped"], former=weighted)


class Summaries(_ByAttributes):
    def _upgraded(self, old: dict[str, Any]) -> Any:
        return summaries_of(old["_items"], old["key_names"], old["of_columns"], old["dropped"])


class Comparison(_ByAttributes):
    def _upgraded(self, old: dict[str, Any]) -> Any:
        names = old["x_name"], old["y_name"], old["tz"]
        means = estimates.Means(*old["_means"][:-1])._replace(textbook=True)
        if 2 * np.nanmedian(means.df) < means.clusters - 1:  # tested as if they were independent
            means = means._replace(clusters=0)
        context = old.get("_context") or {}
        return blockband.Comparison(old["x_mean"], *names, FORMER_ERRORS, means, means, context)
