"""Philips' PAR/REC, through nibabel."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.parrec import PARRECArrayProxy, PARRECHeader

from .header import Header, missing_half, require_bytes
from .suffixes import partner, split_suffix
from .tags import Tags

_MIXED = "Its file holds several echoes or sorts of image, and only the first sort was read."


def describe(path: Path) -> Header:
    """Read the header of `path`, which may be either half of the pair."""
    files = []
    for suffix in (".par", ".rec"):
        if not (found := partner(path, [suffix])):
            raise missing_half(split_suffix(path.name)[0] + suffix.upper())
        files.append(found)
    header = _header(files[0])
    require_bytes(files[1], int(np.prod(header.get_rec_shape())) * header.get_data_dtype().itemsize)
    shape, labels = header.get_data_shape(), header.get_volume_labels()
    first = np.ones(shape[3:] or 1, bool)
    for label in {"image_type_mr", "echo number", "scanning sequence"} & set(labels):
        first &= labels[label] == labels[label][0]  # magnitude sorts before phase
    affine = header.get_affine(origin="scanner")
    return Header(
        tuple(files),
        shape[:3],
        affine,
        partial(_load, files[0], files[1], affine, np.flatnonzero(first).tolist()),
        count=int(first.sum()),
        tags=Tags(modality="MR", description=header.general_info["protocol_name"]),
        remarks=() if first.all() else (_MIXED,),
    )


def _header(path: Path) -> Any:
    with path.open(encoding="latin-1") as stream:
        return PARRECHeader.from_fileobj(stream, strict_sort=True)


def _load(
    header: Path, voxels: Path, affine: np.ndarray, volumes: list[int], indices: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    with voxels.open("rb") as stream:
        # Displayed values, which are also what Philips' DICOM files give.
        proxy = PARRECArrayProxy(stream, _header(header), mmap=False, scaling="dv")
        for index in indices:
            frame = (volumes[index],) if len(proxy.shape) > 3 else ()
            yield np.array(proxy[:, :, :, *frame], np.float32), affine
