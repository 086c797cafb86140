"""Work on threads that last for one pass, so that nothing is shared or left to a forked child."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import reduce
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

S = TypeVar("S")
T = TypeVar("T")


def fold_in_order(
    work: Callable[[T], S], merge: Callable[[S, S], S], tasks: Iterable[T], threads: int
) -> S:
    """Reduce the work on one or more tasks in their order, which any thread count then shares.

    `tasks` is read on the caller's thread, and never far ahead of the results.
    """
    if threads == 1:
        return reduce(merge, map(work, tasks))
    inbox: SimpleQueue[tuple[Future[S], T] | None] = SimpleQueue()
    pending: deque[Future[S]] = deque()
    workers: list[Thread] = []

    def results() -> Iterable[S]:
        for task in tasks:
            pending.append(Future())
            inbox.put((pending[-1], task))
            if len(workers) < threads:
                workers.append(Thread(target=_serve, args=(work, inbox), name="blockband"))
                workers[-1].start()
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    try:
        total = reduce(merge, results())
    finally:
        for future in pending:
            future.cancel()
        for _ in workers:
            inbox.put(None)
    for worker in workers:
        worker.join()
    return total


def _serve(work: Callable[[Any], Any], inbox: SimpleQueue[Any]) -> None:
    for future, task in iter(inbox.get, None):
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work(task))
            except BaseException as error:
                future.set_exception(error)
