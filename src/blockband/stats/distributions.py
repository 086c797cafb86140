"""The few distribution functions in use, from scipy.special, which is loaded when first needed."""

from typing import Any


def special() -> Any:
    import scipy.special

    return scipy.special


def t_limit(tail: Any, df: Any) -> Any:
    """The value that Student's t exceeds with probability `tail`. df may be inf, for z."""
    return -special().stdtrit(df, tail)


def t_tail(statistic: Any, df: Any) -> Any:
    """The probability that Student's t exceeds `statistic`."""
    return special().stdtr(df, -statistic)


def z_limit(tail: Any) -> Any:
    return -special().ndtri(tail)
