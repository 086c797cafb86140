"""One module for each way to block rows. A rule is a `passes.driver.Rule` with an `asked`."""

from collections.abc import Mapping
from typing import Any

from blockband.passes.driver import Rule
from blockband.rules.auto import Auto
from blockband.rules.edges import OnEdges
from blockband.rules.equal_count import EqualCount
from blockband.rules.every import Every
from blockband.rules.in_range import InRange
from blockband.rules.like import Like
from blockband.rules.unique import Unique
from blockband.rules.within import Within

_RULES = (Within, Like, Every, OnEdges, Unique, Auto)


def rule_for(options: Mapping[str, Any]) -> Rule:
    """The first rule that these options ask for, or else equal counts."""
    if options["range"] is not None:
        return InRange.around(rule_for, options)
    for rule in _RULES:
        if asked := rule.asked(options):
            return asked
    return EqualCount.asked(options)
