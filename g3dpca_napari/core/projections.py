"""The sums over subjects in a sweep, and the tuning that makes them fast."""

from dataclasses import dataclass
from math import prod

import numpy as np

from ..progress import Steps
from .eigen import DOUBLE_NOISE, SINGLE_NOISE, Scatter
from .passes import Start, subject_errors
from .stack import Arrays
from .tensor import NEARLY_EXACT, Factors, centre, gram, multiply, multiply_along, single

BySubject = dict[int, np.ndarray]

WORTH_KEEPING = 2 / 3  # of a volume; a larger partial product saves less than the next one would


def _same(some: Factors, others: Factors, but: int = -1) -> bool:
    return all(a is b for axis, (a, b) in enumerate(zip(some, others, strict=True)) if axis != but)


@dataclass(frozen=True, eq=False)
class _Projection:
    axis: int
    factors: Factors
    scatter: Scatter
    grams: list[np.ndarray]  # each subject's own, where they are small enough to keep


class Projections:
    """Step 2's passes for one fit. It remembers what the next step can use again."""

    def __init__(self, start: Start) -> None:
        self.start, self.last_cost = start, start.energy
        self._latest: _Projection | None = None
        self._measured: tuple[Factors, np.ndarray] | None = None
        # Subjects multiplied along one axis, which serve every step until that factor changes.
        self._partials: tuple[int, np.ndarray, BySubject] | None = None
        # One block for them all, since fresh memory costs as much as the product that fills it.
        self._spare = np.empty(start.centred.stack.spare_bytes // 4, np.float32)
        self._precise = False

    def scatter(self, axis: int, factors: Factors, stage: str) -> Steps[Scatter]:
        """Σ Cᵢ₍ₙ₎Cᵢ₍ₙ₎ᵀ, where Cᵢ is Aᵢ projected on every factor but that of `axis`."""
        if all(map(_lossless, factors)):
            return self.start.scatters[axis]
        latest = self._latest
        if latest is None or latest.axis != axis or not _same(factors, latest.factors, axis):
            latest = self._latest = yield from self._project(axis, tuple(factors), stage)
        return latest.scatter

    def cost(self, factors: Factors) -> Steps[float]:
        """S = Σ‖Aᵢ‖² − Σ‖Bᵢ‖², read off step 2's matrix at no further cost."""
        axis = self._latest.axis if self._latest else 0
        scatter = yield from self.scatter(axis, factors, "Sweep 1")
        cost = self.start.energy - scatter.kept_by(factors[axis])
        if cost < NEARLY_EXACT * self.start.energy:
            if not self._precise:
                self._precise, self._latest = True, None
            cost = float((yield from self.errors(factors)).sum())
        self.last_cost = cost
        return cost

    def gain(self, axis: int, old: Factors, new: Factors) -> float:
        """By how much the step that was just taken along `axis` lowered the cost."""
        scatter = self._latest.scatter if self._latest else self.start.scatters[axis]
        return scatter.kept_by(new[axis]) - scatter.kept_by(old[axis])

    def errors(self, factors: Factors) -> Steps[np.ndarray]:
        """Each subject's share of the cost."""
        centred, latest, energies = self.start.centred, self._latest, self.start.energies
        if all(map(_lossless, factors)):
            return np.zeros(len(centred.subjects))
        usable = latest and latest.grams and _same(factors, latest.factors, latest.axis)
        if latest and usable and energies is not None and not self._precise:
            factor = factors[latest.axis][centred.box[latest.axis]]
            kept = [np.vdot(factor, each @ factor) for each in latest.grams]
            return np.maximum(energies - kept, 0)
        if self._measured is None or not _same(factors, self._measured[0]):
            (errors,) = yield from subject_errors(centred, [factors], centred.subjects)
            self._measured = tuple(factors), errors
        return self._measured[1]

    def _project(self, axis: int, factors: Factors, stage: str) -> Steps[_Projection]:
        centred, stack = self.start.centred, self.start.centred.stack
        box, mean = centred.box, centred.mean_in_box
        # A complete factor only rotates its axis, which no other axis's Gram matrix can see.
        others = [n for n, factor in enumerate(factors) if n != axis and not _lossless(factor)]
        matrices = dict(zip(others, single([factors[n][box[n]].T for n in others]), strict=True))
        along, kept, slots = self._plan_partials(axis, factors, matrices)
        rest = {n: matrix for n, matrix in matrices.items() if n != along}
        precision = np.float64 if self._precise else np.float32
        grams: BySubject = {}
        keep_grams = len(centred.subjects) * 4 * mean.shape[axis] ** 2 * 8 <= stack.spare_bytes

        def projected_gram(subject: int, volume: np.ndarray) -> Arrays:
            if subject in slots:
                matrix, slot = matrices[along], slots[subject]
                kept[subject] = multiply(centre(volume[box], mean), matrix, along, slot)
            if subject in kept:
                projected = multiply_along(kept[subject], rest)
            else:
                projected = multiply_along(centre(volume[box], mean), matrices)
            matrix = gram(projected.astype(precision, copy=False), axis)
            if keep_grams:
                grams[subject] = matrix
            return (matrix,)

        (total,) = yield from stack.sum(stage, projected_gram, centred.subjects)
        fibres = prod(factor.shape[1] for n, factor in enumerate(factors) if n != axis)
        scatter = Scatter(
            centred.padded(total, axis),
            most=(len(centred.subjects) - 1) * fibres,
            noise=DOUBLE_NOISE if self._precise else SINGLE_NOISE,
        )
        return _Projection(axis, factors, scatter, [grams[i] for i in centred.subjects if grams])

    def _plan_partials(
        self, axis: int, factors: Factors, matrices: dict[int, np.ndarray]
    ) -> tuple[int, BySubject, BySubject]:
        """The axis of the partial products, those made already, and room for those to be made."""
        if self._partials:
            along, factor, kept = self._partials
            if along != axis and factors[along] is factor:
                return along, kept, {}
        along, self._partials = (axis - 1) % len(factors), None  # the newest factor lasts longest
        rank, length = matrices[along].shape if along in matrices else (1, 1)
        if rank > WORTH_KEEPING * length:
            return along, {}, {}
        centred = self.start.centred
        size = centred.mean_in_box.size // length * rank
        ends = zip(centred.subjects, range(size, self._spare.size + 1, size), strict=False)
        self._partials = along, factors[along], (kept := {})
        return along, kept, {subject: self._spare[end - size : end] for subject, end in ends}


def _lossless(factor: np.ndarray) -> bool:
    return factor.shape[0] == factor.shape[1]
