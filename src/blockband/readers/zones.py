"""The zone of a file's times. Text gives only their offsets, and is read as UTC."""

import datetime as dt
from dataclasses import dataclass, field, replace

from blockband.core.errors import Advice, AdvisedError
from blockband.core.steps import Length, Period, as_step
from blockband.core.zones import as_zone, zone_name
from blockband.inputs.table import Table

_NAME_IT = Advice(
    'name their zone, as in tz="Europe/Berlin" or tz="UTC"',
    "name their zone, as in --tz Europe/Berlin or --tz UTC",
)


@dataclass
class Zone:
    given: str | None
    period: Period | None  # of blocks that begin by x's clocks, if the offsets must settle those
    offsets: set[dt.timedelta] = field(default_factory=set)  # that the text has shown

    @classmethod
    def asked(cls, tz: object, every: object) -> "Zone":
        if tz is None:
            step = None if every is None else as_step(every)
            return cls(None, step if isinstance(step, Period) else None)
        try:
            name = zone_name(tz) if isinstance(tz, dt.tzinfo) else str(tz)
            return cls(zone_name(as_zone(name)), None)
        except (KeyError, ValueError, OSError):
            fault = f"no time zone is named {tz!r}"
            raise AdvisedError(fault, _NAME_IT) from None

    def found(self, all_text: bool) -> str | None:
        """Once the text is read. None leaves x's zone as it is."""
        if self.period is None:
            return self.given
        if not any(map(self._moves_blocks, self.offsets)):
            return None
        names = [str(dt.timezone(offset)) for offset in sorted(self.offsets)]
        if len(names) == 1 and all_text:
            return names[0]
        fault = f"the times are written in {' and '.join(names[:3])}, which does not show where "
        raise AdvisedError(f"{fault}periods of {self.period.name} begin", _NAME_IT)

    def _moves_blocks(self, offset: dt.timedelta) -> bool:
        nanoseconds = int(offset.total_seconds()) * 10**9
        is_even = isinstance(self.period, Length) and not nanoseconds % self.period.nanoseconds
        return bool(offset) and not is_even


def in_zone(tz: str | None, table: Table) -> Table:
    x = table.x
    if tz is None or (x.tz is None and x.is_blank()):
        return table
    if x.tz is None:
        advice = Advice.naming("leave out {}", "tz")
        raise AdvisedError(f"{x.name} holds no times with an offset or a zone to convert", advice)
    return replace(table, x=replace(x, tz=tz))
