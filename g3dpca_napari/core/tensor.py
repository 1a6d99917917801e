"""Products along one axis of a volume, each a BLAS call on a reshaped view."""

from collections.abc import Sequence
from math import prod

import numpy as np

Ranks = tuple[int, ...]
Factors = Sequence[np.ndarray]
type Box = tuple[slice, ...]

# Below this share of the energy, "all minus kept" has lost too many of float32's digits.
NEARLY_EXACT = 1e-3


def _first_axis_is_fastest(volume: np.ndarray) -> bool:
    return volume.flags.f_contiguous and not volume.flags.c_contiguous


def _around(volume: np.ndarray, axis: int) -> np.ndarray:
    """The volume as (axes before, `axis`, axes after)."""
    shape = volume.shape
    return volume.reshape(prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :]))


def multiply(
    volume: np.ndarray, matrix: np.ndarray, axis: int, memory: np.ndarray | None = None
) -> np.ndarray:
    """The product `volume ×ₙ matrix`, in the volume's order, and in flat `memory` if given."""
    if _first_axis_is_fastest(volume):
        return multiply(volume.T, matrix, volume.ndim - 1 - axis, memory).T
    before, _, after = (blocks := _around(volume, axis)).shape
    if memory is None:
        memory = np.empty(before * len(matrix) * after, np.result_type(volume, matrix))
    if after == 1:
        np.matmul(blocks[:, :, 0], matrix.T, out=memory.reshape(before, len(matrix)))
    else:
        np.matmul(matrix, blocks, out=memory.reshape(before, len(matrix), after))
    return memory.reshape(*volume.shape[:axis], len(matrix), *volume.shape[axis + 1 :])


def multiply_along(volume: np.ndarray, matrices: dict[int, np.ndarray]) -> np.ndarray:
    """Multiply along several axes, in the order that takes the fewest operations."""

    def shrinkage(axis: int) -> float:
        rows, columns = matrices[axis].shape
        return 1 / max(columns, 1) - 1 / max(rows, 1)

    for axis in sorted(matrices, key=shrinkage):
        volume = multiply(volume, matrices[axis], axis)
    return volume


def project(volume: np.ndarray, factors: Factors) -> np.ndarray:
    """The core B = A ×₁ Uᵀ ×₂ Vᵀ ×₃ Wᵀ."""
    return multiply_along(volume, {axis: factor.T for axis, factor in enumerate(factors)})


def expand(core: np.ndarray, factors: Factors) -> np.ndarray:
    """The volume Â = B ×₁ U ×₂ V ×₃ W."""
    return multiply_along(core, dict(enumerate(factors)))


def unfold(volume: np.ndarray, axis: int) -> np.ndarray:
    """The matrix whose columns are the volume's fibres along `axis`, in memory's order."""
    if _first_axis_is_fastest(volume):
        return unfold(volume.T, volume.ndim - 1 - axis)
    before, length, after = (blocks := _around(volume, axis)).shape
    return blocks.transpose(1, 0, 2).reshape(length, before * after)


def gram(volume: np.ndarray, axis: int) -> np.ndarray:
    """A₍ₙ₎A₍ₙ₎ᵀ. numpy sees that the two are one array, and computes half."""
    fibres = unfold(volume, axis)
    return fibres @ fibres.T


def energy(volume: np.ndarray) -> float:
    """The sum of squares: short runs in the volume's own type, their total in float64."""
    fastest = int(np.argmin(np.where(np.array(volume.shape) > 1, volume.strides, np.inf)))
    runs = np.moveaxis(volume, fastest, -1)
    return float(np.vecdot(runs, runs).sum(dtype=np.float64))


def bounding_box(mask: np.ndarray) -> Box | None:
    """The smallest box that holds all of `mask`, if it has anything."""
    if _first_axis_is_fastest(mask):
        return (box := bounding_box(mask.T)) and box[::-1]
    slices = []
    for length in mask.shape:
        if not (found := np.flatnonzero(mask.reshape(length, -1).any(axis=1))).size:
            return None
        slices.append(slice(int(found[0]), int(found[-1]) + 1))
        mask = mask[slices[-1]].any(axis=0)
    return tuple(slices)


def slabs(shape: Sequence[int], voxels: int, axis: int) -> list[Box]:
    """Cuts of about this many voxels across `axis`."""
    step = max(1, voxels * shape[axis] // prod(shape))
    starts = range(0, shape[axis], step)
    return [(*[slice(None)] * axis, slice(start, start + step)) for start in starts]


def centre(volume: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """`volume - mean` in float32, rounded only after a large offset has gone."""
    return np.subtract(volume, mean, out=np.empty_like(mean, np.float32), casting="unsafe")


def squared_error(
    centred: np.ndarray, factors: Factors, core: np.ndarray | None = None, whole: float = 0
) -> float:
    """‖A − Â‖² for one centred volume, whose core and ‖A‖² the caller may have already."""
    core = project(centred, factors) if core is None else core
    whole = whole or energy(centred)
    error = whole - energy(core)
    if error < NEARLY_EXACT * whole:
        return energy(centred - expand(core, factors))
    return error


def single(factors: Factors) -> tuple[np.ndarray, ...]:
    """The factors in float32, in which products run twice as fast."""
    return tuple(np.ascontiguousarray(factor, np.float32) for factor in factors)


def cut(bases: Factors, ranks: Ranks) -> list[np.ndarray]:
    """The first columns of each basis."""
    return [basis[:, :rank] for basis, rank in zip(bases, ranks, strict=True)]
