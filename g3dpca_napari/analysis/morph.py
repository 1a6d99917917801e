"""A volume whose intensities and shape both follow one number."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.preview import slice_of
from ..scans import Displacement, Grid, Transform, sample

ROUNDS = 10  # of the search for the way back, which a slider waits for


@dataclass(frozen=True, eq=False)
class Morph:
    both: Any  # the base and its change for one unit, each with axes z, y, x
    shape_change: Displacement | None  # for one unit
    grid: Grid

    @classmethod
    def of(
        cls, base: np.ndarray, change: np.ndarray, shape_change: Displacement | None, grid: Grid
    ) -> Morph:
        both = [np.asarray(each.T, np.float32) for each in (base, change)]
        # Only warping gains from one array, and the copy is slow on a fine grid.
        return cls(np.stack(both) if shape_change else both, shape_change, grid)

    @property
    def base(self) -> np.ndarray:
        return self.both[0].T

    @property
    def change(self) -> np.ndarray:
        return self.both[1].T

    def volume(self, amount: float) -> np.ndarray:
        return self._on(self.grid, amount)

    def slice(self, amount: float, axis: int, index: int) -> np.ndarray:
        """Equal to that slice of `volume`, of which nothing else is computed."""
        return slice_of(self._on(self.grid.plane(axis, index), amount), axis, 0)

    def _on(self, part: Grid, amount: float) -> np.ndarray:
        if self.shape_change and amount:
            base, change = in_own_shape(self.both, self.grid, self.shape_change * amount, part)
        else:
            box = (self.grid.box_of(part) or ())[::-1]
            base, change = (each[box] for each in self.both)
        return (base + np.float32(amount) * change).T


def in_own_shape(data: np.ndarray, grid: Grid, field: Displacement, part: Grid) -> np.ndarray:
    """`data`, with axes z, y, x on the template's `grid`, moved by `field` and seen on `part`."""
    return sample(data, Transform(displacement=field.inverse(part, ROUNDS)).indices(grid, part))
