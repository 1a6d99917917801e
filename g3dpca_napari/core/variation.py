"""Subjects' cores, and their modes of variation by ordinary PCA."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..progress import Progress, Steps
from .basis import Basis
from .eigen import SINGLE_NOISE
from .stack import Stack
from .tensor import centre, project, squared_error

MAX_CORE_BYTES = 1_000_000_000


@dataclass(frozen=True, eq=False)
class SubjectCores:
    basis: Basis
    rows: np.ndarray  # one flat core a subject
    rmse: np.ndarray  # of each subject

    @property
    def gram(self) -> np.ndarray:
        return (self.rows @ self.rows.T).astype(np.float64)

    def shaped(self, row: np.ndarray) -> np.ndarray:
        return row.reshape(self.basis.ranks, order="F")

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        """The weighted sum of the cores."""
        return self.shaped(weights.astype(np.float32) @ self.rows)


@dataclass(frozen=True, eq=False)
class Variation:
    """A weighted sum of the subjects, by `mean` plus one row of `weights`, is 1 SD along a mode."""

    mean: np.ndarray
    weights: np.ndarray
    scores: np.ndarray  # a row a subject, a column a mode, in standard deviations
    shares: np.ndarray  # of the training subjects' variance, largest first


def cores_of(stack: Stack, basis: Basis) -> Steps[SubjectCores]:
    most = MAX_CORE_BYTES // (4 * len(stack))
    if basis.coefficients > most:
        raise InputError(
            f"The cores of {len(stack)} subjects can have up to {most:,} coefficients each, "
            f"but these ranks have {basis.coefficients:,}. Lower the ranks."
        )
    rows = np.empty((len(stack), basis.coefficients), np.float32)
    errors = np.empty(len(stack))

    def measure(_: int, volume: np.ndarray) -> tuple[np.ndarray, float]:
        centred = centre(volume, basis.mean)
        core = project(centred, basis.factors)
        return core, squared_error(centred, basis.factors, core)

    for subject, (core, error) in enumerate(stack.map(measure, range(len(stack)))):
        rows[subject], errors[subject] = core.ravel(order="F"), error
        yield Progress("Taking the cores", subject + 1, len(stack))
    return SubjectCores(basis, rows, np.sqrt(errors / stack.voxels))


def modes_of_variation(grams: Sequence[np.ndarray], training: Sequence[int]) -> Variation:
    """Modes from the `training` subjects alone, with every subject scored on them.

    Each Gram matrix, as of appearance and of shape, is scaled to the same total variance.
    """
    rows, count = list(training), len(grams[0])
    mean = np.zeros(count)
    mean[rows] = 1 / len(rows)
    centring = np.eye(count) - mean
    parts = [centring @ each @ centring.T for each in grams]
    products = np.sum([each / (each.diagonal()[rows].sum() or 1) for each in parts], axis=0)
    values, vectors = np.linalg.eigh(products[np.ix_(rows, rows)])
    modes = np.flatnonzero(values > SINGLE_NOISE * values[-1])[::-1][: len(rows) - 1]
    if not modes.size:
        raise InputError("These subjects do not differ, so they have no modes.")
    values, vectors = values[modes], vectors[:, modes]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(modes))])
    root = np.sqrt(len(rows) - 1)
    return Variation(
        mean,
        weights=vectors.T @ centring[rows] / root,
        scores=products[:, rows] @ vectors / values * root,
        shares=values / values.sum(),
    )
