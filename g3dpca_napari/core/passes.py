"""The sums over subjects that start a fit or measure it.

Nothing here holds a centred copy of the stack. Margins where all subjects agree are skipped.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..parallel import map_in_threads
from ..progress import Progress, Steps
from .eigen import SINGLE_NOISE, Scatter, leading_eigenvectors
from .stack import Arrays, PerVolume, Slab, Stack
from .tensor import (
    Box,
    Factors,
    bounding_box,
    centre,
    energy,
    gram,
    project,
    single,
    squared_error,
)

MEAN_SLAB_VOXELS = 250_000
# A fold that keeps less of the scatter than this is summed afresh: a downdate would be rounding.
LEAST_KEPT_BY_DOWNDATE = 0.05


@dataclass(frozen=True, eq=False)
class Centred:
    """Some subjects of a stack, with their mean."""

    stack: Stack
    subjects: tuple[int, ...]
    mean: np.ndarray
    box: Box  # outside it, every subject equals the mean

    @cached_property
    def mean_in_box(self) -> np.ndarray:
        return np.asarray(self.mean[self.box], order=self.stack.order)

    def padded(self, matrix: np.ndarray, axis: int) -> np.ndarray:
        """A matrix over the box's extent along `axis`, as one over the whole axis."""
        whole = np.zeros((self.mean.shape[axis],) * 2)
        whole[self.box[axis], self.box[axis]] = matrix
        return whole

    def scatter(self, matrix: np.ndarray, axis: int) -> Scatter:
        fibres = self.mean.size // self.mean.shape[axis]
        return Scatter(matrix, (len(self.subjects) - 1) * fibres)


@dataclass(frozen=True, eq=False)
class Start:
    """Step 1's matrices Σ Aᵢ₍ₙ₎Aᵢ₍ₙ₎ᵀ, one an axis."""

    centred: Centred
    scatters: tuple[Scatter, ...]
    energies: np.ndarray | None  # each subject's ‖Aᵢ‖², where a pass has given it

    @property
    def energy(self) -> float:
        return float(self.scatters[0].matrix.trace())

    @cached_property
    def bases(self) -> list[np.ndarray]:
        """Each axis's eigenvectors, leading first."""
        return self.completed([None] * len(self.scatters))

    def completed(self, factors: Sequence[np.ndarray | None]) -> list[np.ndarray]:
        """Each factor, followed by the leading eigenvectors in its orthogonal complement."""

        def solve(axis: int) -> np.ndarray:
            scatter = self.scatters[axis]
            return leading_eigenvectors(len(scatter.matrix), scatter, known=factors[axis])

        return list(map_in_threads(solve, range(len(factors)), self.centred.stack.workers))


def subtract_mean(stack: Stack, subjects: Sequence[int] | None = None) -> Steps[Centred]:
    """By slabs, so that the float64 sums stay in the processor's cache."""
    subjects = tuple(range(len(stack)) if subjects is None else subjects)
    count, precision = len(subjects), np.result_type(stack.dtype, np.float32)

    def mean_of(_: Slab, parts: Iterable[np.ndarray]) -> Arrays:
        first = next(rest := iter(parts))
        total, varies = first.astype(np.float64), np.zeros_like(first, bool)
        with np.errstate(invalid="ignore"):
            for part in rest:
                total += part
                varies |= part != first
        return (total / count).astype(precision), varies

    mean, varies = (np.empty(stack.shape, each, stack.order) for each in (precision, bool))
    slabs = stack.slabs(MEAN_SLAB_VOXELS)
    for done, result in enumerate(stack.map_slabs(mean_of, slabs, subjects)):
        if not np.isfinite(result[0]).all():
            raise _not_finite(stack, subjects)
        mean[slabs[done]], varies[slabs[done]] = result
        yield Progress("Taking the mean", done + 1, len(slabs))
    mean.flags.writeable = False
    return Centred(stack, subjects, mean, bounding_box(varies) or (slice(0, 1),) * mean.ndim)


def _not_finite(stack: Stack, subjects: Sequence[int]) -> InputError:
    counts = stack.map(lambda _, volume: np.count_nonzero(~np.isfinite(volume)), subjects)
    count, subject = max(zip(counts, subjects, strict=True))
    return InputError(
        f"Volume {stack.names[subject]} holds {count} NaN or infinite values, but all must be "
        "finite. Replace them, for example with numpy.nan_to_num."
    )


def _grams(volume: np.ndarray) -> Arrays:
    return tuple(gram(volume, axis) for axis in range(volume.ndim))


