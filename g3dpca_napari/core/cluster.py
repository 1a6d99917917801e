"""The same passes on Dask's workers. Only their small results reach the client."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, Literal

import dask
import numpy as np

from ..progress import Progress, Steps
from .stack import Arrays, PerSlab, PerVolume, Slab, Stack, add_into

FAN_IN = 4


class ClusterStack(Stack):
    """`volumes` are delayed arrays, so Dask can rebuild whatever a lost worker held."""

    def __init__(self, *arguments: Any, order: Literal["C", "F"]) -> None:
        super().__init__(*arguments)
        self.spare_bytes = 0  # tasks share no memory
        self.order = order

    @classmethod
    def of_array(cls, array: Any) -> ClusterStack:
        blocks = array.rechunk((1, *array.shape[1:])).to_delayed().ravel()
        return cls([block[0] for block in blocks], array.shape[1:], array.dtype, order="C")

    @classmethod
    def of_cohort(cls, cohort: Any) -> ClusterStack:
        volumes = [dask.delayed(np.asarray)(each) for each in cohort.volumes]
        return cls(
            volumes, cohort.shape, np.dtype(np.float32), cohort.names, cohort.persons, order="F"
        )

    def _tasks[T](self, function: PerVolume[T], subjects: Sequence[int]) -> list[Any]:
        shared = _shared(function)
        return [dask.delayed(_call)(shared, i, self.volumes[i]) for i in subjects]

    def map[T](self, function: PerVolume[T], subjects: Sequence[int]) -> Iterator[T]:
        return iter(_compute(self._tasks(function, subjects)))

    def sum(
        self, stage: str, function: PerVolume[Arrays], subjects: Sequence[int]
    ) -> Steps[Arrays]:
        yield Progress(stage)
        parts = self._tasks(function, subjects)
        while True:
            starts = range(0, len(parts), FAN_IN)
            parts = [dask.delayed(_total)(*parts[start : start + FAN_IN]) for start in starts]
            if len(parts) == 1:
                return _compute(parts)[0]

    def slabs(self, voxels: int) -> list[Slab]:
        return super().slabs(max(voxels, self.voxels // len(self)))  # a task costs milliseconds

    def map_slabs[T](
        self, function: PerSlab[T], slabs: Sequence[Slab], subjects: Sequence[int]
    ) -> Iterator[T]:
        shared, cut = _shared(function), dask.delayed(_cut, nout=len(slabs))
        pieces = zip(*(cut(self.volumes[i], list(slabs)) for i in subjects), strict=True)
        pairs = zip(slabs, pieces, strict=True)
        return iter(_compute([dask.delayed(_call)(shared, *pair) for pair in pairs]))


def _shared(function: Callable[..., Any]) -> Any:
    """One node of the graph, so that the mean in its closure travels once and not once a task."""
    return dask.delayed([function], traverse=False)


def _call[T](shared: list[Callable[..., T]], *arguments: Any) -> T:
    return shared[0](*arguments)


def _cut(volume: np.ndarray, slabs: list[Slab]) -> Arrays:
    return tuple(
        np.array(volume[slab]) for slab in slabs
    )  # a view would keep its whole volume in memory


def _total(*parts: Arrays) -> Arrays:
    return reduce(add_into, parts[1:], add_into(None, parts[0]))


def _compute(tasks: list[Any]) -> tuple[Any, ...]:
    with warnings.catch_warnings():
        # The mean is in the graph on purpose: scattered data would die with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        return dask.compute(*tasks)
