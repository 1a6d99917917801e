"""Leading eigenvectors that are well defined even where a matrix has too few."""

from dataclasses import dataclass

import numpy as np

SINGLE_NOISE = 3e-7
DOUBLE_NOISE = 1e-12
ROUNDING = 1e-16


@dataclass(frozen=True, eq=False)
class Scatter:
    """A sum of Gram matrices along one axis."""

    matrix: np.ndarray
    most: int  # non-zero eigenvalues that it can have
    noise: float = SINGLE_NOISE  # eigenvalues below this share of the largest are rounding


def leading_eigenvectors(
    count: int, *scatters: Scatter, known: np.ndarray | None = None
) -> np.ndarray:
    """`count` orthonormal columns with a fixed sign, beginning with those `known`.

    Each scatter gives its leading eigenvectors in the complement of the columns so far, for as
    long as they rise above its noise. Slow waves fill what is left.
    """
    size = len(scatters[0].matrix)
    found = np.empty((size, 0)) if known is None else known
    for scatter in scatters:
        found = _extend(found, scatter, count)
    return _extend(found, _smoothness(size), count) if found.shape[1] < count else found


def _extend(found: np.ndarray, scatter: Scatter, count: int) -> np.ndarray:
    wanted = min(count - found.shape[1], scatter.most)
    if wanted <= 0:
        return found
    matrix = scatter.matrix
    if found.size:
        matrix = matrix - found @ (found.T @ matrix)
        matrix -= (matrix @ found) @ found.T
    # Margins where all subjects agree are rows of zeros, and need no solving.
    largest = np.linalg.norm(scatter.matrix)
    rows = np.flatnonzero(np.abs(matrix.diagonal()) > ROUNDING * largest)
    values, vectors = np.linalg.eigh(matrix[np.ix_(rows, rows)])
    leading = np.flatnonzero(values > scatter.noise * largest)[::-1][:wanted]
    new = np.zeros((len(matrix), len(leading)))
    new[rows] = vectors[:, leading]
    new *= np.sign(new[np.abs(new).argmax(axis=0), np.arange(len(leading))])
    return np.hstack([found, new])


def _smoothness(size: int) -> Scatter:
    """A positive definite matrix that prefers slow waves; its slight ramp breaks ties."""
    diagonal = np.diag(np.linspace(3.01, 3, size))
    return Scatter(diagonal + np.eye(size, k=1) + np.eye(size, k=-1), size)
