"""The source for files, whose parts are read and worked on by the same threads."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from blockband.core.lazy import cached_property
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table, stack
from blockband.readers.files import parts_of
from blockband.readers.parts import Part, Reading
from blockband.readers.paths import File
from blockband.sources.memory import InMemory
from blockband.sources.source import Job, S, Source, sample_rows
from blockband.sources.stream import Stream, Survey, in_sequence
from blockband.sources.threads import fold_in_order, map_in_order

MOST_HELD = 25_000_000  # values
_TASK_ROWS = 1 << 20
_SAMPLED_PARTS = 16
_SAMPLED_ROWS = 1 << 12  # from each of them


def source_of_files(files: list[File], reading: Reading, threads: int) -> Source:
    """It can be read for as long as the reading's spool is open."""
    parts = parts_of(files, reading)
    formats = {file.format for file in files}
    reading.report("reading")
    # An array is read again in less time than it takes to find room for it.
    room = MOST_HELD // 16 if formats == {"npy"} else MOST_HELD
    room //= _width(reading.selection, reading.by_file)
    whole = _whole_if_small(parts, room, 1 if formats == {"text"} else threads)
    if "text" in formats:
        from blockband.readers.labels import in_typed_order, note_alike_labels, with_typed_labels

        source: Source = (
            _Spooled(parts, threads, reading.report)
            if whole is None
            else InMemory(with_typed_labels(in_typed_order(whole)), threads)
        )
        note_alike_labels(source.head().groups, reading.notify)
        return source
    if whole is not None:
        return InMemory(whole, threads)
    of_one_type = len(files) == 1 or formats in ({"parquet"}, {"arrow"})
    return (_RowGroups if of_one_type else _Parts)(parts, threads, reading.report)


def source_of_parts(
    parts: Sequence[Part], selection: Selection, threads: int, of_one_type: bool
) -> Source:
    if (whole := _whole_if_small(parts, rows_to_hold(selection), 1)) is not None:
        return InMemory(whole, threads)
    return (_RowGroups if of_one_type else _Parts)(parts, threads, lambda _: None)


def rows_to_hold(selection: Selection) -> int:
    return MOST_HELD // _width(selection)


def _width(selection: Selection, by_file: bool = False) -> int:
    """How many values' room a row takes."""
    # Labels in memory may take the argsort shortcut, whose copies and indexes need room too.
    labelled = by_file or bool(selection.by or selection.clusters)
    return len(selection.arguments()) * (3 if labelled else 1)


def _whole_if_small(parts: Sequence[Part], room: int, threads: int) -> Table | None:
    """All the rows, if they are few enough to hold, so that they are read only once."""
    if sum(part.rows for part in parts) > room:
        return None
    tables = map_in_order(lambda part: list(part.read(False)), parts, threads)
    return stack(list(chain.from_iterable(tables)), copy=False)


class _Parts(Stream):
    """Parts of known length that can be read in any order."""

    x_alone_is_cheaper = True

    def __init__(self, parts: Sequence[Part], threads: int, report: Callable[[str], None]) -> None:
        self._parts = parts
        self.threads = threads
        self._report = report
        self._passes = 0

    def __len__(self) -> int:
        return sum(part.rows for part in self._parts)

    def _fold(self, job: Job[S], model: Table | None) -> S:
        self._passes += 1
        x_only = job.x_only
        if x_only and model is not None:
            model = Table(model.x, groups=model.groups)

        def run(task: tuple[int, list[Part]]) -> S:
            tables = chain.from_iterable(part.read(x_only) for part in task[1])
            return job.run(in_sequence(tables, task[0], model))

        tasks = self._tasks(max(_TASK_ROWS, 2 * job.least_rows))
        return fold_in_order(run, job.merge, tasks, self.threads)

    def _tasks(self, least: int) -> Iterator[tuple[int, list[Part]]]:
        """Stretches of parts, each with the number of its first row."""
        first_row = 0
        rows = 0
        start = 0
        total = max(len(self), 1)
        for stop, part in enumerate(self._parts, 1):
            rows += part.rows
            if rows >= least or stop == len(self._parts):
                self._report(f"pass {self._passes}: {first_row / total:.0%}")
                yield first_row, list(self._parts[start:stop])
                first_row = first_row + rows
                rows = 0
                start = stop


class _RowGroups(_Parts):
    @cached_property
    def _survey(self) -> tuple[list[int], Table]:
        # The schema gives the types, so a few parts can stand in for a pass, unless there are
        # labels to collect.
        chosen = [self._parts[i] for i in sample_rows(len(self._parts), _SAMPLED_PARTS)]
        sample = stack(map_in_order(_first_rows, chosen, self.threads))
        if any(column.vocabulary is not None for column in sample.columns()):
            return [], stack(self._fold(Survey(), None).samples)
        return [], sample


def _first_rows(part: Part) -> Table:
    table = next(iter(part.read(False)))
    return table[sample_rows(len(table), _SAMPLED_ROWS)]


class _Spooled(_Parts):
    """Text, whose labels are all strings until the whole file has shown them to be numbers."""

    @cached_property
    def _model(self) -> Table:
        from blockband.readers.labels import in_typed_order

        return in_typed_order(self._survey[1])

    @cached_property
    def _typed(self) -> Table:
        from blockband.readers.labels import with_typed_labels

        return with_typed_labels(self._model)

    def head(self) -> Table:
        return self._typed

    def sample(self, size: int) -> Table:
        return self._model[sample_rows(len(self._model), size)]

    def fold(self, job: Job[S]) -> S:
        return self._fold(job, self._model)
