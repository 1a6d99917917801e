"""How well an aligned scan agrees with a template, and when it agrees too little."""

import statistics
from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np

from ..resampling import binned
from .downsampled import Downsampled
from .similarity import correlation

PATCH = 5  # voxels of the downsampled copies: 2 cm of a head
# As shares of the cohort's usual figure. Sound heads, brains, hippocampi and CTs have over 0.7 of
# the usual detail, and misaligned ones and other contrasts under 0.4.
LEAST_DETAIL, GOOD_DETAIL = 0.5, 0.8
LEAST_OUTLINE = 0.8  # a stripped brain has about 0.6 of a head's
LEAST_COVERAGE = 0.5
FAR_BELOW = 0.45  # in Fisher's z; sound heads and hippocampi lie up to 0.42 below the median
CHANCE = 0.2  # noise reaches this much detail, so no smaller shortfall counts


@dataclass(frozen=True)
class Agreement:
    """The first three are over what both cover."""

    correlation: float
    # The median correlation within small patches. A lesion spoils only a few of them, and a
    # failed alignment or another contrast spoils most.
    detail: float
    outline: float  # the Dice overlap of the two anatomies
    coverage: float  # the share of the template's anatomy that the scan covers

    @classmethod
    def between(cls, template: Downsampled, seen: Downsampled) -> Agreement:
        """`seen` is the scan on the template's grid."""
        both = template.known & seen.known
        ours, theirs = template.anatomy & both, seen.anatomy & both
        outline = 2 * (ours & theirs).sum() / max(1, ours.sum() + theirs.sum())
        shown = template.background is not None and seen.background is not None
        return cls(
            correlation(template.data, seen.data),
            _detail(template, seen, both),
            float(outline) if shown else 1.0,
            float(ours.sum() / max(1, template.anatomy.sum())),
        )

    @classmethod
    def usual(cls, agreements: Iterable[Agreement]) -> Agreement:
        """The medians; but the lower quartile of coverage, as short scans may be the custom."""
        *figures, coverages = (sorted(each) for each in zip(*map(astuple, agreements), strict=True))
        quartile = coverages[min(max(1, len(coverages) // 4), len(coverages) - 1)]
        correlation, detail, outline = map(statistics.median_high, figures)
        return cls(correlation, detail, outline, quartile)

    def lacks_detail(self, usual: Agreement, share: float) -> bool:
        return self.detail < min(share * usual.detail, usual.detail - CHANCE)

    def lacks_outline(self, usual: Agreement) -> bool:
        return self.outline / LEAST_OUTLINE < usual.outline > LEAST_OUTLINE  # maps have no outline

    def lacks_coverage(self, usual: Agreement) -> bool:
        return self.coverage <= LEAST_COVERAGE * usual.coverage


def is_far_below(correlation: float, usual: float) -> bool:
    """On a scale where equal steps matter equally: good hippocampi match worse than bad heads."""
    low, high = np.arctanh(np.clip([correlation, usual], -0.98, 0.98))
    return bool(high - low > FAR_BELOW)


def _detail(template: Downsampled, seen: Downsampled, both: np.ndarray) -> float:
    patch = np.minimum(PATCH, both.shape)
    a, b = (np.where(both, each.data, 0) for each in (template, seen))
    parts = (both, template.anatomy & both, a, b, a * a, b * b, a * b)
    known, anatomy, *sums = (binned(each, template.grid, patch)[0].ravel() for each in parts)
    inner = anatomy > min(0.9, 0.9 * anatomy.max())
    if not inner.any():
        return 0.0
    a, b, aa, bb, ab = (each[inner].astype(np.float64) / known[inner] for each in sums)
    ours, theirs = (np.maximum(square - mean**2, 1e-8) for square, mean in ((aa, a), (bb, b)))
    structured = ours >= np.median(ours)  # plain tissue holds only noise to correlate
    return float(np.median(((ab - a * b) / np.sqrt(ours * theirs))[structured]).clip(-1, 1))
