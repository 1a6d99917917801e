"""What every format tells about a scan, and how a format refuses one."""

import math
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...wording import times
from .. import limits
from .tags import Tags

# Yields the volumes with the given rising indices, each as a fresh array and its affine.
type Loader = Callable[[Sequence[int]], Iterator[tuple[np.ndarray, np.ndarray]]]

COLOUR = "it has colour pixels (RGB). Convert it to grey values first."
COMPLEX = "it has complex values. Save their magnitude instead."

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])

_BEST_DEFLATION = 1032  # zlib cannot shrink anything further than this
# The last is ImageJ's escaped spelling of the micro sign.
_MICRONS = ("um", "\u00b5m", "\u03bcm", "micron", "micrometer", "micrometre", "\\u00b5m")
_MM_PER_UNIT = {
    **dict.fromkeys(("m", "meter", "metre"), 1000.0),
    **dict.fromkeys(("inch", "in"), 25.4),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 10.0),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1.0),
    **dict.fromkeys(_MICRONS, 1e-3),
    **dict.fromkeys(("nm", "nanometer", "nanometre"), 1e-6),
}


class Refused(Exception):
    """The cause and the way out, worded to follow "Cannot read FILE: "."""


class NotAVolume(Refused):
    """A sound file of another sort, such as a picture or a table."""


class Stray(NotAVolume):
    """One that often lies beside scans, and that nobody would take for a subject."""


@dataclass(frozen=True)
class Header:
    """A file or series that holds `count` volumes of one shape."""

    files: tuple[Path, ...]
    shape: tuple[int, ...]  # as stored
    affine: np.ndarray = field(compare=False)  # from stored indices to RAS mm
    load: Loader = field(compare=False, repr=False)
    count: int = 1
    oriented: bool = True  # False where nothing tells left from right
    labels: bool = False  # declared to be a label map
    padding: float | None = None
    tags: Tags = field(default_factory=Tags)
    remarks: tuple[str, ...] = ()  # as in `Volume`
    # The fields by which a NIfTI file places its voxels, for results that must lie over it.
    forms: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    # A header equals only itself and its pickled copies, so a cache cannot outlive a search.
    reading: uuid.UUID = field(default_factory=uuid.uuid4, repr=False)

    def __post_init__(self) -> None:
        size = times(self.shape)
        if min(self.shape, default=1) < 1 or self.count < 1:
            raise Refused("it holds no voxels. Export it again.")
        if len(self.shape) < 3 or 1 in self.shape:
            raise NotAVolume(
                f"it is a 2-D image or a single slice ({size}), not a 3-D volume. "
                "Choose a scan with several slices."
            )
        if math.prod(map(int, self.shape)) > limits.MAX_VOXELS:
            raise Refused(
                f"its header claims {size} voxels, and the limit is {limits.MAX_VOXELS:,}. "
                "If the header is right, crop or downsample the scan."
            )
        if not spans_space(self.affine):
            raise Refused("its voxel size or orientation is zero or not a number. Mend its header.")


def spans_space(affine: np.ndarray) -> bool:
    """Whether `affine` is finite and gives three independent directions."""
    return bool(np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3)


def millimetres(unit: str) -> float:
    """The length of `unit` in mm, or 1 where it is not a unit of length."""
    return _MM_PER_UNIT.get(unit.strip().lower().removesuffix("s"), 1.0)


def missing_half(name: str) -> Refused:
    """The refusal of a header without its data, or the reverse."""
    return Refused(f"its other half, {name}, is missing. Put the two files in one folder.")


def data_files(header: Path, names: Sequence[str], wanted: int) -> list[Path]:
    """The files beside a header that hold its voxels, of which there must be so many."""
    if len(names) != wanted:
        raise Refused(
            f"its header does not name one file for each of its {wanted} slices. "
            "List them, or give a rising first, last and step."
        )
    for name in names:
        if not (header.parent / name).is_file():
            raise missing_half(name)
    return [header.parent / name for name in names]


def require_grey(dtype: np.dtype) -> None:
    """Refuse voxels that are not single real numbers."""
    if dtype.kind == "c":
        raise NotAVolume(COMPLEX)
    if dtype.names and dtype.names[:3] == ("R", "G", "B"):
        raise NotAVolume(COLOUR)
    if dtype.kind not in "biuf":
        raise NotAVolume("its values are not plain numbers. Choose a grey-valued scan.")


def require_bytes(path: Path, needed: int, deflated: bool = False) -> None:
    """Refuse a file that is too short for what its header claims."""
    size = path.stat().st_size
    if size * (_BEST_DEFLATION if deflated else 1) < needed:
        raise Refused(
            f"it is truncated: {path.name} has {size:,} bytes, too few for the voxels that its "
            "header claims. Copy or export it again."
        )


@contextmanager
def blamed_on(path: Path | str) -> Iterator[None]:
    """Turn whatever goes wrong in reading into an `InputError` that names `path`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for damaged files
        raise InputError(f"Cannot read {path}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, Refused):
        return str(error)
    if isinstance(error, FileNotFoundError):
        return "it does not exist, or is a link to nothing. Check the path."
    if isinstance(error, PermissionError):
        return "permission is denied. Ask for the right to read it."
    if isinstance(error, MemoryError):
        return "it does not fit in memory. Close other programs, or downsample the scan."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror.lower()}. Check the disk, and try again."
    detail = "".join(str(error).strip().splitlines()[-1:])[:200] or type(error).__name__
    return (
        f"it is damaged or truncated, or is not what its name says ({detail}). "
        "Copy or export it again."
    )
