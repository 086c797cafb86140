"""The engine for files, whose parts are read and worked on by the same threads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

from blockband.engines.memory import InMemory
from blockband.engines.source import Job, S, Source, sample_rows
from blockband.engines.stream import Stream, Survey, run_over
from blockband.engines.threads import fold_in_order, map_in_order
from blockband.inputs.files.dialect import TextOptions
from blockband.inputs.files.paths import Part, locate, open_npy
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table, stack

Progress = Callable[[str], None] | None

_TASK_ROWS = 1 << 20
_SAMPLED_PARTS = 16
_SAMPLED_ROWS = 1 << 12  # from each of them


@contextmanager
def open_source(
    path: Any, selection: Selection, text: TextOptions, threads: int, progress: Progress
) -> Iterator[Source]:
    selection.names()
    report = progress or (lambda _: None)
    kind, paths = ("text", [path]) if hasattr(path, "read") else locate(Path(path))
    if kind != "text" and text != TextOptions():
        raise ValueError(f"options for reading text do not apply to a .{kind} file")
    if kind == "npy":
        yield InMemory(open_npy(paths[0], selection), threads)
        return
    try:
        import pyarrow  # noqa: F401
    except ModuleNotFoundError:
        hint = "reading this file needs PyArrow; install blockband with its [files] extra"
        raise ModuleNotFoundError(hint, name="pyarrow") from None
    if kind == "parquet":
        from blockband.inputs.files.parquet import parquet_parts

        yield _RowGroups(parquet_parts(paths, selection), threads, report)
    else:
        from blockband.inputs.files.text import text_parts

        with text_parts(
            paths[0], selection, text, partial(map_in_order, threads=threads), report
        ) as parts:
            yield _Spooled(parts, threads, report)


class _Parts(Stream):
    """Parts of known length that can be read in any order."""

    x_alone_is_cheaper = True

    def __init__(self, parts: Sequence[Part], threads: int, report: Callable[[str], None]) -> None:
        self._parts, self._threads, self._report = parts, threads, report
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
            return run_over(job, tables, task[0], model)

        tasks = self._tasks(max(_TASK_ROWS, 2 * job.least_rows))
        return fold_in_order(run, job.merge, tasks, self._threads)

    def _tasks(self, least: int) -> Iterator[tuple[int, list[Part]]]:
        """Stretches of parts, each with the number of its first row."""
        first_row, rows, start, total = 0, 0, 0, max(len(self), 1)
        for stop, part in enumerate(self._parts, 1):
            rows += part.rows
            if rows >= least or stop == len(self._parts):
                self._report(f"pass {self._passes}: {first_row / total:.0%}")
                yield first_row, list(self._parts[start:stop])
                first_row, rows, start = first_row + rows, 0, stop


class _RowGroups(_Parts):
    @cached_property
    def _survey(self) -> tuple[list[int], Table]:
        # The schema gives the types, so a few parts can stand in for a pass, unless there are
        # labels to collect.
        chosen = [self._parts[i] for i in sample_rows(len(self._parts), _SAMPLED_PARTS)]
        sample = stack(map_in_order(_first_rows, chosen, self._threads))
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
        from blockband.inputs.files.cells import in_typed_order, require_categorical

        for control in self._survey[1].controls:
            require_categorical(control)
        return self._survey[1].mapped(in_typed_order)

    @cached_property
    def _typed(self) -> Table:
        from blockband.inputs.files.cells import with_typed_labels

        return self._model.mapped(with_typed_labels)

    def head(self) -> Table:
        return self._typed

    def sample(self, size: int) -> Table:
        return self._model[sample_rows(len(self._model), size)]

    def fold(self, job: Job[S]) -> S:
        return self._fold(job, self._model)
