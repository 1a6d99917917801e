"""Regular grids of voxels in space."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from nibabel.affines import apply_affine, from_matvec, voxel_sizes
from numpy.typing import ArrayLike

from ..core.tensor import Box
from .volume import Volume

# Headers round to float32 or to a few decimals, so equal grids agree only this far, in voxels.
HEADER_ROUNDING = 0.01
LEAST_SIDE = 4  # voxels along every axis of a coarser copy


@dataclass(frozen=True, eq=False)
class Grid:
    """`affine` maps the indices of an array of `shape` to RAS millimetres."""

    shape: tuple[int, ...]
    affine: np.ndarray

    def __post_init__(self) -> None:
        affine = np.array(self.affine, dtype=np.float64)
        affine.flags.writeable = False
        object.__setattr__(self, "affine", affine)
        object.__setattr__(self, "shape", tuple(map(int, self.shape)))

    @classmethod
    def of(cls, volume: Volume) -> Grid:
        return cls(volume.data.shape, volume.affine)

    @property
    def spacing(self) -> np.ndarray:
        return voxel_sizes(self.affine)

    @property
    def direction(self) -> np.ndarray:
        return self.affine[:3, :3] / self.spacing

    @property
    def extent(self) -> np.ndarray:
        """The field of view along each axis, in mm."""
        return self.spacing * self.shape

    @property
    def centre(self) -> np.ndarray:
        return apply_affine(self.affine, (np.array(self.shape) - 1) / 2)

    @property
    def corners(self) -> np.ndarray:
        """The centres of the eight corner voxels, in mm."""
        return apply_affine(self.affine, list(product(*((0, size - 1) for size in self.shape))))

    @property
    def box(self) -> Box:
        return box_between(0, self.shape)

    def points(self, mask: np.ndarray) -> np.ndarray:
        """The centres of the voxels of `mask`, in mm."""
        return apply_affine(self.affine, np.argwhere(mask))

    def voxel_at(self, point: ArrayLike) -> tuple[int, ...]:
        return tuple(np.rint(self.indices(point)).astype(int).tolist())

    def indices(self, points: ArrayLike) -> np.ndarray:
        """Where `points` in mm lie among the voxels."""
        return apply_affine(np.linalg.inv(self.affine), points)

    def same_as(self, other: Grid) -> bool:
        return self.shape == other.shape and self.box_of(other) is not None

    def box_of(self, part: Grid) -> Box | None:
        """The box of this grid whose voxels are exactly those of `part`, if there is one."""
        start = np.rint(self.indices(part.affine[:3, 3])).astype(int)
        stop = start + part.shape
        if (start < 0).any() or (stop > self.shape).any():
            return None
        box = box_between(start, stop)
        error = self.indices(part.corners) - self.indices(self.cut(box).corners)
        return box if np.abs(error).max() <= HEADER_ROUNDING else None

    def box_around(self, points: ArrayLike, margin: ArrayLike = 0) -> Box | None:
        """The box of the voxels within `margin` voxels of the span of `points`, if any is."""
        indices = self.indices(points)
        start = np.ceil(indices.min(axis=0) - margin - HEADER_ROUNDING).clip(0, self.shape)
        stop = (np.floor(indices.max(axis=0) + margin + HEADER_ROUNDING) + 1).clip(0, self.shape)
        return box_between(start, stop) if (stop > start).all() else None

    def cut(self, box: Box) -> Grid:
        """The voxels of `box`, which may reach beyond this grid."""
        shape = tuple(side.stop - side.start for side in box)
        return Grid(shape, self.affine @ shift([side.start for side in box]))

    def centred(self, shape: Sequence[int], spacing: ArrayLike, centre: ArrayLike) -> Grid:
        """A grid with this one's axes."""
        affine = shift(centre)
        affine[:3, :3] = self.direction * spacing
        return Grid(tuple(shape), affine @ shift((1 - np.array(shape)) / 2))

    def binned(self, factors: np.ndarray) -> Grid:
        """The grid of the whole blocks of `factors` voxels."""
        affine = self.affine @ shift((factors - 1) / 2) @ np.diag([*factors, 1])
        return Grid(tuple(self.shape // factors), affine)

    def respaced(self, spacing: ArrayLike) -> Grid:
        """The same field of view, in voxels of another size."""
        shape = [max(1, round(size)) for size in self.extent / np.asarray(spacing)]
        return self.centred(shape, spacing, self.centre)

    def coarser(self, width: float) -> Grid:
        """Exactly the same field of view, in voxels at least about `width` mm wide."""
        counts = np.ceil(self.extent / np.maximum(self.spacing, width) - HEADER_ROUNDING)
        shape = np.maximum(counts, np.minimum(self.shape, LEAST_SIDE)).astype(int)
        return self.centred(shape.tolist(), self.extent / shape, self.centre)

    def plane(self, axis: int, index: int) -> Grid:
        return self.cut((*self.box[:axis], slice(index, index + 1), *self.box[axis + 1 :]))


def shift(offset: ArrayLike) -> np.ndarray:
    """The 4×4 transform that adds `offset`."""
    return from_matvec(np.eye(3), offset)


def box_between(start: ArrayLike, stop: ArrayLike) -> Box:
    return tuple(slice(int(a), int(b)) for a, b in np.broadcast(start, stop))
