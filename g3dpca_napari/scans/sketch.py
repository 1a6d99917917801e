"""A coarse copy of a scan, which is all that alignment needs."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .grid import Grid, bounding_box, moved, shift
from .resampling import interpolate

# A head comes to voxels of about 3.6 mm, and a hippocampus or a mouse to as many voxels.
VOXELS = 220_000
LEAST_SIDE = 4  # ITK's filters need this many voxels along every axis
ANATOMY_CONTRAST = 0.15


@dataclass(frozen=True, eq=False)
class Sketch:
    """`data` is NaN wherever the scan tells nothing. `background` is None if it shows none."""

    data: np.ndarray
    grid: Grid
    background: float | None

    @classmethod
    def of(
        cls,
        data: np.ndarray,
        grid: Grid,
        background: float | None,
        voxel: float,
        unknown: np.ndarray | None = None,
    ) -> "Sketch":
        """Average `data` into voxels about `voxel` mm wide."""
        most = np.maximum(1, np.array(grid.shape) // LEAST_SIDE)
        factors = np.clip(np.rint(voxel / grid.spacing), 1, most).astype(int)
        means = _binned(data, factors)
        if unknown is not None:
            means[_binned(unknown, factors) >= 0.5] = np.nan
        affine = grid.affine @ shift((factors - 1) / 2) @ np.diag([*factors, 1])
        return cls(means, Grid(means.shape, affine), background)

    @property
    def voxel(self) -> float:
        """The width of a voxel, leaving aside slices that were thick to begin with."""
        return float(np.median(self.grid.spacing))

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.data)

    @cached_property
    def filled(self) -> np.ndarray:
        """`data` with the nearest value in place of NaN, so that no false edge appears."""
        if self.known.all() or not self.known.any():
            return np.nan_to_num(self.data)
        from scipy.ndimage import distance_transform_edt

        nearest = distance_transform_edt(~self.known, return_distances=False, return_indices=True)
        return np.asfortranarray(self.data[tuple(nearest)])

    @cached_property
    def anatomy(self) -> np.ndarray:
        """Where there is something other than empty space."""
        if self.background is None:
            return self.known
        contrast = np.abs(np.nan_to_num(self.data - self.background))
        strong = contrast[contrast > contrast.mean()]
        if not strong.size:
            return self.known
        return contrast > ANATOMY_CONTRAST * np.percentile(strong, 90)

    @cached_property
    def lengths(self) -> np.ndarray:
        """How far the anatomy reaches along each axis, in mm."""
        box = bounding_box(self.anatomy)
        return np.zeros(3) if box is None else self.grid.cut(box).extent

    @cached_property
    def centre(self) -> np.ndarray:
        """The centre of mass, in mm."""
        mass = np.where(self.known, self.filled - self.filled.min(), 0).astype(np.float64)
        if not mass.any():
            return self.grid.centre
        profiles = [mass.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
        index = [np.average(np.arange(len(each)), weights=each) for each in profiles]
        return moved(self.grid.affine, index)

    def coarser(self, voxel: float) -> "Sketch":
        return Sketch.of(self.filled, self.grid, self.background, voxel, ~self.known)

    def seen_on(self, grid: Grid, transform: np.ndarray) -> np.ndarray:
        """The values at `grid`'s voxels after `transform`, and NaN where there are none."""
        to_data = np.linalg.inv(self.grid.affine) @ transform @ grid.affine
        values = interpolate(self.filled, to_data, grid.shape, np.nan)
        if not self.known.all():
            values[interpolate(self.known.astype(np.float32), to_data, grid.shape, 0) < 0.5] = (
                np.nan
            )
        return values


def voxel_for(grid: Grid, count: int = VOXELS) -> float:
    """The width of the voxels of which about `count` fill `grid`. Binning only ever widens them."""
    width = float(grid.spacing.min())
    while math.prod(np.maximum(grid.extent / np.maximum(grid.spacing, width), 1)) > count:
        width *= 1.02
    return width


def _binned(data: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The mean of each block. Slowest axis first, so that the big sum runs over whole planes."""
    blocks = data.T
    for axis, factor in enumerate(factors[::-1]):
        if factor > 1:
            count = blocks.shape[axis] // factor
            whole = blocks[(slice(None),) * axis + (slice(count * factor),)]
            shape = (*whole.shape[:axis], count, factor, *whole.shape[axis + 1 :])
            blocks = whole.reshape(shape).sum(axis=axis + 1, dtype=np.float32)
    return np.asfortranarray(blocks.T / np.float32(np.prod(factors)), dtype=np.float32)
