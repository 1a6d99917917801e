"""The settings that turn scans into a cohort."""

import glob
import math
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeGuard

from ..errors import InputError
from ..wording import times
from .limits import MAX_VOXELS
from .volume import Volume

ALIGN = ("auto", "similarity", "deformable", "none")
# The options that only choose scans. A model has settled the others.
CHOOSING = ("kind", "skip_bad", "keep_flagged", "exclude", "index", "voxel_size")
AVERAGE = "average"  # as a template
NORMALIZE = ("auto", "robust", "none")


@dataclass(frozen=True)
class LoadOptions:
    """The keywords of `load_cohort`, checked and in one spelling each."""

    align: str = "auto"
    normalize: str = "auto"
    template: str | int | os.PathLike[str] | None = None
    shape: tuple[int, ...] | None = None
    spacing: float | tuple[float, ...] | None = None
    region: Any = None
    kind: str | None = None
    skip_bad: bool = False
    keep_flagged: bool | Collection[str] = False
    exclude: Collection[str] = ()
    index: int | None = None
    voxel_size: float | tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        _check_choice("align", self.align, ALIGN)
        _check_choice("normalize", self.normalize, NORMALIZE)
        keep = self.keep_flagged
        tidied = {
            "template": _template(self.template),
            "shape": _shape(self.shape),
            "spacing": checked_lengths("spacing", self.spacing),
            "region": _region(self.region),
            "keep_flagged": _names("keep_flagged", keep) if _is_many(keep) else bool(keep),
            "exclude": _names("exclude", self.exclude or ()),
            "index": checked_index(self.index),
            "voxel_size": checked_lengths("voxel_size", self.voxel_size),
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)

    @property
    def deforms(self) -> bool:
        return self.align == "deformable"

    @property
    def region_is_box(self) -> bool:
        given = self.region.values() if isinstance(self.region, dict) else [self.region]
        return all(isinstance(each, tuple) for each in given)

    @property
    def region_is_subjects_own(self) -> bool:
        """Whether it is given in the subjects' own spaces, and not in the template's."""
        region = self.region
        if isinstance(region, str | os.PathLike):
            path = Path(region).expanduser()
            return path.is_dir() or (glob.has_magic(str(path)) and not path.exists())
        return isinstance(region, list | dict)

    def keeps(self, name: str) -> bool:
        """Whether this scan stays in the cohort even if it is flagged."""
        keep = self.keep_flagged
        return keep if isinstance(keep, bool) else name in keep


def check_voxels(shape: tuple[int, ...]) -> None:
    """Refuse a grid that is past the limit, before anything is allocated."""
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(
            f"A grid of {times(shape)} has {math.prod(shape):,} voxels, and the "
            f"limit is {MAX_VOXELS:,}. Choose a smaller shape or a larger spacing."
        )


def _is_many(value: object) -> bool:
    return isinstance(value, Iterable)


def _is_whole(value: object) -> TypeGuard[int]:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_finite(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}, and must be one of {', '.join(choices)}.")


def _template(value: Any) -> Any:
    if _is_whole(value):
        return int(value)
    if value is None or isinstance(value, str | os.PathLike):
        return value
    raise InputError(f"template is {value!r}, and must be a subject's name, an index or a path.")


def checked_index(value: Any) -> int | None:
    if value is None:
        return None
    if not _is_whole(value) or value < 0:
        raise InputError(f"index is {value!r}, and must be a whole number, counting from 0.")
    return int(value)


def _shape(value: Any) -> tuple[int, ...] | None:
    if value is None:
        return None
    sizes = tuple(value) if _is_many(value) else ()
    if len(sizes) != 3 or not all(_is_whole(size) and size >= 1 for size in sizes):
        raise InputError(f"shape is {value!r}, and must be three whole numbers of at least 1.")
    shape = tuple(map(int, sizes))
    check_voxels(shape)
    return shape


def checked_lengths(name: str, value: Any) -> tuple[float, ...] | None:
    if value is None:
        return None
    lengths = tuple(value) if _is_many(value) else (value,)
    if len(lengths) not in (1, 3) or not all(_is_finite(mm) and mm > 0 for mm in lengths):
        raise InputError(f"{name} is {value!r}, and must be one or three lengths in mm above 0.")
    return tuple(map(float, lengths)) * (3 // len(lengths))


def _names(name: str, value: Any) -> tuple[str, ...]:
    names = tuple(value) if _is_many(value) and not isinstance(value, str) else (value,)
    if not all(isinstance(each, str) for each in names):
        raise InputError(f"{name} is {value!r}, and must hold subjects' names.")
    return tuple(sorted(set(names)))


def _region(value: Any) -> Any:
    """Masks and their paths as they are, and a box as two opposite corners."""
    if isinstance(value, Mapping) and value:
        return {name: _region(each) for name, each in value.items()}
    dimensions = getattr(value, "ndim", None)
    if value is None or dimensions == 3 or _is_file_or_volume(value):
        return value
    items = list(value) if _is_many(value) else []
    if items and all(map(_is_file_or_volume, items)):
        return items
    corners = [tuple(each) if _is_many(each) else () for each in items]
    if list(map(len, corners)) != [3, 3] or not all(map(_is_finite, corners[0] + corners[1])):
        shown = f"an array of {dimensions} dimensions" if dimensions else repr(value)
        raise InputError(
            f"region is {shown}, and must be a 3-D mask, its path, a folder or list of the "
            "subjects' masks, or two corners in mm: ((x0, y0, z0), (x1, y1, z1))."
        )
    return tuple(tuple(map(float, corner)) for corner in corners)


def _is_file_or_volume(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | Volume)
