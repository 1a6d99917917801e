"""Whether a cohort's numbers are kept or scaled, and in what unit they then are."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..intensity import Intensity
from ..scan import Scan

# The most by which the scale of a physical quantity differs between people: where its numbers are
# small, and where nothing but a shared space speaks for it.
SMALL_SPREAD, ALIGNED_SPREAD = 2.0, 1.15


def needs_scaling(scans: Sequence[Scan], seen: Sequence[Intensity], came_aligned: bool) -> bool:
    """Whether a cohort is in arbitrary units. Headers decide, and voxels where they are silent."""
    counts = Counter(each.resembles for each in seen)
    if all(scan.frame for scan in scans) or counts["labels"] + counts["blank"] == len(seen):
        return False
    declared = [scan.calibrated for scan in scans if scan.calibrated is not None]
    if 2 * len(declared) >= len(scans):
        return 2 * sum(declared) < len(declared)
    if 2 * max(counts["CT"], counts["probability"], counts["signed"]) > len(seen):
        return False
    # MRI from one scanner has much the same scale in everyone too, but comes neither in small
    # numbers nor in a standard space.
    low, high = np.percentile([each.scale for each in seen], [10, 90])
    if counts["probability"] + counts["small"] == len(seen):
        return bool(high > SMALL_SPREAD * low)
    return not (came_aligned and len(seen) >= 3 and high < ALIGNED_SPREAD * low)


def unit_of(scan: Scan, intensity: Intensity) -> str:
    return scan.unit or ("HU" if intensity.resembles == "CT" else "")


def levels_of(intensity: Intensity, scaled: bool) -> tuple[float, ...]:
    """A scan's background, dark and bright tissue, in the cohort's numbers."""
    scale = intensity.scale if scaled else 1.0
    return intensity.background / scale, intensity.dark / scale, intensity.bright / scale
