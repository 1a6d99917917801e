"""Errors on subjects that a model has not seen. One person's scans are held out together."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from math import prod, sqrt
from numbers import Integral

import numpy as np

from ..errors import InputError
from ..parallel import blas_shared_by
from ..progress import Progress, Steps, reported_as
from .algorithm import sweep_from
from .baselines import BASELINES, G3D_PCA, PCA, Baseline, Training
from .passes import Start, start_without, starting_scatters, subject_errors, subtract_mean
from .pca import SubjectGram, subject_gram
from .stack import Stack, subjects_by_person
from .tensor import Ranks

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


@dataclass(frozen=True, kw_only=True)
class Scored(Progress):
    """Progress with the folds that are finished, so that a plot can fill in."""

    scores: tuple[Score, ...] = field(compare=False, repr=False)


def folds_of(persons: Sequence[Hashable], count: int | None = None) -> list[tuple[int, ...]]:
    """The subjects to hold out in each turn: each person's, or those of `count` groups."""
    people = subjects_by_person(persons)
    if count is not None and not (isinstance(count, Integral) and count >= 2):
        raise InputError(f"folds is {count!r}, and must be a whole number of 2 or more.")
    # Dealt out in turn, since neighbours in a list often share a site or a diagnosis.
    count = min(count or len(people), len(people))
    folds = [tuple(sorted(chain(*people[first::count]))) for first in range(count)]
    if len(persons) - max(map(len, folds)) < 2:
        raise InputError(
            "The experiment needs scans of at least 3 people, 2 to train on and 1 to hold out, "
            f"but got {len(people)} in {count} groups. Add more scans."
        )
    return folds


def leave_one_out_scores(
    stack: Stack, rank_sets: Sequence[Ranks], folds: int | None = None
) -> Steps[list[Score]]:
    groups = folds_of(stack.persons, folds)
    stage = "Holding out each " + ("group" if folds else "subject")
    scores: list[Score] = []
    with blas_shared_by(stack.workers):
        centred = yield from subtract_mean(stack)
        start = yield from starting_scatters(centred)
        gram = yield from subject_gram(centred)
        for done, held_out in enumerate(groups):
            progress = Scored(stage, done, len(groups), scores=tuple(scores))
            fold = yield from reported_as(progress, start_without(start, held_out))
            scoring = _scores(fold, held_out, rank_sets, gram, BASELINES.values())
            scores += yield from reported_as(progress, scoring)
    return sorted(scores, key=lambda score: score.subject)


def learning_curve_scores(stack: Stack, ranks: Ranks) -> Steps[list[Score]]:
    """A few people in turn, each against growing, seeded, nested sets of the others."""
    random = np.random.default_rng(0)
    groups = folds_of(stack.persons)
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
    training, voxels = Training(fold.centred, gram), fold.centred.stack.voxels
    count, models = len(fold.centred.subjects), []
    for ranks in rank_sets:
        models.append((yield from sweep_from(fold, ranks)).factors)
    errors = yield from subject_errors(fold.centred, models, held_out)
    scores = [
        Score(subject, G3D_PCA, ranks, prod(ranks), sqrt(error / voxels), count)
        for ranks, row in zip(rank_sets, errors, strict=True)
        for subject, error in zip(held_out, row, strict=True)
    ]
    for baseline in baselines:
        for ranks, subject in product(rank_sets if baseline.has_ranks else [()], held_out):
            yield Progress("Measuring errors")
            size, rmse = (
                baseline.coefficients(training, ranks),
                baseline.rmse(training, ranks, subject),
            )
            scores.append(Score(subject, baseline.name, ranks or None, size, rmse, count))
    return scores
