"""How much of the template's anatomy the scans cover, and the box that they share."""

from collections.abc import Iterable

import numpy as np

from .grid import Box, Grid, bounding_box, box_between
from .sketch import Sketch

REAL_PART = 0.05  # of the body: missing more is a reason to cut the grid
NECK_END = 0.8  # an open end whose cross-section is below this share of the widest is a neck...
NECK_JOIN = 0.9  # ...as far as the first cross-section that reaches this share
NECK_LENGTH = 0.3  # of the anatomy's length, at most
RAGGED = 0.15  # of a face's anatomy that may stay uncovered, so that a tilt does not cost the box
LEAST_KEPT = 0.25  # of the anatomy's length along each axis


def body_of(sketch: Sketch) -> np.ndarray:
    """The anatomy with its cavities, but without a narrow end that the field of view cuts off.

    Every head scan stops at another height of the neck, and that is no loss.
    """
    solid = _solid(sketch.anatomy) & sketch.known
    body = solid.copy()
    for axis in range(3):
        planes, kept = np.moveaxis(solid, axis, 0), np.moveaxis(body, axis, 0)
        areas = planes.sum(axis=(1, 2))
        for order in (slice(None), slice(None, None, -1)):
            kept[order][: _neck_length(areas[order])] = False
    return body if body.any() else sketch.known


def shared_grid(grid: Grid, sketch: Sketch, covered: Iterable[np.ndarray]) -> Grid:
    """`grid`, cut to the box in which every scan covers the anatomy of `sketch`."""
    anatomy = _solid(sketch.anatomy) & sketch.known
    missed = np.zeros_like(anatomy)
    for each in covered:
        missed |= anatomy & ~each
    box = _without(missed, anatomy)
    # A side that was not cut keeps all its voxels, also those that the sketch's binning dropped.
    start = [side.start if side.start else -1 for side in box]
    stop = [side.stop + (side.stop == size) for side, size in zip(box, anatomy.shape, strict=True)]
    kept = grid.box_around(sketch.grid.cut(box_between(start, stop)).corners, 0.25)
    return grid if kept is None else grid.cut(kept)


def _solid(anatomy: np.ndarray) -> np.ndarray:
    """Whatever has anatomy on both sides along two axes, such as the lungs."""
    enclosed = np.zeros(anatomy.shape, dtype=np.uint8)
    for axis in range(3):
        after = np.logical_or.accumulate(anatomy, axis)
        before = np.flip(np.logical_or.accumulate(np.flip(anatomy, axis), axis), axis)
        enclosed += after & before
    return enclosed >= 2


def _neck_length(areas: np.ndarray) -> int:
    """How many of the first planes, with these cross-sections, are a narrow open end."""
    if not areas[:2].any() or areas[:2].max() >= NECK_END * areas.max():
        return 0
    join = int(np.argmax(areas >= NECK_JOIN * areas.max()))
    return min(join, int(NECK_LENGTH * np.count_nonzero(areas)))


def _without(missed: np.ndarray, anatomy: np.ndarray) -> Box:
    """Peel planes off the box, always the most missed, until its faces are covered."""
    whole = bounding_box(anatomy) or box_between(0, anatomy.shape)
    limits = np.array([[side.start, side.stop] for side in whole])
    first = limits.copy()
    least = np.maximum(1, LEAST_KEPT * np.diff(limits).ravel())
    while True:
        box = box_between(*limits.T)
        faces = {
            (axis, end): _share(missed[box], anatomy[box], axis, -end)
            for axis in range(3)
            for end in (0, 1)
            if limits[axis, 1] - limits[axis, 0] > least[axis]
        }
        worst = max(faces, key=faces.__getitem__, default=None)
        if worst is None or faces[worst] <= RAGGED:
            break
        limits[worst] += -1 if worst[1] else 1
    outermost = np.array([[0, size] for size in anatomy.shape])
    return box_between(*np.where(limits == first, outermost, limits).T)


def _share(missed: np.ndarray, anatomy: np.ndarray, axis: int, plane: int) -> float:
    """The missed share of the anatomy in the outermost plane that has any."""
    areas = np.moveaxis(anatomy, axis, 0).sum(axis=(1, 2))
    if not areas.any():
        return 0.0
    index = np.flatnonzero(areas)[plane]
    return float(missed.take(index, axis).sum() / areas[index])
