"""TIFF stacks, through tifffile. Columns are x, rows are y and pages are z."""

import math
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .header import COLOUR, Header, NotAVolume, Refused, Stray, millimetres, require_grey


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
            stacks = sum(each.ndim > 2 and "S" not in each.axes for each in tiff.series)
            remark = f"Its file holds {stacks} stacks, and only the first was read."
            return Header(
                _files(path, tiff, stack),
                tuple(sizes[:3]),
                affine,
                load,
                math.prod(sizes[3:]),
                oriented=False,
                remarks=(remark,) if stacks > 1 else (),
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
    if first.kind in ("ome", "mmstack") and any(page is None for page in first):
        # tifffile would fill them with zeros.
        raise Refused("some of its planes are missing. Put all of its files in one folder.")
    return first


def _files(path: Path, tiff: Any, stack: Any) -> tuple[Path, ...]:
    """OME may spread one stack over many files."""
    pages = stack if stack.is_multifile else ()
    others = {page.parent for page in pages} - {tiff}
    # tifffile resolves links, and a search does not.
    names = (os.path.relpath(each.filehandle.path, tiff.filehandle.dirname) for each in others)
    return path, *(path.parent / name for name in sorted(names))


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


def _calibration(fields: dict[str, Any]) -> tuple[float, float]:
    """ImageJ's straight line from stored numbers to values, which is how it saves signed ones."""
    return (fields.get("c1", 1), fields.get("c0", 0)) if fields.get("cf") == 0 else (1, 0)


def _load(
    path: Path, affine: np.ndarray, indices: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    with tifffile.TiffFile(path) as tiff:
        stack = _stack(tiff)
        data = stack.asarray(maxworkers=1).transpose(_order(stack.axes))
        slope, intercept = _calibration(tiff.imagej_metadata or {})
    data = data.reshape(*data.shape[:3], -1, order="F")
    for index in indices:
        values = np.array(data[..., index], np.float32)
        values *= slope
        values += intercept
        yield values, affine
