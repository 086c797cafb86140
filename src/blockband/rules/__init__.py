"""One module for each way to block rows. A rule is a `passes.driver.Rule` with an `asked`."""

from collections.abc import Mapping
from typing import Any

from blockband.passes.driver import Rule
from blockband.rules.auto import Auto
from blockband.rules.balanced import Balanced
from blockband.rules.edges import OnEdges
from blockband.rules.equal_count import EqualCount
from blockband.rules.every import Every
from blockband.rules.in_range import InRange
from blockband.rules.like import Like
from blockband.rules.sides import Sides
from blockband.rules.unique import Unique
from blockband.rules.within import Within

_RULES = (Within, Like, Every, OnEdges, Unique, Auto)


def rule_for(options: Mapping[str, Any]) -> Rule:
    """The first rule that these options ask for, or else equal counts; and within any cuts."""
    if options["range"] is not None:
        return InRange.around(rule_for, options)
    rule = Balanced.instead_of(_uncut(options), options)
    if options["cuts"] is None:
        return rule
    if isinstance(rule, Like | Within):
        raise ValueError("cuts cannot be combined with like or within")
    return Sides.of(rule, options["cuts"])


def _uncut(options: Mapping[str, Any]) -> Rule:
    for rule in _RULES:
        if asked := rule.asked(options):
            return asked
    return EqualCount.asked(options)
