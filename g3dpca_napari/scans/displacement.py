"""A smooth field of displacements, known at the knots of a coarse grid and linear between them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .grid import Grid, box_between
from .sampling import along_axes, linear, sample, smoothed

REVERSED = np.eye(4)[[2, 1, 0, 3]]  # between indices x, y, z and z, y, x
DAMPING = 0.6  # the search for an inverse then settles wherever lengths less than treble
LEAST_VOLUME = 0.1  # nothing is squeezed to a smaller share of itself
MOST_REPAIRS = 50


@dataclass(frozen=True, eq=False)
class Displacement:
    stored: Any  # the transpose of `offsets`, as an array or in the cache
    grid: Grid

    @classmethod
    def none(cls, grid: Grid) -> Displacement:
        return cls(np.zeros((*grid.shape, 3), np.float32, order="F"), grid)

    @property
    def offsets(self) -> np.ndarray:
        """In knots, with axes (direction, z, y, x) and directions z, y, x."""
        return np.asarray(self.stored).T

    def __mul__(self, factor: float) -> Displacement:
        return replace(self, stored=np.asarray(self.stored) * np.float32(factor))

    def at(self, points: ArrayLike) -> np.ndarray:
        """In RAS millimetres, at points that are given so along the last axis."""
        offsets = sample(self.offsets, self.grid.indices(points).T[::-1])
        return offsets[::-1].T @ self.grid.affine[:3, :3].T

    def on(self, grid: Grid, frame: np.ndarray) -> np.ndarray:
        """At the voxels of `grid`, as (3, z, y, x). `frame` takes RAS mm to the wanted units."""
        box = self._around(grid)
        to_frame = (frame @ self.grid.affine @ REVERSED)[:3, :3].astype(np.float32)
        vectors = np.tensordot(to_frame, self.offsets[:, *box[::-1]], 1)
        return _read_on(vectors, self.grid.cut(box), grid)

    def inverse(self, within: Grid | None = None, rounds: int = 24) -> Displacement:
        """The way back. With `within`, it is found only at the knots around that grid."""
        box = self._around(within) if within else self.grid.box
        knots = np.mgrid[box[::-1]].astype(np.float32)
        offsets = np.ascontiguousarray(self.offsets)
        back = -offsets[:, *box[::-1]]
        for _ in range(rounds):
            back -= DAMPING * (back + sample(offsets, knots + back))
        return Displacement(back.T, self.grid.cut(box))

    def after(self, first: Displacement) -> Displacement:
        """The two in turn, which share their knots."""
        knots = np.indices(self.grid.shape[::-1], np.float32)
        return replace(self, stored=(first.offsets + sample(self.offsets, knots + first.offsets)).T)

    def volume_change(self, grid: Grid) -> np.ndarray:
        """The logarithm of the Jacobian determinant on `grid`, with axes x, y, z."""
        box = self._around(grid, 2)
        ratios = _determinants(self.offsets[:, *box[::-1]])
        return _read_on(np.log(np.maximum(ratios, LEAST_VOLUME)), self.grid.cut(box), grid).T

    def unfolded(self) -> Displacement:
        """Smoothed wherever it folds or nearly does, and nowhere else."""
        offsets = self.offsets
        for _ in range(MOST_REPAIRS):
            if not (crushed := _determinants(offsets) < LEAST_VOLUME).any():
                break
            near = np.minimum(1, 20 * smoothed(crushed.astype(np.float32), 1))
            offsets = offsets + near * (smoothed(offsets, 1) - offsets)
        return replace(self, stored=offsets.T)

    def _around(self, grid: Grid, margin: int = 1) -> tuple[slice, ...]:
        indices, last = self.grid.indices(grid.corners), np.subtract(self.grid.shape, 1)
        start, stop = np.floor(indices.min(axis=0)) + 1, np.floor(indices.max(axis=0))
        return box_between((start - margin).clip(0, last), (stop + margin).clip(0, last) + 1)


def indices_in(source: Grid, grid: Grid) -> np.ndarray:
    """Where the voxels of `grid` lie among those of `source`, as `sample` takes them."""
    matrix = _between(source, grid).astype(np.float32)[:3, :, None, None, None]
    z, y, x = np.indices(grid.shape[::-1], np.float32, sparse=True)
    return (matrix[:, 0] * z + matrix[:, 1] * y + matrix[:, 3]) + matrix[:, 2] * x


def _between(source: Grid, grid: Grid) -> np.ndarray:
    return REVERSED @ np.linalg.inv(source.affine) @ grid.affine @ REVERSED


def _read_on(values: np.ndarray, own: Grid, grid: Grid) -> np.ndarray:
    matrix = _between(own, grid)
    steps = matrix.diagonal()[:3]
    if not np.allclose(matrix[:3, :3], np.diag(steps), atol=1e-6):
        return sample(values, indices_in(own, grid))
    axes = zip(grid.shape[::-1], own.shape[::-1], steps, matrix[:3, 3], strict=True)
    matrices = [linear(start + step * np.arange(new), old) for new, old, step, start in axes]
    return along_axes(matrices, values)


def _determinants(offsets: np.ndarray) -> np.ndarray:
    """Of the Jacobian matrix, at each knot."""
    x, y, z = (
        np.gradient(offsets, axis=axis) if offsets.shape[axis] > 1 else np.zeros_like(offsets)
        for axis in (3, 2, 1)
    )
    for direction, derivative in enumerate((z, y, x)):
        derivative[direction] += 1
    a, b, c = (z[n] * (y[n - 2] * x[n - 1] - y[n - 1] * x[n - 2]) for n in range(3))
    return a + b + c