def starting_scatters(centred: Centred) -> Steps[Start]:
    box, mean, count = centred.box, centred.mean_in_box, len(centred.stack)

    def grams(subject: int, volume: np.ndarray) -> Arrays:
        with np.errstate(over="ignore", invalid="ignore"):
            matrices = _grams(centre(volume[box], mean))
        energies = np.zeros(count)
        energies[subject] = matrices[0].trace(dtype=np.float64)
        return energies, *matrices

    energies, *sums = yield from centred.stack.sum("Starting bases", grams, centred.subjects)
    if not all(np.isfinite(matrix).all() for matrix in sums):
        raise InputError("The volumes differ by more than float32 can square. Scale them down.")
    scatters = (centred.scatter(centred.padded(each, n), n) for n, each in enumerate(sums))
    return Start(centred, tuple(scatters), energies[list(centred.subjects)])


def start_without(start: Start, held_out: Sequence[int]) -> Steps[Start]:
    """The start of the other subjects, by taking the held-out ones off the mean and the sums."""
    whole = start.centred
    subjects = tuple(i for i in whole.subjects if i not in held_out)
    scatters, shift = yield from downdated(whole, start.scatters, _grams, held_out)
    if scatters is None:
        return (yield from starting_scatters((yield from subtract_mean(whole.stack, subjects))))
    mean = whole.mean.copy(order="K")
    mean[whole.box] += shift
    return Start(Centred(whole.stack, subjects, mean, whole.box), scatters, None)


def downdated(
    whole: Centred,
    scatters: Sequence[Scatter],
    grams: Callable[[np.ndarray], Arrays],
    held_out: Sequence[int],
) -> Steps[tuple[tuple[Scatter, ...] | None, np.ndarray]]:
    """Sums of `grams` without some subjects, unless they would be rounding; and the mean's move."""
    box, mean, left = whole.box, whole.mean_in_box, len(whole.subjects) - len(held_out)

    def parts(_: int, volume: np.ndarray) -> Arrays:
        difference = centre(volume[box], mean)
        return difference, *grams(difference)

    total, *removed = yield from whole.stack.sum("Holding out", parts, held_out)
    shifts = removed if len(held_out) == 1 else grams(total)
    matrices = [
        scatter.matrix - whole.padded(own + shift / left, axis)
        for axis, (scatter, own, shift) in enumerate(zip(scatters, removed, shifts, strict=True))
    ]
    total /= -left
    kept = matrices[0].trace() / (scatters[0].matrix.trace() or np.inf)
    if kept < LEAST_KEPT_BY_DOWNDATE:
        return None, total
    fibres = [each.most // (len(whole.subjects) - 1) for each in scatters]
    found = zip(matrices, fibres, strict=True)
    return tuple(Scatter(each, (left - 1) * n, SINGLE_NOISE / kept) for each, n in found), total


def core_energies(centred: Centred, bases: Factors) -> Steps[np.ndarray]:
    """Each entry of the complete core, squared and summed over subjects.

    Trailing entries that are zero for every subject are left off.
    """
    box, mean = centred.box, centred.mean_in_box
    inside = [basis[rows] for basis, rows in zip(bases, box, strict=True)]
    factors = single([each[:, : np.flatnonzero(each.any(axis=0))[-1] + 1] for each in inside])

    def squares(_: int, volume: np.ndarray) -> Arrays:
        core = project(centre(volume[box], mean), factors)
        return (np.square(core, out=core),)

    (total,) = yield from centred.stack.sum("Measuring every rank", squares, centred.subjects)
    return total


def subject_errors(
    centred: Centred, models: Sequence[Factors], subjects: Sequence[int]
) -> Steps[np.ndarray]:
    """‖Aᵢ − Âᵢ‖² for any subjects of the stack, a row for each of several sets of factors."""
    measure = error_measure(centred, models)
    return np.transpose((yield from centred.stack.gather("Measuring errors", measure, subjects)))


def error_measure(centred: Centred, models: Sequence[Factors]) -> PerVolume[list[float]]:
    """The same for one subject."""
    mean, box, order = centred.mean, centred.box, centred.stack.order
    rounded = [single(factors) for factors in models]
    in_box = [[each[rows] for each, rows in zip(own, box, strict=True)] for own in rounded]

    def errors(_: int, volume: np.ndarray) -> list[float]:
        difference = centre(volume, mean)
        inside, whole = np.asarray(difference[box], order=order), energy(difference)
        # Where the subject agrees with the others in the margins, those add nothing to its core.
        agrees = np.count_nonzero(inside != 0) == np.count_nonzero(difference != 0)
        return [
            squared_error(difference, factors, project(inside, cut) if agrees else None, whole)
            for factors, cut in zip(rounded, in_box, strict=True)
        ]

    return errors
