"""Errors on subjects that a model has not seen. One person's scans are held out together."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import prod, sqrt

import numpy as np

from ..errors import InputError
from ..parallel import blas_shared_by
from ..progress import Progress, Steps, reported_as
from .algorithm import sweep_from
from .baselines import BASELINES, G3D_PCA, PCA, Baseline, Blending, FixedBasis
from .passes import Start, start_without, starting_scatters, subject_errors, subtract_mean
from .pca import SubjectGram, subject_gram
from .stack import Stack
from .tensor import Factors, Ranks, cut

CURVE_PERSONS = 6
CURVE_SIZES = 6


@dataclass(frozen=True)
class Score:
    """One model's error on one held-out subject."""

    subject: int
    method: str
    ranks: Ranks | None
    coefficients: int
    rmse: float
    training: int


def folds(persons: Sequence[Hashable]) -> list[tuple[int, ...]]:
    """The subjects to hold out in each turn."""
    groups: dict[Hashable, tuple[int, ...]] = {}
    for subject, person in enumerate(persons):
        groups[person] = (*groups.get(person, ()), subject)
    if len(persons) - max(map(len, groups.values())) < 2:
        raise InputError(
            "The experiment needs scans of at least 3 people, 2 to train on and 1 to hold out, "
            f"but got {len(groups)}. Add more scans."
        )
    return list(groups.values())


def leave_one_out_scores(stack: Stack, rank_sets: Sequence[Ranks]) -> Steps[list[Score]]:
    groups = folds(stack.persons)
    scores = []
    with blas_shared_by(stack.workers):
        centred = yield from subtract_mean(stack)
        start = yield from starting_scatters(centred)
        gram = yield from subject_gram(centred)
        for done, held_out in enumerate(groups):
            progress = Progress("Holding out each subject", done, len(groups))
            fold = yield from reported_as(progress, start_without(start, held_out))
            scoring = _scores(fold, held_out, rank_sets, gram, BASELINES.values())
            scores += yield from reported_as(progress, scoring)
    return sorted(scores, key=lambda score: score.subject)


def learning_curve_scores(stack: Stack, ranks: Ranks) -> Steps[list[Score]]:
    """A few people in turn, each against growing, seeded, nested sets of the others."""
    random = np.random.default_rng(0)
    groups = folds(stack.persons)
    groups = [groups[i] for i in sorted(random.permutation(len(groups))[:CURVE_PERSONS])]
    most = len(stack) - max(map(len, groups))
    sizes = np.unique(np.geomspace(2, most, CURVE_SIZES).round().astype(int)).tolist()
    scores, done = [], 0
    with blas_shared_by(stack.workers):
        gram = yield from subject_gram((yield from subtract_mean(stack)))
        for held_out in groups:
            others = random.permutation([i for i in range(len(stack)) if i not in held_out])
            for size in sizes:
                progress = Progress("Learning curve", done, sum(sizes) * len(groups))
                training = sorted(others[:size].tolist())
                centred = yield from reported_as(progress, subtract_mean(stack, training))
                fold = yield from reported_as(progress, starting_scatters(centred))
                scores += yield from reported_as(
                    progress, _scores(fold, held_out, [ranks], gram, [PCA])
                )
                done += size
    return scores


def _scores(
    fold: Start,
    held_out: Sequence[int],
    rank_sets: Sequence[Ranks],
    gram: SubjectGram,
    baselines: Iterable[Baseline],
) -> Steps[list[Score]]:
    training, stack = fold.centred.subjects, fold.centred.stack
    scores: list[Score] = []

    def record(method: str, ranks: Ranks | None, count: int, errors: Iterable[float]) -> None:
        for subject, error in zip(held_out, errors, strict=True):
            rmse = sqrt(error / stack.voxels)
            scores.append(Score(subject, method, ranks, count, rmse, len(training)))

    models: dict[tuple[str, Ranks], Factors] = {}
    for ranks in rank_sets:
        models[G3D_PCA, ranks] = (yield from sweep_from(fold, ranks)).factors
    for baseline in baselines:
        match baseline:
            case Blending(name, blend, coefficients):
                blends = (blend(gram, subject, training).squared_error for subject in held_out)
                record(name, None, coefficients(len(training)), blends)
            case FixedBasis(name):
                bases = baseline.bases(stack.shape)
                models |= {(name, ranks): cut(bases, ranks) for ranks in rank_sets}
    errors = yield from subject_errors(fold.centred, list(models.values()), held_out)
    for (name, ranks), row in zip(models, errors, strict=True):
        record(name, ranks, prod(ranks), row)
    return sorted(scores, key=lambda score: score.method != G3D_PCA)
