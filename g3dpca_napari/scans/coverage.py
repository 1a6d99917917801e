"""How much of the template's anatomy the scans cover, and the box that they share."""

from collections.abc import Iterable

import numpy as np

from .grid import Box, Grid, bounding_box, box_between
from .sketch import Sketch

REAL_PART = 0.05  # of the body: missing more is a reason to cut the grid
# Cross-sections, as shares of the widest.
OPEN_END = 0.15  # at least this at the edge of the field of view, and the anatomy goes on beyond
NARROW_END = 0.8
NECK_JOIN = 0.9
NECK_LENGTH = 0.3  # of the anatomy's length, at most
RAGGED = 0.15  # of a face's anatomy that may stay uncovered, so that a tilt does not cost the box
LEAST_KEPT = 0.1  # of the anatomy's length along each axis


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
    if missed[box].sum() > RAGGED * anatomy[box].sum():
        return grid  # the scans share no box at all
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
    """How many of the first planes, with these cross-sections, are a neck."""
    widths = areas / max(1, areas.max())
    longest = int(NECK_LENGTH * np.count_nonzero(widths))
    if widths[:2].max() < OPEN_END or longest < 2:
        return 0
    # A trunk is open at both ends. A head is closed at the top, and may stand on shoulders.
    is_head = widths[-2:].min() < OPEN_END and widths[:longest].min() < NECK_JOIN
    if not is_head and widths[:2].max() >= NARROW_END:
        return 0
    narrowest = int(widths[:longest].argmin())
    return min(longest, narrowest + int(np.argmax(widths[narrowest:] >= NECK_JOIN)))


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
