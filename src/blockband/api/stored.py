"""Opening what was saved or pickled."""

from typing import TypeAlias, get_args

from blockband.api.accumulator import Accumulator
from blockband.results.band import Band
from blockband.results.comparison import Comparison
from blockband.results.comparisons import Comparisons
from blockband.results.curve import Curve
from blockband.results.curves import Curves
from blockband.results.descent import Descent
from blockband.results.hypothesis import FTest, Interval, MeanTest, ShapeTest
from blockband.results.moments import Moments
from blockband.results.regression import Regression
from blockband.results.result import FORMAT, Content, Target
from blockband.results.storage.files import name_of, read_document
from blockband.results.summaries import Summaries
from blockband.results.summary import Summary

AnyResult: TypeAlias = (
    Summary | Summaries | Comparison | Comparisons | Band | Regression | Moments
    | MeanTest | FTest | Interval | Descent | Accumulator | Curve | Curves | ShapeTest
)  # fmt: skip

_KINDS = {kind.__name__: kind for kind in get_args(AnyResult)}


def load(file: Target) -> AnyResult:
    """Open a result that `save` stored, in this or an earlier release. No code in the file is run.

    Args:
        file: A path, or a file open for binary reading, which is left just after the result.

    Returns:
        A result of the kind that was saved, and equal to it.

    Raises:
        ValueError: If the file is no saved result, is damaged, or comes from a newer release.

    Examples:
        >>> bb.summarize(x, y, edges=[0, 5, 10]).save("monday.bb")
        >>> monday = bb.load("monday.bb")
        >>> (monday + monday).count
        array([1000, 1000])
    """
    return _result_in(read_document(file), name_of(file))


def restore(document: Content) -> AnyResult:
    """Make a result from its plain content. Pickles call this, and name nothing else of ours.

    Args:
        document: The format's number, the kind of result, and its content.

    Returns:
        The result.

    Examples:
        >>> bb.restore({"format": 1, "kind": "Interval", "content": {"low": 1.0, "high": 2.0}})
        Interval(low=1.0, high=2.0)
    """
    return _result_in(document, "the pickle")


restore.__module__ = "blockband"


def _result_in(document: Content, where: str) -> AnyResult:
    kind = _KINDS.get(str(document.get("kind")))
    if document["format"] > FORMAT or kind is None:
        raise ValueError(
            f"{where} comes from a newer release of blockband: it holds a {document.get('kind')} "
            f"in format {document['format']}, and this one reads up to {FORMAT}; upgrade blockband"
        )
    try:
        result: AnyResult = kind._from_content(document["content"])
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{where} is damaged: {error}") from None
    return result
