"""Ridge regression on Gram matrices, with a second leave-one-out inside the first.

Leaving a person out is one exact update of an inverse, so no fold is fitted from the start.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..progress import Progress, Steps

# Penalties and weights are whole powers, so that no person's core has a say in what is tried.
PENALTIES = 2.0 ** np.arange(-8, 11)  # about a core's squared length
WEIGHTS = 4.0 ** np.arange(-1, 2)  # about that which gives shape the variance of appearance


def held_out_predictions(
    grams: Sequence[np.ndarray], people: Sequence[Sequence[int]], targets: np.ndarray
) -> Steps[np.ndarray]:
    """A row for each subject of `people`, in their order, from all the other people.

    `grams` are over subjects. `targets` has a row a person. Each fold chooses its own penalty and
    its own weight for each further Gram matrix, by leaving out each of its people in turn.
    """
    subjects = [subject for own in people for subject in own]
    owners = np.repeat(np.arange(len(people)), [len(own) for own in people])
    averaging = np.eye(len(people))[:, owners] / np.bincount(owners)[:, None]
    parts = [each[np.ix_(subjects, subjects)] for each in grams]
    parts = [each / _power_of(4, each.diagonal().mean() - each.mean()) for each in parts]
    best, predictions = np.full(len(people), np.inf), np.zeros((len(subjects), targets.shape[1]))
    mixes = list(product([1.0], *[WEIGHTS] * (len(parts) - 1)))
    for done, weights in enumerate(mixes):
        with_people = np.tensordot(weights, parts, 1) @ averaging.T
        among_people = averaging @ with_people
        values, vectors = np.linalg.eigh(among_people)
        for penalty in PENALTIES:
            yield Progress("Predicting", done, len(mixes))
            inverse = vectors / (values + penalty) @ vectors.T
            errors, own = _nested(inverse, with_people, owners, targets)
            better, best = errors < best, np.minimum(errors, best)
            predictions[better[owners]] = own[better[owners]]
    return predictions


def _nested(
    inverse: np.ndarray, with_people: np.ndarray, owners: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's inner error, and each subject's prediction from its person's fold."""
    sums = inverse.sum(axis=0)
    to_intercept = sums / sums.sum()  # which is not penalised
    inverse = inverse - np.outer(sums, to_intercept)
    duals, diagonal = inverse @ targets, inverse.diagonal()
    residuals = duals / diagonal[:, None]
    # With axes (person left out, person, target).
    fold_duals = duals - inverse[:, :, None] * residuals[:, None]
    fold_diagonal = diagonal - inverse**2 / diagonal[:, None]
    np.fill_diagonal(fold_diagonal, np.inf)
    errors = np.square(fold_duals / fold_diagonal[:, :, None]).sum(axis=(1, 2))
    intercepts = to_intercept @ targets - to_intercept[:, None] * residuals
    return errors, np.einsum("sp,spt->st", with_people, fold_duals[owners]) + intercepts[owners]


def _power_of(base: int, value: float) -> float:
    return float(base ** np.round(np.log(value) / np.log(base))) if value > 0 else 1.0
