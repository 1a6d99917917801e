"""What was done to a cohort's scans, in a form that can be done to new ones."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .grid import Grid
from .options import check_voxels
from .region import Region
from .sketch import Sketch


@dataclass(frozen=True, eq=False)
class Preparation:
    """It holds no subject's name, path or scan."""

    grid: Grid
    registered: bool = True  # False only where the cohort was loaded with align="none"
    scaled: bool = True  # whether each scan is divided by its robust scale
    oriented: bool = True
    unit: str = ""
    kind: str = ""
    region: Region | None = None
    home: Grid | None = None  # the template's own grid
    # Where the grid holds only a part of the template, a new scan is first located on this coarse
    # mean of the subjects' whole field of view.
    surroundings: Sketch | None = None
    typical_match: float = 0.0  # the subjects' median match to their template
    subjects: int = 0  # how many there were

    @property
    def shape(self) -> tuple[int, ...]:
        return self.grid.shape

    @property
    def affine(self) -> np.ndarray:
        return self.grid.affine

    @property
    def spacing(self) -> tuple[float, ...]:
        return tuple(self.grid.spacing.tolist())

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays of numbers and text, for the model file."""
        arrays = {name: np.array(getattr(self, name)) for name in _SCALARS}
        arrays |= {"shape": np.array(self.shape), "affine": self.affine}
        if self.home:
            arrays |= {"home_shape": np.array(self.home.shape), "home_affine": self.home.affine}
        if self.region:
            arrays |= {"region": self.region.mask, "region_affine": self.region.grid.affine}
        if self.surroundings:
            background = self.surroundings.background
            arrays |= {
                "surroundings": self.surroundings.data,
                "surroundings_affine": self.surroundings.grid.affine,
                "surroundings_background": np.array([] if background is None else [background]),
            }
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Preparation":
        """The reverse of `to_arrays`. Raises InputError where an entry is missing or wrong."""
        scalars = {name: _entry(arrays, name, kinds, ()).item() for name, kinds in _SCALARS.items()}
        home = region = surroundings = None
        if "home_shape" in arrays:
            home = _grid(arrays, "home_affine", _entry(arrays, "home_shape", "iu", (3,)))
        if "region" in arrays:
            mask = _entry(arrays, "region", "b", (None,) * 3)
            region = Region(mask, _grid(arrays, "region_affine", mask.shape))
        if "surroundings" in arrays:
            data = _entry(arrays, "surroundings", "f", (None,) * 3).astype(np.float32)
            background = _entry(arrays, "surroundings_background", "f", (None,)).tolist()
            grid = _grid(arrays, "surroundings_affine", data.shape)
            surroundings = Sketch(data, grid, background[0] if background else None)
        grid = _grid(arrays, "affine", _entry(arrays, "shape", "iu", (3,)))
        return cls(grid, region=region, home=home, surroundings=surroundings, **scalars)


_SCALARS = {
    "registered": "b",
    "scaled": "b",
    "oriented": "b",
    "unit": "U",
    "kind": "U",
    "typical_match": "f",
    "subjects": "iu",
}


def _entry(
    arrays: Mapping[str, np.ndarray], name: str, kinds: str, shape: tuple[int | None, ...]
) -> np.ndarray:
    """The array called `name`, whose dtype is of one of `kinds`. None in `shape` is any size."""
    if name not in arrays:
        raise _damaged(name, "is missing")
    array = np.asarray(arrays[name])
    fits = array.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    )
    if array.dtype.kind not in kinds or not fits:
        raise _damaged(name, f"has type {array.dtype} and shape {array.shape}")
    return array


def _grid(arrays: Mapping[str, np.ndarray], name: str, shape: np.ndarray | tuple[int, ...]) -> Grid:
    affine = _entry(arrays, name, "f", (4, 4))
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise _damaged(name, "places no grid in space")
    if min(shape) < 1 or affine[3].tolist() != [0, 0, 0, 1]:
        raise _damaged(name, "describes no grid")
    grid = Grid(tuple(shape), affine)
    check_voxels(grid.shape)
    return grid


def _damaged(name: str, fault: str) -> InputError:
    return InputError(f"The preparation's entry {name!r} {fault}. Fit and save the model again.")
