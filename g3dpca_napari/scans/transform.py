"""Where a point of the cohort's space lies in a scan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from nibabel.affines import apply_affine
from numpy.typing import ArrayLike

from .displacement import REVERSED, Displacement, indices_in
from .grid import Grid, shift


@dataclass(frozen=True, eq=False)
class Transform:
    """From the cohort's RAS millimetres to a scan's: any displacement, and then a similarity."""

    matrix: np.ndarray = field(default_factory=lambda: np.eye(4))
    moves: bool = True  # False for a scan that is left where it lies, and is never refined
    displacement: Displacement | None = None

    @classmethod
    def of(cls, offset: ArrayLike = 0, rotation: ArrayLike = 0, size: float = 1) -> Transform:
        """Turn about the origin by a rotation vector in radians, resize, and then shift."""
        from scipy.spatial.transform import Rotation

        matrix = shift(np.broadcast_to(offset, 3))
        matrix[:3, :3] = size * Rotation.from_rotvec(np.add(np.zeros(3), rotation)).as_matrix()
        return cls(matrix)

    @classmethod
    def mean(cls, transforms: Sequence[Transform]) -> Transform:
        """Of transforms that are all near one another."""
        matrix = np.mean([each.matrix for each in transforms], axis=0)
        left, sizes, right = np.linalg.svd(matrix[:3, :3])
        matrix[:3, :3] = sizes.mean() * left @ right
        return cls(matrix)

    def __call__(self, points: ArrayLike) -> np.ndarray:
        moved = np.add(points, self.displacement.at(points)) if self.displacement else points
        return apply_affine(self.matrix, moved)

    def indices(self, source: Grid, target: Grid) -> np.ndarray:
        """Where each voxel of `target` lies among those of `source`, as `sample` takes them."""
        points = indices_in(source, self.moved(target))
        if self.displacement:
            to_source = REVERSED @ np.linalg.inv(source.affine) @ self.matrix
            points += self.displacement.on(target, to_source)
        return points

    def __matmul__(self, first: Transform) -> Transform:
        return Transform(self.matrix @ first.matrix)

    @property
    def inverse(self) -> Transform:
        back = self.displacement and self.displacement.inverse()
        back = back and Displacement(back.stored, self.moved(back.grid))
        return Transform(np.linalg.inv(self.matrix), displacement=back)

    @property
    def size(self) -> float:
        """How much larger the scan's anatomy is than the cohort's, along one axis."""
        return float(np.cbrt(np.linalg.det(self.matrix[:3, :3])))

    def about(self, centre: np.ndarray) -> Transform:
        """The same, with `centre` in place of the origin."""
        return Transform(shift(centre) @ self.matrix @ shift(-centre))

    def moved(self, grid: Grid) -> Grid:
        """Where the voxels of `grid` come to lie by the similarity alone."""
        return Grid(grid.shape, self.matrix @ grid.affine)

    def distance(self, other: Transform, points: np.ndarray) -> float:
        """How far apart the two put `points`, as a root mean square in mm."""
        return math.sqrt(np.square(self(points) - other(points)).sum(axis=1).mean())


IDENTITY = Transform(moves=False)
