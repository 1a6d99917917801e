"""MetaImage, as ITK reads it. Its own reader cannot open a path with accents on Windows."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from zlib_ng import zlib_ng

from .header import (
    COLOUR,
    LPS_TO_RAS,
    Header,
    NotAVolume,
    Refused,
    data_files,
    millimetres,
    require_bytes,
)
from .tags import Tags

Fields = dict[str, str]

_DATA_FILE = re.compile(rb"^\s*ElementDataFile *= *(.*?)\s*?(\n|\Z)", re.MULTILINE)
_NUMBERED = re.compile(r"(.*%\d*d\S*)((?: +-?\d+){0,3})")
_SYNONYMS = {
    **dict.fromkeys(("Position", "Origin"), "Offset"),
    **dict.fromkeys(("Orientation", "Rotation"), "TransformMatrix"),
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}
_TYPES = {"CHAR": "i1", "SHORT": "i2", "INT": "i4", "LONG": "i4", "LONG_LONG": "i8"}
_TYPES |= {f"U{name}": code.replace("i", "u") for name, code in _TYPES.items()}
_TYPES |= {"FLOAT": "f4", "DOUBLE": "f8"}
# NM may be PET or SPECT.
_TAGS = {"MET_MOD_CT": Tags(modality="CT"), "MET_MOD_NM": Tags(calibrated=True)}


def describe(path: Path) -> Header:
    """Read the header of a `.mha` or `.mhd` file."""
    with path.open("rb") as stream:
        start = stream.read(1 << 18)
    if not (last_line := _DATA_FILE.search(start)):
        raise Refused(
            "it has no MetaImage header, so it is damaged or is not what its name says. "
            "Copy or export it again."
        )
    text, rest = (
        part.decode("utf-8-sig", "replace")
        for part in (start[: last_line.end()], start[last_line.end() :])
    )
    pairs = (map(str.strip, line.split("=", 1)) for line in text.splitlines() if "=" in line)
    fields = {_SYNONYMS.get(key, key): value for key, value in pairs}
    size, channels = _size(fields)
    if channels in (3, 4) and _dtype(fields) == np.uint8:
        raise NotAVolume(COLOUR)
    files = _data_files(path, fields["ElementDataFile"], rest, size)
    sources = [(file, last_line.end() if file == path else 0) for file in files]
    affine = _affine(fields, len(size)) if len(size) >= 3 else np.eye(4)
    header = Header(
        tuple(dict.fromkeys([path, *files])),
        size[:3],
        affine,
        partial(_load, fields, sources, affine),
        count=math.prod(size[3:]) * channels,
        oriented="TransformMatrix" in fields,
        tags=_TAGS.get(fields.get("Modality", ""), Tags()),
    )
    for file in files:  # at least a byte a voxel
        require_bytes(file, math.prod(size) * channels // len(files), _is(fields, "CompressedData"))
    return header


def _is(fields: Fields, key: str, default: str = "False") -> bool:
    return fields.get(key, default)[:1] in ("T", "t", "1")


def _size(fields: Fields) -> tuple[tuple[int, ...], int]:
    """The length of each axis, and the number of channels."""
    lengths = tuple(map(int, fields["DimSize"].split()))[: int(fields["NDims"])]
    return lengths, int(fields.get("ElementNumberOfChannels", 1))


def _dtype(fields: Fields) -> np.dtype:
    code = _TYPES[fields["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")]
    return np.dtype((">" if _is(fields, "BinaryDataByteOrderMSB") else "<") + code)


def _affine(fields: Fields, axes: int) -> np.ndarray:
    def numbers(key: str, default: np.ndarray) -> np.ndarray:
        own = np.array(fields[key].split(), float) if key in fields else default
        return own.ravel()[: default.size].reshape(default.shape)

    spacing = numbers("ElementSpacing", numbers("ElementSize", np.ones(axes)))
    affine = np.eye(4)
    affine[:3, :3] = (numbers("TransformMatrix", np.eye(axes)).T * spacing)[:3, :3]
    affine[:3, 3] = numbers("Offset", np.zeros(axes))[:3]
    affine[:3] *= millimetres(fields.get("DistanceUnits", ""))
    return LPS_TO_RAS @ affine


def _data_files(path: Path, name: str, rest: str, size: Sequence[int]) -> list[Path]:
    """The files that hold the voxels. `rest` is what follows the line that gives their `name`."""
    if name.upper() == "LOCAL":
        return [path]
    names, wanted = [name], 1
    if name.startswith("LIST"):
        dimensions = re.search(r"\d", name)  # of each file, as in "LIST 2D"
        wanted = math.prod(size[int(dimensions[0]) if dimensions else -1 :])
        names = [line.strip() for line in rest.splitlines() if line.strip()][:wanted]
    elif numbered := _NUMBERED.fullmatch(name):
        names, wanted = _numbered(numbered[1], numbered[2].split(), size[-1]), size[-1]
    return data_files(path, names, wanted)


def _numbered(pattern: str, limits: list[str], slices: int) -> list[str]:
    """The files that ITK would open for a first, a last and a step, or for fewer of these."""
    given = list(map(int, limits))
    first = given[0] if given else 1
    last = given[1] if len(given) > 1 else first + slices - 1
    step = (last - first) // slices if len(given) == 2 else given[2] if given[2:] else 1
    return [pattern % n for n in range(first, last + 1, step)[: slices + 1]] if step > 0 else []


def _load(
    fields: Fields, sources: list[tuple[Path, int]], affine: np.ndarray, indices: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    size, channels = _size(fields)
    parts = [_stored(fields, *each, math.prod(size) * channels // len(sources)) for each in sources]
    data = (np.concatenate(parts) if parts[1:] else parts[0]).reshape(-1, *size[2::-1], channels)
    for index in indices:
        frame, channel = divmod(index, channels)
        values = np.array(data[frame, ..., channel].T, np.float32)
        values *= float(fields.get("ElementToIntensityFunctionSlope", 1)) or 1
        values += float(fields.get("ElementToIntensityFunctionOffset", 0))
        yield values, affine


def _stored(fields: Fields, path: Path, start: int, count: int) -> np.ndarray:
    """`count` numbers from one file, in which the header's text ends at `start`."""
    dtype, skipped = _dtype(fields), int(fields.get("HeaderSize", 0))
    length = count * dtype.itemsize
    with path.open("rb") as stream:
        stream.seek(*((-length, 2) if skipped < 0 else (skipped or start,)))
        if not _is(fields, "BinaryData", "True"):
            return np.array(stream.read().split()[:count], float)
        if not _is(fields, "CompressedData"):
            return np.frombuffer(stream.read(length), dtype, count)
        inflater = zlib_ng.decompressobj(wbits=32 + zlib_ng.MAX_WBITS)  # zlib or gzip
        content = inflater.decompress(stream.read(), length + 1)
    if not inflater.eof:
        raise EOFError("the compressed voxels do not end where they should")
    return np.frombuffer(content, dtype, count)
