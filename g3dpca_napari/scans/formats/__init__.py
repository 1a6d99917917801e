"""The file formats. Each module has a `describe(path) -> Header`, and is imported when first met.

DICOM is known by content and comes as series of files, so it is not in the table.
"""

import stat
from importlib import import_module
from pathlib import Path

from .header import Header, Refused
from .suffixes import split_suffix

_FORMATS = {
    "nifti": ".nii .nii.gz .nii.bz2 .hdr .hdr.gz .img .img.gz .mgz .mgh .mgh.gz "
    ".head .brik .brik.gz .brik.bz2",
    "minc": ".mnc .mnc.gz",
    "nrrd": ".nrrd .nhdr",
    "metaimage": ".mha .mhd",
    "tiff": ".tif .tiff .ome.tif .ome.tiff",
    "npy": ".npy",
}
SUFFIXES = {suffix: module for module, listed in _FORMATS.items() for suffix in listed.split()}
# The data files that may go with each sort of header file.
OTHER_HALVES = {
    ".hdr": (".img", ".img.gz"),
    ".hdr.gz": (".img.gz", ".img"),
    ".head": (".brik", ".brik.gz", ".brik.bz2"),
}


def describe(path: Path) -> Header:
    """Read the header of a file whose suffix is one of `SUFFIXES`."""
    require_file(path)
    module = SUFFIXES[split_suffix(path.name)[1]]
    return import_module(f".{module}", __name__).describe(path)


def require_file(path: Path) -> None:
    """Refuse an empty file, and a pipe or device, which could be waited on for ever."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refused("it is not an ordinary file. Choose a scan.")
    if not status.st_size:
        raise Refused("it is empty. Copy or export it again.")
