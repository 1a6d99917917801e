"""A cohort's table with a row a person, since people are the unit of every statistic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.permutation import EXPLAINED, unexplained
from ..core.stack import subjects_by_person
from ..errors import InputError
from ..scans import Cohort
from ..wording import counted, some_of

LEAST_PEOPLE = 5
LEAST_FREEDOM = 2


@dataclass(frozen=True, eq=False)
class People:
    """Those who have one value in each of some columns."""

    subjects: list[tuple[int, ...]]  # each person's
    table: pd.DataFrame  # with measures averaged over each person's scans
    left_out: dict[str, int]  # how many people, for each reason

    def __len__(self) -> int:
        return len(self.subjects)

    def __str__(self) -> str:
        reasons = [f"{count:,} {why}" for why, count in self.left_out.items() if count]
        rest = f" (left out: {', '.join(reasons)})" if reasons else ""
        return counted(len(self), "person", "people") + rest

    def weights(self, by_person: np.ndarray, subjects: int) -> np.ndarray:
        """A weight for each subject, from one for each person."""
        weights = np.zeros(subjects)
        for own, weight in zip(self.subjects, by_person, strict=True):
            weights[list(own)] = weight / len(own)
        return weights


def groups_of(values: pd.Series) -> list[object] | None:
    """The groups in order, or None for a measure. Two numbers, as 0 and 1, are groups."""
    found = values.dropna().unique().tolist()
    if pd.api.types.is_numeric_dtype(values):
        return sorted(found) if len(found) <= 2 else None
    return sorted(found, key=str)


def people_of(cohort: Cohort, columns: Sequence[str], among: Sequence[object] = ()) -> People:
    """With `among`, only those whose first column is one of these groups."""
    table = _columns(cohort, columns)
    by_person = table.groupby(pd.factorize(pd.Series(cohort.persons))[0])
    grouped = [name for name in columns if groups_of(table[name]) is not None]
    rows = by_person.agg({name: "first" if name in grouped else "mean" for name in columns})
    reasons = {
        "with a missing value": by_person.count().lt(by_person.size(), axis=0).any(axis=1),
        "whose group differs between visits": by_person.nunique()[grouped].gt(1).any(axis=1),
        "in other groups": ~rows[columns[0]].isin(among) & bool(among),
    }
    kept, left_out = np.ones(len(rows), bool), {}
    for why, applies in reasons.items():
        left_out[why] = int((kept & applies.to_numpy()).sum())
        kept &= ~applies.to_numpy()
    subjects = [
        own for own, each in zip(subjects_by_person(cohort.persons), kept, strict=True) if each
    ]
    people = People(subjects, rows[kept], left_out)
    if len(people) < LEAST_PEOPLE:
        raise InputError(f"This needs at least {LEAST_PEOPLE} people, and there are only {people}.")
    if people.table[columns[0]].nunique() < 2:
        raise InputError(f"{columns[0]} is the same for all {people}. Choose another column.")
    return people


def adjusting_basis(people: People, tested: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span a constant and all of the people's columns but the first."""
    column, *adjust = people.table.columns
    values = (
        pd.get_dummies(people.table[adjust]).to_numpy(float)
        if adjust
        else np.empty((len(people), 0))
    )
    values = values - values.mean(axis=0)
    values /= np.maximum(np.linalg.norm(values, axis=0), np.finfo(float).tiny)
    constant = np.full((len(people), 1), len(people) ** -0.5)
    vectors, sizes, _ = np.linalg.svd(np.hstack([constant, values]), full_matrices=False)
    basis, centred = vectors[:, sizes > EXPLAINED], tested - tested.mean()
    if np.linalg.norm(unexplained(centred, basis)) <= EXPLAINED * np.linalg.norm(centred):
        raise InputError(
            f"{column} follows entirely from {some_of(adjust)}, so nothing is left of it to test. "
            "Adjust for less."
        )
    if len(people) - basis.shape[1] - 1 < LEAST_FREEDOM:
        raise InputError(
            f"Adjusting for {some_of(adjust)} needs at least {basis.shape[1] + 1 + LEAST_FREEDOM} "
            f"people, and there are only {people}. Adjust for less."
        )
    return basis


def _columns(cohort: Cohort, columns: Sequence[str]) -> pd.DataFrame:
    table = cohort.table
    if table.columns.empty:
        raise InputError("The cohort has no table. Give it one with with_table, or with --table.")
    if unknown := [str(name) for name in columns if name not in table]:
        raise InputError(
            f"The table has no column {some_of(unknown)}. It has {', '.join(map(str, table))}."
        )
    if len(set(columns)) < len(columns):
        raise InputError(f"{columns[0]} cannot be adjusted for itself, nor for a column twice.")
    return table[list(columns)].replace([np.inf, -np.inf], np.nan)
