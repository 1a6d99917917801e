"""Ordinary PCA of flattened volumes, both ways."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..progress import Progress, Steps
from .eigen import DOUBLE_NOISE
from .passes import Centred
from .stack import Slab

MAX_FIRST_WAY_VOXELS = 4096
SLAB_VOXELS = 4_000_000  # over all subjects


@dataclass(frozen=True, eq=False)
class Blend:
    """A reconstruction as a weighted sum of all subjects. The weights add up to 1."""

    weights: np.ndarray
    squared_error: float


@dataclass(frozen=True, eq=False)
class SubjectGram:
    """The M×M inner products of the centred subjects, which serve every fold."""

    matrix: np.ndarray

    def mean(self, subject: int, training: Sequence[int]) -> Blend:
        weights = np.zeros(len(self.matrix))
        weights[list(training)] = 1 / len(training)
        return self._blend(subject, weights)

    def second_way(self, subject: int, training: Sequence[int]) -> Blend:
        """PCA with all its bases: the nearest point in the flat through the training subjects."""
        itself = np.eye(len(self.matrix))[subject]
        if subject in training:
            return Blend(itself, 0)
        mean = self.mean(subject, training).weights
        centring = np.eye(len(self.matrix))[list(training)] - mean
        products = centring @ self.matrix
        inverse = np.linalg.pinv(products @ centring.T, DOUBLE_NOISE, hermitian=True)
        return self._blend(subject, mean + inverse @ (products @ (itself - mean)) @ centring)

    def _blend(self, subject: int, weights: np.ndarray) -> Blend:
        residual = -weights
        residual[subject] += 1
        return Blend(weights, max(0, float(residual @ self.matrix @ residual)))


def subject_gram(centred: Centred) -> Steps[SubjectGram]:
    """A sum over slabs, since it needs every pair of subjects at once."""
    stack, mean, order = centred.stack, centred.mean, centred.stack.order

    def products(slab: Slab, parts: Iterable[np.ndarray]) -> np.ndarray:
        rows = np.empty((len(stack), mean[slab].size))
        for row, part in zip(rows, parts, strict=True):
            row[:] = part.ravel(order)
        rows -= mean[slab].ravel(order)
        return rows @ rows.T

    total, slabs = np.zeros((len(stack),) * 2), stack.slabs(SLAB_VOXELS // len(stack))
    for done, matrix in enumerate(stack.map_slabs(products, slabs, range(len(stack))), 1):
        total += matrix
        yield Progress("Ordinary PCA", done, len(slabs))
    return SubjectGram(total)


def first_way(training: np.ndarray, volume: np.ndarray) -> np.ndarray:
    """Reconstruct `volume` from the eigenvectors of the voxels' own covariance."""
    if volume.size > MAX_FIRST_WAY_VOXELS:
        raise InputError(
            f"First-way PCA of {volume.size:,} voxels needs a {volume.size:,}×{volume.size:,} "
            f"matrix; the limit is {MAX_FIRST_WAY_VOXELS:,} voxels. The second way is equal to it."
        )
    rows = np.asarray(training, np.float64).reshape(len(training), -1)
    mean = rows.mean(axis=0)
    values, vectors = np.linalg.eigh(np.cov(rows, rowvar=False))
    bases = vectors[:, values > DOUBLE_NOISE * values[-1]]
    return (mean + bases @ (bases.T @ (volume.ravel() - mean))).reshape(volume.shape)
