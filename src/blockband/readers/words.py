"""The words that label totals and other figures about a table's rows."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from blockband.readers.records import Dialect, Text

_TOTAL = (
    r"(?:grand |overall )?totals?|tota(?:le|al|ux|lt)|total général|(?:ins)?gesamt|"
    r"(?:gesamt)?summe|gesamtergebnis|итого|всего|[合总總][计計]|합계"
)
# These are ordinary labels too, so they need more evidence.
_SUM_OR_MEAN = r"sums?|somme|suma|soma|σ|all|overall|means?|averages?|avg|mittelwert|moyenne"
_FIGURE = rf"{_SUM_OR_MEAN}|median|count|n|sd|std\w*|m(?:in|ax)(?:imum)?"
_TOTAL_OF = rf"(?:{_TOTAL}|sum) .*|.* (?:total|sum)"
# And these mean nothing unless they follow a total.
_FURTHER = r"st\w*\.? ?(?:dev|err)\w*|var(?:iance)?|sem?|skew\w*|kurt\w*|range|\d\d?%"
IS_TOTAL, IS_SUM, IS_SUM_OR_MEAN, IS_FIGURE, IS_CHECKABLE, MAY_FOLLOW = (
    re.compile(rf"\W*(?:{words})\W*(?:[(\[].*)?", re.IGNORECASE)
    for words in (
        _TOTAL,
        f"{_TOTAL}|sum",
        f"{_SUM_OR_MEAN}|{_TOTAL_OF}",
        _FIGURE,
        f"{_TOTAL}|{_SUM_OR_MEAN}|{_TOTAL_OF}|count",
        f"{_TOTAL}|{_FIGURE}|{_TOTAL_OF}|{_FURTHER}",
    )
)
_MENTIONS_TOTAL = re.compile(rf"(?=[^\W\d])(?<!\w)(?:{_TOTAL}|{_FIGURE})(?!\w)|: ", re.IGNORECASE)
_MENTIONS_CHECKABLE = re.compile(rf"(?=[^\W\d])\b(?:{_TOTAL}|{_SUM_OR_MEAN}|count)\b")
SUBTOTAL = "sub[ -]?total"


def may_be_no_row(line: Text) -> bool:
    """Whether a first or last line that reads as a row might yet be a total or a footer."""
    return bool(_MENTIONS_TOTAL.search(line.decode(errors="replace")))


def may_be_checkable(lines: Text) -> bool:
    return bool(_MENTIONS_CHECKABLE.search(lines.decode(errors="replace").lower()))


def mentions_total(text: Text) -> bool:
    # One byte is found far sooner than a word, and a word than a pattern.
    return any(word[:1] in text and word in text for word in (b"otal", b"OTAL"))


def mentions_subtotal(text: Text) -> bool:
    if not mentions_total(text):
        return False
    whole = pa.scalar(text, pa.binary())
    return bool(pc.match_substring_regex(whole, SUBTOTAL, ignore_case=True).as_py())


def with_total_label(dialect: Dialect) -> str:
    """The pattern of a record that has such a word at either end of an entry."""
    edge, word = rf'(?:^|$|["{dialect.pattern}])', f"(?:{_TOTAL}|{_SUM_OR_MEAN})"
    return rf"(?i){edge}[ *]*(?:{word}:? *{edge}|(?:{_TOTAL}|sum) )| (?:total|sum):? *{edge}"
