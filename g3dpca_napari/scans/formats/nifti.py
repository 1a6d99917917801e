"""NIfTI and its relatives, Analyze, MGH and AFNI, through nibabel."""

import bz2
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import nibabel as nib
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.brikhead import AFNIImage
from nibabel.fileholders import FileHolder
from zlib_ng import gzip_ng

from . import OTHER_HALVES
from .header import (
    COLOUR,
    Header,
    NotAVolume,
    Refused,
    Stray,
    missing_half,
    require_bytes,
    require_grey,
    spans_space,
)
from .suffixes import partner, split_suffix
from .tags import OUR_MARK, Tags

_SLAB_VOXELS = 1 << 18  # inflated, scaled and converted while still in the processor's cache
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
_CALIBRATED_INTENTS = (*range(2, 25), 1001)  # statistics, and estimates of a parameter
_LABEL_INTENTS = (1002, 1003)
_COLOUR_INTENTS = (2003, 2004)
_CIFTI_INTENTS = range(3000, 3100)
_QUATERNION = ("quatern_b", "quatern_c", "quatern_d")
_FORMS = (
    *("pixdim", "xyzt_units", "qform_code", "sform_code", *_QUATERNION),
    *(f"{field}_{axis}" for field in ("qoffset", "srow") for axis in "xyz"),
)


def describe(path: Path) -> Header:
    """Read the header of `path`, which may be either half of a pair."""
    files = _files(path)
    with _opened(files) as image:
        proxy, shape = image.dataobj, tuple(map(int, image.shape))
        intent = int(image.header["intent_code"]) if isinstance(image, nib.Nifti1Pair) else 0
        if intent in _CIFTI_INTENTS:
            raise Stray(
                "it is a CIFTI file (a connectivity matrix or surface data), not a volume. "
                "Choose a 3-D scan."
            )
        if intent in _COLOUR_INTENTS:
            raise NotAVolume(COLOUR)
        require_grey(proxy.dtype)
        affine, oriented = _geometry(image, "mat" in files)
        is_nifti = isinstance(image, nib.Nifti1Pair)
        ours = is_nifti and image.header["descrip"].item().startswith(OUR_MARK.encode())
        header = Header(
            tuple(dict.fromkeys(files.values())),
            shape[:3],
            affine,
            partial(_load, files, affine),
            count=math.prod(shape[3:]),
            oriented=oriented,
            labels=intent in _LABEL_INTENTS,
            tags=Tags(calibrated=intent in _CALIBRATED_INTENTS, ours=ours),
            remarks=_remarks(image),
            forms={field: image.header[field] for field in _FORMS if is_nifti},
        )
    needed = proxy.offset + math.prod(shape) * proxy.dtype.itemsize
    if _opener(files["image"]) is not bz2.open:
        require_bytes(files["image"], needed, deflated=_opener(files["image"]) is not open)
    return header


def _files(path: Path) -> dict[str, Path]:
    """The files of one image, under nibabel's names for their roles."""
    suffix = split_suffix(path.name)[1]
    if headers := [header for header, data in OTHER_HALVES.items() if suffix in data]:
        return _files(_required_partner(path, headers))
    if suffix not in OTHER_HALVES:
        return {"image": path}
    files = {"header": path, "image": _required_partner(path, OTHER_HALVES[suffix])}
    # SPM keeps an Analyze file's orientation in MATLAB's format. FSL's .mat files are text.
    if (matrix := partner(path, [".mat"])) and _is_binary(matrix):
        files["mat"] = matrix
    return files


def _is_binary(path: Path) -> bool:
    with path.open("rb") as stream:
        return b"\0" in stream.read(128)


def _required_partner(path: Path, suffixes: Sequence[str]) -> Path:
    if found := partner(path, suffixes):
        return found
    raise missing_half(split_suffix(path.name)[0] + suffixes[0])


def _opener(path: Path) -> Any:
    """Browsers and scripts unpack a file and keep its name, so its first bytes decide."""
    suffix = path.suffix.lower()
    if suffix not in (".gz", ".mgz", ".nii"):  # bare voxels may start with anything
        return bz2.open if suffix == ".bz2" else open
    with path.open("rb") as stream:
        # zlib-ng inflates scans about six times faster than the standard library.
        return gzip_ng.open if stream.read(2) == b"\x1f\x8b" else open


