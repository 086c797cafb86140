"""What a table keeps of its errors beyond the states, where controls or clusters were given."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from blockband.kernels.arrays import Array, Floats

ErrorKind: TypeAlias = Literal["auto", "robust", "classical"]
FORMER = "former"  # the errors of a result from 0.1 or 0.2, which are classical
BY_CAUTION = (FORMER, "auto", "robust", "classical")  # a sum takes the first that a part has


class LineErrors(NamedTuple):
    """Standard errors of a line's height at the mean x, and of its slope."""

    height: float
    slope: float
    correlation: float
    df: float


class PartialLine(NamedTuple):
    """x's part in the regression of y on x and the controls."""

    height: float
    xx: float  # what the controls leave of x's variance
    slope: float
    residual: float


class Footing(NamedTuple):
    """The values that one group's means are adjusted to, and what it takes to move them."""

    controls: Sequence[str]  # for each term, the control that it comes from
    terms: Sequence[str]
    means: Floats  # the terms' own
    centre: Floats
    known: Array  # which terms the group can be moved along
    stuck: Sequence[str]  # the controls that stay at the group's own means
    gamma: Floats
    covariance: Floats  # of gamma
    with_means: Floats  # blocks × terms: the covariances of the means with gamma
    rank: int
    line: PartialLine
    outcomes: tuple[float, float] | None  # of a y that had two values before it was adjusted


class Errors(NamedTuple):
    """The joint uncertainty of one group's means, where controls or clusters tie them together."""

    covariance: Floats
    line: LineErrors | None = None
    footing: Footing | None = None
    clusters: int = 0  # and the rest is for clusters only
    skew: Floats | None = None  # of each mean, from the clusters' totals
    off_line: Floats | None = None  # the covariance once the global line is taken out
    off_own_lines: Floats | None = None  # and once each block's own is
    spans: Floats | None = None  # each block's effective clusters; for classical errors, all
    overall: float = 0  # and that among all the rows
    members: Array | None = None  # the clusters' codes, and the call that they belong to
    call: int = 0
    more_clusters: int = 0  # with two ways, `clusters` is the fewer and this the other

    def rearranged(self, places: Array) -> "Errors":
        """For these of its blocks; −1 is an empty one."""

        def moved(values: Array, axes: int) -> Array:
            spare = [(0, int(axis < axes)) for axis in range(values.ndim)]
            return np.pad(values.astype(float), spare, constant_values=np.nan)[
                np.ix_(*[places] * axes)
            ]

        names = "covariance", "skew", "off_line", "off_own_lines", "spans"
        by_block = {name: getattr(self, name) for name in names}
        changes: Any = {name: moved(v, v.ndim) for name, v in by_block.items() if v is not None}
        if footing := self.footing:
            changes["footing"] = footing._replace(with_means=moved(footing.with_means, 1))
        return self._replace(**changes)


class Coefficients(NamedTuple):
    """Those of the controls' terms, in the regression of y on x and them."""

    terms: Sequence[str]
    values: Floats
    errors: Floats
    df: Floats
