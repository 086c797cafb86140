"""The engine for columns that are in memory."""

from dataclasses import dataclass

from blockband.engines.source import CHUNK, Job, S, sample_rows
from blockband.engines.threads import fold_in_order
from blockband.inputs.table import Table

_LONGEST_TASK = 1 << 21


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

    def sample(self, size: int) -> Table:
        return self.table[sample_rows(len(self), size)]

    def fold(self, job: Job[S]) -> S:
        # Tasks depend on the rows and the job alone, so the thread count cannot change a bit.
        n = len(self)
        longest = max(min(max(n // 8, 2 * CHUNK), _LONGEST_TASK), 2 * job.least_rows)
        tasks = 1 << (max(n - 1, 0) // longest).bit_length()
        if tasks == 1:
            return job.run(self.table)
        parts = self.table.chunks(-(-n // tasks))
        return fold_in_order(job.run, job.merge, parts, self.threads)
