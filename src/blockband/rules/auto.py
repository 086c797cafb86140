"""Equal-count blocks, as many as give the least error. A coarse pilot says how many that is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from blockband.passes.driver import Request, run
from blockband.passes.moments import Blocked
from blockband.rules.balanced import equal_counts
from blockband.rules.counts import splits_ties
from blockband.sources.source import Source


@dataclass(slots=True)
class Auto:
    split: bool

    @classmethod
    def asked(cls, options: Mapping[str, Any]) -> "Auto | None":
        blocks = options["blocks"]
        return cls(splits_ties(options)) if isinstance(blocks, str) and blocks == "auto" else None

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> Iterator[Blocked]:
        from blockband.stats.tuning import best_count, pilot_counts  # late, for a quick start

        for y in ys:
            (pilot,) = run(source, Request(equal_counts(source, pilot_counts, self.split)), [y])
            counts = np.array([best_count(pilot.group(g)) for g in range(pilot.group_count)])
            yield from equal_counts(source, counts, self.split).block(source, [y], mapped)
