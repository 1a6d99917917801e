"""NRRD, through pynrrd: ITK's reader ignores space units and misses a failed checksum."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np

from .header import COLOUR, COMPLEX, Header, NotAVolume, data_files, millimetres
from .tags import Tags
from .units import real_unit

_SIGNS_TO_RAS = {
    ("right-anterior-superior", "ras"): (1, 1, 1),
    ("left-anterior-superior", "las"): (-1, 1, 1),
    ("left-posterior-superior", "lps"): (-1, -1, 1),
}
_SEVERAL = re.compile(r"(?:LIST|(.*%\d*d\S*) +(-?\d+) +(-?\d+) +(-?\d+))(?: +(\d))?")
_SPATIAL_KINDS = ("domain", "space", "???", "none")


def describe(path: Path) -> Header:
    """Read the header of a `.nrrd` or `.nhdr` file."""
    with path.open("rb") as stream:
        fields = _fields(stream)
    kinds = " ".join(fields.get("kinds", [])).lower()
    # ITK writes colour as vectors of three or four bytes.
    in_bytes = fields["type"] in ("uchar", "unsigned char", "uint8", "uint8_t")
    if "color" in kinds or (
        in_bytes and kinds.startswith("vector") and fields["sizes"][0] in (3, 4)
    ):
        raise NotAVolume(COLOUR)
    if "complex" in kinds:
        raise NotAVolume(COMPLEX)
    files = (path, *_data_files(path, fields))
    axes = _spatial_axes(fields)
    sizes = fields["sizes"].tolist()
    affine, oriented = _geometry(fields, axes) if len(axes) == 3 else (np.eye(4), False)
    return Header(
        files,
        tuple(sizes[axis] for axis in axes),
        affine,
        partial(_load, path),
        count=math.prod(size for axis, size in enumerate(sizes) if axis not in axes),
        oriented=oriented,
        labels="Segment0_ID" in fields,  # a 3D Slicer segmentation
        tags=Tags(unit=real_unit(fields.get("sample units", "").strip('"'))),
    )


def _fields(stream: BinaryIO) -> dict[str, Any]:
    """Given bytes, pynrrd drops the accents from a data file's name."""
    lines = (line.decode("utf-8-sig", "replace").strip() for line in stream)
    own, listed = [], []
    for line in takewhile(bool, lines):
        own.append(line)
        if re.match("data ?file: *LIST", line):
            listed = list(filter(None, lines))
    fields = nrrd.read_header(own)
    return fields | {"data file": fields.pop("datafile", fields.get("data file")), "list": listed}


def _data_files(path: Path, fields: dict[str, Any]) -> list[Path]:
    """None, one, a list or a numbered run. pynrrd knows only the first two."""
    if not (name := fields["data file"]):
        return []
    if not (several := _SEVERAL.fullmatch(name)):
        return data_files(path, [name], 1)
    pattern, *limits, dimensions = several.groups()
    wanted = math.prod(fields["sizes"].tolist()[int(dimensions or -1) :])
    names = fields["list"]
    if pattern:
        first, last, step = map(int, limits)
        numbers = range(first, last + (1 if step > 0 else -1), step)
        names = [pattern % number for number in numbers[: max(wanted, fields["sizes"][-1]) + 1]]
    are_slabs = wanted == 1 and names and not fields["sizes"][-1] % len(names)
    return data_files(path, names, len(names) if are_slabs else wanted)


def _spatial_axes(fields: dict[str, Any]) -> list[int]:
    """The axes that run through space, as against a list of volumes."""
    if "space directions" in fields:
        spatial = [np.nan_to_num(row[:3]).any() for row in fields["space directions"]]
    else:
        kinds = fields.get("kinds", ["domain"] * fields["dimension"])
        spatial = [kind.lower() in _SPATIAL_KINDS for kind in kinds]
    return np.flatnonzero(spatial)[:3].tolist()


def _geometry(fields: dict[str, Any], axes: list[int]) -> tuple[np.ndarray, bool]:
    affine = np.eye(4)
    affine[:3, 3] = np.nan_to_num(fields.get("space origin", np.zeros(3))[:3])
    if "space directions" in fields:
        affine[:3, :3] = np.transpose([fields["space directions"][axis][:3] for axis in axes])
    elif "spacings" in fields:
        affine[:3, :3] = np.diag(np.nan_to_num(fields["spacings"][axes], nan=1))
    if "space units" in fields:
        affine[:3] *= [[millimetres(unit)] for unit in fields["space units"][:3]]
    elif "units" in fields:
        affine[:3, :3] *= [millimetres(fields["units"][axis]) for axis in axes]
    space = fields.get("space", "").lower()
    signs = next((s for names, s in _SIGNS_TO_RAS.items() if space.startswith(names)), None)
    # With no anatomical space the convention is ITK's, which wrote most such files.
    return np.diag([*(signs or (-1, -1, 1)), 1]) @ affine, bool(
        signs and "space directions" in fields
    )


def _load(path: Path, indices: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    with path.open("rb") as stream:
        fields = _fields(stream)
        files: list[Any] = [str(each) for each in _data_files(path, fields)] or [None]
        flat = {"dimension": 1, "sizes": np.array([fields["sizes"].prod() // len(files)])}
        parts = [
            nrrd.read_data(fields | flat | {"data file": each}, stream, str(path)) for each in files
        ]
    data = (np.concatenate(parts) if parts[1:] else parts[0]).reshape(fields["sizes"], order="F")
    axes = _spatial_axes(fields)
    affine, _ = _geometry(fields, axes)
    data = np.moveaxis(data, axes, range(3))
    for index in indices:
        frame: Any = np.unravel_index(index, data.shape[3:], order="F") if data.ndim > 3 else ()
        yield np.array(data[(..., *frame)], np.float32), affine
