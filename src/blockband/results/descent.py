"""Descent: the outcome of gradient descent."""

from dataclasses import dataclass

import numpy as np

from blockband.kernels.arrays import Floats
from blockband.results.display import Display
from blockband.results.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class Descent(Result):
    """Where gradient descent ended, and how it got there.

    Attributes:
        slope: After the last epoch.
        intercept: Likewise.
        path: The slope and intercept at the start and after each epoch.
        loss: The mean squared error at the same points.
        converged: Whether the line is within 1e-6 of y's spread of the least-squares one.
    """

    slope: float
    intercept: float
    path: Floats
    loss: Floats
    converged: bool

    def _display(self) -> Display:
        verdict = "converged" if self.converged else "not converged"
        slope, intercept = self.path.T
        table = {"epoch": np.arange(len(slope)), "slope": slope, "intercept": intercept}
        caption = f"Gradient descent, {len(self.path) - 1:,} epochs: {verdict}"
        return Display(caption, table | {"loss": self.loss})

    def __repr__(self) -> str:
        return (
            f"{self._display().caption}\n"
            f"  slope {self.slope:.6g}, intercept {self.intercept:.6g}, loss {self.loss[-1]:.6g}"
        )
