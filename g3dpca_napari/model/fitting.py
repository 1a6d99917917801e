"""From volumes to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.algorithm import algorithm_1
from ..core.inputs import as_stack
from ..core.passes import Centred, Start
from ..core.ranks import checked_ranks
from ..core.stack import Stack
from ..core.tensor import single
from ..errors import InputError
from ..parallel import blas_shared_by
from ..progress import Steps, finish
from ..scans import unpacked
from .model import Model
from .norm import LEAST_PEOPLE, learn_norm
from .outliers import match_to

if TYPE_CHECKING:
    from ..scans import Cohort


@dataclass(frozen=True, eq=False)
class FitResult:
    """A model with the subjects that trained it, which the model itself never holds."""

    model: Model
    start: Start
    errors: dict[int, float]  # each training subject's RMSE


def fit(volumes: Any, ranks: Sequence[int], *, norm: bool = False) -> Model:
    """Fit G3D-PCA.

    Args:
        volumes: A cohort, an (M, x, y, z) array or a list of arrays, which are used as they are.
        ranks: How many bases to keep along each axis.
        norm: Also learn what is usual, for `Model.deviation`. It needs at least ten people.

    Returns:
        The model.

    Example:
        >>> g3d.fit(cohort, (10, 12, 9)).coefficients
        1080
    """
    cohort = volumes if hasattr(volumes, "preparation") else None
    return finish(fit_steps(as_stack(volumes), ranks, cohort, norm=norm)).model


def fit_steps(
    stack: Stack,
    ranks: Sequence[int],
    cohort: Cohort | None,
    subjects: tuple[int, ...] | None = None,
    norm: bool = False,
) -> Steps[FitResult]:
    """`cohort` is what `stack` holds, if it is one. Of it, only `subjects` reach the model."""
    ranks = checked_ranks(ranks, stack.shape)
    training = range(len(stack)) if subjects is None else subjects
    people, own = len({stack.persons[each] for each in training}), cohort
    if norm:
        require_norm(stack.shape, people)
    if cohort is not None and subjects is not None:
        own = cohort.including([str(stack.names[each]) for each in subjects])
    preparation = None if own is None else own.preparation
    with blas_shared_by(stack.workers):
        estimate = yield from algorithm_1(stack, ranks, subjects)
        start = estimate.passes.start
        errors = (yield from estimate.passes.errors(estimate.factors)) / stack.voxels
        matches = None if preparation is None else (yield from _matches(start.centred))
        bases = single(start.completed(estimate.factors))
    model = Model(
        start.centred.mean,
        bases,
        ranks,
        rmse=sqrt(errors.mean()),
        error_range=(sqrt(errors.min()), sqrt(errors.max())),
        match_range=matches,
        preparation=preparation,
        people=people,
    )
    if norm:
        model = yield from _with_norm(model, stack, training, cohort)
    by_subject = zip(start.centred.subjects, np.sqrt(errors).tolist(), strict=True)
    return FitResult(model, start, dict(by_subject))


def _with_norm(
    model: Model, stack: Stack, training: Sequence[int], cohort: Cohort | None
) -> Steps[Model]:
    modelled = model.modelled
    # Each subject's few bits, and not the cohort, since a cluster's workers are sent them.
    covers = [each.resampled.covered for each in cohort.subjects] if cohort else [None] * len(stack)

    def known(subject: int) -> np.ndarray:
        return modelled & unpacked(covers[subject], modelled.shape)

    norm = yield from learn_norm(stack, training, model.mean, known, model.grid)
    return replace(model, norm=norm)


def require_norm(shape: Sequence[int], people: int) -> None:
    if len(shape) != 3:
        raise InputError(f"norm=True needs volumes with 3 axes, and these have {len(shape)}.")
    if people < LEAST_PEOPLE:
        raise InputError(
            f"Learning what is usual needs scans of at least {LEAST_PEOPLE} people, but got "
            f"{people}. Add scans."
        )


def _matches(centred: Centred) -> Steps[tuple[float, float]]:
    mean = centred.mean
    matches = yield from centred.stack.gather(
        "Matching the mean", lambda _, volume: match_to(volume, mean), centred.subjects
    )
    return float(np.min(matches)), float(np.max(matches))
