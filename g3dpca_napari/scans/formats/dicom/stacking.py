"""Stack a series' slices by their own positions.

dcm2niix guesses the order from instance numbers and the vendor, and for tilted or renumbered
series it can reverse, shuffle or shift the slices without a word.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom.pixels import pixel_array

from ..header import Refused
from .decoders import plugin_for
from .regrid import regrid


class Slice(NamedTuple):
    """Where one slice's pixels are stored, and how they become values."""

    path: Path
    frame: int
    slope: float
    intercept: float
    padding: tuple[int, ...]  # as in `Acquisition`


def stack(
    volumes: Sequence[Sequence[Slice]],
    size: tuple[int, int],
    axes: np.ndarray,
    corners: np.ndarray,
    padding: float | None,
    indices: Sequence[int],
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield some of `volumes`, each on a regular grid. `axes` and `corners` are as in `regrid`."""
    opened = lru_cache(maxsize=1)(_open)  # an enhanced file holds many slices
    for index in indices:
        data = np.empty((*size, len(corners)), np.float32, order="F")
        for k, (path, frame, slope, intercept, ends) in enumerate(volumes[index]):
            try:
                plane = data[..., k]
                plane[:] = _pixels(opened(path), frame, size)
            except MemoryError, PermissionError:
                raise
            except Exception:
                raise Refused(
                    f"its file {path.name} is missing, damaged or truncated, or in a rare "
                    "encoding. Copy or export the series again."
                ) from None  # the error may quote the header
            if len(ends) > 1:
                plane[(min(ends) <= plane) & (plane <= max(ends))] = ends[0]
            plane *= slope
            plane += intercept
        yield regrid(data, axes, corners, padding)


def _pixels(dataset: Any, frame: int, size: tuple[int, int]) -> np.ndarray:
    """A frame, or a tile of a mosaic, with columns as its first axis."""
    plugin = plugin_for(dataset.file_meta.TransferSyntaxUID)
    if size == (dataset.Columns, dataset.Rows):
        return pixel_array(dataset, index=frame, decoding_plugin=plugin).T
    (width, height), (row, column) = size, divmod(frame, dataset.Columns // size[0])
    mosaic = pixel_array(dataset, decoding_plugin=plugin).T
    return mosaic[column * width :, row * height :][:width, :height]


def _open(path: Path) -> Any:
    dataset = pydicom.dcmread(path, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:  # as in old files with no preamble
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    return dataset
