"""From volumes to a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.algorithm import algorithm_1
from ..core.passes import Centred, Start
from ..core.ranks import checked_ranks
from ..core.stack import Stack, as_stack
from ..core.tensor import single
from ..parallel import blas_shared_by
from ..progress import Steps, finish
from .doubts import match_to
from .model import Model

if TYPE_CHECKING:
    from ..scans import Cohort


@dataclass(frozen=True, eq=False)
class Fit:
    """A model with the subjects that trained it, which the model itself never holds."""

    model: Model
    start: Start
    errors: dict[int, float]  # each training subject's RMSE


def fit(volumes: Any, ranks: Sequence[int]) -> Model:
    """Fit G3D-PCA to a cohort, an (M, x, y, z) array or a list of arrays, as they are."""
    cohort = volumes if hasattr(volumes, "preparation") else None
    return finish(fit_steps(as_stack(volumes), ranks, cohort)).model


def fit_steps(
    stack: Stack,
    ranks: Sequence[int],
    cohort: "Cohort | None",
    subjects: tuple[int, ...] | None = None,
) -> Steps[Fit]:
    """`cohort` is what `stack` holds, if it is one. Of it, only `subjects` reach the model."""
    ranks = checked_ranks(ranks, stack.shape)
    training = range(len(stack)) if subjects is None else subjects
    if cohort is not None and subjects is not None:
        cohort = cohort.including([str(stack.names[each]) for each in subjects])
    preparation = None if cohort is None else cohort.preparation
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
        people=len({stack.persons[each] for each in training}),
    )
    by_subject = zip(start.centred.subjects, np.sqrt(errors).tolist(), strict=True)
    return Fit(model, start, dict(by_subject))


def _matches(centred: Centred) -> Steps[tuple[float, float]]:
    mean = centred.mean
    matches = yield from centred.stack.gather(
        "Matching the mean", lambda _, volume: match_to(volume, mean), centred.subjects
    )
    return float(np.min(matches)), float(np.max(matches))
