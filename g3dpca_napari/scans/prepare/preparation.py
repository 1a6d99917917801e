"""What was decided for a cohort's scans, in a form that can be done to new ones."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np

from ...errors import InputError
from ..grid import Grid, box_between
from ..options import check_voxels
from ..register.agreement import Agreement
from ..register.downsampled import Downsampled, voxel_for
from ..resampling import resample
from .region import Region

VOLUME_CHANGE = "volume change"  # as a kind
WORKING_VOXELS = 2_500_000  # a head at a little under 2 mm
MARGIN = 5  # voxels around a mask


@dataclass(frozen=True, eq=False)
class Preparation:
    """It holds no subject's name, path or scan."""

    grid: Grid
    usual: Agreement  # of a subject with the average of the others
    registered: bool  # False only where the cohort was loaded with align="none"
    scaled: bool  # whether each scan is divided by its robust scale
    oriented: bool
    unit: str
    kind: str
    levels: tuple[float, ...]  # the usual background, dark and bright tissue, if they are known
    filled: bool = True  # what a scan lacks takes the average; or else its own background
    region: Region | None = None
    masked: bool = False  # whether all outside the region's mask is background
    shared_grid: Grid | None = None  # where scans lay that were left in place
    # Where the grid holds only a part of the scans, a new one is aligned to these means of the
    # subjects: their whole field of view, and then the region with its outline.
    surroundings: Downsampled | None = None
    neighbourhood: Downsampled | None = None
    subjects: int = 0  # how many those are
    deformable: bool = False
    # What a new scan is warped to where the mean will not do, since it is blank outside the mask.
    unmasked: Downsampled | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.grid.shape

    @property
    def affine(self) -> np.ndarray:
        return self.grid.affine

    @property
    def spacing(self) -> tuple[float, ...]:
        return tuple(self.grid.spacing.tolist())

    @cached_property
    def modelled(self) -> np.ndarray:
        """Booleans on the grid: inside the region's mask, or everywhere."""
        if not (self.region and self.masked):
            return np.ones(self.shape, bool, order="F")
        return resample(self.region.mask, self.region.grid, self.grid, smooth=False) >= 0.5

    @property
    def working_grid(self) -> Grid:
        """On which deformations are found. It shows a mask's outline, and is never very large."""
        margin = MARGIN * self.masked
        grid = self.grid.cut(box_between(-margin, np.add(self.shape, margin)))
        return grid.coarser(voxel_for(grid, WORKING_VOXELS))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays of numbers and text, for the model file."""
        arrays = {name: np.array(getattr(self, name)) for name in _SCALARS}
        arrays |= {"shape": np.array(self.shape), "affine": self.affine}
        arrays |= {
            "usual": np.array(astuple(self.usual), float),
            "levels": np.array(self.levels, float),
        }
        if self.shared_grid:
            arrays |= {
                "home_shape": np.array(self.shared_grid.shape),
                "home_affine": self.shared_grid.affine,
            }
        if self.region:
            arrays |= {"region": self.region.mask, "region_affine": self.region.grid.affine}
        for name in _IMAGES:
            if image := getattr(self, name):
                arrays |= _image_arrays(name, image)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Preparation:
        """The reverse of `to_arrays`. Raises InputError where an entry is missing or wrong."""
        arrays = {"deformable": np.array(False), **arrays}  # which formats 1 and 2 never were
        own = {name: _entry(arrays, name, kinds, ()).item() for name, kinds in _SCALARS.items()}
        own |= {name: _image(arrays, name) for name in _IMAGES if name in arrays}
        if "home_shape" in arrays:
            own["shared_grid"] = _grid(
                arrays, "home_affine", _entry(arrays, "home_shape", "iu", (3,))
            )
        if "region" in arrays:
            mask = _entry(arrays, "region", "b", (None,) * 3)
            own["region"] = Region(mask, _grid(arrays, "region_affine", mask.shape))
        levels = _entry(arrays, "levels", "f", (3 if own["filled"] else None,))
        return cls(
            _grid(arrays, "affine", _entry(arrays, "shape", "iu", (3,))),
            Agreement(*_entry(arrays, "usual", "f", (4,)).tolist()),
            levels=tuple(levels.tolist()),
            **own,
        )


_IMAGES = ("surroundings", "neighbourhood", "unmasked")
_SCALARS = {
    **dict.fromkeys(("registered", "scaled", "oriented", "filled", "masked", "deformable"), "b"),
    "unit": "U",
    "kind": "U",
    "subjects": "iu",
}


def _image_arrays(name: str, image: Downsampled) -> dict[str, np.ndarray]:
    background = np.array([] if image.background is None else [image.background])
    return {name: image.data, f"{name}_affine": image.grid.affine, f"{name}_background": background}


def _image(arrays: Mapping[str, np.ndarray], name: str) -> Downsampled:
    data = _entry(arrays, name, "f", (None,) * 3).astype(np.float32)
    background = _entry(arrays, f"{name}_background", "f", (None,)).tolist()
    return Downsampled(
        data, _grid(arrays, f"{name}_affine", data.shape), next(iter(background), None)
    )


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
