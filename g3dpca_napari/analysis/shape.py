"""The displacements of a warped cohort, as volumes that G3D-PCA can model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.basis import Basis
from ..core.stack import Stack
from ..core.tensor import Ranks
from ..core.variation import cores_of
from ..model.fitting import fit_steps
from ..progress import Steps
from ..scans import Cohort, Displacement, resample, smoothed

SURROUNDED = 0.25  # with this share of tissue nearby, a dark voxel is within the anatomy
TISSUE = 0.15  # of the tissues' contrast, beyond the background


@dataclass(frozen=True, eq=False)
class _Weighted(Sequence[np.ndarray]):
    """Each is weighted only when it is asked for, so that a large cohort streams."""

    volumes: Sequence[Any]
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.volumes)

    def __getitem__(self, subject: Any) -> Any:
        return np.asarray(self.volumes[subject]) * self.weights


def shape_grams(
    cohort: Cohort, basis: Basis, training: Sequence[int] | None = None
) -> Steps[list[np.ndarray]]:
    """The Gram matrix of the displacements' cores, or none if the scans were not warped."""
    if not cohort.deformable:
        return []
    fields = [cohort.field(name) for name in cohort.names]
    knots = fields[0].grid
    anatomy = resample(_anatomy(cohort, basis.mean), cohort.grid, knots)
    in_mm = (anatomy.T * knots.spacing[::-1].reshape(3, 1, 1, 1)).astype(np.float32).T
    # A field is smooth, so half as many bases as knots lose next to nothing.
    ranks = (*np.minimum(basis.ranks, np.add(knots.shape, 1) // 2).tolist(), 3)
    stored = _Weighted([each.stored for each in fields], in_mm)
    return [(yield from _gram_of_cores(stored, ranks, training))]


def volume_change_grams(cohort: Cohort, basis: Basis) -> Steps[list[np.ndarray]]:
    """The same of volume change, which ignores where a structure lies and keeps its size."""
    if not cohort.deformable:
        return []
    maps = _Weighted((yield from cohort.volume_change_steps()), _anatomy(cohort, basis.mean))
    return [(yield from _gram_of_cores(maps, basis.ranks))]


def _gram_of_cores(
    volumes: _Weighted, ranks: Ranks, training: Sequence[int] | None = None
) -> Steps[np.ndarray]:
    stack = Stack(volumes, volumes.weights.shape, np.dtype(np.float32))
    fit = yield from fit_steps(stack, ranks, None, None if training is None else tuple(training))
    return (yield from cores_of(stack, fit.model)).gram


def weighted_field(cohort: Cohort, weights: np.ndarray) -> Displacement | None:
    if not cohort.deformable:
        return None
    fields = [cohort.field(name) for name in cohort.names]
    total = np.zeros_like(np.asarray(fields[0].stored))
    for field, weight in zip(fields, weights.tolist(), strict=True):
        total += weight * np.asarray(field.stored)
    return Displacement(total, fields[0].grid)


def _anatomy(cohort: Cohort, mean: np.ndarray) -> np.ndarray:
    """Where a displacement moves something that can be seen."""
    preparation = cohort.preparation
    if preparation.masked:
        return preparation.modelled
    background, dark, bright = preparation.levels
    differs = np.abs(mean - background) > TISSUE * (bright - dark)
    return smoothed(differs.T.astype(np.float32), 2).T > SURROUNDED
