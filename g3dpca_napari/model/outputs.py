"""The files that applying a model writes."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import InputError
from ..files import require_no_input, require_writable, writing_to, written_whole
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
    require_no_input(present, inputs)
    if present and not overwrite:
        more = f" and {len(present) - 1} more of the results" if len(present) > 1 else ""
        raise OutputExists(
            f"{folder} already holds {present[0].name}{more}. Choose another folder, or "
            "overwrite them."
        )
    require_writable(folder)
    for path in present if os.name == "nt" else ():  # which replaces no file that is open
        with writing_to(path):
            path.open("r+b").close()


def write_volume(
    path: Path,
    data: np.ndarray,
    affine: np.ndarray,
    oriented: bool,
    forms: Mapping[str, Any] | None = None,
    step: float | None = None,
) -> None:
    """Write NIfTI, compressed if `path` ends in .gz.

    `forms` are a scan's own fields, which place it in place of `affine`. With a `step`, `data` is
    whole numbers of that size.
    """
    import nibabel as nib
    from isal import igzip  # it packs three times as fast as zlib-ng, which unpacks faster

    image = nib.Nifti1Image(data if step else np.asarray(data, dtype=np.float32), None)
    header = image.header
    header["descrip"] = OUR_MARK  # so that it is never taken for a subject
    header.set_slope_inter(step or 1, 0)
    header.set_xyzt_units("mm")
    header.set_qform(affine)
    # A scan that claims no left and right gets results that claim none, where NIfTI can say so.
    is_implied = not oriented and np.allclose(header.get_base_affine(), affine, atol=1e-4)
    for set_form in (header.set_qform, header.set_sform):
        set_form(affine, "unknown" if is_implied else "aligned")
    for field, value in (forms or {}).items():
        header[field] = value
    with written_whole(path) as stream:
        if path.suffix.lower() == ".gz":
            with igzip.IGzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0) as compressed:
                image.to_stream(compressed)  # type: ignore[arg-type]
        else:
            image.to_stream(stream)  # type: ignore[arg-type]


def write_like_scan(
    path: Path, data: np.ndarray, placement: Placement, step: float | None = None
) -> None:
    """Write a volume on a scan's grid, stored and placed as the scan's file is.

    Programs choose differently between a NIfTI file's qform and sform, so both are kept.
    """
    from nibabel.orientations import (
        apply_orientation,
        inv_ornt_aff,
        io_orientation,
        ornt_transform,
    )

    affine = own = placement.grid.affine
    forms: Mapping[str, Any] = {}
    with suppress(Exception):  # DICOM has no one order of axes, and any lies in the right place
        header = describe(placement.files[0])
        own, forms = header.affine, header.forms
    turn = ornt_transform(io_orientation(affine), io_orientation(own))
    stored = affine @ inv_ornt_aff(turn, data.shape)
    write_volume(path, apply_orientation(data, turn), stored, placement.oriented, forms, step)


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

    def write_with(self, table: Path, write_table: Callable[[], object]) -> None:
        """Row n of each belongs to row n of the other, so both files are replaced or neither."""
        header = {"descr": "<f4", "fortran_order": False, "shape": (self._count, *self._ranks)}
        with ExitStack() as undo:
            with written_whole(self._path) as stream:
                np.lib.format.write_array_header_1_0(stream, header)
                self._spool.seek(0)
                shutil.copyfileobj(self._spool, stream)
                old = table.read_bytes() if table.is_file() else None
                write_table()
                undo.callback(_restore, table, old)
            undo.pop_all()

    def close(self) -> None:
        with suppress(OSError):
            self._spool.close()


def _restore(path: Path, content: bytes | None) -> None:
    if content is None:
        return path.unlink()
    with written_whole(path) as stream:
        stream.write(content)
    return None
