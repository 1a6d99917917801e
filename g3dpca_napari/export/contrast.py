"""The grey levels that the canvas and the report show a cohort in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SAMPLED_SUBJECTS = 8
SAMPLED_VOXELS = 100_000


@dataclass(frozen=True)
class Contrast:
    scan: tuple[float, float]
    difference: tuple[float, float]  # from how subjects differ, so no rank or fit moves it


def contrast_of(volumes: Sequence[np.ndarray]) -> Contrast:
    picked = [volumes[i] for i in range(0, len(volumes), -(-len(volumes) // SAMPLED_SUBJECTS))]
    step = max(1, round((picked[0].size / SAMPLED_VOXELS) ** (1 / 3)))
    samples = np.array([volume[::step, ::step, ::step].ravel() for volume in picked], np.float64)
    low = float(np.percentile(samples, 0.1))
    above = samples[samples > low]
    high = float(np.percentile(above, 99.5)) if above.size else low + 1
    spread = float(np.percentile(samples.std(axis=0), 99))
    limit = float(f"{spread or (high - low) / 4:.1g}")
    return Contrast((low, high), (-limit, limit))
