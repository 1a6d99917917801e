"""What G3D-PCA is compared with. A new baseline is one function and one line of `BASELINES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from .pca import Blend, SubjectGram

G3D_PCA = "G3D-PCA"


@dataclass(frozen=True)
class FixedBasis:
    """Cut at the same ranks as G3D-PCA, about the same mean, but not learned."""

    name: str
    matrix: Callable[[int], np.ndarray]

    def bases(self, shape: Sequence[int]) -> tuple[np.ndarray, ...]:
        return tuple(self.matrix(length) for length in shape)


@dataclass(frozen=True)
class Blending:
    """Reconstructs a subject as a weighted sum of the training subjects."""

    name: str
    blend: Callable[[SubjectGram, int, Sequence[int]], Blend]
    coefficients: Callable[[int], int]  # from the number of training subjects


@cache
def cosines(length: int) -> np.ndarray:
    """The orthonormal DCT-II basis, slowest wave first."""
    waves = np.cos(np.pi * np.outer(np.arange(length) + 0.5, np.arange(length)) / length)
    return (waves / np.linalg.norm(waves, axis=0)).astype(np.float32)


Baseline = FixedBasis | Blending

PCA = Blending("PCA", SubjectGram.second_way, lambda training: training - 1)
DCT = FixedBasis("DCT", cosines)
MEAN = Blending("mean", SubjectGram.mean, lambda _: 0)
BASELINES: dict[str, Baseline] = {each.name: each for each in (PCA, DCT, MEAN)}