@contextmanager
def _opened(files: dict[str, Path]) -> Iterator[Any]:
    with ExitStack() as stack:
        streams = {
            role: stack.enter_context(_opener(path)(path, "rb")) for role, path in files.items()
        }
        role = "header" if "header" in files else "image"
        image_class = _image_class(split_suffix(files[role].name)[1], streams[role])
        if issubclass(image_class, nib.Nifti1Pair):
            header = _mended(image_class.header_class, streams[role])
            yield image_class(ArrayProxy(streams["image"], header, mmap=False), None, header)
            return
        if image_class is AFNIImage:
            streams["header"] = stack.enter_context(files["header"].open(encoding="latin-1"))
        holders = {role: FileHolder(fileobj=stream) for role, stream in streams.items()}
        if image_class is nib.Spm2AnalyzeImage and "mat" not in files:
            image_class = _AnalyzeAlone
        yield image_class.from_file_map(holders, mmap=False)


def _mended(header_class: Any, stream: IO[bytes]) -> Any:
    """A NIfTI header as the standard's own library takes it, which is more lenient than nibabel."""
    header = header_class(stream.read(header_class.sizeof_hdr), check=False)
    if header.is_single:
        header["vox_offset"] = max(header["vox_offset"], header.single_vox_offset)
    header["dim"][4:] = np.maximum(header["dim"][4:], 1)
    if not np.isfinite(header["scl_inter"]):
        header["scl_inter"] = 0
    length = math.hypot(*(header[field] for field in _QUATERNION))
    for field in _QUATERNION if length > 1 else ():
        header[field] = header[field] / length
    header.check_fix()
    return header


class _AnalyzeAlone(nib.AnalyzeImage):
    """Analyze with SPM's scaling and origin, but no `.mat` file."""

    header_class = nib.Spm2AnalyzeHeader


def _image_class(suffix: str, stream: IO[bytes]) -> Any:
    if suffix == ".head":
        return AFNIImage
    if suffix.startswith(".mg"):
        return nib.MGHImage
    candidates: tuple[Any, ...] = (nib.Nifti1Image, nib.Nifti2Image)
    if suffix in OTHER_HALVES:
        candidates = (nib.Nifti1Pair, nib.Nifti2Pair, nib.Spm2AnalyzeImage)
    start = stream.read(nib.Nifti2Header.sizeof_hdr)
    stream.seek(0)
    for candidate in candidates:
        if candidate.header_class.may_contain_header(start):
            return candidate
    raise Refused(
        "it has no NIfTI or Analyze header, so it is damaged or is not what its name says. "
        "Copy or export it again."
    )


def _geometry(image: Any, has_matrix: bool) -> tuple[np.ndarray, bool]:
    """The affine in mm, and whether it can be trusted for left and right."""
    header = image.header
    if isinstance(image, nib.MGHImage):
        return np.array(image.affine, float), _has_good_ras_flag(image)
    if isinstance(image, AFNIImage):
        return np.array(image.affine, float), True
    if not isinstance(image, nib.Nifti1Pair):
        return np.array(image.affine, float), has_matrix
    mm = _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    to_mm = np.diag([mm, mm, mm, 1.0])
    for form in (header.get_sform, header.get_qform):
        affine, code = form(coded=True)
        if code and spans_space(affine):
            return to_mm @ affine, True
    return to_mm @ header.get_base_affine(), False


def _has_good_ras_flag(image: Any) -> bool:
    """Where an MGH file states no orientation, nibabel makes one up and sets the flag."""
    stream = image.dataobj.file_like
    stream.seek(image.header.template_dtype.fields["goodRASFlag"][1])
    return any(stream.read(2))


def _remarks(image: Any) -> tuple[str, ...]:
    header = image.header
    if isinstance(image, nib.Nifti1Pair) and header["sform_code"] and header["qform_code"]:
        qform_handedness = header["pixdim"][0]
        if np.linalg.det(header.get_sform()) * qform_handedness < 0:
            return ("Its sform and qform disagree on left and right. The sform was used.",)
    return ()


def _load(
    files: dict[str, Path], affine: np.ndarray, indices: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    with _opened(files) as image:
        nx, ny, nz, *rest = map(int, image.shape)
        step = max(1, _SLAB_VOXELS // (nx * ny))
        for index in indices:
            frame = tuple(map(int, np.unravel_index(index, rest, order="F"))) if rest else ()
            data = np.empty((nx, ny, nz), np.float32, order="F")
            for z in range(0, nz, step):
                slab = (slice(None), slice(None), slice(z, min(z + step, nz)))
                data[slab] = image.dataobj[slab + frame]
            yield data, affine
        # A compressed file's checksum is only tested at its end.
        is_compressed = _opener(files["image"]) is not open
        while is_compressed and image.dataobj.file_like.read(1 << 20):
            pass
