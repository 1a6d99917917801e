"""Subjects' complete cores, kept so that sliders are live and fetched ahead of the user."""

from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np

from ..core.basis import Basis
from ..core.preview import CompleteCore
from ..parallel import blas_shared_by
from .jobs import Jobs, in_one_step

BUDGET_BYTES = 500_000_000
INSTANT_VOXELS = 2_000_000  # such a core takes less time than a repaint, so it needs no worker


class Cores:
    """The complete cores of a cohort's subjects in one basis, the least recently used dropped."""

    def __init__(self, volumes: Sequence[np.ndarray], basis: Basis) -> None:
        self.volumes, self.basis = volumes, basis
        self._kept: OrderedDict[int, CompleteCore] = OrderedDict()
        self._room = max(1, BUDGET_BYTES // (4 * basis.mean.size))

    def ready(self, subject: int) -> CompleteCore | None:
        """The core, unless the window would have to wait for it."""
        if subject in self._kept:
            self._kept.move_to_end(subject)
        elif self.basis.mean.size <= INSTANT_VOXELS:
            self.keep(subject, self.compute(subject))
        return self._kept.get(subject)

    def peek(self, subject: int) -> CompleteCore | None:
        """The core if it is kept. Unlike `ready`, this is safe from napari's slicing thread."""
        return self._kept.get(subject)

    def compute(self, subject: int) -> CompleteCore:
        return CompleteCore(self.basis, self.volumes[subject])

    def keep(self, subject: int, core: CompleteCore) -> None:
        self._kept[subject] = core
        while len(self._kept) > self._room:
            self._kept.popitem(last=False)

    def missing(self, subject: int) -> list[int]:
        """Which of a subject and its neighbours are worth fetching, most wanted first."""
        if self.basis.mean.size <= INSTANT_VOXELS:
            return []
        near = [i for i in (subject, subject + 1, subject - 1) if 0 <= i < len(self.volumes)]
        return [i for i in near[: self._room] if i not in self._kept]


def fetch_next(jobs: Jobs, cores: Cores, subject: int, then: Callable[[], None]) -> None:
    """Compute one missing core in the background. One at a time, so a drag queues no work."""
    if jobs.busy("core") or not (missing := cores.missing(subject)):
        return
    chosen = missing[0]

    def compute() -> CompleteCore:
        with blas_shared_by(2):  # the window's own products must not wait for BLAS's threads
            return cores.compute(chosen)

    def deliver(core: CompleteCore) -> None:
        cores.keep(chosen, core)
        then()

    jobs.start("core", in_one_step(compute), deliver)
