"""Algorithm 1 of Xu and Chen. The passes that it calls hold all the tuning."""

from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from ..parallel import blas_shared_by
from ..progress import Progress, Steps
from .eigen import leading_eigenvectors
from .passes import Start, starting_scatters, subtract_mean
from .projections import Projections
from .stack import Stack
from .tensor import Factors, Ranks, cut

TOLERANCE = 1e-3  # stop once a sweep lowers the cost by less than this share
MAX_SWEEPS = 50
NEGLIGIBLE = 1e-4  # of the cost, as the forecast gain of a sweep


@dataclass(frozen=True, kw_only=True)
class Estimate(Progress):
    """The factors after a step. It is yielded as progress, so a lesson can watch a real fit."""

    sweep: int  # 0 for the starting bases
    axis: int | None  # whose factor has just changed
    factors: Factors = field(compare=False, repr=False)
    passes: Projections = field(compare=False, repr=False)


def algorithm_1(
    stack: Stack, ranks: Ranks, subjects: tuple[int, ...] | None = None, seed: int | None = None
) -> Steps[Estimate]:
    """Fit `subjects`, by default all. A `seed` starts from random bases instead of step 1's."""
    with blas_shared_by(stack.workers):
        centred = yield from subtract_mean(stack, subjects)
        start = yield from starting_scatters(centred)
        return (yield from sweep_from(start, ranks, seed))


def sweep_from(start: Start, ranks: Ranks, seed: int | None = None) -> Steps[Estimate]:
    return _until_negligible(_sweeps(Projections(start), start, ranks, seed))


def _sweeps(passes: Projections, start: Start, ranks: Ranks, seed: int | None) -> Steps[Estimate]:
    # Step 1: for each axis, the leading eigenvectors of Σ Aᵢ₍ₙ₎Aᵢ₍ₙ₎ᵀ.
    factors = cut(start.bases, ranks) if seed is None else _random_factors(start, ranks, seed)
    estimate = Estimate("Starting bases", sweep=0, axis=None, factors=(*factors,), passes=passes)
    yield estimate
    cost = yield from passes.cost(factors)

    for sweep in range(1, MAX_SWEEPS + 1):
        # Step 2: U, then V, then W, each from the subjects projected on the latest other two.
        stage = f"Sweep {sweep}"
        for axis, rank in enumerate(ranks):
            scatter = yield from passes.scatter(axis, factors, stage)
            factors[axis] = leading_eigenvectors(rank, scatter, start.scatters[axis])
            estimate = Estimate(stage, sweep=sweep, axis=axis, factors=(*factors,), passes=passes)
            yield estimate

        # Step 3: stop when a sweep no longer changes the cost.
        previous, cost = cost, (yield from passes.cost(factors))
        if previous - cost <= TOLERANCE * previous:
            break
    return estimate


def _until_negligible(steps: Steps[Estimate]) -> Steps[Estimate]:
    """Our one addition: stop within a sweep whose first step shows that it will gain nothing."""
    with closing(steps):
        gains, before = list[float](), None
        while True:
            try:
                yield (step := next(steps))
            except StopIteration as stop:
                return stop.value
            if not isinstance(step, Estimate):
                continue
            if before and step.axis is not None:
                gains.append(step.passes.gain(step.axis, before.factors, step.factors))
            before, is_first = step, step.sweep > 1 and step.axis == 0
            if (
                is_first
                and _forecast(gains, len(step.factors)) < NEGLIGIBLE * step.passes.last_cost
            ):
                return step


def _forecast(gains: list[float], axes: int) -> float:
    """A sweep's gain from its first step's, since each sweep repeats the last on a smaller scale.

    A step that had little part in the last sweep says nothing of the others.
    """
    *last_sweep, now = gains[-axes - 1 :]
    share = last_sweep[0] / max(sum(last_sweep), np.finfo(float).tiny)
    return now / share if share > 0.5 / axes else np.inf


def _random_factors(start: Start, ranks: Ranks, seed: int) -> list[np.ndarray]:
    random = np.random.default_rng(seed)
    sizes = zip(start.centred.mean.shape, ranks, strict=True)
    return [np.linalg.qr(random.standard_normal(size)).Q for size in sizes]
