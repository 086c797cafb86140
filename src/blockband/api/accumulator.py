"""Accumulator: the blocks of rows that come in batches and are seen only once."""

from threading import Lock
from typing import Any, Literal, NamedTuple, Self, cast

from blockband.api.batch_form import Form
from blockband.api.call import Call, require_one
from blockband.api.options import Period
from blockband.api.sources import source_for, thread_count
from blockband.api.tallies import Plan, Tally, groupings, tables_of, tally_from
from blockband.inputs.by_name import plain_column
from blockband.inputs.kinds import ColumnLike, ColumnOrMany, Frame, Values
from blockband.results.display import Display, one_row
from blockband.results.result import Content, Result
from blockband.results.summaries import Summaries
from blockband.results.summary import Summary
from blockband.sources.memory import InMemory
from blockband.sources.pending import Pending
from blockband.sources.source import Source


class _State(NamedTuple):
    """It is replaced whole, and only once a step has succeeded, so a failure changes nothing."""

    plan: Plan
    form: Form | None = None
    tally: Tally | None = None
    pending: Pending | None = None

    def settled(self) -> "_State":
        """With the waiting rows measured."""
        if not (self.pending and self.pending.rows):
            return self
        table = self.pending.table()
        by = list(self.tally.key_names) if isinstance(self.tally, Summaries) else None
        source = InMemory(table, thread_count(None))
        more = self.plan.measured(Call("x", "y", None, {"by": by}, named=True), source)
        tally = self.plan.merged(self.tally, more)
        room = self.plan.room(tally, table.x)
        return self._replace(tally=tally, pending=room and self.pending.emptied(room))

    def with_batch(self, call: Call, source: Source) -> "_State":
        """Which waits if it may, and otherwise is measured now."""
        head, whole = source.head(), source.whole()
        if whole is not None and not len(whole):
            return self
        form = self.plan.checked(Form.of(head, call.key_names())).after(self.form)
        if whole is not None and self.pending and self.pending.took(whole):
            return self._replace(form=form)
        more = self.plan.measured(call, source)
        tally = self.plan.merged(self.settled().tally, more)
        # Rows without any x would leave the type of the next ones unchecked.
        room = None if head.x.is_blank() else self.plan.room(tally, head.x)
        return _State(self.plan, form, tally, room and Pending(head, room, self.pending))

    def joined(self, other: "_State") -> "_State":
        """Of two that are settled."""
        plan = other.plan.joined(self.plan) if self.tally is None else self.plan.joined(other.plan)
        form = other.form.after(self.form) if other.form else self.form
        return _State(plan, form, plan.merged(self.tally, other.tally))


