"""Name what is there when none of it can be read, and the way out."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from ...wording import counted, some_of
from ..formats.suffixes import split_suffix

_UNPACK, _CONVERT = "Unpack them first.", "Convert them to NIfTI first"
# What such files are, and the way out, by their suffixes or whole names.
_KNOWN = {
    ".zip": ("zip archives", _UNPACK),
    ".tar .tgz .tar.gz .tar.bz2 .7z .rar .xz .zst .iso": ("archives", _UNPACK),
    "2dseq": ("Bruker scans", f"{_CONVERT}, as with BrkRaw or Bru2Nii."),
    ".v .ecat": ("ECAT scans", f"{_CONVERT}, as with dcm2niix."),
    ".png .jpg .jpeg .bmp": ("2-D pictures", "Save each scan's slices as one TIFF stack first."),
    ".mat .h5 .hdf5 .npz .vtk .vti .gipl": ("arrays in a format that is not read", f"{_CONVERT}."),
}
_BY_SUFFIX = {suffix: told for suffixes, told in _KNOWN.items() for suffix in suffixes.split()}


def way_out(files: Collection[Path]) -> str:
    """Sentences on the commonest sort of these files that could hold scans, if there is one."""
    for suffix, count in _suffixes(files).most_common():
        is_packed = suffix.endswith((".gz", ".bz2"))
        if told := _BY_SUFFIX.get(suffix, ("compressed files", _UNPACK) if is_packed else None):
            return f"It holds {told[0]} ({counted(count, f'{suffix} file')}). {told[1]}"
    return ""


def what_is_there(files: Collection[Path]) -> str:
    if advice := way_out(files):
        return advice
    sorts = some_of([suffix or "no ending" for suffix, _ in _suffixes(files).most_common()])
    held = f"It holds {counted(len(files), 'other file')} ({sorts}). " if files else ""
    return f"{held}Choose a folder that holds 3-D scans, such as NIfTI files or DICOM series."


def _suffixes(files: Collection[Path]) -> Counter[str]:
    return Counter(
        path.name if path.name in _BY_SUFFIX else split_suffix(path.name)[1] for path in files
    )
