"""Which aligned scans are of one person: those that share fine detail."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...progress import Steps
from ..grid import Grid
from ..waiting import Mapper, called, mapped
from .members import AlignedCopy, seen_on
from .template import averaged

STAGE = "Looking for repeat scans"
BOX = 5  # voxels of the downsampled copies; anything wider is no fine detail
WHOLE_BOX = 0.99  # as the share that was scanned, less rounding
SAMPLES = 8_000
OUTLINED_BY = 8  # scans, which are enough to tell where the anatomy is
LEAST_SHARED = 500  # voxels that both scans cover
# Different people reach 0.35 among 60 heads, 40 hippocampi and 20 head-and-neck CTs.
SAME_PERSON = 0.55
ROWS = 256  # of the correlations, at one time

Repeat = tuple[int, int, float]  # two scans, and the correlation of their detail


def find_repeats(grid: Grid, placed: Sequence[AlignedCopy], mapper: Mapper) -> Steps[list[Repeat]]:
    if len(placed) < 3:  # less their mean, two scans are always each other's opposite
        return []
    average = yield from averaged(grid, placed[:OUTLINED_BY], mapper)
    voxels = np.flatnonzero(average.of_most().anatomy.T)
    work = partial(_detail, grid, voxels[:: 1 + len(voxels) // SAMPLES])
    details = yield from mapped(STAGE, mapper, work, placed)
    return (yield from called(STAGE, _alike, np.array(details)))


def _detail(grid: Grid, voxels: np.ndarray, placed: AlignedCopy) -> np.ndarray:
    from scipy.ndimage import uniform_filter

    seen = seen_on(grid, placed).data.T
    known = ~np.isnan(seen)
    level, share = (uniform_filter(each, BOX, np.float32) for each in (np.nan_to_num(seen), known))
    # Near the end of a scan the box is lopsided, alike in all scans that end there.
    detail = np.where(share > WHOLE_BOX, seen - level, np.nan).ravel()[voxels]
    spread = np.sqrt(np.nansum(detail**2) / max(1, np.isfinite(detail).sum())) or 1
    return np.tanh(2 * detail / spread)  # or the strongest edges alone would decide


def _alike(details: np.ndarray) -> list[Repeat]:
    known = (~np.isnan(details)).astype(np.float32)
    own = np.nan_to_num(details - np.nansum(details, axis=0) / np.maximum(known.sum(axis=0), 1))
    squares, repeats = own**2, []
    chance = -1 / (len(own) - 1)  # what taking off their own mean leaves between strangers
    for first in range(0, len(own), ROWS):
        rows = slice(first, first + ROWS)
        spread = np.sqrt((squares[rows] @ known.T) * (known[rows] @ squares.T))
        scores = (own[rows] @ own.T / np.maximum(spread, 1e-6) - chance) / (1 - chance)
        valid = np.triu(known[rows] @ known.T >= LEAST_SHARED, first + 1)
        pairs = np.argwhere(valid & (scores > SAME_PERSON)).tolist()
        repeats += [(first + i, j, float(scores[i, j])) for i, j in pairs]
    return repeats
