"""Linear interpolation at any points, and filters as small matrices along each axis."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

BATCH = 131_072  # points: more would leave the processor's cache, and fewer hold up other threads


def sample(data: np.ndarray, points: np.ndarray, nearest: bool = False) -> np.ndarray:
    """`data`, whose last three axes are z, y and x, at indices (z, y, x) along the first axis.

    Beyond an edge it has the edge's value. This is faster than SciPy or SimpleITK.
    """
    shape = data.shape[-3:]
    channels = np.ascontiguousarray(data, np.float32).reshape(-1, math.prod(shape))
    flat = points.reshape(3, -1)
    strides = shape[1] * shape[2], shape[2], 1
    steps = [stride * (length > 1) for stride, length in zip(strides, shape, strict=True)]
    result = np.empty((len(channels), flat.shape[1]), np.float32)
    for first in range(0, flat.shape[1], BATCH):
        batch = slice(first, first + BATCH)
        split = map(partial(_whole_and_part, nearest), flat[:, batch], shape, strict=True)
        (z, y, x), parts = zip(*split, strict=True)
        index = (z * strides[0] + y * strides[1] + x).astype(np.intp)
        for values, out in zip(channels, result, strict=True):
            out[batch] = _mixed(values, index, [] if nearest else steps, parts)
    return result.reshape(*data.shape[:-3], *points.shape[1:])


def _whole_and_part(nearest: bool, along: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """An axis at a time, since numpy clips to one number faster than to several."""
    part = along.clip(0, length - 1, dtype=np.float32)
    whole = np.rint(part) if nearest else np.floor(part)
    if not nearest:
        whole.clip(0, max(0, length - 2), out=whole)
    part -= whole
    return whole.astype(np.int32), part


def _mixed(
    values: np.ndarray, index: np.ndarray, steps: list[int], parts: Sequence[np.ndarray]
) -> np.ndarray:
    if not steps:
        return values.take(index, mode="clip")
    low, high = (_mixed(values[start:], index, steps[1:], parts[1:]) for start in (0, steps[0]))
    high -= low
    high *= parts[0]
    high += low
    return high


def along_axes(matrices: Sequence[np.ndarray], data: np.ndarray) -> np.ndarray:
    """Multiply the last three axes, each by its matrix. The largest product is a single call."""
    z, y, x = matrices

    def across_planes(array: np.ndarray) -> np.ndarray:
        flat = z @ array.reshape(*array.shape[:-2], -1)
        return flat.reshape(*flat.shape[:-1], *array.shape[-2:])

    def along_rows(array: np.ndarray) -> np.ndarray:
        return (array.reshape(-1, array.shape[-1]) @ x.T).reshape(*array.shape[:-1], -1)

    if len(z) * len(x) < z.shape[1] * x.shape[1]:
        return across_planes(y @ along_rows(data))
    return along_rows(y @ across_planes(data))


def linear(places: np.ndarray, length: int) -> np.ndarray:
    """The matrix that interpolates an axis of this length at these indices."""
    distances = np.abs(np.clip(places, 0, length - 1)[:, None] - np.arange(length))
    return np.maximum(1 - distances, 0).astype(np.float32)


def gaussian(places: np.ndarray, length: int, sigma: float) -> np.ndarray:
    """The matrix that gives an axis's weighted means about these indices."""
    squares = np.square(places[:, None] - np.arange(length))
    weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * sigma**2))
    weights[weights < 1e-4] = 0  # or products would meet subnormal numbers, which are very slow
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def smoothed(data: np.ndarray, sigmas: ArrayLike, shape: Sequence[int] | None = None) -> np.ndarray:
    """By a Gaussian of so many voxels along the last three axes, and resized to any `shape`."""
    own = data.shape[-3:]
    sizes = zip(shape or own, own, np.broadcast_to(sigmas, 3).tolist(), strict=True)
    return along_axes([gaussian(centres(new, old), old, sigma) for new, old, sigma in sizes], data)


def resized(data: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The same field of view in another number of voxels, by linear interpolation."""
    sizes = zip(shape, data.shape[-3:], strict=True)
    return along_axes([linear(centres(new, old), old) for new, old in sizes], data)


def centres(count: int, length: int) -> np.ndarray:
    """Where `count` equal voxels lie along an axis of `length` others."""
    return (np.arange(count) + 0.5) * length / count - 0.5
