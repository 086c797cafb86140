"""What all the batches of an Accumulator must have in common."""

import datetime as dt
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from blockband.inputs.arrays import require_same_unit
from blockband.inputs.column import Vocabulary
from blockband.inputs.names import shared_name
from blockband.inputs.table import Table

# No label of one kind equals any of another. NumPy's times show no zone, so they go with any.
_KINDS: dict[Any, str] = {
    str: "text",
    bytes: "bytes",
    dt.datetime: "times",
    dt.date: "dates",
    (dt.timedelta, np.timedelta64): "durations",
    (Number, np.bool_): "numbers",
}


class Grouping(NamedTuple):
    """One column of `by`."""

    name: str
    kinds: frozenset[str]

    def after(self, earlier: "Grouping") -> "Grouping":
        if self.kinds and earlier.kinds and not self.kinds & earlier.kinds:
            mine, theirs = (" and ".join(sorted(own.kinds)) for own in (self, earlier))
            raise TypeError(
                f"the labels in {self.name} are {mine} here, but {theirs} in earlier rows or the "
                "baseline, and would never match; convert them first"
            )
        name = shared_name("by", self.name, earlier.name, "earlier rows or the baseline")
        return Grouping(name, self.kinds | earlier.kinds)


def groupings_of(names: Sequence[str], labels: Iterable[Any]) -> list[Grouping]:
    """With several names, each label is a tuple."""
    columns = [labels] if len(names) == 1 else list(zip(*labels, strict=True)) or [()] * len(names)
    return [Grouping(name, _kinds_in(own)) for name, own in zip(names, columns, strict=True)]


def groupings_after(mine: list[Grouping], earlier: list[Grouping]) -> list[Grouping]:
    if len(mine) != len(earlier):
        raise ValueError(
            f"by has {len(mine)} columns here but had {len(earlier)} before; "
            "give every batch the same"
        )
    names, before = ([own.name for own in side] for side in (mine, earlier))
    if names != before and sorted(names) == sorted(before):
        raise ValueError(f"by is {names} here but was {before} before; keep to one order")
    return list(map(Grouping.after, mine, earlier))


def _kinds_in(labels: Iterable[Any]) -> frozenset[str]:
    one_of_each = {type(label): label for label in labels}.values()
    return frozenset(filter(None, map(_kind_of, one_of_each)))


def _kind_of(label: Any) -> str | None:
    kind = next((kind for types, kind in _KINDS.items() if isinstance(label, types)), None)
    return "times with a zone" if kind == "times" and label.tzinfo else kind


class Form(NamedTuple):
    groupings: list[Grouping]
    units: list[str | None]  # of x, y and any weights
    places: Mapping[Hashable, int] | None  # of the labels, while all are of ordered categories
    names: list[str]  # of x, y and any weights

    @classmethod
    def of(cls, head: Table, key_names: Sequence[str]) -> "Form":
        numbers = [head.x, *head.ys, *([] if head.weights is None else [head.weights])]
        known = (None if head.groups is None else head.groups.vocabulary) or Vocabulary([])
        places = known.declared.places if known.declared else None if known else {}
        units, names = [own.unit for own in numbers], [own.name for own in numbers]
        return cls(groupings_of(key_names, known.labels), units, places, names)

    def has_names(self, arguments: Iterable[Any]) -> bool:
        """Whether x, y and any weights and `by` are given by just the names that it knows."""
        given = [own if type(own) is str else None for own in arguments if own is not None]
        return given == [*self.names, *(own.name for own in self.groupings)]

    def after(self, earlier: "Form | None") -> "Form":
        """That of both, if they go together."""
        if earlier is None or earlier == self:
            return self
        groupings = groupings_after(self.groupings, earlier.groupings)
        if len(self.units) != len(earlier.units):
            raise ValueError("some batches have weights and some do not; give them to all, or none")
        roles = "x", "y", "weights"
        for role, unit, other in zip(roles, self.units, earlier.units, strict=False):
            require_same_unit(f"a batch of {role}", unit, "one", other)
        pairs = zip(roles, self.names, earlier.names, strict=False)
        names = [shared_name(*pair, "earlier rows") for pair in pairs]
        return Form(groupings, earlier.units, _joined_places(self.places, earlier.places), names)


def _joined_places(
    mine: Mapping[Hashable, int] | None, theirs: Mapping[Hashable, int] | None
) -> Mapping[Hashable, int] | None:
    if mine is None or theirs is None:
        return None
    both = {**theirs, **mine}
    return both if theirs.items() <= both.items() else None
