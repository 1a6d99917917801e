"""Modes of variation: ordinary PCA of the subjects' cores."""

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
class Variation:
    basis: Basis
    cores: np.ndarray  # one flat row a subject
    rmse: np.ndarray  # of each subject
    centre: np.ndarray  # the training subjects' mean core
    weights: np.ndarray  # a row a mode: the sum of cores that is one standard deviation along it
    scores: np.ndarray  # a row a subject, a column a mode, in standard deviations
    shares: np.ndarray  # of the training cores' variance, largest first

    def mode_core(self, mode: int) -> np.ndarray:
        """One standard deviation along a mode."""
        return self._shaped(self.weights[mode].astype(np.float32) @ self.cores)

    def mean_core(self, subjects: Sequence[int] | None = None) -> np.ndarray:
        """The mean core of some subjects, by default those of the training set."""
        mean = self.centre if subjects is None else self.cores[list(subjects)].mean(axis=0)
        return self._shaped(mean)

    def _shaped(self, row: np.ndarray) -> np.ndarray:
        return row.reshape(self.basis.ranks, order="F")


def modes_of_variation(stack: Stack, basis: Basis, training: Sequence[int]) -> Steps[Variation]:
    """Modes from the `training` subjects alone, with every subject scored on them."""
    most = MAX_CORE_BYTES // (4 * len(stack))
    if basis.coefficients > most:
        raise InputError(
            f"Modes of {len(stack)} subjects can use up to {most:,} coefficients each, "
            f"but these ranks have {basis.coefficients:,}. Lower the ranks."
        )
    cores = np.empty((len(stack), basis.coefficients), np.float32)
    errors = np.empty(len(stack))

    def measure(_: int, volume: np.ndarray) -> tuple[np.ndarray, float]:
        centred = centre(volume, basis.mean)
        core = project(centred, basis.factors)
        return core, squared_error(centred, basis.factors, core)

    for subject, (core, error) in enumerate(stack.map(measure, range(len(stack)))):
        cores[subject], errors[subject] = core.ravel(order="F"), error
        yield Progress("Modes of variation", subject + 1, len(stack))

    rows = list(training)
    mean = np.zeros(len(stack))
    mean[rows] = 1 / len(rows)
    centring = np.eye(len(stack)) - mean
    products = centring @ (cores @ cores.T) @ centring.T
    values, vectors = np.linalg.eigh(products[np.ix_(rows, rows)])
    modes = np.flatnonzero(values > SINGLE_NOISE * values[-1])[::-1][: len(rows) - 1]
    values, vectors = values[modes], vectors[:, modes]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(modes))])
    root = np.sqrt(len(rows) - 1)
    return Variation(
        basis,
        cores,
        rmse=np.sqrt(errors / stack.voxels),
        centre=mean.astype(np.float32) @ cores,
        weights=vectors.T @ centring[rows] / root,
        scores=products[:, rows] @ vectors / values * root,
        shares=values / values.sum(),
    )
