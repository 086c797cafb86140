"""The one driver: a rule makes the blocks, and then any further passes add to them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from blockband.core.blocks import Blocks, Figure
from blockband.passes.moments import Blocked
from blockband.sources.source import Source


class Rule(Protocol):
    """A way to block rows."""

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> Iterable[Blocked]:
        """Each y's blocks and their moments. Only if `mapped` will the layouts be used."""


class FigurePass(Protocol):
    """A per-block figure that the moments do not give."""

    @property
    def name(self) -> str: ...

    def find(self, source: Source, blocked: Blocked, y: int) -> Figure | None:
        """With values for each of the layout's slots, or each block; None if none are needed."""


class Request(NamedTuple):
    rule: Rule
    figures: Sequence[FigurePass] = ()
    error_kind: str = "auto"


def run(source: Source, request: Request, ys: Sequence[int]) -> list[Blocks]:
    """A table of blocks for each of these ys."""
    mapped = check_controls(source) or bool(request.figures)
    tables = []
    for y, blocked in zip(ys, request.rule.block(source, ys, mapped), strict=True):
        blocked.blocks.error_kind = request.error_kind
        tables.append(_completed(source, request, y, blocked) if mapped else blocked.blocks)
        if blocked.blocks.scheme.categories is not None:
            tables[-1].forget_x()
    return tables


def check_controls(source: Source) -> bool:
    """Refuse any that are plainly wrong, and say whether the rows need adjusting."""
    if adjusted := source.head().is_adjusted:
        from blockband.passes.adjustment import require_sound  # late, for a quick start

        require_sound(source)
    return adjusted


def _completed(source: Source, request: Request, y: int, blocked: Blocked) -> Blocks:
    figures = {}
    for wanted in request.figures:
        if figure := wanted.find(source, blocked, y):
            by_slot = len(figure.values) == blocked.layout.size  # which exceeds the blocks' count
            values = figure.values[blocked.slots] if by_slot else figure.values
            figures[wanted.name] = figure._replace(values=values)
    if not source.head().is_adjusted:
        return replace(blocked.blocks, figures=figures)
    return replace(adjusted_blocks(source, blocked, y), figures=figures)


def adjusted_blocks(source: Source, blocked: Blocked, y: int) -> Blocks:
    from blockband.passes.adjustment import adjust, needs_solver

    if not needs_solver(source.head()):
        return adjust(source, blocked, y)
    from blockband.passes.absorption import absorb

    return absorb(source, blocked, y)
