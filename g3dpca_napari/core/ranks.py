"""Checking and choosing ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod, sqrt
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import InputError
from ..progress import Steps, finish
from .inputs import as_stack
from .passes import Centred, core_energies, starting_scatters, subtract_mean
from .tensor import Factors, Ranks

PAPER_SHAPE = (256, 256, 26)
PAPER_RANKS = ((50, 50, 15), (75, 75, 20), (100, 100, 20))


def checked_ranks(ranks: Any, shape: Sequence[int]) -> Ranks:
    values = tuple(ranks) if np.iterable(ranks) else (ranks,)
    whole = all(isinstance(rank, Integral) and not isinstance(rank, bool) for rank in values)
    if len(values) != len(shape) or not whole:
        raise InputError(f"Ranks must be {len(shape)} whole numbers, one an axis, but got {ranks}.")
    for axis, (rank, length) in enumerate(zip(values, shape, strict=True)):
        if not 1 <= rank <= length:
            name = "xyz"[axis] if len(shape) == 3 else axis
            raise InputError(f"Rank {rank} along axis {name} must be from 1 to {length}.")
    return tuple(int(rank) for rank in values)


def paper_ranks(shape: Sequence[int], spacing: Sequence[float]) -> list[Ranks]:
    """The paper's ranks on its own grid, and the same shares of the voxels on any other."""
    if tuple(shape) == PAPER_SHAPE:
        return list(PAPER_RANKS)
    shares = (prod(ranks) / prod(PAPER_SHAPE) for ranks in PAPER_RANKS)
    return [_in_proportion(share * prod(shape), shape, spacing) for share in shares]


def first_ranks(shape: Sequence[int], spacing: Sequence[float]) -> Ranks:
    """Where to start: the paper's middle size, as a share or, on a larger grid, as a count."""
    if prod(shape) > prod(PAPER_SHAPE):
        return _in_proportion(prod(PAPER_RANKS[1]), shape, spacing)
    return paper_ranks(shape, spacing)[1]


def _in_proportion(count: float, shape: Sequence[int], spacing: Sequence[float]) -> Ranks:
    """Ranks that follow each axis's extent. What one axis cannot take goes to the others."""
    extents = np.multiply(shape, spacing)
    ranks = [1] * len(shape)
    free = sorted(range(len(shape)), key=lambda axis: (-spacing[axis], shape[axis]))
    while free:
        per_mm = (count / extents[free].prod()) ** (1 / len(free))
        axis = free.pop(0)
        ranks[axis] = int(np.clip(round(per_mm * extents[axis]), 1, shape[axis]))
        count /= ranks[axis]
    return tuple(ranks)


@dataclass(frozen=True, eq=False)
class ErrorTable:
    """The training error at every combination of ranks."""

    left_out: np.ndarray  # the mean squared error at ranks one more than the index
    total: float  # the variance about the mean

    def kept(self, ranks: Ranks) -> float:
        """The share of the variance."""
        return max(0.0, 1 - self.rmse(ranks) ** 2 / self.total) if self.total else 1.0

    def keeping(self, share: float) -> Ranks:
        """The smallest core that keeps this share of the variance."""
        return self.reaching(sqrt((1 - share) * self.total))

    def rmse(self, ranks: Ranks) -> float:
        index = np.minimum(ranks, self.left_out.shape) - 1
        return sqrt(self.left_out[tuple(index)])

    def _leading_counts(self) -> np.ndarray:
        return np.multiply.reduce(np.indices(self.left_out.shape[:-1]) + 1)

    def within(self, coefficients: int) -> Ranks:
        """The ranks with the least error among cores of at most this size."""
        counts = self._leading_counts()
        last = np.minimum(min(coefficients, self.left_out.size) // counts, self.left_out.shape[-1])
        errors = np.take_along_axis(self.left_out, last[..., None] - 1, axis=-1)[..., 0]
        least = errors[last > 0].min()
        tied = np.argwhere((last > 0) & (errors == least))
        lasts = (self.left_out[tuple(tied.T)] > least).sum(axis=-1) + 1
        best = np.argmin(counts[tuple(tied.T)] * lasts)
        return (*(tied[best] + 1).tolist(), int(lasts[best]))

    def reaching(self, rmse: float) -> Ranks:
        """The smallest core whose error is at most `rmse`."""
        last = (self.left_out > rmse**2).sum(axis=-1) + 1
        sizes = np.where(last <= self.left_out.shape[-1], self._leading_counts() * last, np.inf)
        return self.within(int(sizes.min()))

    def path(self, stops: int = 120) -> list[Ranks]:
        """The best ranks at sizes from one coefficient to all, in equal ratios."""
        sizes = np.unique(np.geomspace(1, self.left_out.size, stops).round())
        return list(dict.fromkeys(self.within(int(size)) for size in sizes))


def error_table(centred: Centred, bases: Factors) -> Steps[ErrorTable]:
    """Sum what each cut leaves out, rather than subtract what it keeps, to keep small errors."""
    energies = yield from core_energies(centred, bases)
    energies /= len(centred.subjects) * centred.mean.size
    total = float(energies.sum(dtype=np.float64))
    table = np.zeros_like(energies, np.float32)
    for axis in range(energies.ndim):
        # Entries kept along the earlier axes, cut along this one, and anywhere along the later.
        part = energies.sum(axis=tuple(range(axis + 1, energies.ndim)), keepdims=True)
        for earlier in range(axis):
            np.cumsum(part, axis=earlier, out=part)
        backwards = np.moveaxis(part, axis, 0)[:0:-1]
        np.cumsum(backwards, axis=0, out=backwards)
        np.moveaxis(table, axis, 0)[:-1] += backwards[::-1]
    return ErrorTable(table, total)


def best_ranks_steps(
    volumes: Any,
    coefficients: int | None = None,
    rmse: float | None = None,
    variance: float | None = None,
) -> Steps[Ranks]:
    goals = {"coefficients": coefficients, "rmse": rmse, "variance": variance}
    given = [(name, goal) for name, goal in goals.items() if goal is not None]
    if len(given) != 1:
        raise InputError("Give either coefficients, rmse or variance, and only one of them.")
    [(name, goal)] = given
    least = 1 if name == "coefficients" else 0
    if not isinstance(goal, Real) or not least <= goal < np.inf:
        raise InputError(f"{name} must be a number of at least {least}, but got {goal}.")
    if name == "variance" and not 0 < goal <= 1:
        raise InputError(f"variance must be a share above 0 and up to 1, such as 0.95, not {goal}.")
    stack = as_stack(volumes)
    centred = yield from subtract_mean(stack)
    start = yield from starting_scatters(centred)
    table = yield from error_table(centred, start.bases)
    if name == "coefficients":
        return table.within(int(goal))
    return (table.reaching if name == "rmse" else table.keeping)(float(goal))


def best_ranks(
    volumes: Any,
    *,
    coefficients: int | None = None,
    rmse: float | None = None,
    variance: float | None = None,
) -> Ranks:
    """Choose the three ranks from the data, by one of three goals.

    The error is that of the training set at step 1's bases, which a fit can only lower.

    Args:
        volumes: A cohort, an (M, x, y, z) array or a list of arrays.
        coefficients: Give the ranks with the least error within this many.
        rmse: Give the smallest core that reaches this error.
        variance: Give the smallest core that keeps this share of the variance, such as 0.95.

    Returns:
        A rank for each axis.

    Example:
        >>> x, y, z = g3d.best_ranks(cohort, coefficients=500)
        >>> x * y * z <= 500
        True
    """
    return finish(best_ranks_steps(volumes, coefficients, rmse, variance))
