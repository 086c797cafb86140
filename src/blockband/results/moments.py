"""Means, variances and covariances of one or more columns."""

from collections.abc import Sequence
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from blockband.core.checks import real_number, whole_number
from blockband.inputs.by_name import column_names
from blockband.inputs.kinds import Frame, Values
from blockband.inputs.libraries import is_table
from blockband.inputs.values import as_column
from blockband.kernels.arrays import Floats
from blockband.kernels.covariance import Crossed, empty_crossed, merge_crossed
from blockband.results.display import Display
from blockband.results.notes import FORMER_ERRORS
from blockband.results.result import Content, Result
from blockband.results.storage.tables import require
from blockband.stats.significance import Sample
from blockband.stats.weighting import merged_squared, score_products

PerColumn: TypeAlias = float | Floats


class Moments(Result):
    """What `describe` returns. Figures are floats for one column, and arrays for several.

    The moments of the same columns add up, with `+` or `sum`, to those of all their rows.
    With weights, the effective `size` takes the place of the count in the other figures.

    Attributes:
        names: Those of the columns.
        dropped: The rows left out for a missing value or a weight of 0.
    """

    def __init__(
        self,
        state: Crossed,
        names: Sequence[str],
        dropped: int = 0,
        squared: Crossed | None = None,
        former: bool = False,
    ) -> None:
        """`former` says that it holds weighted rows from 0.1 or 0.2, which had no `squared`."""
        self._state = state
        self._squared = None if former else squared
        self._former = former
        self.names = tuple(names)
        self.dropped = dropped

    def _content(self) -> Content:
        states = {
            "state": self._state._asdict(),
            "squared": self._squared and self._squared._asdict(),
        }
        return {"names": list(self.names), "dropped": self.dropped, "former": self._former} | states

    @classmethod
    def _from_content(cls, content: Content) -> Self:
        names = content["names"]
        state = Crossed(**content["state"])
        squared = content["squared"] and Crossed(**content["squared"])
        require(state.covariance.shape == (1, len(names), len(names)))
        for own in (state, squared or state):
            for part, model in zip(own, empty_crossed(1, len(names)), strict=True):
                require((part.shape, part.dtype) == (model.shape, model.dtype))
        return cls(state, names, content["dropped"], squared, content["former"])

    @classmethod
    def from_stats(cls, count: int, mean: float, std: float) -> "Moments":
        """The moments of one column, from published figures.

        Args:
            count: The number of rows.
            mean: Their mean.
            std: Their standard deviation, with ddof = 1.

        Returns:
            Moments that the tests take in place of the rows.

        Examples:
            >>> round(bb.Moments.from_stats(25, 300, 10).sem, 6)
            2.0
        """
        count, std = whole_number(count, "count"), real_number(std, "std")
        if std < 0:
            raise ValueError(f"std must not be negative, but it is {std}")
        state = empty_crossed(1, 1)
        state.count[0] = count
        state.weight[0] = count
        state.squares[0] = 1 / count
        state.origin[0] = real_number(mean, "mean")
        state.covariance[0] = std**2 * (1 - 1 / count)
        return cls(state, ["x"])

    def _each(self, values: Floats) -> PerColumn:
        return float(values[0]) if len(values) == 1 else values

    @property
    def count(self) -> int:
        """The number of rows."""
        return int(self._state.count[0])

    @property
    def size(self) -> float:
        """The count or, with weights, the effective size (Σw)²/Σw²."""
        size = 1 / float(self._state.squares[0])
        return float(self.count) if abs(size - self.count) < 1e-11 * size else size

    @property
    def mean(self) -> PerColumn:
        """The mean."""
        return self._each(self._state.origin[0].copy())

    def mean_parts(self) -> tuple[PerColumn, PerColumn]:
        """The mean to about twice the digits of one float.

        Returns:
            `mean`, and the small remainder.

        Examples:
            >>> bb.describe([2**60, 2**60 + 1]).mean_parts()
            (1.152921504606847e+18, 0.5)
        """
        return self.mean, self._each(self._state.offset[0].copy())

    def cov(self, ddof: int = 1) -> Floats:
        """The covariances, as `numpy.cov` gives them.

        Args:
            ddof: What to take off the size before dividing by it.

        Returns:
            A matrix of columns × columns.

        Examples:
            >>> bb.describe([1, 2, 3], [2, 4, 6]).cov().round(6).tolist()
            [[1.0, 2.0], [2.0, 4.0]]
        """
        size = self.size
        df = size - real_number(ddof, "ddof")
        return np.asarray(self._state.covariance[0] * (size / df if df > 0 else np.nan))

    def var(self, ddof: int = 1) -> PerColumn:
        """The variance.

        Args:
            ddof: What to take off the size before dividing by it.

        Returns:
            One for each column.

        Examples:
            >>> round(bb.describe([2, 4, 6]).var(), 6)
            4.0
        """
        return self._each(self.cov(ddof).diagonal().copy())

    def std(self, ddof: int = 1) -> PerColumn:
        """The standard deviation.

        Args:
            ddof: What to take off the size before dividing by it.

        Returns:
            One for each column.

        Examples:
            >>> round(bb.describe([2, 4, 6]).std(), 6)
            2.0
        """
        return self.var(ddof) ** 0.5

    @property
    def sem(self) -> PerColumn:
        """The standard error of the mean; with weights, as `Summary.y_sem`."""
        return self._each(np.sqrt(self._mean_covariance().diagonal()))

    def _mean_covariance(self) -> Floats:
        state = self._state
        products = score_products(state, self._squared) if self._squared else state.covariance[0]
        return np.asarray(products / (self.size - 1 if self.size > 1 else np.nan))

    def corr(self) -> Floats:
        """The correlations.

        Returns:
            A matrix of columns × columns, with NaN for a constant column.

        Examples:
            >>> bb.describe([1, 2, 3], [6, 4, 2]).corr().round(6).tolist()
            [[1.0, -1.0], [-1.0, 1.0]]
        """
        covariance = self._state.covariance[0]
        scale = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.nan))
        result = np.clip(covariance / np.outer(scale, scale), -1, 1)
        np.fill_diagonal(result, scale / scale)
        return np.asarray(result)

    def zscore(self, values: float | Values | Frame, ddof: int = 1) -> Floats:
        """How many standard deviations each value lies from the mean.

        Args:
            values: With several columns, the last axis runs over them; a table's go by name.
            ddof: What to take off the size before dividing by it.

        Returns:
            The scores in the shape of `values`; NaN if there is no spread.

        Examples:
            >>> bb.describe([2, 4, 6]).zscore([4, 7]).round(6)
            array([0. , 1.5])
        """
        return self._zscore(values, ddof)

    def _zscore(self, values: Any, ddof: int) -> Floats:
        if is_table(values) and set(self.names) <= set(column_names(values)):
            columns = [as_column(values[name], name).floats() for name in self.names]
            values = np.column_stack(columns)
        flat = values if np.ndim(values) == 1 else np.ravel(values)
        array = as_column(flat, "values").floats().reshape(np.shape(values))
        if len(self.names) > 1 and array.shape[-1:] != (len(self.names),):
            raise ValueError(f"values must have {len(self.names)} columns, not shape {array.shape}")
        (mean, rest) = self.mean_parts()
        std = self.std(ddof)
        scores: Floats = ((array - mean) - rest) / np.where(std > 0, std, np.nan)
        return scores

    def _sample(self, column: int = 0) -> Sample:
        state, size = self._state, self.size
        variance = float(state.covariance[0, column, column]) * (size / (size - 1 or np.nan))
        mean, rest = float(state.origin[0, column]), float(state.offset[0, column])
        return Sample(mean, rest, variance, size, float(self._mean_covariance()[column, column]))

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        if len(other.names) != len(self.names):
            raise ValueError(f"cannot merge {len(self.names)} columns with {len(other.names)}")
        moved = (a != b and a in other.names for a, b in zip(self.names, other.names, strict=True))
        if any(moved):
            raise ValueError(f"the columns are in another order: {self.names} and {other.names}")
        state = Crossed(*(part.copy() for part in self._state))
        merge_crossed(state, other._state)
        squared = merged_squared(self._state, self._squared, other._state, other._squared)
        former = self._former or other._former
        return Moments(state, self.names, self.dropped + other.dropped, squared, former)

    def __radd__(self, other: Literal[0]) -> "Moments":
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def _display(self) -> Display:
        figures = {"mean": self.mean, "std": self.std(), "sem": self.sem}
        table = {"": np.array(self.names), **{k: np.atleast_1d(v) for k, v in figures.items()}}
        dropped = f", {self.dropped:,} dropped" if self.dropped else ""
        return Display(
            f"Moments of {self.count:,} rows{dropped}", table, FORMER_ERRORS * self._former
        )
