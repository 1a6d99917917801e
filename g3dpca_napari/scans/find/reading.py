"""Read one volume, and tell quickly whether a path holds one."""

import os
import warnings
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ...progress import finish
from .. import formats
from ..formats import dicom
from ..formats.suffixes import split_suffix
from ..options import checked_index
from ..volume import Volume
from .clues import gather, stated_person
from .entries import read_entries
from .entry import Entry
from .listing import AmbiguousVolume
from .rows import scan_of
from .screening import without_false_ct
from .search import Search, absolute, files_beside


def read_volume(path: str | os.PathLike[str], *, index: int | None = None) -> Volume:
    """Read a file or a DICOM series as float32, with axes x, y, z in RAS order.

    NaN and infinity become 0.

    Args:
        path: A file, or a series' folder or any one of its slices.
        index: Which volume, from 0, where there are several.

    Returns:
        A volume, with the `unit`, `kind` and `person` that its header, sidecar and name tell.

    Example:
        >>> import nibabel
        >>> nibabel.Nifti1Image(cohort[0], cohort.affine).to_filename("sub-01_T1w.nii")
        >>> g3d.read_volume("sub-01_T1w.nii").kind
        'T1w'
    """
    index = checked_index(index)
    entry = only_entry(absolute(path))
    if error := entry.error or entry.index_error(index):
        raise error
    assert entry.header
    if index is None and (count := entry.count) > 1:
        raise AmbiguousVolume(
            f"{entry.label} holds {count} volumes. Choose one with `index`, from 0 to {count - 1}.",
            count,
        )
    [clues] = finish(without_false_ct(gather([entry])))
    scan = scan_of(clues, index or 0, entry.stem or entry.path.name, None, frame=False)
    kind = clues.contrast.name if clues.contrast else ""
    volume = replace(scan, kind=kind, person=stated_person(entry)).volume()
    if volume.remarks:
        warnings.warn(f"{entry.label}: {' '.join(volume.remarks)}", stacklevel=2)
    return volume


def can_read(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a scan's file, judged at a glance.

    A damaged file of a medical format counts, so that reading it can say what is wrong.
    """
    try:
        path = absolute(path)
        if path.is_dir():
            return False
        if _is_slice_among_others(path):
            return True
        known = formats.SUFFIXES.get(split_suffix(path.name)[1])
        entry = only_entry(path)
        return bool(entry.header or (known and known.medical and path.is_file() and not entry.flat))
    except InputError, OSError:
        return False


def only_entry(path: Path) -> Entry:
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where permission is denied)
        entries = finish(read_entries({path: True}))
        if not entries:
            raise InputError(
                f"{path} is a DICOM file with no image in it. Choose a series' folder."
            )
        return entries[0]
    search = Search()
    finish(search.add([path]))
    entries = [
        entry
        for entry in finish(read_entries(search.files))
        if entry.series or split_suffix(entry.path.name)[1] not in formats.SUFFIXES
    ]
    entries = [entry for entry in entries if not entry.flat] or entries[:1]
    if len(entries) == 1:
        return entries[0]
    if damaged := next((entry for entry in entries if not entry.series), None):
        return damaged
    raise InputError(
        f"{path} holds {len(entries) or 'no'} DICOM series. Choose a file or one series' folder, "
        "or read many scans with `load_cohort`."
    )


def _is_slice_among_others(path: Path) -> bool:
    if not (path.is_file() and dicom.is_dicom(path)):
        return False
    found = finish(read_entries({path: False}))  # as if not chosen, to leave its series unread
    is_slice = any(entry.series and entry.series.is_one_slice for entry in found)
    return is_slice and any(dicom.is_dicom(each) for each in files_beside(path) if each != path)
