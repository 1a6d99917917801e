"""What a scan's numbers say: its background, padding and scale, and whether they have units."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .scan import Scan
from .volume import Volume

SAMPLE = 100_000  # voxels that are enough to judge a histogram
AIR = -1000.0
BELOW_AIR = -1500.0  # scanners pad with -2000, -2048 or -3024, and no tissue comes near
ALMOST_AIR = -900.0


@dataclass(frozen=True)
class Intensity:
    """One scan's numbers in brief."""

    background: float  # what space outside the scan should hold
    surrounded: bool  # by empty space; a crop from inside an organ is not
    scale: float  # the 99th percentile of the voxels above the mean
    blank: bool
    resembles: str  # "CT", "probability", "signed", "small", or "" for arbitrary units


def survey(volume: Volume, unit: str = "") -> tuple[np.ndarray, np.ndarray | None, Intensity]:
    """The voxels with padding turned to background, where that padding was, and their summary."""
    data = np.asfortranarray(volume.data, dtype=np.float32)
    low, high = float(data.min()), float(data.max())
    if not math.isfinite(low + high):  # only in a Volume that did not come from `read_volume`
        return survey(replace(volume, data=np.nan_to_num(data, posinf=0, neginf=0)), unit)
    values, edges = subsample(data).ravel(), _edges(data)
    is_ct = unit == "HU" or _resembles_ct(values)
    padding = _padding(data, values, volume.padding, is_ct)
    if padding is not None:
        values, edges = values[~subsample(padding).ravel()], edges[~_edges(padding)]
    background, surrounded = _background(edges, values, is_ct)
    if padding is not None:
        data = np.where(padding, np.float32(background), data)
        low, high = float(data.min()), float(data.max())
    blank = low == high
    resembles = "CT" if is_ct else _resemblance(values, low, high, background)
    scale = 1.0 if blank else robust_scale(data)
    return data, padding, Intensity(background, surrounded, scale, blank, resembles)


def robust_scale(data: np.ndarray) -> float:
    """The 99th percentile of the voxels above the mean."""
    values = data.ravel(order="K")
    above = values[values > np.float32(values.mean(dtype=np.float64))]
    scale = float(np.percentile(above, 99, overwrite_input=True)) if above.size else 0.0
    return scale if scale > 0 else 1.0


def needs_scaling(
    scans: Sequence[Scan], intensities: Sequence[Intensity], *, in_one_space: bool = False
) -> bool:
    """Whether a cohort is in arbitrary units. Headers decide, and voxels where they are silent.

    `in_one_space` is whether the scans came already aligned on one grid, as derived maps do.
    """
    if all(scan.frame for scan in scans):
        return False
    declared = [scan.calibrated for scan in scans if scan.calibrated is not None]
    if 2 * len(declared) >= len(scans):
        return 2 * sum(declared) < len(declared)
    seen = [each for each in intensities if not each.blank]
    counts = Counter(each.resembles for each in seen)
    if not seen or 2 * max(counts["CT"], counts["probability"], counts["signed"]) > len(seen):
        return False
    # A physical quantity has much the same size in everyone. So has MRI from one scanner, but
    # that comes neither in small numbers nor in a standard space.
    low, high = np.percentile([each.scale for each in seen], [10, 90])
    if counts["probability"] + counts["small"] == len(seen):
        return bool(high > 2 * low)
    return not (in_one_space and len(seen) >= 3 and high < 1.15 * low)


def unit_of(scans: Sequence[Scan], intensities: Sequence[Intensity]) -> str:
    """The unit that most of the scans have, if any."""
    units = Counter(
        scan.unit or ("HU" if each.resembles == "CT" else "")
        for scan, each in zip(scans, intensities, strict=True)
    )
    return units.most_common(1)[0][0]


def subsample(data: np.ndarray, count: int = SAMPLE) -> np.ndarray:
    """A view of at least about `count` voxels, spread evenly."""
    step = max(1, math.floor((data.size / count) ** (1 / 3)))
    return data[::step, ::step, ::step]


def _edges(data: np.ndarray) -> np.ndarray:
    """The twelve edges of the box, where anatomy is least likely."""
    ends = (0, -1)
    lines = [np.moveaxis(data, n, 2)[a, b] for n in range(3) for a in ends for b in ends]
    return np.concatenate(lines)


def _resembles_ct(values: np.ndarray) -> bool:
    """Whether there is a peak at air and another at soft tissue, with little between."""
    values = values[values > BELOW_AIR]
    air, between, tissue = np.histogram(values, [-1100, -900, -600, -400, -150, 150])[0][::2]
    return bool(min(air, tissue) > max(2 * between, 0.01 * values.size))


def _padding(
    data: np.ndarray, values: np.ndarray, declared: float | None, is_ct: bool
) -> np.ndarray | None:
    """Where the scanner measured nothing."""
    if is_ct and values.min() <= BELOW_AIR < values.max():
        return data <= BELOW_AIR
    if declared is None or not 0 < np.count_nonzero(values == declared) < values.size:
        return None
    # Some scanners declare the value of plain air or background, which is no gap in the scan.
    measured = values[values != declared]
    apart = np.abs(measured - declared).min() > 0.1 * np.ptp(measured)
    is_air = abs(declared - AIR) < 100 if is_ct else declared == 0
    return data == declared if apart and not is_air else None


def _background(edges: np.ndarray, values: np.ndarray, is_ct: bool) -> tuple[float, bool]:
    """The value of empty space, and whether the scan shows any."""
    if not edges.size:
        edges = values
    # A little gas in a crop of the abdomen is not the air around a body.
    if is_ct and max(np.mean(edges < ALMOST_AIR), np.mean(values < ALMOST_AIR)) > 0.15:
        both = np.concatenate([edges, values])
        return _middle(both[both < ALMOST_AIR]), True
    typical = _middle(edges)
    floor, dark, bright = np.percentile(values, [0, 2, 99.5])
    is_masked = 2 * np.count_nonzero(edges == typical) > edges.size
    if is_masked:
        return typical, True
    if typical - dark > 0.1 * (bright - dark):
        return typical, False
    # The noise of a magnitude image reaches down to 0, and margins of exact zeros cost nothing.
    return (0.0 if 0 <= floor < typical / 2 else typical), True


def _middle(values: np.ndarray) -> float:
    """A median that is one of the values."""
    return float(np.percentile(values, 50, method="lower"))


def _resemblance(values: np.ndarray, low: float, high: float, background: float) -> str:
    if low >= -0.05 and high <= 1.05:
        return "probability"
    inside = values[values != background]
    centred = abs(background) <= 0.1 * min(-low, high)
    if centred and np.count_nonzero(inside < -0.1 * high) > 0.05 * inside.size:
        return "signed"
    return "small" if high <= 50 else ""
