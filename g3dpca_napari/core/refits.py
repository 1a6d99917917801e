"""The factors of each fold of a cross-validation.

A large cohort's folds can share step 2's sums. Half of the folds are held out of a guiding fit, and
every subject is projected on its factors once. Each of those folds then takes its own subjects off
the sums, and solves all axes once. Nothing of a held-out subject reaches its fold's factors.
"""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from ..progress import Steps
from .algorithm import sweep_from
from .eigen import Scatter, leading_eigenvectors
from .passes import Centred, Start, downdated, start_without
from .projections import Projections
from .stack import Arrays
from .tensor import NEARLY_EXACT, Factors, Ranks, gram, multiply_along, single

GUIDES = 2
LEAST_FOLDS, LEAST_VOXELS = 12, 100_000_000  # over all subjects
WEAK_COUPLING = 2  # a guide that stops within this many sweeps shows that one step is enough

Shared = tuple[list[Scatter], Callable[[np.ndarray], Arrays]]  # the sums, and one subject's part


def worth_sharing(folds: int, voxels: int) -> bool:
    return folds >= LEAST_FOLDS and voxels >= LEAST_VOXELS


class Refits:
    def __init__(self, start: Start, folds: Sequence[tuple[int, ...]], shares: bool) -> None:
        self._start, self._folds = start, folds
        self._shares = shares
        self._guides: dict[int, Start] = {}
        self._shared: dict[tuple[int, Ranks], Shared | None] = {}

    def factors(self, number: int, fold: Start, ranks: Ranks) -> Steps[Factors]:
        """`fold` is the start without the subjects of fold `number`."""
        key = number % GUIDES, ranks
        if self._shares and key not in self._shared:
            self._shared[key] = yield from self._share(*key)
        if shared := self._shared.get(key):
            scatters, _ = yield from downdated(self._start.centred, *shared, self._folds[number])
            if scatters:
                return list(map(leading_eigenvectors, ranks, scatters, fold.scatters, strict=True))
        return (yield from sweep_from(fold, ranks)).factors

    def _share(self, guide: int, ranks: Ranks) -> Steps[Shared | None]:
        if guide not in self._guides:
            unseen = sorted(chain(*self._folds[guide::GUIDES]))
            self._guides[guide] = yield from start_without(self._start, unseen)
        fit = yield from sweep_from(start := self._guides[guide], ranks)
        if fit.sweep > WEAK_COUPLING or fit.passes.last_cost < NEARLY_EXACT * start.energy:
            return None
        passes, scatters = Projections(self._start), []
        for axis in range(len(ranks)):
            scatters.append((yield from passes.scatter(axis, fit.factors, "Projecting")))
        return scatters, _projected_grams(self._start.centred, fit.factors)


def _projected_grams(centred: Centred, factors: Factors) -> Callable[[np.ndarray], Arrays]:
    matrices = single([each[rows].T for each, rows in zip(factors, centred.box, strict=True)])

    def grams(volume: np.ndarray) -> Arrays:
        others = (
            {n: m for n, m in enumerate(matrices) if n != axis} for axis in range(volume.ndim)
        )
        return tuple(gram(multiply_along(volume, each), axis) for axis, each in enumerate(others))

    return grams
