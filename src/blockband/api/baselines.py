"""Finding, in the result given to `like`, the baseline of each of a call's columns."""

from collections.abc import Hashable, Sequence
from typing import Any

from blockband.core.labels import label_text
from blockband.results.summaries import Summaries
from blockband.results.summary import Summary
from blockband.rules.like import Baseline


def baselines_in(like: Any, columns: Sequence[Hashable] | None, groupings: int) -> list[Baseline]:
    """`columns` are the call's labels for them, if it has several; `groupings` counts its `by`."""
    wanted = [None] if columns is None else columns
    if isinstance(like, Summary):
        return [like._blocks] * len(wanted)
    if not isinstance(like, Summaries):
        raise TypeError(f"like must be a Summary or Summaries, not {type(like).__name__}")
    own_groupings = len(like.key_names) - like.of_columns
    if (like.of_columns and columns is None) or own_groupings not in (0, groupings):
        raise ValueError(
            f"the baseline has blocks for each {', '.join(like.key_names)}, which this call does "
            "not tell apart; summarize as the baseline did, or give one of its summaries"
        )
    if not like.of_columns:
        return [{label: own._blocks for label, own in like.items()}] * len(wanted)
    found: dict[Hashable, Any] = {}
    for label, own in like.items():
        if own_groupings:
            group = label[1:] if own_groupings > 1 else label[1]
            found.setdefault(label[0], {})[group] = own._blocks
        else:
            found[label] = own._blocks
    if absent := [column for column in wanted if column not in found]:
        known = ", ".join(map(label_text, list(found)[:9]))
        raise ValueError(f"the baseline has no column {absent[0]!r}; some that it has: {known}")
    return [found[column] for column in wanted]
