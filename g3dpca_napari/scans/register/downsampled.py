"""A downsampled copy of a scan, which is all that alignment needs."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from nibabel.affines import apply_affine

from ..grid import LEAST_SIDE, Grid
from ..intensity import subsample
from ..resampling import binned, interpolate
from ..transform import IDENTITY, Transform

# A head comes to voxels of about 4, 8 and 16 mm, and a hippocampus or a mouse to as many voxels.
FINE, COARSE, ROUGH = 220_000, 15_000, 2_500
ANATOMY_CONTRAST = 0.15  # of bright tissue


@dataclass(frozen=True, eq=False)
class Downsampled:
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
        unknown: np.ndarray | None,
        count: int = FINE,
    ) -> Downsampled:
        """Average `data` into about `count` voxels."""
        factors = _factors(grid, voxel_for(grid, count))
        means, coarse = binned(data, grid, factors)
        # A few extreme voxels, such as metal or a full bladder, would outweigh all the rest.
        low, high = np.percentile(subsample(means, 20_000), [0.1, 99.9])
        if high > low:
            means.clip(2 * low - high, 2 * high - low, out=means)
        if unknown is not None:
            means[binned(unknown, grid, factors)[0] > 0] = np.nan
        return cls(means, coarse, background)

    def opened(self) -> Downsampled:
        """With `data` read, if it was waiting in a file. What it then caches goes with it."""
        return Downsampled(np.asarray(self.data), self.grid, self.background)

    @property
    def voxel(self) -> float:
        """The width of a voxel, leaving aside slices that were thick to begin with."""
        return float(np.median(self.grid.spacing))

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.data)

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
    def centre(self) -> np.ndarray:
        """The centre of mass, in mm."""
        floor = self.data.min(where=self.known, initial=np.inf)
        mass = np.where(self.known, self.data - floor, 0).astype(np.float64)
        if not mass.any():
            return self.grid.centre
        profiles = [mass.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
        index = [np.average(np.arange(len(each)), weights=each) for each in profiles]
        return apply_affine(self.grid.affine, index)

    def coarser(self, voxel: float) -> Downsampled:
        """In voxels about `voxel` mm wide."""
        factors = _factors(self.grid, voxel)
        if factors.max() == 1:
            return self
        sums, grid = binned(np.nan_to_num(self.data), self.grid, factors)
        shares = binned(self.known, self.grid, factors)[0]
        return Downsampled(sums / np.where(shares > 0.5, shares, np.nan), grid, self.background)

    def rescaled(self, gain: float, offset: float) -> Downsampled:
        background = None if self.background is None else gain * self.background + offset
        return Downsampled(np.float32(gain) * self.data + np.float32(offset), self.grid, background)

    def standardised(self) -> Downsampled:
        """In numbers near 1, whatever its units."""
        values = self.data[self.known].astype(np.float64)
        gain = 1 / (values.std() or 1) if values.size else 1
        return self.rescaled(gain, -gain * values.mean() if values.size else 0)

    def on(self, grid: Grid, transform: Transform = IDENTITY) -> Downsampled:
        """As seen from `grid`, whose millimetres `transform` maps to this copy's."""
        source = self.coarser(float(np.median(grid.spacing)) * transform.size)
        values = interpolate(source.data, source.grid, transform.moved(grid), np.nan)
        return Downsampled(values, grid, self.background)


def voxel_for(grid: Grid, count: int) -> float:
    """The width of the voxels of which about `count` fill `grid`. Binning only ever widens them."""
    spacing, extent = grid.spacing.tolist(), grid.extent.tolist()
    width = min(spacing)
    while (
        math.prod(max(e / max(s, width), 1) for e, s in zip(extent, spacing, strict=True)) > count
    ):
        width *= 1.02
    return width


def downsampled_grid(grid: Grid, count: int = FINE) -> Grid:
    """The grid that a downsampled copy of a volume on `grid` has."""
    return grid.binned(_factors(grid, voxel_for(grid, count)))


def _factors(grid: Grid, voxel: float) -> np.ndarray:
    most = np.maximum(1, np.array(grid.shape) // LEAST_SIDE)
    # Half-way cases round down, so that a header's rounding cannot tip them either way.
    return np.clip(np.floor(voxel / grid.spacing + 0.49), 1, most).astype(int)
