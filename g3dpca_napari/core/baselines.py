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
    python: str = ""  # lines that give `baseline` from `original`, `training`, `model` and `ranks`

    def bases(self, shape: Sequence[int]) -> tuple[np.ndarray, ...]:
        return tuple(self.matrix(length) for length in shape)


@dataclass(frozen=True)
class Blending:
    """Reconstructs a subject as a weighted sum of the training subjects."""

    name: str
    blend: Callable[[SubjectGram, int, Sequence[int]], Blend]
    coefficients: Callable[[int], int]  # from the number of training subjects
    python: str = ""


@cache
def cosines(length: int) -> np.ndarray:
    """The orthonormal DCT-II basis, slowest wave first."""
    waves = np.cos(np.pi * np.outer(np.arange(length) + 0.5, np.arange(length)) / length)
    return (waves / np.linalg.norm(waves, axis=0)).astype(np.float32)


Baseline = FixedBasis | Blending

PCA_PYTHON = """\
others = np.array([(each - model.mean).ravel() for each in training], float).T
weights = np.linalg.lstsq(others, (original - model.mean).ravel(), rcond=1e-5)[0]
baseline = model.mean + (others @ weights).reshape(original.shape)"""
DCT_PYTHON = """\
from scipy.fft import dctn, idctn
waves = dctn(original - model.mean, norm="ortho")[tuple(map(slice, ranks))]
baseline = model.mean + idctn(waves, s=original.shape, norm="ortho")"""

PCA = Blending("PCA", SubjectGram.second_way, lambda training: training - 1, PCA_PYTHON)
DCT = FixedBasis("DCT", cosines, DCT_PYTHON)
MEAN = Blending("mean", SubjectGram.mean, lambda _: 0, "baseline = model.mean")
BASELINES: dict[str, Baseline] = {each.name: each for each in (PCA, DCT, MEAN)}
