"""TIFF stacks, through tifffile. Columns are x, rows are y and pages are z."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .header import COLOUR, Header, NotAVolume, Stray, millimetres, require_grey


def describe(path: Path) -> Header:
    """Read the header of a TIFF file, with its spacing if ImageJ or OME wrote one."""
    with tifffile.TiffFile(path) as tiff:
        _require_every_page(tiff)
        try:
            stack = _stack(tiff)
            if "S" in stack.axes and stack.keyframe.photometric != tifffile.PHOTOMETRIC.MINISBLACK:
                raise NotAVolume(COLOUR)
            require_grey(stack.dtype)
            sizes = [stack.shape[axis] for axis in _order(stack.axes)]
            affine = np.diag([*_spacing(tiff), 1.0])
            load = partial(_load, path, affine)
            return Header(
                (path,), tuple(sizes[:3]), affine, load, math.prod(sizes[3:]), oriented=False
            )
        except NotAVolume as refusal:
            raise Stray(*refusal.args) from None


def _require_every_page(tiff: Any) -> None:
    """tifffile only logs a chain of pages that breaks off, and returns those before the break."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise EOFError("its last pages are missing")
    if tiff.is_imagej and tiff.series[0].kind == "generic":
        raise EOFError("it has fewer pages than it declares")


def _stack(tiff: Any) -> Any:
    first = tiff.series[0]
    if first.ndim == 2 and all(series.shape == first.shape for series in tiff.series):
        # Written page by page, so that each page describes itself as a whole image.
        shape = (len(tiff.pages), *first.shape)
        return tifffile.TiffPageSeries(list(tiff.pages), shape, first.dtype, "ZYX", parent=tiff)
    return first


def _order(axes: str) -> list[int]:
    """The places of x, y and z, then of the rest. Writers often call z a channel or time."""
    named = [axes.index(letter) for letter in "XYZ" if letter in axes]
    return named + [axis for axis in reversed(range(len(axes))) if axis not in named]


def _spacing(tiff: Any) -> list[float]:
    if tiff.is_ome:
        image = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
        if "PhysicalSizeX" in pixels:
            keys = [f"PhysicalSize{a if f'PhysicalSize{a}' in pixels else 'X'}" for a in "XYZ"]
            return [float(pixels[k]) * millimetres(pixels.get(f"{k}Unit", "um")) for k in keys]
    if tiff.is_imagej:
        fields = tiff.imagej_metadata
        steps = [1 / dots for dots in tiff.pages.first.resolution] + [fields.get("spacing", 1)]
        units = [fields.get(f"{axis}unit", fields.get("unit", "")) for axis in "xyz"]
        return [abs(step) * millimetres(unit) for step, unit in zip(steps, units, strict=True)]
    return [1.0, 1.0, 1.0]  # a plain TIFF's resolution is meant for printing


def _load(
    path: Path, affine: np.ndarray, indices: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    with tifffile.TiffFile(path) as tiff:
        stack = _stack(tiff)
        data = stack.asarray().transpose(_order(stack.axes))
    data = data.reshape(*data.shape[:3], -1, order="F")
    for index in indices:
        yield np.array(data[..., index], np.float32), affine
