"""Whether the coefficients predict a column, for people whom the regression has not seen."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.inputs import as_stack
from ..core.ridge import held_out_predictions
from ..core.variation import cores_of
from ..errors import InputError
from ..model.fitting import fit_steps
from ..progress import Steps, finish
from ..scans import Cohort, checked_cohort
from ..wording import figure
from .people import groups_of, people_of
from .shape import volume_change_grams

MAX_GROUPS = 20


def predict(cohort: Cohort, column: str, *, ranks: Sequence[int]) -> pd.DataFrame:
    """Predict a column from the cores by ridge regression, leaving out one person at a time.

    If the scans were warped, the cores of their volume change are used too.

    Args:
        cohort: With a table.
        column: A measure, or a column of groups.
        ranks: Of the cores. Their bases, which never see the column, are fitted once.

    Returns:
        A row a scan, with `volume`, `observed` and `predicted`. Its `attrs` hold the `error` and
        that of `guessing`, as a mean absolute error or a share of wrong groups, and a `sentence`.

    Example:
        >>> guesses = g3d.predict(cohort, "age", ranks=(10, 12, 9))
        >>> list(guesses)
        ['volume', 'observed', 'predicted']
    """
    return finish(predict_steps(checked_cohort(cohort), column, ranks))


def predict_steps(cohort: Cohort, column: str, ranks: Sequence[int]) -> Steps[pd.DataFrame]:
    people, observed = people_of(cohort, [column]), cohort.table[column]
    values = people.table[column].to_numpy()
    groups = (
        None if groups_of(observed) is None else np.array(groups_of(people.table[column]), object)
    )
    if groups is not None and len(groups) > min(MAX_GROUPS, len(people) // 2):
        raise InputError(f"{column} has {len(groups)} groups among {people}, too many to predict.")
    targets = (values[:, None] if groups is None else values[:, None] == groups).astype(float)

    stack = as_stack(cohort)
    model = (yield from fit_steps(stack, ranks, None)).model
    grams = [(yield from cores_of(stack, model)).gram]
    grams += yield from volume_change_grams(cohort, model)
    found = yield from held_out_predictions(grams, people.subjects, targets)

    subjects = [subject for own in people.subjects for subject in own]
    predicted = found[:, 0] if groups is None else groups[found.argmax(axis=1)].tolist()
    table = pd.DataFrame({"volume": cohort.names, "observed": observed}).iloc[subjects]
    table = table.assign(predicted=predicted).sort_index()
    weights = people.weights(np.full(len(people), 1 / len(people)), len(cohort))[table.index]
    if groups is None:
        error = float(weights @ (table["observed"] - table["predicted"]).abs())
        others = (targets.sum() - targets) / (len(people) - 1)
        guessing = float(np.abs(targets - others).mean())
        outcome = "off by {} on average. Guessing the mean is off by {}"
        outcome = outcome.format(figure(error, 3), figure(guessing, 3))
    else:
        error = float(weights @ (table["observed"] != table["predicted"]))
        guessing = float(1 - targets.mean(axis=0).max())
        outcome = f"wrong for {error:.0%}. Guessing the commonest group is wrong for {guessing:.0%}"
    sentence = f"{column}, predicted for each of {people} from the others, is {outcome}."
    table.attrs = {"column": column, "ranks": model.ranks, "is_measure": groups is None}
    table.attrs |= {"error": error, "guessing": guessing, "sentence": sentence}
    return table.reset_index(drop=True)
