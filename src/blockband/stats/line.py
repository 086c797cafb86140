"""The errors of a least-squares line through independent rows."""

import math
from typing import NamedTuple

from blockband.core.states import States
from blockband.core.uncertainty import LineErrors

UNKNOWN = LineErrors(math.nan, math.nan, math.nan, math.nan)
_MADE_UP = 0.4  # of the sandwich's shortfall, at most
_DF_PER_ROW = 1.3  # Satterthwaite's 1 is too few once the variance has been raised for leverage


class RowSums(NamedTuple):
    """Sums over rows of p² times each of these, as in `kernels.residuals`.

    t has a mean square of 1, and r is in any unit.
    """

    hr_hr: float
    hr_tr: float
    tr_tr: float
    one: float
    tt: float
    tttt: float
    rr: float
    rrrr: float

    @classmethod
    def of(cls, whole: States) -> "RowSums":
        """Without controls, one state holds them all; r is then over its root mean square."""
        powers = (0, 2), (1, 2), (2, 2), (0, 0), (2, 0), (4, 0), (0, 2), (0, 4)
        return cls(*whole.powers(powers))


def errors_of_line(state: States, classical: bool) -> LineErrors:
    """Those of the line through a single state."""
    whole = state.whole()
    size = state.whole_size()
    if whole.rows <= 2:
        return UNKNOWN
    if classical:
        return classical_line(size, whole.xx, whole.residual)
    rows = float(state.variance_rows[0]) if state.weighted else size
    return robust_line(RowSums.of(state), math.sqrt(max(whole.residual, 0)), whole.xx, rows)


def line_errors(
    variances: tuple[float, float, float], unit: float, xx: float, df: float
) -> LineErrors:
    """From the covariance of the height and of the slope on a standard x, with y in this unit."""
    height, slope = math.sqrt(variances[0]), math.sqrt(variances[2])
    correlation = variances[1] / (height * slope) if height * slope else 0.0
    return LineErrors(height * unit, slope * unit / math.sqrt(xx), correlation, df)


def classical_line(size: float, xx: float, residual: float, rank: int = 0) -> LineErrors:
    spare = size - 2 - rank
    if not (spare > 0 and xx > 0):
        return UNKNOWN
    return line_errors((1 / spare, 0, 1 / spare), math.sqrt(max(residual, 0)), xx, spare)


def robust_line(sums: RowSums, unit: float, xx: float, rows: float, rank: int = 0) -> LineErrors:
    """The sandwich, with what few or outlying rows need; on many tame ones it is HC1.

    `rows` is how many there are in effect for a variance.
    """
    size = 1 / sums.one
    spare = size - 2 - rank
    if not (spare > 0 and xx > 0 and sums.tt > 0):
        return UNKNOWN
    if not sums.rr > 0:
        return LineErrors(0.0, 0.0, 0.0, spare)
    x_kurtosis = sums.tttt * sums.one / sums.tt**2
    r_kurtosis = sums.rrrr * sums.one / sums.rr**2
    if_equal = sums.tt * sums.rr / sums.one  # the slope's variance, were the rows' all equal
    # Residuals fall short of errors by their rows' leverage, and most where they count most.
    outlying = min(x_kurtosis * max(sums.tr_tr / if_equal, 1), math.sqrt(x_kurtosis * rows))
    leverage = min((1 + rank) / size + outlying / rows, 1 - 1 / size)
    slope = sums.tr_tr / (1 - leverage)
    # The sandwich falls short when no large error happens to meet an outlying x. The fewer such
    # meetings are to be expected, the more that shortfall is made up.
    meetings = rows / (x_kurtosis * r_kurtosis)
    slope += _MADE_UP * max(if_equal * size / spare - slope, 0) / (1 + meetings**2)
    height = sums.hr_hr * size / spare
    both = sums.hr_tr * math.sqrt(size / spare * slope / sums.tr_tr) if sums.tr_tr > 0 else 0.0
    df = min(max(_DF_PER_ROW * rows / outlying, 1), spare)
    return line_errors((height, both, max(slope, 0)), unit, xx, df)
