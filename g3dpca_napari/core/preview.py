"""One subject's slices and errors at any ranks, fast enough to follow a slider."""

from math import sqrt

import numpy as np

from .basis import Basis
from .tensor import Ranks, centre, cut, energy, expand, gram, multiply, project


def _weighted_slices(volume: np.ndarray, weights: np.ndarray, axis: int) -> np.ndarray:
    """The weighted sum of a volume's slices. Unlike BLAS, einsum reads any view in place."""
    axes = list(range(volume.ndim))
    return np.einsum(volume, axes, weights, [axis], axes[:axis] + axes[axis + 1 :])


def slice_of(volume: np.ndarray, axis: int, index: int) -> np.ndarray:
    return volume[(slice(None),) * axis + (index,)]


def expand_slice(basis: Basis, core: np.ndarray, axis: int, index: int) -> np.ndarray:
    """One slice of the volume that `core` describes, without the mean."""
    factors = cut(basis.bases, core.shape)
    row = factors.pop(axis)[index]
    return expand(_weighted_slices(core, row, axis), factors)


def reconstruct_slice(basis: Basis, volume: np.ndarray, axis: int, index: int) -> np.ndarray:
    """One slice of `basis.reconstruct(volume)`, in one read of the volume and with no core."""
    factors = list(basis.factors)
    across = factors.pop(axis)
    weights = (across @ across[index])[None]
    mixed = slice_of(multiply(volume, weights, axis) - multiply(basis.mean, weights, axis), axis, 0)
    return expand(project(mixed, factors), factors) + slice_of(basis.mean, axis, index)


class CompleteCore:
    """A subject in complete bases. Its error at any ranks is the sum of the squares left out."""

    def __init__(self, basis: Basis, volume: np.ndarray) -> None:
        centred = np.asfortranarray(centre(volume, basis.mean))
        axes = range(centred.ndim)
        self._basis = basis
        self._core = project(centred, basis.bases)
        self._fibre_energies = np.vecdot(self._core.T, self._core.T).T.astype(np.float64)
        np.square(centred, out=centred)
        rows = centred.sum(axis=0, keepdims=True).astype(np.float64)
        self._slice_energies = [
            (rows if axis else centred).sum(tuple(n for n in axes if n != axis), np.float64)
            for axis in axes
        ]

    def cut(self, ranks: Ranks) -> np.ndarray:
        return self._core[tuple(slice(rank) for rank in ranks)]

    def slice(self, ranks: Ranks, axis: int, index: int) -> np.ndarray:
        detail = expand_slice(self._basis, self.cut(ranks), axis, index)
        return detail + slice_of(self._basis.mean, axis, index)

    def rmse(self, ranks: Ranks) -> float:
        kept = tuple(slice(rank) for rank in ranks[1:])
        dropped = np.ones(self._fibre_energies.shape, bool)
        dropped[kept] = False
        error = self._fibre_energies[dropped].sum() + energy(self._core[ranks[0] :, *kept])
        return sqrt(error / self._core.size)

    def rmse_by_slice(self, ranks: Ranks, axis: int) -> np.ndarray:
        """The error of each slice across `axis`, with none of them reconstructed."""
        length, rank = self._core.shape[axis], ranks[axis]
        kept_in_plane = self.cut((*ranks[:axis], length, *ranks[axis + 1 :]))
        scatter = gram(np.asfortranarray(kept_in_plane), axis).astype(np.float64)
        whole, cut_off = self._basis.bases[axis], self._basis.bases[axis][:, rank:]
        errors = np.vecdot(cut_off @ scatter[rank:, rank:], cut_off)
        if kept_in_plane.size < self._core.size:
            errors += self._slice_energies[axis] - np.vecdot(whole @ scatter, whole)
        return np.sqrt(np.maximum(errors, 0) * length / self._core.size)
