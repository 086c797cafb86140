"""The source for columns that are in memory."""

from collections.abc import Iterator
from dataclasses import dataclass

from blockband.inputs.table import Table
from blockband.sources.source import CHUNK, Job, S, sample_rows
from blockband.sources.threads import fold_in_order

_SHORTEST_TASK = 40_000
_LONGEST_TASK = 1 << 21  # rows


def _longest_task(rows: int) -> int:
    """Tasks grow to 64 as √rows does: more would wait longer for the GIL than they work."""
    return min(max(int(200 * rows**0.5), 2 * CHUNK, -(-rows // 64)), _LONGEST_TASK)


@dataclass(slots=True)
class InMemory:
    table: Table
    threads: int
    x_alone_is_cheaper: bool = True
    order_matters: bool = False

    def __len__(self) -> int:
        return len(self.table)

    def head(self) -> Table:
        return self.table

    def whole(self) -> Table:
        return self.table

    def sample(self, size: int) -> Table:
        return self.table[sample_rows(len(self), size)]

    def fold(self, job: Job[S]) -> S:
        n = len(self)
        shortest = max(_SHORTEST_TASK, job.least_rows)
        if n < 2 * shortest:
            return job.run([self.table])
        if job.exact:
            tasks = self.threads * -(-n // (self.threads * 8 * _LONGEST_TASK))
            tasks = min(tasks, n // shortest)
        else:  # by the rows and the job alone, so that the thread count cannot change a bit
            longest = max(_longest_task(n), 2 * job.least_rows)
            tasks = max(1 << ((n - 1) // longest).bit_length(), 2)
        return fold_in_order(job.run, job.merge, self._tasks(-(-n // tasks)), self.threads)

    def _tasks(self, size: int) -> Iterator[list[Table]]:
        """About `size` rows each, in the pieces that the columns come in."""
        task: list[Table] = []
        for part in self.table.chunks(size):
            task.append(part)
            if part.first_row + len(part) - task[0].first_row > 0.8 * size:
                yield task
                task = []
        if task:
            yield task
