"""Long work is a generator that yields progress and returns its result.

The thread worker, the terminal bar and the teaching stepper consume the same generators.
Cancelling is ceasing to iterate.
"""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass

from .parallel import blas_shared_by


@dataclass(frozen=True)
class Progress:
    """`done` of `total` parts of `stage` are finished. A total of 0 means unknown."""

    stage: str
    done: int = 0
    total: int = 0


type Steps[T] = Generator[Progress, None, T]


def finish[T](steps: Steps[T], watch: Callable[[Progress], object] = lambda _: None) -> T:
    """Run `steps` to the end, on no more cores than are allowed, and return the result."""
    with blas_shared_by(1), closing(steps):
        while True:
            try:
                watch(next(steps))
            except StopIteration as stop:
                return stop.value


def reported_as[T](progress: Progress, steps: Steps[T]) -> Steps[T]:
    """Run `steps` as one part of a larger job, which can still be cancelled as often."""
    with closing(steps):
        while True:
            try:
                next(steps)
            except StopIteration as stop:
                return stop.value
            yield progress
