"""The part of the template to model."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .grid import Grid, bounding_box
from .reading import read_volume
from .resampling import resample
from .sketch import LEAST_SIDE, Sketch, voxel_for
from .volume import Volume

OUTLINE = 0.1  # an organ is aligned by its outline, so look this share of its size beyond the mask


@dataclass(frozen=True, eq=False)
class Region:
    """A boolean `mask` on `grid`, which is the box of the template's voxels that holds it."""

    mask: np.ndarray
    grid: Grid

    @classmethod
    def on(cls, template: Grid, given: Any) -> "Region":
        """Place a box, a mask array, a mask Volume or a mask's path on the template."""
        if isinstance(given, tuple):
            mask = _box_mask(template, given)
        else:
            mask = _mask_on(template, read_mask(given))
        box = bounding_box(mask)
        if box is None:
            low, high = (_point(each(template.corners, axis=0)) for each in (np.min, np.max))
            raise InputError(
                f"The region holds no voxel of the template, which reaches from {low} to {high} "
                "mm. Give a mask or a box in the template's space."
            )
        if min(mask[box].shape) < min(LEAST_SIDE, *template.shape):
            raise InputError(
                f"The region spans {'×'.join(map(str, mask[box].shape))} voxels of the template, "
                f"and needs at least {LEAST_SIDE} along each axis. Make it larger."
            )
        return cls(np.asfortranarray(mask[box]), template.cut(box))

    def sketch(self, data: np.ndarray, grid: Grid, background: float | None) -> Sketch:
        """An image of the template's space, as far as the region and its outline show it."""
        from scipy.ndimage import maximum_filter

        box = grid.box_around(self.grid.corners, 0.5) or tuple(slice(0, n) for n in grid.shape)
        part = grid.cut(box)
        inside = resample(self.mask, self.grid, part, smooth=False) > 0
        reach = np.maximum(2, OUTLINE * part.extent.mean() / part.spacing).astype(int)
        near = maximum_filter(inside, size=2 * reach + 1)
        return Sketch.of(data[box], part, background, voxel_for(part), ~near)


def read_mask(given: Any) -> Any:
    """`given`, or the Volume that it is the path of."""
    return read_volume(Path(given)) if isinstance(given, str | os.PathLike) else given


def _box_mask(template: Grid, corners: tuple[tuple[float, ...], ...]) -> np.ndarray:
    """The voxels between two opposite corners. The box follows the template's own axes."""
    mask = np.zeros(template.shape, dtype=bool, order="F")
    if (box := template.box_around(corners)) is not None:
        mask[box] = True
    return mask


def _mask_on(template: Grid, given: Any) -> np.ndarray:
    if isinstance(given, Volume):
        grid, values = Grid.of(given), given.data
        # A mask saved with no geometry can only mean the template's own voxels.
        if not given.oriented and grid.shape == template.shape:
            grid = template
    else:
        grid, values = template, np.asarray(given)
        if values.shape != template.shape:
            raise InputError(
                f"The region's mask has shape {values.shape}, and the template has "
                f"{template.shape}. Give an array of that shape, or the mask's file."
            )
    is_probability = values.dtype.kind == "f" and 0.5 < np.nanmax(values) <= 1
    inside = values >= 0.5 if is_probability else values > 0
    if grid.same_as(template):
        return inside
    return resample(inside, grid, template, smooth=False) >= 0.5


def _point(point: np.ndarray) -> str:
    return f"({', '.join(f'{each:.4g}' for each in point)})"
