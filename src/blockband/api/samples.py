"""The separate samples of a test."""

from collections.abc import Sequence
from typing import Any

from blockband.api.sources import source_for
from blockband.inputs.column import require_same_units
from blockband.inputs.selection import Named, Selection
from blockband.inputs.values import is_plain
from blockband.results.moments import Moments
from blockband.sources.memory import InMemory


def checked_samples(samples: Sequence[Named], data: Any) -> list[Any]:
    """Samples that are to be compared, each checked before any is read. Moments pass through."""
    given = [value for _, value in samples]
    if all(map(is_plain, given)):
        return given
    found = [
        value if isinstance(value, Moments) else source_for(Selection((name, value)), data, None)
        for name, value in samples
    ]
    columns = [source.head().x for source in found if not isinstance(source, Moments)]
    for column in columns:
        column.require_untimed()
    require_same_units(columns)
    return [
        source.table.x if isinstance(source, InMemory) else value
        for source, value in zip(found, given, strict=True)
    ]
