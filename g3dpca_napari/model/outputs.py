"""The files that applying a model writes."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import InputError
from ..files import writing_to, written_whole
from ..scans import OUR_MARK, Placement, describe

TABLE = "results.csv"
CORES = "cores.npy"
LONGEST_STEM = 200  # bytes, which leaves room for the ending within any file system's limit


class OutputExists(InputError):
    """Results are already there, and `overwrite` was not asked for."""


def stems_for(names: Iterable[str]) -> dict[str, str]:
    """A start of a file name for each subject, legal and distinct on any file system."""
    stems: dict[str, str] = {}
    taken = set()
    for name in names:
        legal = re.sub(r'^\.|[<>:"/\\|?*\x00-\x1f]', "_", name)
        stem = first = legal.encode(errors="replace")[:LONGEST_STEM].decode(errors="ignore")
        number = 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{first}-{number}"
        taken.add(stem.casefold())
        stems[name] = stem
    return stems


def claim(folder: Path, outputs: Sequence[Path], inputs: Iterable[Path], overwrite: bool) -> None:
    """Make sure, before any slow work, that `outputs` may and can be written."""
    present = [path for path in outputs if os.path.lexists(path)]
    if present:
        protected = {_identity(path) for path in inputs} - {None}
        for path in present:
            if _identity(path) in protected:
                raise InputError(
                    f"{path} is one of the scans, and would be overwritten. Choose another folder."
                )
        if not overwrite:
            more = f" and {len(present) - 1} more of the results" if len(present) > 1 else ""
            raise OutputExists(
                f"{folder} already holds {present[0].name}{more}. Choose another folder, or "
                "overwrite them."
            )
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def write_volume(path: Path, data: np.ndarray, affine: np.ndarray, oriented: bool) -> None:
    """Write NIfTI in millimetres, compressed if `path` ends in .gz."""
    import nibabel as nib
    from zlib_ng import gzip_ng

    image = nib.Nifti1Image(np.asarray(data, dtype=np.float32), affine)
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = OUR_MARK  # so that it is never taken for a subject
    # A scan that claims no left and right gets results that claim none, where NIfTI can say so.
    is_implied = not oriented and np.allclose(image.header.get_base_affine(), affine, atol=1e-4)
    code = "unknown" if is_implied else "aligned"
    image.set_qform(affine, code)
    image.set_sform(affine, code)
    with written_whole(path) as stream:
        if path.suffix.lower() != ".gz":
            return image.to_stream(stream)  # type: ignore[arg-type]
        with gzip_ng.GzipNGFile("", "wb", compresslevel=2, fileobj=stream, mtime=0) as compressed:
            return image.to_stream(compressed)


def write_like_scan(path: Path, data: np.ndarray, placement: Placement) -> None:
    """Write a volume on a scan's grid, with its axes in the order that the scan's file has."""
    from nibabel.orientations import (
        apply_orientation,
        inv_ornt_aff,
        io_orientation,
        ornt_transform,
    )

    affine = placement.grid.affine
    turn = ornt_transform(io_orientation(affine), io_orientation(_stored_affine(placement)))
    stored = affine @ inv_ornt_aff(turn, data.shape)
    write_volume(path, apply_orientation(data, turn), stored, placement.oriented)


class CoreFile:
    """Cores, which wait in a nameless file so that neither memory nor a kill leaves a trace."""

    def __init__(self, path: Path, ranks: tuple[int, ...]) -> None:
        self._path, self._ranks, self._count = path, ranks, 0
        with writing_to(path):
            self._spool: IO[bytes] = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115

    def append(self, core: np.ndarray | None) -> None:
        """Add a row, which is NaN where there is no core."""
        row = np.full(self._ranks, np.nan) if core is None else core
        with writing_to(self._path):
            self._spool.write(np.ascontiguousarray(row, dtype="<f4").data)
        self._count += 1

    def write(self) -> None:
        header = {"descr": "<f4", "fortran_order": False, "shape": (self._count, *self._ranks)}
        with written_whole(self._path) as stream:
            np.lib.format.write_array_header_1_0(stream, header)
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, stream)

    def close(self) -> None:
        with suppress(OSError):
            self._spool.close()


def _stored_affine(placement: Placement) -> np.ndarray:
    """The affine as the scan's file has it. DICOM has no one order of axes, and gets RAS."""
    with suppress(Exception):  # any order of axes lies in the right place
        return describe(placement.files[0]).affine
    return placement.grid.affine


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None
