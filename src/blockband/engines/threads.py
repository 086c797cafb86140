"""Work on a pool of threads, merged in a fixed order."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from functools import lru_cache, reduce
from itertools import chain, islice
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar
from weakref import finalize

S = TypeVar("S")
T = TypeVar("T")

_MOST_THREADS = 256


class _Pool:
    """Unlike a ThreadPoolExecutor, this still works once the main thread has finished."""

    def __init__(self, threads: int) -> None:
        self._inbox: SimpleQueue[Any] = SimpleQueue()
        for _ in range(threads):
            Thread(target=_serve, args=[self._inbox], name="blockband", daemon=True).start()
            finalize(self, self._inbox.put, None).atexit = False

    def submit(self, work: Callable[[T], S], task: T) -> Future[S]:
        future: Future[S] = Future()
        self._inbox.put((future, work, task))
        return future


def _serve(inbox: SimpleQueue[Any]) -> None:
    while _run(inbox.get()):
        pass


def _run(order: Any) -> bool:
    # A function of its own, so that an idle thread holds on to nobody's data.
    if order is None:
        return False
    future, work, task = order
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work(task))
        except BaseException as error:
            future.set_exception(error)
    return True


@lru_cache(maxsize=2)
def _pool(threads: int, process: int) -> _Pool:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return _Pool(threads)


def fold_in_order(
    work: Callable[[T], S], merge: Callable[[S, S], S], tasks: Iterable[T], threads: int
) -> S:
    """Reduce the work on one or more tasks in their order, which any thread count then shares.

    `tasks` is read on the caller's thread, and never far ahead of the results.
    """
    if threads > 1:
        tasks = iter(tasks)
        first = list(islice(tasks, 2))
        tasks, threads = chain(first, tasks), threads if len(first) > 1 else 1
    if threads == 1:
        return reduce(merge, map(work, tasks))
    pool = _pool(min(threads, _MOST_THREADS), os.getpid())
    pending: deque[Future[S]] = deque()

    def oldest() -> S:
        result = pending[0].result()
        pending.popleft()
        return result

    def results() -> Iterable[S]:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > 2 * threads:
                yield oldest()
        while pending:
            yield oldest()

    try:
        return reduce(merge, results())
    finally:
        # After an error, let running tasks end before their files close; but not a whole compile.
        if running := [future for future in pending if not future.cancel()]:
            wait(running, timeout=0.5)


def map_in_order(work: Callable[[T], S], tasks: Iterable[T], threads: int) -> list[S]:
    return fold_in_order(lambda task: [work(task)], list.__iadd__, tasks, threads)