class Accumulator(Result):
    """Summarizes rows that come in batches, in one pass and in bounded memory.

    Accumulators on the same blocks and columns merge in any order, with `+`, `+=` or `sum`. They
    save and pickle, and can then go on. Threads may share one.

    Args:
        blocks: How many blocks of nearly equal count to find; by default min(150, √rows).
        edges: In place of `blocks`, as for `summarize`.
        every: Likewise: a width, or a period such as "1d".
        like: Likewise: a baseline, whose blocks are taken with both ends opened.
        quantiles: Levels of y to find in each block, to within 1%. They need fixed blocks.

    Examples:
        >>> stream = bb.Accumulator(edges=[0, 5, 10], quantiles=[0.5, 0.99])
        >>> stream.add(x, y)
        >>> (stream + stream).summary().count
        array([1000, 1000])
    """

    __slots__ = "_lock", "_state"
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self,
        blocks: int | None = None,
        *,
        edges: Values | None = None,
        every: Period | None = None,
        like: Summary | Summaries | None = None,
        quantiles: float | Values | None = None,
    ) -> None:
        self._lock = Lock()
        self._state = _State(Plan(blocks, edges, every, like, quantiles))

    @classmethod
    def _of(cls, state: _State) -> Self:
        made = cls.__new__(cls)
        made._lock, made._state = Lock(), state
        return made

    def _content(self) -> Content:
        plan, form, tally, _ = self._settled()
        places = form and form.places
        return {
            "options": plan.content(),
            "units": form and form.units,
            "names": form and form.names,
            "places": [places[label] for label in cast(Summaries, tally)] if places else None,
            "tally": None if tally is None else tally._content(),
        }

    @classmethod
    def _from_content(cls, content: Content) -> Self:
        tally, units = tally_from(content["tally"]), content["units"]
        labels = tally if isinstance(tally, Summaries) else ()
        places = dict(zip(labels, content["places"] or (), strict=False))
        ordered = None if labels and not places else places
        names = content.get("names") or [""] * len(units or ())
        form = units and Form(groupings(tally), units, ordered, names)
        return cls._of(_State(Plan.from_content(content["options"]), form, tally))

    def add(
        self,
        x: ColumnLike,
        y: ColumnLike,
        data: Frame | None = None,
        weights: ColumnLike | None = None,
        by: ColumnOrMany | None = None,
    ) -> None:
        """Take in a batch of rows. One that is refused changes nothing.

        Args:
            x: Numbers or times, as for `summarize`. The caller may reuse its arrays at once.
            y: Numbers.
            data: A dataframe or mapping in which to look up names.
            weights: Relative weights, for every batch or for none.
            by: Labels of groups, likewise. New ones may come at any time.

        Returns:
            Nothing.

        Examples:
            >>> stream = bb.Accumulator(2)
            >>> for start in range(0, 1000, 100):
            ...     stream.add(x[start : start + 100], y[start : start + 100])
            >>> stream.summary().count
            array([500, 500])
        """
        with self._lock:
            pending = self._state.pending
            columns: Any = x, y, weights, by
            is_plain = data is not None and pending and pending.takes_arrays
            if is_plain and (form := self._state.form) and form.has_names(columns):
                columns = [plain_column(data, own) for own in columns]
            if not (pending and pending.took_arrays(*columns)):
                if data is not None:
                    require_one(x, "x")
                given = {"weights": weights, "by": by}
                call = Call(x, y, None, given, data is not None, one_y=True)
                self._state = self._state.with_batch(call, source_for(call.selection, data, None))
                pending = self._state.pending
            if pending and pending.rows >= pending.due:
                self._state = self._state.settled()

    def _settled(self) -> _State:
        with self._lock:
            self._state = self._state.settled()
            return self._state

    def summary(self) -> Summary | Summaries:
        """The blocks of the rows so far. More may be added afterwards.

        Returns:
            A Summary or, if the batches had `by`, Summaries.

        Examples:
            >>> stream = bb.Accumulator(every=5, quantiles=0.5)
            >>> stream.add(x[:-1], y[:-1], by=side[:-1])
            >>> stream.summary()["left"].quantiles.round()
            array([[ 5.],
                   [15.]])
        """
        plan, form, tally, _ = self._settled()
        if tally is None:
            no_labels: dict[str, Any] = {own.name: [] for own in plan.groupings}
            by = [own.name for own in plan.groupings] or None
            call = Call([], [], None, {"by": by}, named=True, one_y=True)
            tally = plan.measured(call, source_for(call.selection, no_labels, None))
        shown = plan.shown(tally)
        if isinstance(shown, Summaries) and form and form.places:
            return shown.select(sorted(shown, key=form.places.__getitem__))
        return shown

    def __add__(self, other: "Accumulator") -> "Accumulator":
        if not isinstance(other, Accumulator):
            return NotImplemented
        return self._of(self._settled().joined(other._settled()))

    def __radd__(self, other: Literal[0]) -> "Accumulator":
        if not (isinstance(other, int) and other == 0):
            return NotImplemented
        return self._of(self._settled()._replace(pending=None))

    def __iadd__(self, other: "Accumulator") -> Self:
        if not isinstance(other, Accumulator):
            return NotImplemented
        theirs = other._settled()  # first, so that no thread ever holds two locks
        with self._lock:
            self._state = self._state.settled().joined(theirs)
        return self

    def _display(self) -> Display:
        try:
            return self.summary()._display()._replace(caption=repr(self))
        except ValueError as error:  # too few rows so far
            return Display(repr(self), one_row({"blocks": 0}), str(error))

    def __repr__(self) -> str:
        plan, _, tally, _ = self._settled()
        rows = sum(int(table.count.sum()) for table in ([] if tally is None else tables_of(tally)))
        groups = f" in {len(tally):,} groups" if isinstance(tally, Summaries) else ""
        return f"Accumulator of {rows:,} rows{groups}, {plan.described()}"
