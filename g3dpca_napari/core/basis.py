"""A mean and one complete orthonormal basis an axis, cut at some ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from ..errors import InputError
from .ranks import checked_ranks
from .tensor import Box, Factors, Ranks, bounding_box, centre, cut, expand, project, single


@dataclass(frozen=True, eq=False)
class Basis:
    mean: np.ndarray
    bases: tuple[np.ndarray, ...]  # square; their first columns are the factors
    ranks: Ranks

    def __post_init__(self) -> None:
        for array in (self.mean, *self.bases):
            array.flags.writeable = False

    @cached_property
    def factors(self) -> tuple[np.ndarray, ...]:
        """U, V and W, each with as many orthonormal columns as its rank."""
        factors = single(cut(self.bases, self.ranks))
        for factor in factors:
            factor.flags.writeable = False
        return factors

    @cached_property
    def _support(self) -> tuple[Box, Factors]:
        """The box beyond which every factor is zero, as in empty margins, and their rows in it."""
        box = tuple((bounding_box(each != 0) or [slice(None)])[0] for each in self.factors)
        return box, [each[rows] for each, rows in zip(self.factors, box, strict=True)]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mean.shape

    @property
    def coefficients(self) -> int:
        """How many numbers describe one subject."""
        return prod(self.ranks)

    def cut(self, ranks: Sequence[int]) -> Basis:
        """The same bases at other ranks: near a refit, and instant."""
        return Basis(self.mean, self.bases, checked_ranks(ranks, self.shape))

    def transform(self, volume: np.ndarray) -> np.ndarray:
        """The core of a volume on this grid."""
        volume, (box, factors) = checked_array(volume, self.shape, "volume"), self._support
        return project(centre(volume[box], self.mean[box]), factors)

    def inverse_transform(self, core: np.ndarray) -> np.ndarray:
        """The volume that a core describes, with the mean added back."""
        like_mean = np.asfortranarray if self.mean.flags.f_contiguous else np.ascontiguousarray
        core = like_mean(checked_array(core, self.ranks, "core"), np.float32)
        box, factors = self._support
        part = expand(core, factors).astype(self.mean.dtype, copy=False)
        if part.shape == self.shape:
            return np.add(part, self.mean, out=part)
        volume = self.mean.copy(order="K")
        volume[box] += part
        return volume

    def reconstruct(self, volume: np.ndarray) -> np.ndarray:
        """The nearest volume that these factors can describe."""
        return self.inverse_transform(self.transform(volume))


def checked_array(values: np.ndarray, shape: tuple[int, ...], what: str) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != shape:
        raise InputError(f"The {what} has shape {array.shape}, but this model takes {shape}.")
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError(f"The {what} must hold finite real numbers: no NaN and no infinity.")
    return array
