"""Work on a pool of threads, merged in a fixed order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from functools import lru_cache, partial, reduce
from itertools import chain, islice
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar
from weakref import finalize

S = TypeVar("S")
T = TypeVar("T")

_MOST_THREADS = 256


class _Order:
    """A piece of work that whichever thread first claims it carries out."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self.future: Future[Any] = Future()
        self._unclaimed = [work]  # popping is atomic

    def _claim(self) -> Callable[[], Any] | None:
        with suppress(IndexError):
            return self._unclaimed.pop()
        return None

    def withdraw(self) -> bool:
        return self._claim() is not None

    def carry_out(self) -> None:
        if work := self._claim():
            try:
                self.future.set_result(work())
            except BaseException as error:
                self.future.set_exception(error)
                if isinstance(error, KeyboardInterrupt):  # which must not wait for its turn
                    raise


class _Pool:
    """Unlike a ThreadPoolExecutor, this still works once the main thread has finished."""

    def __init__(self, threads: int) -> None:
        self._inbox: SimpleQueue[_Order | None] = SimpleQueue()
        for _ in range(threads):
            Thread(target=_serve, args=[self._inbox], name="blockband", daemon=True).start()
            finalize(self, self._inbox.put, None).atexit = False

    def submit(self, work: Callable[[], Any]) -> _Order:
        self._inbox.put(order := _Order(work))
        return order


def _serve(inbox: SimpleQueue[_Order | None]) -> None:
    while order := inbox.get():
        order.carry_out()
        del order  # so that an idle thread holds on to nobody's data


@lru_cache(maxsize=2)
def _pool(threads: int, process: int) -> _Pool:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return _Pool(threads)


def _results(work: Callable[[T], S], tasks: Iterable[T], threads: int) -> Generator[S, None, None]:
    """In the tasks' order. `tasks` is read on the caller's thread, and never far ahead."""
    tasks = iter(tasks)
    first = list(islice(tasks, 2 if threads > 1 else 0))
    if len(first) < 2:
        yield from map(work, chain(first, tasks))
        return
    pool = _pool(min(threads, _MOST_THREADS) - 1, os.getpid())
    pending: deque[_Order] = deque()
    try:
        for task in chain(first, tasks):
            pending.append(pool.submit(partial(work, task)))
            if len(pending) > 3 * threads:
                yield _oldest(pending)
        while pending:
            yield _oldest(pending)
    finally:
        # After an error, let running tasks end before their files close; but not a whole compile.
        if running := [order.future for order in pending if not order.withdraw()]:
            wait(running, timeout=0.5)


def _oldest(pending: deque[_Order]) -> Any:
    for order in pending:  # the caller works too, rather than wait
        if pending[0].future.done():
            break
        order.carry_out()
    result = pending[0].future.result()
    pending.popleft()
    return result


def fold_in_order(
    work: Callable[[T], S], merge: Callable[[S, S], S], tasks: Iterable[T], threads: int
) -> S:
    """Reduce the work on one or more tasks in their order, which any thread count then shares."""
    with closing(_results(work, tasks, threads)) as results:
        return reduce(merge, results)


def map_in_order(work: Callable[[T], S], tasks: Iterable[T], threads: int) -> list[S]:
    return list(_results(work, tasks, threads))
