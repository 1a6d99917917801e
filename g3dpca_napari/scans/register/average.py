"""The average of copies that each cover only a part of the grid."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..grid import Grid
from .downsampled import Downsampled

BLUR = 1.0  # of the fill, in voxels of the downsampled copies
FILL_ROUNDS = 8
FEW = 3  # where fewer scans cover, their average would be a picture of them


class Average:
    def __init__(self, grid: Grid, copies: Iterable[Downsampled] = ()) -> None:
        self.grid = grid
        self._total, self._count = (np.zeros(grid.shape, np.float32, order="F") for _ in range(2))
        self._backgrounds: list[float | None] = []
        for copy in copies:
            self.add(copy)

    def add(self, copy: Downsampled) -> None:
        np.add(self._total, copy.data, out=self._total, where=copy.known)
        self._count += copy.known
        self._backgrounds.append(copy.background)

    @property
    def background(self) -> float | None:
        shown = [each for each in self._backgrounds if each is not None]
        return float(np.median(shown)) if 2 * len(shown) > len(self._backgrounds) else None

    @cached_property
    def anatomy(self) -> np.ndarray:
        """What most of the copies show, once all have been added."""
        return self.of_most().anatomy

    def of_most(self, without: Downsampled | None = None) -> Downsampled:
        """Known only where half of the copies are. `without` is one of them, to leave out."""
        total, count, copies = self._total, self._count, len(self._backgrounds)
        if without is not None and copies > 1:
            total, count = total - np.nan_to_num(without.data), count - without.known
            copies -= 1
        mean = total / np.where(2 * count >= copies, count, np.nan)
        return Downsampled(mean, self.grid, self.background)

    def filled(self) -> Downsampled:
        """The mean, once what each copy lacks is filled with that mean itself, blurred.

        A model's mean is just that, so a scan is aligned and filled alike before and after a fit.
        """
        copies, background = len(self._backgrounds), self.background
        counts = self._count >= min(copies, 2 if copies < 2 * FEW - 1 else FEW)
        scanned = np.where(counts, self._total / copies, np.float32(0))
        missing = np.where(counts, 1 - self._count / copies, np.float32(1))
        far = (
            self._total.sum() / max(1, int(self._count.sum())) if background is None else background
        )
        start = np.where(counts, self._total / np.maximum(self._count, 1), np.float32(far))
        mean = Downsampled(start, self.grid, background)
        for _ in range(FILL_ROUNDS if missing.any() else 0):
            mean = replace(mean, data=scanned + missing * blurred(mean).data)
        return mean


def blurred(image: Downsampled) -> Downsampled:
    from scipy.ndimage import gaussian_filter

    return replace(image, data=gaussian_filter(image.data.T, BLUR, mode="nearest", truncate=3).T)
