"""What every format tells about a scan, and how a format refuses one."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ...errors import InputError
from .. import limits

# Yields the volumes with the given rising indices, each as a fresh array and its affine.
Loader: TypeAlias = Callable[[Sequence[int]], Iterator[tuple[np.ndarray, np.ndarray]]]

COLOUR = "it has colour pixels (RGB). Convert it to grey values first."
COMPLEX = "it has complex values. Save their magnitude instead."


class Refused(Exception):
    """The cause and the way out, worded to follow "Cannot read FILE: "."""


class NotAVolume(Refused):
    """A sound file of another sort, such as a picture or a table."""


@dataclass(frozen=True, eq=False)
class Header:
    """A file or series that holds `count` volumes of one shape."""

    files: tuple[Path, ...]
    shape: tuple[int, ...]  # as stored
    affine: np.ndarray  # from stored indices to RAS mm
    load: Loader
    count: int = 1
    oriented: bool = True  # False where nothing tells left from right
    modality: str = ""  # in DICOM's terms, such as "CT"
    labels: bool = False  # declared to be a label map
    unit: str = ""
    padding: float | None = None

    def __post_init__(self) -> None:
        size = "×".join(map(str, self.shape))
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


def require_grey(dtype: np.dtype) -> None:
    """Refuse voxels that are not single real numbers."""
    if dtype.kind == "c":
        raise NotAVolume(COMPLEX)
    if dtype.names and dtype.names[:3] == ("R", "G", "B"):
        raise NotAVolume(COLOUR)
    if dtype.kind not in "biuf":
        raise NotAVolume("its values are not plain numbers. Choose a grey-valued scan.")


def require_bytes(path: Path, needed: int) -> None:
    """Refuse a file that is too short for what its header claims."""
    size = path.stat().st_size
    if size < needed:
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
    detail = str(error).strip().rpartition("\n")[2][:200] or type(error).__name__
    return (
        f"it is damaged or truncated, or is not what its name says ({detail}). "
        "Copy or export it again."
    )
