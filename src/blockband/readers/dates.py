"""Turning text into times. Each spelling is rewritten as ISO 8601, for Arrow to check."""

import datetime as dt
import re
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from blockband.core.errors import Advice
from blockband.readers.entries import (
    IF_MISSING,
    ONE_WAY,
    Ambiguous,
    BadEntry,
    Conventions,
    first,
    matching,
    share_of,
)

_MONTHS = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?"),
    *("aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?:(?:t|,? +)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
_PARTS = r"^(?P<a>\d{1,4})(?P<mark>[-/.]) ?(?P<b>\d{1,2})[-/.] ?(?P<c>\d{1,4})" + _CLOCK + "$"
_GIVE_FORMAT = Advice.naming("give its format with {}", "date_format")
_ZONED = r"T.*[-+Z]"
_COMPACT = r"^(\d{4})-?(\d\d)-?(\d\d)[t _](\d\d)(\d\d)(\d\d)?"
_DURATION = r"(?P<days>-?\d{1,5}) days?(?:,? \+?(?P<clock>\d\d?:\d\d:\d\d(?:\.\d+)?))?"
# Others, such as CST, IST and BST, are in common use for several offsets.
_ZONES = {
    "utc": 0, "gmt": 0, "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
    "cet": 1, "cest": 2,
}  # fmt: skip
_ZONE_NAME = r"(?i):\d\d(?:[.,]\d+)?(?: ?[ap]m)? [a-z]{3,4}\b"
_IF_ZONE_NAME = Advice.plain("write its offset, such as -06:00, in the name's place")
_TIME_LIKE = (
    rf"{_DURATION}|"
    r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d\d?(?:\d\d)?(?:[ t,].*)?|\d{4}-\d\d|\d{8}[t _]\d\d:?\d\d.*|"
    rf"{_WEEKDAY}(?:\d+[a-z]{{0,2}}[-/. ]*)?{_MONTH}(?:\b.*)?\d.*"
)


def are_times(entries: Any, date_format: str | None) -> Any:
    """Whether each looks like one. In a format of the caller's, any entry with a digit may be."""
    return matching(pc.utf8_lower(entries), _TIME_LIKE if date_format is None else r".*\d.*")


def looks_like_times(entries: Any) -> bool:
    return share_of(are_times(entries.drop_null()[:100], None)) >= 0.5


def as_times(entries: Any, conventions: Conventions, date_format: str | None) -> Any:
    if date_format is not None:
        return _by_format(entries, conventions, date_format)
    if first(matching(entries.drop_null()[:1], _DURATION)) >= 0:
        return _durations(entries)
    if (times := _from_iso(entries)) is None:
        times = _checked(entries := _as_iso(entries, conventions))
    if conventions.offsets is not None and times.type.tz:
        conventions.offsets.update(_offsets_in(entries))
    return times


def _offsets_in(iso: Any) -> list[Any]:
    """Of times that each have one."""
    endings = pc.unique(pc.utf8_slice_codeunits(iso, -len("+00:00"))).drop_null()
    zones = pc.unique(pc.replace_substring_regex(endings, r".*([-+Z])", r"\1")).to_pylist()
    return [dt.time.fromisoformat(f"00:00{zone}").utcoffset() for zone in zones]


def _durations(entries: Any) -> Any:
    """As pandas and Python write them: days, which alone have a sign, and then a clock."""
    if (index := first(matching(entries, _DURATION), False)) >= 0:
        raise BadEntry(index, "is not a duration, unlike other cells there", IF_MISSING)
    days, clock = pc.extract_regex(entries, _DURATION).flatten()
    clock = pc.replace_substring_regex(clock, "^$", "0:00:00")
    clock = pc.replace_substring_regex(clock, r"^(\d:)", r"0\1")
    since = _checked(pc.utf8_replace_slice(clock, 0, 0, "1970-01-01T"))
    whole = pc.multiply(days.cast(pa.int64()), 86400).cast(pa.duration("s"))
    return pc.add(whole, since.cast(pa.int64()).cast(pa.duration(since.type.unit)))


def _with_offsets(entries: Any) -> Any:
    """In place of the names of zones."""
    if first(pc.match_substring_regex(entries, _ZONE_NAME)) >= 0:
        for name, hours in _ZONES.items():
            entries = pc.replace_substring_regex(entries, rf"(?i) {name}\b", f" {hours:+03}00")
    return entries


def _unreadable(entries: Any, index: int, fault: str, advice: Advice) -> BadEntry:
    if re.search(_ZONE_NAME + "$", entries[index].as_py()):
        return BadEntry(index, "names a zone whose offset is not certain", _IF_ZONE_NAME)
    return BadEntry(index, fault, advice)


def _from_iso(entries: Any) -> Any:
    # A cast that fails is slow, so try each on the first entries alone.
    for kind in (pa.timestamp(unit, tz) for unit in ("s", "us", "ns") for tz in (None, "UTC")):
        try:
            entries[:64].cast(kind)
            return None if kind.unit == "ns" and _are_far(entries) else entries.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def _are_far(iso: Any) -> bool:
    """Beyond the range of nanoseconds, where older releases of Arrow would wrap them."""
    least, greatest = pc.min_max(iso).as_py().values()
    return bool(least < "1677-09-21" or greatest >= "2262-04-12")


def _checked(iso: Any) -> Any:
    times = _from_iso(iso)
    if times is not None:
        return times
    good, bad = 0, len(iso)
    while bad - good > 1:  # to the shortest stretch that fails
        middle = (good + bad) // 2
        good, bad = (good, middle) if _from_iso(iso[:middle]) is None else (middle, bad)
    if _from_iso(iso[good:bad]) is None:
        raise BadEntry(good, "is not a valid date or time", IF_MISSING)
    if len(set(pc.match_substring_regex(iso[:bad].drop_null(), _ZONED).to_pylist())) > 1:
        fault = "mixes times that have a zone with times that have none"
        raise BadEntry(good, fault, ONE_WAY)
    raise BadEntry(good, "is in a column that needs nanoseconds and far years at once", IF_MISSING)


def _as_iso(entries: Any, conventions: Conventions) -> Any:
    plain = _with_numbered_months(_punctuated(entries))
    parts = pc.extract_regex(plain, _PARTS)
    if parts.null_count > entries.null_count:
        parts = pc.extract_regex(plain := _with_offsets(plain), _PARTS)
    if (index := first(pc.and_(entries.is_valid(), parts.is_null()))) >= 0:
        raise _unreadable(plain, index, "is not a date in a known spelling", _GIVE_FORMAT)
    fields = dict(zip((field.name for field in parts.type), parts.flatten(), strict=True))
    year, month, day = _date(fields, conventions)
    minute, second = _two(fields["minute"]), _two(fields["second"])
    part = _decimals(fields["part"], year)
    zone = pc.replace_substring_regex(fields["zone"], "^[a-z]+$", "Z")
    date = pc.binary_join_element_wise(year, _two(month), _two(day), "-")
    clock = pc.binary_join_element_wise(_two(_hour(fields)), minute, second, ":")
    return pc.binary_join_element_wise(date, "T", clock, part, zone, "")


def _decimals(digits: Any, year: Any) -> Any:
    """Nanoseconds reach only from 1678 to 2261, so other years keep six; and no zeros end them."""
    is_far = pc.or_(pc.less(year, "1678"), pc.greater(year, "2261"))
    kept = pc.if_else(is_far, *(pc.utf8_slice_codeunits(digits, 0, most) for most in (6, 9)))
    return pc.ascii_rtrim(pc.utf8_replace_slice(pc.ascii_rtrim(kept, "0"), 0, 0, "."), ".")


def _punctuated(entries: Any) -> Any:
    """In lower case, and with the marks that ISO 8601's basic form leaves out."""
    entries = pc.utf8_lower(entries)
    if first(pc.match_substring_regex(entries, r"^(?:\d{8}|.{10}[t _]\d{4})")) < 0:
        return entries
    entries = pc.replace_substring_regex(entries, _COMPACT, r"\1-\2-\3t\4:\5:\6")
    entries = pc.replace_substring_regex(entries, r"^(\d{4})(\d\d)(\d\d)[t _]", r"\1-\2-\3t")
    return pc.replace_substring_regex(entries, r":(\D|$)", r"\1")


def _with_numbered_months(entries: Any) -> Any:
    """Dates that name their month, and months without a day, as year-month-day."""
    entries = pc.replace_substring_regex(entries, r"^(\d{4})-(\d\d)$", r"\1-\2-01")
    if first(pc.match_substring_regex(entries, _MONTH)) < 0:
        return entries
    day = r"(\d\d?)(?:st|nd|rd|th)?"
    year = r"(\d{4})"
    for number, month in enumerate(_MONTHS, 1):
        for pattern, rewritten in (
            (rf"{day}[-/. ]+{month}[-/., ]+{year}", rf"\2-{number}-\1"),
            (rf"{month}[-/. ]+{day}[-/., ]+{year}", rf"\2-{number}-\1"),
            (rf"{year}[-/. ]{month}[-/. ]{day}", rf"\1-{number}-\2"),
            (rf"{month}[-/. ]+{year}$", rf"\1-{number}-1"),
        ):
            entries = pc.replace_substring_regex(entries, f"^{_WEEKDAY}{pattern}", rewritten)
    return entries


def _date(fields: dict[str, Any], conventions: Conventions) -> tuple[Any, Any, Any]:
    a, b, c = fields["a"], fields["b"], fields["c"]
    year_first, year_last = (pc.equal(pc.utf8_length(part), 4) for part in (a, c))
    if (index := first(pc.or_(year_first, year_last), False)) >= 0:
        raise BadEntry(
            index, "has no four-digit year, so its order and century are unclear", _GIVE_FORMAT
        )
    front, middle = a.cast(pa.int16()), b.cast(pa.int16())
    for dayfirst, value in ((True, front), (False, middle)):
        if first(pc.and_(year_last, pc.greater(value, 12))) >= 0:
            conventions.learn("dayfirst", dayfirst)
    if "dayfirst" not in conventions.known:
        # Nobody who writes dates with dots puts the month first.
        open_order = pc.and_(pc.not_equal(front, middle), pc.not_equal(fields["mark"], "."))
        if (index := first(pc.and_(year_last, open_order))) >= 0:
            advice = Advice.naming("say which with {}", "dayfirst", "--dayfirst or --monthfirst")
            raise Ambiguous(index, "may be day first or month first", advice)
        if first(pc.and_(year_last, pc.not_equal(front, middle))) >= 0:
            conventions.learn("dayfirst", True)
    month, day = (b, a) if conventions.known.get("dayfirst") else (a, b)
    _require_one_order(month, day, year_last, bool(conventions.known.get("dayfirst")))
    year, month, day = (pc.if_else(year_first, *pair) for pair in ((a, c), (b, month), (c, day)))
    return year, month, day


def _require_one_order(month: Any, day: Any, year_last: Any, dayfirst: bool) -> None:
    over = (pc.greater(part.cast(pa.int16()), 12) for part in (month, day))
    if (index := first(pc.and_(year_last, pc.and_not(*over)))) >= 0:
        own, usual = ("month", "day") if dayfirst else ("day", "month")
        advice = Advice.plain("write them all one way, or summarize files that differ apart")
        raise BadEntry(index, f"has the {own} first, but dates are read {usual} first", advice)


def _hour(fields: dict[str, Any]) -> Any:
    hour = _two(fields["hour"]).cast(pa.int16())
    morning, afternoon = (pc.equal(fields["half"], half) for half in ("am", "pm"))
    hour = pc.if_else(pc.and_(morning, pc.equal(hour, 12)), 0, hour)
    return pc.if_else(pc.and_(afternoon, pc.less(hour, 12)), pc.add(hour, 12), hour).cast(
        pa.string()
    )


def _two(digits: Any) -> Any:
    return pc.utf8_lpad(digits, 2, "0")


def _to_microseconds(text: str, date_format: str) -> str:
    """strptime reads six decimals at most."""
    return re.sub(r"(\d[.,]\d{6})\d+", r"\1", text) if "%f" in date_format else text


def _completed(date_format: str) -> tuple[str, str]:
    """The format as it was meant, and what to add to each entry for it.

    strptime ignores a week without a day, which is here the week's first, and a zone's name.
    """
    fields = set(re.findall("%(.)", date_format))
    date_format = date_format.replace("%Z", "%z")
    if "V" in fields:
        date_format = date_format.replace("%Y", "%G")
    if fields & set("UVW") and not fields & set("aAuwdj"):
        return f"{date_format}|%w", "|0" if "U" in fields else "|1"
    return date_format, ""


def _strptime(text: str, date_format: str) -> dt.datetime:
    text = _to_microseconds(text, date_format)
    if "%p" in date_format and "%H" in date_format:  # beside which strptime ignores pm
        with suppress(ValueError):
            return dt.datetime.strptime(text, date_format.replace("%H", "%I"))
    return dt.datetime.strptime(text, date_format)


def _by_format(entries: Any, conventions: Conventions, date_format: str) -> Any:
    entries = _with_offsets(entries) if "%Z" in date_format else entries
    full_format, ending = _completed(date_format)
    encoded = entries.dictionary_encode()
    times = []
    for text in encoded.dictionary.to_pylist():
        try:
            time = _strptime(text + ending, full_format)
        except re.error:
            raise ValueError(f"the date format {date_format!r} repeats a field") from None
        except ValueError:
            index = first(pc.equal(entries, text))
            fault = f"is not a time in the format {date_format!r}"
            if "%Z" in date_format:
                raise _unreadable(entries, index, fault, IF_MISSING) from None
            raise BadEntry(index, fault, IF_MISSING) from None
        if time.tzinfo and conventions.offsets is not None:
            conventions.offsets.add(time.utcoffset())
        times.append(time.astimezone(dt.UTC) if time.tzinfo else time)
    return pa.array(times, None if times else pa.timestamp("us")).take(encoded.indices)
