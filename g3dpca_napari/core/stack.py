"""Equal-shaped volumes, and what runs a pass over them on this machine."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from math import prod
from typing import Any, Literal

import numpy as np

from ..errors import InputError
from ..parallel import CORES, map_in_threads
from ..progress import Progress, Steps
from .tensor import slabs

type PerVolume[T] = Callable[[int, np.ndarray], T]
Arrays = tuple[np.ndarray, ...]
Slab = tuple[slice, ...]
type PerSlab[T] = Callable[[Slab, Iterable[np.ndarray]], T]

THREADED_VOXELS = 100_000  # smaller volumes spend more on threads than they gain
VOXELS_IN_FLIGHT = 128_000_000  # over all threads; beyond it, BLAS gets the cores instead
SPARE_VOLUMES = 5
MAX_SPARE_BYTES = 300_000_000


class Stack:
    """Runs passes in threads, over volumes in memory or mapped from disk as they are needed."""

    def __init__(
        self,
        volumes: Sequence[Any],
        shape: tuple[int, ...],
        dtype: np.dtype,
        names: Sequence[Hashable] | None = None,
        persons: Sequence[Hashable] | None = None,
    ) -> None:
        self.volumes, self.shape, self.dtype = volumes, tuple(shape), dtype
        self.names = tuple(range(len(volumes)) if names is None else names)
        self.persons = tuple(range(len(volumes)) if persons is None else persons)
        self.voxels = prod(shape)
        self.spare_bytes = min(SPARE_VOLUMES * 4 * self.voxels, MAX_SPARE_BYTES)
        most = min(CORES, max(2, len(volumes) // 8), max(1, VOXELS_IN_FLIGHT // self.voxels))
        self.workers = most if self.voxels >= THREADED_VOXELS else 1

    @classmethod
    def of_cohort(cls, cohort: Any) -> Stack:
        return cls(cohort, cohort.shape, np.dtype(np.float32), cohort.names, cohort.persons)

    def __len__(self) -> int:
        return len(self.volumes)

    def map[T](self, function: PerVolume[T], subjects: Sequence[int]) -> Iterator[T]:
        """`function(subject, volume)` for each subject, in order."""
        workers = min(self.workers, len(subjects))
        return map_in_threads(lambda i: function(i, self.volumes[i]), subjects, workers)

    def sum(
        self, stage: str, function: PerVolume[Arrays], subjects: Sequence[int]
    ) -> Steps[Arrays]:
        """The sum of each array that `function` returns, always in the same order."""
        totals = None
        for done, parts in enumerate(self.map(function, subjects), 1):
            totals = add_into(totals, parts)
            yield Progress(stage, done, len(subjects))
        assert totals is not None
        return totals

    def gather[T](
        self, stage: str, function: PerVolume[T], subjects: Sequence[int]
    ) -> Steps[list[T]]:
        """The results of `function`, which must be small."""
        results = []
        for result in self.map(function, subjects):
            results.append(result)
            yield Progress(stage, len(results), len(subjects))
        return results

    def slabs(self, voxels: int) -> list[Slab]:
        """Cuts of about this many voxels, across the axis that is slowest in memory."""
        return slabs(self.shape, voxels, len(self.shape) - 1 if self.order == "F" else 0)

    def map_slabs[T](
        self, function: PerSlab[T], slabs: Sequence[Slab], subjects: Sequence[int]
    ) -> Iterator[T]:
        """`function(slab, each subject's part of it)` for each slab, in order."""
        return map_in_threads(
            lambda slab: function(slab, (self.volumes[i][slab] for i in subjects)),
            slabs,
            self.workers,
        )

    @cached_property
    def order(self) -> Literal["C", "F"]:
        strides = np.abs(self.volumes[0].strides)
        return "F" if strides[0] < strides[-1] else "C"


def subjects_by_person(persons: Sequence[Hashable]) -> list[tuple[int, ...]]:
    groups: dict[Hashable, list[int]] = {}
    for subject, person in enumerate(persons):
        groups.setdefault(person, []).append(subject)
    return [tuple(each) for each in groups.values()]


def training_subjects(
    names: Sequence[Hashable], persons: Sequence[Hashable], held_out: Collection[str]
) -> tuple[int, ...]:
    """All but the named subjects and every other scan of the same people."""
    people = {person for name, person in zip(names, persons, strict=True) if name in held_out}
    subjects = tuple(i for i, person in enumerate(persons) if person not in people)
    if held_out and len(subjects) < 2:
        raise InputError(
            f"Holding out {', '.join(sorted(held_out))} leaves {len(subjects)} of other people's "
            "scans to train on, and a model needs 2. Add scans."
        )
    return subjects


def add_into(totals: Arrays | None, parts: Arrays) -> Arrays:
    """Add in float64."""
    if totals is None:
        return tuple(np.array(part, np.float64) for part in parts)
    with np.errstate(invalid="ignore"):  # callers check the totals, and name the cause
        for total, part in zip(totals, parts, strict=True):
            total += part
    return totals
