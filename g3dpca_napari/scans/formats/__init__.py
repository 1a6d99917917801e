"""The file formats. Each module has a `describe(path) -> Header`, and is imported when first met.

DICOM is known by content and comes as series of files, so it is not in the table.
"""

import stat
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from .header import Header, Refused
from .suffixes import split_suffix


class Format(NamedTuple):
    name: str
    module: str
    suffixes: str
    medical: bool = True  # False where other sorts of file share the suffixes


FORMATS = (
    Format("NIfTI", "nifti", ".nii .nii.gz .nii.bz2"),
    Format("Analyze", "nifti", ".hdr .hdr.gz .img .img.gz", medical=False),
    Format("MGZ", "nifti", ".mgz .mgh .mgh.gz"),
    Format("AFNI", "nifti", ".head .brik .brik.gz .brik.bz2", medical=False),
    Format("MINC", "minc", ".mnc .mnc.gz"),
    Format("PAR/REC", "parrec", ".par .rec", medical=False),
    Format("NRRD", "nrrd", ".nrrd .nhdr"),
    Format("MetaImage", "metaimage", ".mha .mhd"),
    Format("a TIFF stack", "tiff", ".tif .tiff .ome.tif .ome.tiff", medical=False),
    Format(".npy", "npy", ".npy", medical=False),
)
SUFFIXES = {suffix: each for each in FORMATS for suffix in each.suffixes.split()}
# The data files that may go with each sort of header file.
OTHER_HALVES = {
    ".hdr": (".img", ".img.gz"),
    ".hdr.gz": (".img.gz", ".img"),
    ".par": (".rec",),
    ".head": (".brik", ".brik.gz", ".brik.bz2"),
}


def describe(path: Path) -> Header:
    """Read the header of a file whose suffix is one of `SUFFIXES`."""
    require_file(path)
    module = SUFFIXES[split_suffix(path.name)[1]].module
    return import_module(f".{module}", __name__).describe(path)


def require_file(path: Path) -> None:
    """Refuse an empty file, and a pipe or device, which could be waited on for ever."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refused("it is not an ordinary file. Choose a scan.")
    if not status.st_size:
        raise Refused("it is empty. Copy or export it again.")
