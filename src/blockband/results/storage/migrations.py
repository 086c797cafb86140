"""Everything that opens the pickles of 0.1 and 0.2, which name the classes of those releases.

Each class here stands in for the one of the same name. Their modules are gone, and
`blockband/__init__.py` sends a pickle that asks for one of them here.
"""

from typing import Any, NamedTuple

import blockband
from blockband.core import blocks
from blockband.core.axis import Axis
from blockband.core.states import unpacked
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.covariance import Crossed
from blockband.results.hypothesis import Interval
from blockband.results.regression import line_through
from blockband.results.result import Result
from blockband.results.summaries import summaries_of
from blockband.stats import estimates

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
        figures = {}
        if self.levels is not None and self.quantiles is not None:
            levels = self.levels.tolist()
            headings = [f"q{level:.15g}" for level in levels]
            figures["quantiles"] = blocks.Figure(headings, self.quantiles, levels)
        return blocks.Blocks(
            unpacked(self.states),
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
            errors=[blocks.Errors(**self.errors._asdict())] if self.errors else [],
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
        return blockband.Moments(old["_state"], old["names"], old["dropped"])


class Summaries(_ByAttributes):
    def _upgraded(self, old: dict[str, Any]) -> Any:
        return summaries_of(old["_items"], old["key_names"], old["of_columns"], old["dropped"])


class Comparison(_ByAttributes):
    def _upgraded(self, old: dict[str, Any]) -> Any:
        names = old["x_name"], old["y_name"], old["tz"]
        means = estimates.Means(*old["_means"][:-1])
        return blockband.Comparison(old["x_mean"], *names, means, old.get("_context") or {})
