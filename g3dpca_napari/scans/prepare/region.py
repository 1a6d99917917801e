"""The part of the template to model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.tensor import bounding_box
from ...errors import InputError
from ...wording import times
from ..grid import Grid, box_between
from ..register.downsampled import LEAST_SIDE, Downsampled, downsampled_grid
from ..resampling import resample
from ..transform import Transform
from ..volume import Volume

LEAST_SHARE = 0.25  # of a downsampled voxel: under a half, so that thin parts are not lost
OUTLINE = 0.1  # an organ is aligned by its outline, so look this share of its size beyond the mask


@dataclass(frozen=True, eq=False)
class Region:
    """A boolean `mask` on `grid`, which is the box of the template's voxels that holds it."""

    mask: np.ndarray
    grid: Grid

    @classmethod
    def on(cls, template: Grid, given: Any) -> Region:
        """Place a box, a mask array or a mask Volume on the template."""
        mask = mask_on(template, given)
        box = bounding_box(mask)
        if box is None:
            low, high = (_point(each(template.corners, axis=0)) for each in (np.min, np.max))
            raise InputError(
                f"The region holds no voxel of the template, which reaches from {low} to {high} "
                "mm. Give a mask or a box in the template's space, or masks that mostly overlap."
            )
        if min(mask[box].shape) < min(LEAST_SIDE, *template.shape):
            raise InputError(
                f"The region spans {times(mask[box].shape)} voxels of the template, "
                f"and needs at least {LEAST_SIDE} along each axis. Make it larger."
            )
        return cls(np.asfortranarray(mask[box]), template.cut(box))

    @classmethod
    def agreed(cls, template: Grid, masks: Sequence[tuple[Downsampled, Transform]]) -> Region:
        """Where at least half of the subjects' own masks lie."""
        corners = np.vstack([to_scan.inverse(mask.grid.corners) for mask, to_scan in masks])
        box = template.box_around(corners, 1) or template.box
        votes = np.zeros(template.shape, np.float32, order="F")
        for mask, to_scan in masks:
            votes[box] += resample(mask.data, mask.grid, template.cut(box), to_scan, smooth=False)
        return cls.on(template, votes >= len(masks) / 2)

    def focus(self) -> Downsampled:
        """An image that is known only on the region and its outline, and is 1 on the region."""
        from scipy.ndimage import maximum_filter

        reach = OUTLINE * self.grid.extent.mean()
        margin = np.maximum(2, reach / self.grid.spacing).astype(int)
        grid = downsampled_grid(self.grid.cut(box_between(-margin, self.grid.shape + margin)))
        inside = resample(self.mask, self.grid, grid) > LEAST_SHARE
        near = maximum_filter(inside, size=2 * np.maximum(2, reach / grid.spacing).astype(int) + 1)
        return Downsampled(np.where(near, inside, np.float32(np.nan)), grid, None)


def mask_on(grid: Grid, given: Any) -> np.ndarray:
    """A box follows the grid's own axes between two opposite corners."""
    if isinstance(given, tuple):
        mask = np.zeros(grid.shape, dtype=bool, order="F")
        if (box := grid.box_around(given)) is not None:
            mask[box] = True
        return mask
    if isinstance(given, Volume):
        own, values = grid_beside(given, grid), given.data
    else:
        own, values = grid, np.asarray(given)
        if values.shape != grid.shape:
            raise InputError(
                f"The region's mask has shape {values.shape}, and the template has "
                f"{grid.shape}. Give an array of that shape, or the mask's file."
            )
    is_probability = values.dtype.kind == "f" and 0.5 < np.nanmax(values) <= 1
    inside = values >= 0.5 if is_probability else values > 0
    return inside if own.same_as(grid) else resample(inside, own, grid, smooth=False) >= 0.5


def grid_beside(image: Volume, scan: Grid) -> Grid:
    """Where `image` lies. Saved with no geometry, it can only mean the scan's own voxels."""
    return scan if not image.oriented and image.data.shape == scan.shape else Grid.of(image)


def _point(point: np.ndarray) -> str:
    return f"({', '.join(f'{each:.4g}' for each in point)})"
