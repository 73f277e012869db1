"""Decoding and encoding in threads of their own, a few frames away from the model's work.

Keep torch's operators out of these threads. Each would start an OpenMP team of its own, and with
more threads than cores, the model's team sleeps between operators and runs at half its speed.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

Item = TypeVar("Item")

DEPTH = 3  # frames in flight


@contextmanager
def _thread() -> Generator[ThreadPoolExecutor, None, None]:
    pool = ThreadPoolExecutor(1)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead(items: Generator[Item, None, None]) -> Generator[Item, None, None]:
    with closing(items), _thread() as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item


def consume_behind(items: Iterable[Item], consume: Callable[[Item], None]) -> None:
    with _thread() as pool:
        pending: deque[Future[None]] = deque()
        for item in items:
            pending.append(pool.submit(consume, item))
            if len(pending) > DEPTH:
                pending.popleft().result()
        for future in pending:
            future.result()
