"""What one scan's numbers say: its background, padding and scale, and what sort of image it is."""

import math
from dataclasses import dataclass

import numpy as np

from .padding import BELOW_AIR, apparent_padding, declared_padding, uncut_box
from .volume import Volume

SAMPLE = 100_000  # voxels that are enough to judge a histogram
ALMOST_AIR = -900.0
LEAST_AIR = 0.15  # of the voxels: a little gas in a crop of the abdomen is no air around a body
NEARLY_DARK = 0.1  # of the range of values: brighter edges are tissue, as in a crop
OVERSHOOT = 0.05  # beyond 0 and 1, which interpolation leaves in a map of probabilities
NEAR_ZERO, LEAST_NEGATIVE = 0.1, 0.05  # of a signed map's greatest value, and of its voxels
SMALL = 50  # ratios, SUV and thickness stay below it, and raw MRI does not
MOST_LABELS = 500
# The share of a label map's voxels that equal their neighbour. Parcellations of 150 structures at
# 2 mm have over 0.65, and scans in bytes under 0.25.
FLAT = 0.55


@dataclass(frozen=True)
class Intensity:
    """One scan's numbers in brief."""

    background: float  # what space outside the scan should hold
    surrounded: bool  # by empty space; a crop from inside an organ is not
    scale: float  # the 99th percentile of the voxels above the mean
    dark: float  # the median of the voxels below the mean
    bright: float  # and of those above it
    # "blank", "labels", "CT", "probability", "signed", "small", or "" for arbitrary units
    resembles: str


def survey(volume: Volume, unit: str = "") -> tuple[np.ndarray, np.ndarray | None, Intensity]:
    """The voxels with declared padding turned to background, all padding, and their summary."""
    data, declared = cleaned(volume, unit)
    values, edges, padding = subsample(data).ravel(), _edges(data), declared
    is_ct, filler = unit == "HU" or resembles_ct(values), _middle(edges)
    if declared is None:
        padding = apparent_padding(data, filler, values.mean(dtype=np.float64))
    if padding is not None and not subsample(padding).all():
        box = uncut_box(data, filler)
        values, edges = (
            values[~subsample(padding).ravel()],
            _edges(data[box])[~_edges(padding[box])],
        )
    background, surrounded = _background(edges, values, is_ct)
    if declared is not None:
        data = np.where(declared, np.float32(background), data)
    low, high = float(data.min()), float(data.max())
    if low == high:
        return data, padding, Intensity(low, True, 1.0, 0.0, 1.0, "blank")
    if is_label_map(data):
        resembles = "labels"
    else:
        resembles = "CT" if is_ct else _resemblance(values, low, high, background)
    above = values > values.mean(dtype=np.float64)
    dark, bright = (_middle(values[~above]), _middle(values[above])) if above.any() else (low, high)
    summary = Intensity(background, surrounded, robust_scale(data), dark, bright, resembles)
    return data, padding, summary


def cleaned(volume: Volume, unit: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Finite float32 voxels, and the padding that their values declare."""
    data = np.asfortranarray(volume.data, dtype=np.float32)
    if not math.isfinite(float(data.min()) + float(data.max())):  # only in a Volume made by hand
        data = np.nan_to_num(data, posinf=0, neginf=0)
    values = subsample(data).ravel()
    return data, declared_padding(
        data, values, volume.padding, unit == "HU" or resembles_ct(values)
    )


def robust_scale(data: np.ndarray) -> float:
    """The 99th percentile of the voxels above the mean."""
    values = data.ravel(order="K")
    above = values[values > np.float32(values.mean(dtype=np.float64))]
    scale = float(np.percentile(above, 99, overwrite_input=True)) if above.size else 0.0
    return scale if scale > 0 else 1.0


def is_label_map(data: np.ndarray) -> bool:
    """Whether `data` is whole numbers in flat patches, of up to a few hundred values."""
    values = np.unique(subsample(data))
    if len(values) > MOST_LABELS or (values % 1).any():
        return False
    planes = data[..., :: max(1, data.shape[2] // 32)]
    labelled = planes[1:] != _middle(_edges(data))
    flat = (planes[1:] == planes[:-1])[labelled].sum() > FLAT * labelled.sum()
    return bool(flat or (len(values) <= 2 and np.ptp(data)))


def resembles_ct(values: np.ndarray) -> bool:
    """Whether there is a peak at air and another at soft tissue, with little between."""
    values = values[values > BELOW_AIR]
    air, between, tissue = np.histogram(values, [-1100, -900, -600, -400, -150, 150])[0][::2]
    return bool(np.minimum(air, tissue) > max(2.0 * int(between), 0.01 * values.size))


def subsample(data: np.ndarray, count: int = SAMPLE) -> np.ndarray:
    """A view of at least about `count` voxels, spread evenly."""
    step = max(1, math.floor((data.size / count) ** (1 / 3)))
    return data[::step, ::step, ::step]


def _edges(data: np.ndarray) -> np.ndarray:
    """The twelve edges of the box, where anatomy is least likely."""
    ends = (0, -1)
    lines = [np.moveaxis(data, n, 2)[a, b] for n in range(3) for a in ends for b in ends]
    return np.concatenate(lines)


def _background(edges: np.ndarray, values: np.ndarray, is_ct: bool) -> tuple[float, bool]:
    """The value of empty space, and whether the scan shows any."""
    if not edges.size:
        edges = values
    if is_ct and max(np.mean(edges < ALMOST_AIR), np.mean(values < ALMOST_AIR)) > LEAST_AIR:
        both = np.concatenate([edges, values])
        return _middle(both[both < ALMOST_AIR]), True
    typical = _middle(edges)
    floor, dark, bright = np.percentile(values, [0, 2, 99.5])
    is_masked = 2 * np.count_nonzero(edges == typical) > edges.size
    if is_masked:
        return typical, True
    if typical - dark > NEARLY_DARK * (bright - dark):
        return typical, False
    # The noise of a magnitude image reaches down to 0, and margins of exact zeros cost nothing.
    return (0.0 if 0 <= floor < typical / 2 else typical), True


def _middle(values: np.ndarray) -> float:
    """A median that is one of the values."""
    return float(np.percentile(values, 50, method="lower"))


def _resemblance(values: np.ndarray, low: float, high: float, background: float) -> str:
    if low >= -OVERSHOOT and high <= 1 + OVERSHOOT:
        return "probability"
    inside = values[values != background]
    centred = abs(background) <= NEAR_ZERO * min(-low, high)
    if centred and np.count_nonzero(inside < -NEAR_ZERO * high) > LEAST_NEGATIVE * inside.size:
        return "signed"
    return "small" if high <= SMALL else ""
