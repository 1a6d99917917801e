"""Wait for slow calls while still yielding progress, so that Cancel acts at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

from ..progress import Progress, Steps

T = TypeVar("T")
Mapper: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

HEARTBEAT = 0.2  # seconds


def called(stage: str, function: Callable[..., T], *arguments: object) -> Steps[T]:
    """Return `function(*arguments)`. If cancelled, it ends unobserved."""
    helper = ThreadPoolExecutor(1, thread_name_prefix="g3dpca")
    try:
        return (yield from _awaited(helper.submit(function, *arguments), Progress(stage)))
    finally:
        helper.shutdown(wait=False)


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
    helper = ThreadPoolExecutor(1, thread_name_prefix="g3dpca")
    pending: Any = produce()
    results = []
    try:
        for done in range(len(items)):
            progress = Progress(stage, done, len(items))
            results.append(then((yield from _awaited(helper.submit(next, pending), progress))))
        helper.submit(next, pending, None).result()
        return results
    finally:
        with suppress(RuntimeError):  # the interpreter is exiting, and takes the threads with it
            helper.submit(pending.close)
        helper.shutdown(wait=False)


def _awaited(future: Future[T], progress: Progress) -> Steps[T]:
    yield progress
    while not wait([future], HEARTBEAT).done:
        yield progress
    return future.result()
