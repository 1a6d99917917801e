"""Put tilted or unevenly spaced slices on a regular, rectangular grid."""

import math

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage

from ... import limits
from ..header import Refused

_TOLERANCE = 0.1  # of a voxel: positions in headers are rounded
_UPRIGHT = 0.25  # pixels of sideways drift over the whole stack, which are not worth resampling


def regrid(
    data: np.ndarray, axes: np.ndarray, corners: np.ndarray, padding: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Resample a stack, and return it with its affine. A regular stack is left as it is.

    The columns of `axes` are the steps along a slice's two axes, and its unit normal.
    `corners` are the places of the slices' first pixels, in rising order along that normal.
    """
    # Each slice's offset from the first: along its two axes in pixels, and upwards in mm.
    offsets = np.linalg.solve(axes, (corners - corners[0]).T).T
    shifts, heights = offsets[:, :2], offsets[:, 2]

    gaps = np.diff(heights)
    even = np.allclose(
        heights, np.linspace(0, heights[-1], len(heights)), 0, _TOLERANCE * gaps.mean()
    )
    planes = len(heights) if even else round(heights[-1] / max(gaps.min(), np.median(gaps) / 4)) + 1
    upright = abs(shifts).max() < _UPRIGHT
    low = np.zeros(2) if upright else np.floor(shifts.min(axis=0) + _TOLERANCE)
    high = np.zeros(2) if upright else np.ceil(shifts.max(axis=0) - _TOLERANCE)
    size = tuple((data.shape[:2] + high - low).astype(int).tolist())
    if math.prod(size) * planes > limits.MAX_VOXELS:
        raise Refused("its slices lie too far apart to be one volume. Export the series again.")
    if not upright:
        data = _shifted(data, shifts - low, size, np.nanmin(data) if padding is None else padding)
    affine = from_matvec(axes * [1, 1, heights[-1] / (planes - 1)], corners[0] + axes[:, :2] @ low)
    return (data if even else _evenly_spaced(data, heights, planes)), affine


def _shifted(
    data: np.ndarray, shifts: np.ndarray, size: tuple[int, ...], fill: float
) -> np.ndarray:
    result = np.empty((*size, len(shifts)), np.float32, order="F")
    for k, shift in enumerate(shifts):
        result[..., k] = ndimage.affine_transform(
            data[..., k], np.eye(2), -shift, size, order=1, mode="grid-constant", cval=fill
        )
    return result


def _evenly_spaced(data: np.ndarray, heights: np.ndarray, planes: int) -> np.ndarray:
    result = np.empty((*data.shape[:2], planes), np.float32, order="F")
    places = np.interp(np.linspace(0, heights[-1], planes), heights, range(len(heights)))
    for k, place in enumerate(places.tolist()):
        below = min(int(place), len(heights) - 2)
        lower, upper = data[..., below], data[..., below + 1]
        result[..., k] = lower + (place - below) * (upper - lower)
    return result
