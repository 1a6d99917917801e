"""The deformation between two images: symmetric demons on locally normalised copies.

Arrays here have axes z, y, x, and are NaN where nothing was scanned. The field has half the
resolution of the images, and every filter is a small matrix along each axis, which BLAS applies.
"""

import numpy as np

from ..displacement import Displacement
from ..grid import Grid
from ..sampling import along_axes, centres, gaussian, linear, resized, sample, smoothed
from ..waiting import stop_if_abandoned

# Each level's voxel, as a multiple of the images' own, and its number of steps.
Schedule = tuple[tuple[float, int], ...]
FULL: Schedule = ((4, 20), (2, 12), (1.4, 6), (1, 4))

# Lengths are in a level's voxels. These gave the best overlap of labels that stayed free of folds,
# on heads, hippocampi and CT alike.
WINDOW = 2.0  # of the local mean and variance
NOISE = 0.06  # of the tissues' contrast: fainter texture is not amplified
FLAT = 0.03  # the squared gradient below which a voxel exerts little force
FLUID = 1.2  # smoothing of each step
ELASTIC = 0.25  # the share of the field that each step replaces by its smoothed self
GAIN, MOMENTUM = 3.0, 0.7


def register(
    fixed: np.ndarray, moving: np.ndarray, grid: Grid, schedule: Schedule = FULL
) -> Displacement:
    """For each point of `fixed`, the way to the same anatomy in `moving`. Both lie on `grid`."""
    voxel = float(np.median(grid.spacing))
    field = np.zeros((3, 1, 1, 1), np.float32)  # as a share of the field of view
    for factor, steps in schedule:
        width = factor * voxel
        level = grid if factor == 1 else grid.coarser(width)
        images = [_normalised(each, level, width) for each in (fixed, moving)]
        knots = grid.coarser(2 * width).shape[::-1]
        offsets = resized(field, knots) * _by_axis(knots)
        field = _refined(images[0], images[1], offsets, width / level.spacing[::-1], steps)
        field /= _by_axis(knots)
    final = knots_of(grid)
    offsets = resized(field, final.shape[::-1]) * _by_axis(final.shape[::-1])
    return Displacement(offsets.T, final)


def knots_of(grid: Grid) -> Grid:
    """The grid of the field between images on `grid`."""
    return grid.coarser(2 * float(np.median(grid.spacing)))


def _normalised(image: np.ndarray, level: Grid, width: float) -> np.ndarray:
    """With a local mean of 0 and variance of 1, so that neither shading nor gain matters."""
    known, shape = ~np.isnan(image), level.shape[::-1]
    both = np.stack([np.where(known, image, 0), known], dtype=np.float32)
    if shape != image.shape:
        against_aliasing = 0.45 * np.sqrt(np.divide(image.shape, shape) ** 2 - 1)
        both = smoothed(both, np.maximum(0.2, against_aliasing), shape)
    (values, weight), sigmas = both, WINDOW * width / level.spacing[::-1]
    around = smoothed(weight, sigmas) + 1e-6
    detail = values / (weight + 1e-6) - smoothed(values, sigmas) / around
    detail /= np.sqrt(smoothed(weight * detail**2, sigmas) / around + NOISE**2)
    detail[weight < 0.5] = np.nan
    return detail


def _refined(
    fixed: np.ndarray, moving: np.ndarray, offsets: np.ndarray, unit: np.ndarray, steps: int
) -> np.ndarray:
    """`offsets` are in knots, and `unit` is the level's voxel in the images' own."""
    sizes = list(zip(fixed.shape, offsets.shape[1:], unit, strict=True))
    to_voxels = [linear(centres(n, k), k) for n, k, _ in sizes]
    to_knots = [gaussian(centres(k, n), n, FLUID * u) for n, k, u in sizes]
    elastic = [
        (1 - ELASTIC) * np.eye(k, dtype=np.float32) + ELASTIC * gaussian(np.arange(k), k, 1)
        for _, k, _ in sizes
    ]
    per_knot = _by_axis([n / k for n, k, _ in sizes])
    knots = np.indices(offsets.shape[1:], np.float32)
    voxels: tuple[np.ndarray, ...] = np.indices(fixed.shape, np.float32, sparse=True)
    velocity = np.zeros_like(offsets)
    for _ in range(steps):
        stop_if_abandoned()
        points = along_axes(to_voxels, offsets * per_knot)
        for part, own in zip(points, voxels, strict=True):
            part += own
        forces = _forces(fixed, sample(moving, points), unit, out=points)
        velocity *= MOMENTUM
        velocity += along_axes(to_knots, forces) * (GAIN * _by_axis(unit) / per_knot)
        # Small steps that are composed, and not added, cannot fold.
        offsets = along_axes(elastic, velocity + sample(offsets, knots + velocity))
    return offsets


def _forces(fixed: np.ndarray, warped: np.ndarray, unit: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Thirion's step along the mean of the two gradients. It is never over half a voxel."""
    difference = fixed - warped
    warped += fixed
    for axis, gradient in enumerate(out):
        values, slopes = np.moveaxis(warped, axis, 0), np.moveaxis(gradient, axis, 0)
        np.subtract(values[2:], values[:-2], out=slopes[1:-1])
        slopes[0] = slopes[-1] = 0
        gradient *= np.float32(unit[axis] / 4)
    scale = np.einsum("a...,a...->...", out, out)
    scale += np.square(difference, out=warped)
    scale += FLAT
    out *= np.divide(difference, scale, out=scale)
    np.copyto(out, 0, where=np.isnan(scale))
    return out


def _by_axis(values: object) -> np.ndarray:
    return np.array(values, np.float32).reshape(3, 1, 1, 1)
