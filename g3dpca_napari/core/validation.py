"""Errors on subjects that a model has not seen. One person's scans are held out together."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import prod, sqrt
from numbers import Integral

import numpy as np

from ..errors import InputError
from ..parallel import blas_shared_by
from ..progress import Progress, Steps, reported_as
from .algorithm import sweep_from
from .baselines import BASELINES, G3D_PCA, PCA, Baseline, Training
from .passes import Centred, start_without, starting_scatters, subject_errors, subtract_mean
from .pca import SubjectGram, subject_gram
from .refits import Refits
from .stack import Stack, subjects_by_person
from .tensor import Factors, Ranks

CURVE_PERSONS = 6
CURVE_SIZES = 6
CURVE_DRAWS = 2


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
    stack: Stack, rank_sets: Sequence[Ranks], folds: int | None = None, shares: bool = False
) -> Steps[list[Score]]:
    groups = folds_of(stack.persons, folds)
    stage = "Holding out each " + ("group" if folds else "subject")
    scores: list[Score] = []
    # Folds that share their sums work on one subject at a time, so BLAS gets the cores.
    with blas_shared_by(1 if shares else stack.workers):
        centred = yield from subtract_mean(stack)
        start = yield from starting_scatters(centred)
        gram = yield from subject_gram(centred)
        refits = Refits(start, groups, shares)

        def score(number: int, held_out: tuple[int, ...]) -> Steps[list[Score]]:
            fold, models = (yield from start_without(start, held_out)), {}
            for ranks in rank_sets:
                models[ranks] = yield from refits.factors(number, fold, ranks)
            return (yield from _scores(fold.centred, held_out, models, gram, BASELINES.values()))

        for done, held_out in enumerate(groups):
            progress = Scored(stage, done, len(groups), scores=tuple(scores))
            scores += yield from reported_as(progress, score(done, held_out))
    return sorted(scores, key=lambda score: score.subject)


def learning_curve_scores(stack: Stack, ranks: Ranks) -> Steps[list[Score]]:
    """A few people in turn, each against growing, seeded, nested sets of the others."""
    random = np.random.default_rng(0)
    groups = folds_of(stack.persons)
    groups = [groups[i] for i in sorted(random.permutation(len(groups))[:CURVE_PERSONS])]
    most = len(stack) - max(map(len, groups))
    sizes = np.unique(np.geomspace(2, most, CURVE_SIZES).round().astype(int)).tolist()
    drawn = list(chain(*groups))
    draws = [random.permutation(np.setdiff1d(range(len(stack)), drawn)) for _ in range(CURVE_DRAWS)]
    tests: dict[tuple[int, ...], list[int]] = {}  # whom each training set is tried on
    for number, held_out in enumerate(groups):
        # Those who are tested come last, so that the smaller sets serve several of them.
        rest = random.permutation(np.setdiff1d(drawn, held_out))
        others = [*draws[number % CURVE_DRAWS].tolist(), *rest.tolist()]
        for size in sizes:
            tests.setdefault(tuple(sorted(others[:size])), []).extend(held_out)

    def score(training: tuple[int, ...], held_out: list[int]) -> Steps[list[Score]]:
        if 2 * len(training) > len(stack):
            fold = yield from start_without(start, sorted(set(whole.subjects) - set(training)))
        else:
            fold = yield from starting_scatters((yield from subtract_mean(stack, training)))
        factors = (yield from sweep_from(fold, ranks)).factors
        return (yield from _scores(fold.centred, held_out, {ranks: factors}, gram, [PCA]))

    scores, done = [], 0
    with blas_shared_by(stack.workers):
        whole = yield from subtract_mean(stack)
        gram, start = (yield from subject_gram(whole)), (yield from starting_scatters(whole))
        for training, tested in tests.items():
            progress = Progress("Learning curve", done, sum(map(len, tests)))
            scores += yield from reported_as(progress, score(training, tested))
            done += len(training)
    return sorted(scores, key=lambda each: (each.subject, each.training))


def _scores(
    centred: Centred,
    held_out: Sequence[int],
    models: Mapping[Ranks, Factors],
    gram: SubjectGram,
    baselines: Iterable[Baseline],
) -> Steps[list[Score]]:
    training, count = Training(centred, gram), len(centred.subjects)
    errors = yield from subject_errors(centred, [*models.values()], held_out)
    scores = [
        Score(subject, G3D_PCA, ranks, prod(ranks), sqrt(error / centred.stack.voxels), count)
        for ranks, row in zip(models, errors, strict=True)
        for subject, error in zip(held_out, row, strict=True)
    ]
    for baseline in baselines:
        rank_sets = list(models) if baseline.has_ranks else [()]
        for subject in held_out:
            yield Progress("Measuring errors")
            found = baseline.rmse(training, rank_sets, subject)
            for ranks, rmse in zip(rank_sets, found, strict=True):
                size = baseline.coefficients(training, ranks)
                scores.append(Score(subject, baseline.name, ranks or None, size, rmse, count))
    return scores
