"""What is usual among some scans, and how far a new one is from that.

A volume's difference from the mean is filtered at a few scales, and each is measured in the
standard deviations that it has among the training people. Arrays here have axes z, y, x.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from ..core.stack import Stack, subjects_by_person
from ..progress import Steps
from ..scans import Grid, resized, smoothed
from ..wording import p_value

LEAST_PEOPLE = 10
MOST_VOXELS = 2_500_000  # finer grids are filtered at about 2 mm for a head
# A Gaussian minus a wider one, in those voxels. One band alone would hollow out a large lesion.
BANDS = ((1.4, 8.0), (3.0, 24.0))
POOLING, VOXEL_POOLING = 1.5, 0.7  # over which the variance of a band, or a voxel, is averaged
FLOOR = 0.2  # of the median variance
LEAST_KNOWN = 0.25  # of a voxel of the working grid, for it to have a value
LEAST_COVER = 0.5  # of the people, for a voxel to be judged

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Deviation:
    """How unlike the training scans one volume is."""

    z: np.ndarray  # with axes x, y, z; 0 where it was not scanned or is not modelled
    peak: float  # the largest absolute z
    p: float  # the share of unseen people like them who would reach that peak
    least_p: float  # that so few training people allow
    position: tuple[float, ...]  # of the peak, in the model's RAS mm
    usual_peak: float  # that half of the training people reach

    def __repr__(self) -> str:
        floor = ", the least that so few training people allow" * (self.p == self.least_p)
        return (
            f"Unlike the training scans by |z| = {self.peak:.1f} at most: {p_value(self.p)}{floor}."
        )


@dataclass(frozen=True, eq=False)
class Norm:
    weights: np.ndarray  # of each voxel in the filters: the less it varies, the more it tells
    means: np.ndarray  # a map a band
    precisions: np.ndarray  # likewise, 1 over the standard deviation; 0 where too few were scanned
    peaks: np.ndarray  # each training person's among the others, in rising order

    @property
    def usual_peak(self) -> float:
        """Half of the training people reach it somewhere. Pictures colour what lies beyond it."""
        return float(np.median(self.peaks)) or 1

    def deviation(self, difference: np.ndarray, known: np.ndarray, grid: Grid) -> Deviation:
        """`difference` from the model's mean, and the booleans `known`, have axes x, y, z."""
        bands = _bands(*_reduced(difference, known, grid), self.weights, grid)
        z = _z(bands, self.means, self.precisions, known)
        place = np.unravel_index(np.abs(z.T).argmax(), z.T.shape)[::-1]
        peak, count = float(abs(z[place])), len(self.peaks) + 1
        reached = np.count_nonzero(self.peaks >= peak)
        position = tuple((grid.affine[:3] @ [*place, 1]).tolist())
        return Deviation(z, peak, float(1 + reached) / count, 1 / count, position, self.usual_peak)


def learn_norm(
    stack: Stack,
    subjects: Sequence[int],
    mean: np.ndarray,
    known: Callable[[int], np.ndarray],
    grid: Grid,
) -> Steps[Norm]:
    """Each person counts by one scan, as a new person will, and the rest are never looked at."""
    chosen = [subjects[own[0]] for own in subjects_by_person([stack.persons[i] for i in subjects])]

    def total(stage: str, maps: Callable[[int, np.ndarray], Pair]) -> Steps[list[np.ndarray]]:
        sums = yield from stack.sum(stage, lambda *each: _moments(*maps(*each)), chosen)
        return [each.astype(np.float32) for each in sums]

    def of_others(sums: list[np.ndarray], own: Pair, pooling: float) -> Pair:
        rest = [a - b for a, b in zip(sums, _moments(*own), strict=True)]
        return _usual(rest, len(chosen) - 1, pooling, grid)

    def voxels(subject: int, volume: np.ndarray) -> Pair:
        return _reduced(volume - mean, known(subject), grid)

    voxel_sums = yield from total("Learning what is usual", voxels)

    def bands(subject: int, volume: np.ndarray) -> Pair:
        own = voxels(subject, volume)
        return _bands(*own, of_others(voxel_sums, own, VOXEL_POOLING)[1] ** 2, grid), own[1]

    band_sums = yield from total("Filtering", bands)

    def peak_among_others(subject: int, volume: np.ndarray) -> float:
        own = bands(subject, volume)
        return float(np.abs(_z(own[0], *of_others(band_sums, own, POOLING), known(subject))).max())

    peaks = yield from stack.gather("Calibrating", peak_among_others, chosen)
    weights = _usual(voxel_sums, len(chosen), VOXEL_POOLING, grid)[1] ** 2
    return Norm(weights, *_usual(band_sums, len(chosen), POOLING, grid), np.sort(peaks))


def map_shape(grid: Grid) -> tuple[int, ...]:
    return len(BANDS), *working_grid(grid).shape[::-1]


def working_grid(grid: Grid) -> Grid:
    return grid.coarser((prod(grid.extent) / MOST_VOXELS) ** (1 / 3))


def _voxel(grid: Grid) -> np.ndarray:
    """One voxel of the working grid's usual width, in its voxels along z, y and x."""
    spacing = working_grid(grid).spacing
    return np.median(spacing) / spacing[::-1]


def _reduced(difference: np.ndarray, known: np.ndarray, grid: Grid) -> Pair:
    """On the working grid: one map of values, and 1 where those are known."""
    both = np.stack([(difference * known).T, known.T], dtype=np.float32)
    if (shape := working_grid(grid).shape[::-1]) != known.T.shape:
        both = smoothed(both, 0.4 * np.divide(known.T.shape, shape), shape)
    counts = (both[1] > LEAST_KNOWN).astype(np.float32)
    return both[:1] / (both[1] + 1e-6) * counts, counts


def _moments(maps: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    return counts, maps, maps**2


def _bands(values: np.ndarray, counts: np.ndarray, weights: np.ndarray, grid: Grid) -> np.ndarray:
    both = np.concatenate([values, counts[None]]) * (weights / (weights.max() or 1))

    def local_mean(sigma: float) -> np.ndarray:
        total, weight = smoothed(both, sigma * _voxel(grid))
        return total / (weight + 1e-9)

    return np.stack([local_mean(a) - local_mean(b) for a, b in BANDS]) * counts


def _usual(sums: Sequence[np.ndarray], people: int, pooling: float, grid: Grid) -> Pair:
    """The mean of each map, and 1 over its standard deviation."""
    counts, totals, squares = sums
    judged = counts >= LEAST_COVER * people
    means = totals / np.maximum(counts, 1) * judged
    sigmas = pooling * _voxel(grid)
    freedom = smoothed((counts - 1) * judged, sigmas) + 1e-6
    variances = smoothed((squares - totals * means) * judged, sigmas) / freedom
    for variance in variances:
        some = variance[::2, ::2, ::2][judged[::2, ::2, ::2]]
        varying = some[some > 1e-4 * some.mean()] if some.size else some
        np.maximum(variance, FLOOR * np.median(varying) if varying.size else np.inf, out=variance)
    return means, judged / np.sqrt(variances)


def _z(
    bands: np.ndarray, means: np.ndarray, precisions: np.ndarray, known: np.ndarray
) -> np.ndarray:
    scores = (bands - means) * precisions
    z = scores[0]
    for other in scores[1:]:
        z = np.where(np.abs(other) > np.abs(z), other, z)
    return (z if z.shape == known.T.shape else resized(z, known.T.shape)).T * known
