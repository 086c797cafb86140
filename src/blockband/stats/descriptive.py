"""Means, variances and covariances of one or more columns."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from blockband.arrays import Floats
from blockband.inputs.frames import column_names, is_table
from blockband.inputs.options import real_number, whole_number
from blockband.inputs.values import as_column
from blockband.kernels.crossed import Crossed, empty_crossed, merge_crossed
from blockband.text import format_table


class Moments:
    """What `describe` returns. Figures are floats for one column, and arrays for several."""

    def __init__(self, state: Crossed, names: Sequence[str], dropped: int = 0) -> None:
        self._state = state
        self.names = tuple(names)
        self.dropped = dropped

    @classmethod
    def from_stats(cls, count: int, mean: float, std: float) -> "Moments":
        """From a published count, mean and standard deviation (ddof = 1)."""
        count, std = whole_number(count, "count"), real_number(std, "std")
        if std < 0:
            raise ValueError(f"std must not be negative, but it is {std}")
        state = empty_crossed(1, 1)
        state.count[0], state.weight[0], state.squares[0] = count, count, 1 / count
        state.origin[0], state.covariance[0] = real_number(mean, "mean"), std**2 * (1 - 1 / count)
        return cls(state, ["x"])

    def _each(self, values: Floats) -> Any:
        return float(values[0]) if len(values) == 1 else values

    @property
    def count(self) -> int:
        return int(self._state.count[0])

    @property
    def size(self) -> float:
        """The count or, with weights, the effective size (Σw)²/Σw²."""
        size = 1 / float(self._state.squares[0])
        return float(self.count) if abs(size - self.count) < 1e-11 * size else size

    @property
    def mean(self) -> Any:
        return self._each(self._state.origin[0].copy())

    def mean_parts(self) -> tuple[Any, Any]:
        """`mean`, and the small remainder that one float cannot hold."""
        return self.mean, self._each(self._state.offset[0].copy())

    def cov(self, ddof: int = 1) -> Floats:
        """The covariance matrix, as `numpy.cov` gives it."""
        size = self.size
        df = size - real_number(ddof, "ddof")
        return np.asarray(self._state.covariance[0] * (size / df if df > 0 else np.nan))

    def var(self, ddof: int = 1) -> Any:
        return self._each(self.cov(ddof).diagonal().copy())

    def std(self, ddof: int = 1) -> Any:
        return self.var(ddof) ** 0.5

    @property
    def sem(self) -> Any:
        return (self.var() / self.size) ** 0.5

    def corr(self) -> Floats:
        """The correlation matrix, with NaN for a constant column."""
        covariance = self._state.covariance[0]
        scale = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.nan))
        result = np.clip(covariance / np.outer(scale, scale), -1, 1)
        np.fill_diagonal(result, scale / scale)
        return np.asarray(result)

    def zscore(self, values: Any, ddof: int = 1) -> Any:
        """How many standard deviations each value lies from the mean; NaN if there is no spread.

        With several columns, the last axis of `values` runs over them; a table's go by name.
        """
        if is_table(values) and set(self.names) <= set(column_names(values)):
            columns = [as_column(values[name], name).floats() for name in self.names]
            values = np.column_stack(columns)
        flat = values if np.ndim(values) == 1 else np.ravel(values)
        array = as_column(flat, "values").floats().reshape(np.shape(values))
        if len(self.names) > 1 and array.shape[-1:] != (len(self.names),):
            raise ValueError(f"values must have {len(self.names)} columns, not shape {array.shape}")
        (mean, rest), std = self.mean_parts(), self.std(ddof)
        return ((array - mean) - rest) / np.where(std > 0, std, np.nan)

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
        return Moments(state, self.names, self.dropped + other.dropped)

    def __radd__(self, other: Literal[0]) -> "Moments":
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __repr__(self) -> str:
        figures = {"mean": self.mean, "std": self.std(), "sem": self.sem}
        table = {"": np.array(self.names), **{k: np.atleast_1d(v) for k, v in figures.items()}}
        dropped = f", {self.dropped:,} dropped" if self.dropped else ""
        return f"Moments of {self.count:,} rows{dropped}\n{format_table(table)}"
