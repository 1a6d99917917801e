"""Mosaics and nuclear-medicine files, whose slices only dcm2niix knows how to place."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import dcm2niix
import numpy as np

from .. import nifti
from ..header import Refused

_OPTIONS = (
    *("-g", "i"),  # ignore the user's saved defaults
    *("-b", "n"),  # write no sidecar
    *("-p", "n"),  # scale Philips' values as the standard says
    *("-z", "n"),
    *("-f", "volume"),
)
_SECONDS = 300


def unpack(
    files: Sequence[Path], indices: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the volumes in some of `files`, which hold one each."""
    for index in indices:
        with tempfile.TemporaryDirectory(prefix="g3dpca-") as scratch:
            # A copy sets the file apart from its neighbours, under a name that any system can pass.
            shutil.copyfile(files[index], Path(scratch, "packed.dcm"))
            # What it prints can quote the header, so none of it is kept.
            result = subprocess.run(
                [dcm2niix.bin, *_OPTIONS, "-o", ".", "."],
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            outputs = [nifti.describe(path) for path in Path(scratch).glob("*.nii")]
            if result.returncode or [output.count for output in outputs] != [1]:
                raise Refused(
                    f"dcm2niix could not make one volume of its file {files[index].name}. "
                    "Export the series again, or convert it to NIfTI."
                )
            yield from outputs[0].load([0])
