"""The file formats. Each module has a `describe(path) -> Header`, and is imported when first met.

DICOM is known by content and comes as series of files, so it is not in the table.
"""

from importlib import import_module
from pathlib import Path

from .header import Header, Refused
from .suffixes import split_suffix

# Where one scan is there under two suffixes, the earlier is read.
_FORMATS = {
    "nifti": ".nii .nii.gz .nii.bz2 .hdr .hdr.gz .img .img.gz .mgz .mgh .mgh.gz "
    ".head .brik .brik.gz .brik.bz2",
    "minc": ".mnc .mnc.gz",
    "itk": ".nrrd .nhdr .mha .mhd",
    "tiff": ".tif .tiff .ome.tif .ome.tiff",
    "npy": ".npy",
}
SUFFIXES = {suffix: module for module, listed in _FORMATS.items() for suffix in listed.split()}


def describe(path: Path) -> Header:
    """Read the header of a file whose suffix is one of `SUFFIXES`."""
    with path.open("rb") as stream:
        if not stream.read(1):
            raise Refused("it is empty. Copy or export it again.")
    module = SUFFIXES[split_suffix(path.name)[1]]
    return import_module(f".{module}", __name__).describe(path)
