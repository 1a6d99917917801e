"""Move voxels from one grid to another."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
from nibabel.affines import apply_affine

from ..core.tensor import Box, bounding_box
from .displacement import indices_in
from .grid import Grid, box_between
from .itk import array_of, image_of, single_threaded
from .sampling import along_axes, linear, sample
from .transform import IDENTITY, Transform
from .waiting import stop_if_abandoned

# Tiles of about this many voxels a side stay in the processor's cache, and let empty space be
# skipped.
TILE = 96
COARSER = 1.15  # below this ratio of voxel sizes, linear interpolation smooths enough
KERNEL_IN_SIGMAS = 3.0
PARALLEL = 1e-9  # voxels sideways for each voxel along an axis, which is only rounding


def resample(
    data: np.ndarray,
    source: Grid,
    target: Grid,
    transform: Transform = IDENTITY,
    *,
    fill: float = 0.0,
    smooth: bool = True,
    nearest: bool = False,
    within: np.ndarray | None = None,
) -> np.ndarray:
    """`data` on `target`, by linear interpolation, as a new Fortran-ordered float32 array.

    `transform` maps the target's millimetres to the source's. Space outside takes `fill`, and the
    rest is marked in the booleans `within`. Voxels that the two grids share are copied bit for
    bit. `nearest` mixes no values.
    """
    seen = transform.moved(target)
    is_warped = transform.displacement is not None and transform.displacement.offsets.any()
    if within is not None and not is_warped:
        within[:] = inside(source, seen)
    if not is_warped and (shared := source.box_of(seen)) is not None:
        return np.array(data[shared], dtype=np.float32, order="F")

    sigma = np.zeros(3)
    if smooth and not nearest:
        # Towards a far coarser grid, block means are a much cheaper start.
        factors = np.clip(_coarseness(source, target, seen) // 3, 1, source.shape).astype(int)
        if factors.max() > 1:
            data, source = binned(data, source, factors)
        sigma = _smoothing(_coarseness(source, target, seen), source.shape)
    margin = 1 + np.ceil(KERNEL_IN_SIGMAS * sigma)
    result = np.zeros(target.shape, np.float32, order="F")  # which costs no pass over it
    if fill:
        result[:] = fill
    reach = target.box if is_warped else _reach(data, source, seen, fill, margin)
    for tile in _tiles(seen, source, reach) if reach else ():
        stop_if_abandoned()
        if is_warped:
            points = transform.indices(source, target.cut(tile))
            ends = np.array([points.min(axis=(1, 2, 3)), points.max(axis=(1, 2, 3))])
            span = apply_affine(source.affine, list(product(*ends.T[::-1])))
            is_inside = _are_inside(points, ends, source.shape[::-1]).T
            if within is not None:
                within[tile] = is_inside
            needed = source.box_around(span, margin)
            if needed and (data[needed] != np.float32(fill)).any():
                start = np.array([each.start for each in needed[::-1]], np.float32)
                points -= start.reshape(3, 1, 1, 1)
                values = sample(_smoothed(data[needed], sigma).T, points, nearest)
                np.copyto(result[tile], values.T, where=is_inside)
        elif box := _reach(data, source, seen.cut(tile), fill, margin):
            part = seen.cut(tile).cut(box)
            if needed := source.box_around(part.corners, margin):
                block = _smoothed(data[needed], sigma)
                result[tile][box] = interpolate(block, source.cut(needed), part, fill, nearest)
    return result


def _reach(
    data: np.ndarray, source: Grid, target: Grid, fill: float, margin: np.ndarray
) -> Box | None:
    """The box of `target` beyond which `data` has only `fill` to give."""
    needed = source.box_around(target.corners, margin)
    if needed is None or (filled := bounding_box(data[needed] != np.float32(fill))) is None:
        return None
    start, stop = np.transpose([(each.start, each.stop) for each in filled])
    widened = source.cut(needed).cut(box_between(start - margin, stop + margin))
    return target.box_around(widened.corners)


def _are_inside(points: np.ndarray, ends: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    found = np.ones(points.shape[1:], bool)
    for indices, (low, high), length in zip(points, ends.T, shape, strict=True):
        if low < -0.5 or high > length - 0.5:
            found &= (indices >= -0.5) & (indices <= length - 0.5)
    return found


def inside(source: Grid, target: Grid) -> np.ndarray:
    """Which voxels of `target` lie within the field of view of `source`."""
    to_source = np.linalg.inv(source.affine) @ target.affine
    x, y, z = (np.arange(size) for size in target.shape)
    # Each line along x enters and leaves the box once, so no voxel needs its own arithmetic.
    first, last = np.zeros((len(z), len(y))), np.full((len(z), len(y)), len(x) - 1.0)
    for (along, *across, offset), size in zip(to_source[:3], source.shape, strict=True):
        start = across[0] * y + across[1] * z[:, None] + offset
        ends = [(edge - start) / (along or 1e-12) for edge in (-0.5, size - 0.5)]
        first, last = np.maximum(first, np.minimum(*ends)), np.minimum(last, np.maximum(*ends))
    starts = np.ceil(first).clip(0, len(x)).astype(int)
    stops = (np.floor(last) + 1).clip(starts, len(x)).astype(int)
    runs = np.stack([starts, stops - starts, len(x) - stops], axis=-1)
    return (
        np.repeat(np.tile([False, True, False], starts.size), runs.ravel())
        .reshape(target.shape[::-1])
        .T
    )


def interpolate(
    data: np.ndarray, source: Grid, target: Grid, fill: float, nearest: bool = False
) -> np.ndarray:
    """`data` at the voxels of `target`, in one piece and with no smoothing."""
    to_data = np.linalg.inv(source.affine) @ target.affine
    is_parallel = np.abs(to_data[:3, :3] * (1 - np.eye(3))).max() < PARALLEL
    if not nearest and math.isfinite(fill + data.sum()):  # these two would spread a NaN
        if is_parallel:
            return _axis_by_axis(data, to_data, target.shape, fill)
        points, corners = indices_in(source, target), source.indices(target.corners)[:, ::-1]
        ends = np.array([corners.min(axis=0), corners.max(axis=0)])
        values = sample(data.T, points)
        if not (is_inside := _are_inside(points, ends, data.T.shape)).all():
            np.copyto(values, np.float32(fill), where=~is_inside)
        return values.T
    import SimpleITK as sitk

    resampler = single_threaded(sitk.ResampleImageFilter())
    resampler.SetSize(target.shape)
    resampler.SetTransform(
        sitk.AffineTransform(
            to_data[:3, :3].ravel().tolist(), apply_affine(to_data, [0, 0, 0]).tolist()
        )
    )
    resampler.SetInterpolator(sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear)
    resampler.SetDefaultPixelValue(float(fill))
    return array_of(resampler.Execute(image_of(data)))


def _axis_by_axis(
    data: np.ndarray, to_data: np.ndarray, shape: tuple[int, ...], fill: float
) -> np.ndarray:
    """Between parallel grids, the same interpolation is three small matrix products."""
    matrices = []
    for axis in (2, 1, 0):
        places = to_data[axis, axis] * np.arange(shape[axis]) + to_data[axis, 3]
        within = (places >= -0.5) & (places < data.shape[axis] - 0.5)
        matrices.append(linear(places, data.shape[axis]) * within[:, None])
    result = along_axes(matrices, np.subtract(data.T, fill, dtype=np.float32)).T
    result += np.float32(fill)
    return result


def binned(data: np.ndarray, grid: Grid, factors: np.ndarray) -> tuple[np.ndarray, Grid]:
    """The mean of each whole block of `factors` voxels, and the grid of those blocks."""
    blocks = data.T  # slowest axis first, so that the big sum runs over whole planes
    for axis, factor in enumerate(factors[::-1]):
        if factor > 1:
            count = blocks.shape[axis] // factor
            whole = blocks[(slice(None),) * axis + (slice(count * factor),)]
            shape = (*whole.shape[:axis], count, factor, *whole.shape[axis + 1 :])
            blocks = whole.reshape(shape).sum(axis=axis + 1, dtype=np.float32)
    means = np.asfortranarray(blocks.T / np.float32(np.prod(factors)), dtype=np.float32)
    return means, grid.binned(factors)


def _coarseness(source: Grid, target: Grid, seen: Grid) -> np.ndarray:
    """How many voxels along each source axis make one of the target's, which lies as `seen`."""
    cosines = source.direction.T @ seen.direction
    return target.spacing[np.abs(cosines).argmax(axis=1)] / source.spacing


