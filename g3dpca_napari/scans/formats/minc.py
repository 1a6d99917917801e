"""MINC 1 and 2, through nibabel."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.fileholders import FileHolder
from nibabel.openers import ImageOpener

from .header import COLOUR, Header, NotAVolume


def describe(path: Path) -> Header:
    """Read the header of a `.mnc` file."""
    image, axes = _open(path)
    if "vector_dimension" in axes:
        raise NotAVolume(COLOUR)
    shape = tuple(n for n, axis in zip(image.shape, axes, strict=True) if axis.endswith("space"))
    count = math.prod(image.shape) // max(1, math.prod(shape))
    return Header((path,), shape, image.affine, partial(_load, path), count)


def _open(path: Path) -> tuple[Any, list[str]]:
    """The image and the names of its axes, among which time may stand anywhere."""
    with ImageOpener(str(path)) as stream:
        image_class: Any = nib.Minc1Image if stream.read(3) == b"CDF" else nib.Minc2Image
    image = image_class.from_file_map({"image": FileHolder(str(path))})
    return image, list(image.dataobj.minc_file._dim_names)


def _load(path: Path, indices: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    image, axes = _open(path)
    for index in indices:
        frame = tuple(slice(None) if axis.endswith("space") else index for axis in axes)
        yield np.array(image.dataobj[frame], np.float32), image.affine
