"""A map over threads that shares the cores with BLAS."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache, partial
from pathlib import Path

from threadpoolctl import ThreadpoolController

VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# A container's quota and period, in version 2 of cgroups and in version 1.
QUOTAS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The least of the machine's cores, a container's limit and what the user has asked for."""
    limits = [os.process_cpu_count() or 1]
    for name in VARIABLES:
        with suppress(ValueError):
            limits.append(int(os.environ.get(name, "").partition(",")[0]))
    for files in QUOTAS:
        with suppress(OSError, ValueError):
            quota, period = " ".join((cgroup / each).read_text() for each in files).split()
            limits.append(math.ceil(int(quota) / int(period)))
    return min(each for each in limits if each > 0)


CORES = usable_cores()


@cache
def _blas(per_thread: bool) -> ThreadpoolController:
    """The libraries whose limit holds for one thread, as MKL's does, or for the whole process."""
    import numpy  # noqa: F401 (it loads BLAS)

    every = ThreadpoolController().select(user_api="blas")
    paths = [
        each["filepath"]
        for each in every.info()
        if per_thread == (each["internal_api"] == "mkl" or each.get("threading_layer") == "openmp")
    ]
    return every.select(filepath=paths)


def _exceeding(threads: int, per_thread: bool) -> ThreadpoolController:
    """A limit must never raise a library's threads."""
    libraries = _blas(per_thread)
    paths = [each["filepath"] for each in libraries.info() if each["num_threads"] > threads]
    return libraries.select(filepath=paths)


class _ProcessLimit(threading.Thread):
    """A thread of its own holds the limit, since threadpoolctl lets no other change or lift it."""

    def __init__(self, libraries: ThreadpoolController, threads: int) -> None:
        super().__init__(name="g3dpca-blas", daemon=True)
        self._libraries, self._threads = libraries, threads
        self._held, self._lifted = threading.Event(), threading.Event()
        self.start()
        self._held.wait()

    def run(self) -> None:
        with self._libraries.limit(limits=self._threads):
            self._held.set()
            self._lifted.wait()

    def lift(self) -> None:
        self._lifted.set()
        if not sys.is_finalizing():  # when daemon threads no longer run
            self.join()


_lock = threading.RLock()  # a collected generator may lift a limit while this thread sets one
_shares: list[int] = []
_limits: list[_ProcessLimit] = []


def _change_shares(change: Callable[[], None]) -> None:
    """Jobs overlap, and the smallest of their shares holds for the process."""
    with _lock:
        before = min(_shares, default=0)
        change()
        if (least := min(_shares, default=0)) != before:
            while _limits:
                _limits.pop().lift()
            if least and len(libraries := _exceeding(least, per_thread=False)):
                _limits.append(_ProcessLimit(libraries, least))


@contextmanager
def blas_shared_by(workers: int) -> Iterator[None]:
    """Give each of `workers` threads its share of the cores, for BLAS."""
    share = max(1, CORES // workers)
    _change_shares(partial(_shares.append, share))
    try:
        with _exceeding(share, per_thread=True).limit(limits=share):
            yield
    finally:
        _change_shares(partial(_shares.remove, share))


def limit_this_thread() -> None:
    """Start each thread that computes with this, or MKL gives it every core."""
    share = min(_shares, default=CORES)
    _exceeding(share, per_thread=True).limit(limits=share)


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int = CORES
) -> Generator[Result]:
    """Yield `function(item)` in order, with few results held at once. Closing drops the rest."""
    if workers <= 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    with blas_shared_by(workers):
        pool = ThreadPoolExecutor(workers, "g3dpca", limit_this_thread)
        try:
            for item in items:
                pending.append(pool.submit(copy_context().run, function, item))
                if len(pending) > workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