def _smoothing(ratio: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The Gaussian, in voxels, against aliasing on a grid `ratio` times coarser.

    With linear interpolation, it blurs about as much as an average over the new voxel would. Any
    more would take away detail, and so flatter the RMSE.
    """
    sigma = np.where(ratio > COARSER, 0.4 * (ratio - 1), 0)
    return np.minimum(sigma, shape)


def _smoothed(block: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    block = np.asfortranarray(block, dtype=np.float32)
    if not sigma.any():
        return block
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(block.T, sigma[::-1], mode="nearest", truncate=KERNEL_IN_SIGMAS).T


def _tiles(grid: Grid, source: Grid, whole: Box) -> Iterator[Box]:
    """Boxes that cover this one of `grid`, each small both there and in the source."""
    first, shape = [each.start for each in whole], np.array(grid.cut(whole).shape)
    longest = np.full(3, TILE)
    if math.prod(source.shape) > (2 * TILE) ** 3:
        source_voxel = np.prod(source.spacing) ** (1 / 3)
        longest = np.clip(2 * TILE * source_voxel / grid.spacing, TILE // 6, TILE)
    counts = np.ceil(shape / longest).astype(int)
    for position in product(*map(range, counts)):
        start, stop = (first + np.add(position, end) * shape // counts for end in (0, 1))
        yield box_between(start, stop)
