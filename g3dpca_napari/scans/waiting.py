"""Wait for slow calls while still yielding progress, so that Cancel acts at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from threading import Event
from typing import Any

from ..parallel import limit_this_thread
from ..progress import Progress, Steps

type Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

HEARTBEAT = 0.2  # seconds

_abandoned: ContextVar[Event] = ContextVar("abandoned")


def called[T](stage: str, function: Callable[..., T], *arguments: object) -> Steps[T]:
    """Return `function(*arguments)`. If cancelled, it ends unobserved."""
    with _helper() as helper:
        return (yield from _awaited(helper.submit(function, *arguments), Progress(stage)))


def mapped(
    stage: str,
    mapper: Mapper,
    function: Callable[[Any], Any],
    items: Sequence[Any],
    then: Callable[[Any], Any] = lambda result: result,
) -> Steps[list[Any]]:
    """Return the results of `mapper(function, items)`, each passed through `then` as it comes."""
    if not items:
        return []

    def produce() -> Iterator[Any]:
        yield from mapper(function, items)

    # Only the helper touches the iterator, since a running generator cannot be closed.
    pending: Any = produce()
    results = []
    with _helper() as helper:
        try:
            for done in range(len(items)):
                progress = Progress(stage, done, len(items))
                results.append(then((yield from _awaited(helper.submit(next, pending), progress))))
            helper.submit(next, pending, None).result()
            return results
        finally:
            with suppress(RuntimeError):  # the interpreter is exiting, and takes the threads along
                helper.submit(pending.close)


def stop_if_abandoned() -> None:
    """End a slow call that nobody waits for any more, so that it frees its core."""
    if (abandoned := _abandoned.get(None)) and abandoned.is_set():
        raise CancelledError


@contextmanager
def _helper() -> Iterator[ThreadPoolExecutor]:
    abandoned = Event()

    def start() -> None:
        _abandoned.set(abandoned)
        limit_this_thread()

    helper = ThreadPoolExecutor(1, "g3dpca", start)
    try:
        yield helper
    finally:
        abandoned.set()
        helper.shutdown(wait=False)


def _awaited[T](future: Future[T], progress: Progress) -> Steps[T]:
    yield progress
    while not wait([future], HEARTBEAT).done:
        yield progress
    return future.result()
