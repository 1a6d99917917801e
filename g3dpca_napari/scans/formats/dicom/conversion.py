"""Have dcm2niix decode a series, and place its slices where their own headers say."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import dcm2niix
import numpy as np
import pydicom
from nibabel.affines import from_matvec
from nibabel.orientations import apply_orientation, io_orientation

from .. import nifti
from ..header import Refused
from .regrid import regrid

_OPTIONS = (
    *("-g", "i"),  # ignore the user's saved defaults
    *("-b", "n"),  # write no sidecar
    *("-m", "y"),  # the files are already known to be one series
    *("-p", "n"),  # scale Philips' values as the standard says
    *("-x", "i"),  # keep the slices as the third axis
    *("-z", "n"),
    *("-f", "volume"),
)
_SECONDS = 900
_FAILED = (
    "dcm2niix could not make a whole volume of it. A file may be damaged, or in a rare encoding. "
    "Export the series again, uncompressed."
)


def convert(
    files: Sequence[Path],
    compressed: bool,
    frame: np.ndarray,
    corners: np.ndarray | None,
    count: int,
    padding: float | None,
    indices: Sequence[int],
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield some of a series' `count` volumes. `frame` and `corners` are as in `regrid`."""
    with tempfile.TemporaryDirectory(prefix="g3dpca-") as scratch:
        # Copies set the series apart from its neighbours, under names that any system can pass on.
        for number, file in enumerate(files):
            if compressed:
                _require_pixels(file)
            shutil.copyfile(file, Path(scratch, f"{number:06d}.dcm"))
        # What it prints can quote the headers, so none of it is kept.
        result = subprocess.run(
            [dcm2niix.bin, *_OPTIONS, "-o", ".", "."],
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        # Its own corrections for tilt and uneven gaps are not used: they misplace the anatomy.
        outputs = [
            nifti.describe(path)
            for path in sorted(Path(scratch).glob("*.nii"), key=lambda p: (len(p.name), p.name))
            if "_Tilt" not in path.name and "_Eq" not in path.name
        ]
        if result.returncode or sum(output.count for output in outputs) != count:
            raise Refused(_FAILED)
        start = 0
        for output in outputs:
            if corners is not None and output.shape[2] != len(corners):
                raise Refused(_FAILED)
            wanted = [i - start for i in indices if 0 <= i - start < output.count]
            for data, affine in output.load(wanted):
                if corners is None:
                    yield data, affine
                else:
                    yield regrid(_along(frame, data, affine), frame, corners, padding)
            start += output.count


def _along(frame: np.ndarray, data: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """Undo dcm2niix's flips. Only its directions are used: its origin is off for some tilts."""
    return apply_orientation(
        data, io_orientation(from_matvec(np.linalg.solve(frame, affine[:3, :3])))
    )


def _require_pixels(file: Path) -> None:
    """Decoders make what they can of a compressed slice that ends early, so look for its end."""
    try:
        whole = "PixelData" in pydicom.dcmread(file, force=True, specific_tags=["PixelData"])
    except EOFError:
        whole = False
    if not whole:
        raise Refused(f"its file {file.name} is truncated. Copy or export the series again.")
