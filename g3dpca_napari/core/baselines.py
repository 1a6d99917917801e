"""What G3D-PCA is compared with. A new baseline is a `Baseline` and a place in `BASELINES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import prod, sqrt
from typing import Protocol

import numpy as np

from .basis import Basis
from .passes import Centred, error_measure
from .pca import Blend, SubjectGram
from .preview import reconstruct_slice, slice_of
from .tensor import Ranks

G3D_PCA = "G3D-PCA"


@dataclass(frozen=True, eq=False)
class Training:
    """What a baseline may learn from."""

    centred: Centred
    gram: SubjectGram  # of the whole stack
    blends: dict[tuple[str, int], Blend] = field(default_factory=dict)  # found so far


class Baseline(Protocol):
    name: str
    has_ranks: bool  # or else it ignores them
    python: str  # lines that give `baseline` from `original`, `training`, `model` and `ranks`

    def coefficients(self, training: Training, ranks: Ranks) -> int: ...

    def rmse(self, training: Training, rank_sets: Sequence[Ranks], subject: int) -> list[float]: ...

    def slice(
        self, training: Training, ranks: Ranks, subject: int, axis: int, index: int
    ) -> np.ndarray: ...


class _Cosines:
    """Cut at the same ranks as G3D-PCA, about the same mean, but not learned."""

    name, has_ranks = "DCT", True
    python = """\
from scipy.fft import dctn, idctn
waves = dctn(original - model.mean, norm="ortho")[tuple(map(slice, ranks))]
baseline = model.mean + idctn(waves, s=original.shape, norm="ortho")"""

    def coefficients(self, training: Training, ranks: Ranks) -> int:
        return prod(ranks)

    def rmse(self, training: Training, rank_sets: Sequence[Ranks], subject: int) -> list[float]:
        stack, models = (
            training.centred.stack,
            [_cosine_basis(training, each).factors for each in rank_sets],
        )
        errors = next(stack.map(error_measure(training.centred, models), [subject]))
        return [sqrt(each / stack.voxels) for each in errors]

    def slice(
        self, training: Training, ranks: Ranks, subject: int, axis: int, index: int
    ) -> np.ndarray:
        volume = training.centred.stack.volumes[subject]
        return reconstruct_slice(_cosine_basis(training, ranks), volume, axis, index)


@dataclass
class _Blending:
    """Reconstructs a subject as a weighted sum of the training subjects."""

    name: str
    blend: Callable[[SubjectGram, int, Sequence[int]], Blend]
    count: Callable[[int], int]  # of coefficients, from that of training subjects
    python: str
    has_ranks: bool = False

    def coefficients(self, training: Training, ranks: Ranks) -> int:
        return self.count(len(training.centred.subjects))

    def rmse(self, training: Training, rank_sets: Sequence[Ranks], subject: int) -> list[float]:
        error = self._blend(training, subject).squared_error
        return [sqrt(error / training.centred.stack.voxels)] * len(rank_sets)

    def slice(
        self, training: Training, ranks: Ranks, subject: int, axis: int, index: int
    ) -> np.ndarray:
        weights, volumes = self._blend(training, subject).weights, training.centred.stack.volumes
        used = np.flatnonzero(weights).tolist()
        return np.asarray(sum(weights[i] * slice_of(volumes[i], axis, index) for i in used), "f")

    def _blend(self, training: Training, subject: int) -> Blend:
        if (key := (self.name, subject)) not in training.blends:
            training.blends[key] = self.blend(training.gram, subject, training.centred.subjects)
        return training.blends[key]


@cache
def cosines(length: int) -> np.ndarray:
    """The orthonormal DCT-II basis, slowest wave first."""
    waves = np.cos(np.pi * np.outer(np.arange(length) + 0.5, np.arange(length)) / length)
    return (waves / np.linalg.norm(waves, axis=0)).astype(np.float32)


def _cosine_basis(training: Training, ranks: Ranks) -> Basis:
    mean = training.centred.mean
    return Basis(mean, tuple(map(cosines, mean.shape)), ranks)


PCA_PYTHON = """\
others = np.array([(each - model.mean).ravel() for each in training], float).T
weights = np.linalg.lstsq(others, (original - model.mean).ravel(), rcond=1e-5)[0]
baseline = model.mean + (others @ weights).reshape(original.shape)"""

PCA: Baseline = _Blending("PCA", SubjectGram.second_way, lambda training: training - 1, PCA_PYTHON)
DCT: Baseline = _Cosines()
MEAN: Baseline = _Blending("mean", SubjectGram.mean, lambda _: 0, "baseline = model.mean")
BASELINES = {each.name: each for each in (PCA, DCT, MEAN)}
