"""The preparation of a model file in format 1, as format 2 holds it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..register.downsampled import Downsampled
from .preparation import Preparation
from .region import Region

# Format 1 recorded no agreement in detail or outline. These are at the low end of real cohorts'.
DETAIL, OUTLINE = 0.7, 0.9


def upgraded_from_format_1(arrays: Mapping[str, np.ndarray], mean: np.ndarray) -> Preparation:
    """Its scans were neither filled nor masked, and were aligned to its mean at the last."""
    usual = np.array([arrays["typical_match"], DETAIL, OUTLINE, 1.0])
    added = {
        "usual": usual,
        "levels": np.zeros(0),
        "filled": np.array(False),
        "masked": np.array(False),
    }
    preparation = Preparation.from_arrays({**arrays, **added})
    grid = preparation.grid
    if preparation.surroundings is None or mean.shape != grid.shape:
        return preparation
    region = preparation.region or Region(np.ones(grid.shape, bool), grid)
    neighbourhood = Downsampled.of(mean, grid, None, None)
    return replace(preparation, region=region, neighbourhood=neighbourhood)
