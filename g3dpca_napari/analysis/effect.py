"""What changes with a column of the table: a regression at every voxel."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.inputs import as_stack
from ..core.permutation import permutation_test, unexplained
from ..core.ranks import checked_ranks
from ..core.stack import Stack
from ..core.tensor import Ranks, expand
from ..core.variation import SubjectCores, cores_of
from ..errors import InputError
from ..files import written_together, written_whole
from ..model.fitting import fit_steps
from ..model.outputs import claim, write_volume
from ..model.tables import write_csv
from ..progress import Progress, Steps, finish
from ..scans import VOLUME_CHANGE, Cohort, checked_cohort
from ..wording import counted, group_name, p_value, some_of, times
from .clusters import clusters_of
from .morph import Morph
from .people import People, adjusting_basis, groups_of, people_of
from .shape import weighted_field

ALPHA = 0.05
NEARLY_EVERYONE = 0.9
PERMUTATIONS = 5000
MAX_PERMUTATIONS = 1_000_000


@dataclass(frozen=True)
class Question:
    """The arguments of `regress`."""

    column: str
    adjust: tuple[str, ...] = ()
    groups: tuple[Any, ...] = ()
    ranks: Ranks | None = None
    permutations: int = PERMUTATIONS
    seed: int = 0

    @property
    def arguments(self) -> str:
        """As Python, after the cohort."""
        keywords = (
            f"{k}={v!r}" for k, v in vars(self).items() if k != "column" and v not in ((), None)
        )
        return ", ".join([repr(self.column), *keywords])


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """How a cohort's volumes change with one column. `regress` makes it."""

    cohort: Cohort
    question: Question
    people: People
    values: np.ndarray  # each person's, with two named groups as 0 and 1
    groups: tuple[Any, ...]  # the two, or none for a measure
    morph: Morph  # about the mean of `values`
    t: np.ndarray
    p: np.ndarray
    tested: np.ndarray
    p_overall: float

    def __repr__(self) -> str:
        return self.sentence

    @property
    def slope(self) -> np.ndarray:
        """The change for one unit of the column, or the second group minus the first."""
        return self.morph.change

    @cached_property
    def passing(self) -> np.ndarray:
        return self.p < ALPHA

    @property
    def passing_t(self) -> np.ndarray:
        return np.where(self.passing, self.t, 0)

    @property
    def colour_limit(self) -> float:
        return float(np.ceil(np.abs(self.t).max())) or 1

    @property
    def of_volume_change(self) -> bool:
        return self.cohort.kind == VOLUME_CHANGE

    @property
    def group_names(self) -> list[str]:
        return [group_name(each) for each in self.groups]

    @property
    def may_be_chance(self) -> bool:
        return self.p_overall >= ALPHA and not self.passing.any()

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """The passing voxels, as touching sets of one sign, largest first."""
        return clusters_of(self.passing_t, self.p, self.cohort.grid)

    @property
    def title(self) -> str:
        adjusted = f", adjusted for {some_of(self.question.adjust)}" * bool(self.question.adjust)
        contrast = " ({1} minus {0})".format(*self.group_names) if self.groups else ""
        of = "Volume change by " * self.of_volume_change
        return f"{of}{self.question.column}{contrast}{adjusted}"

    @property
    def sentence(self) -> str:
        passing, tested = int(self.passing.sum()), int(self.tested.sum())
        found = f"{passing:,} of {counted(tested, 'voxel')} pass" if passing else "no voxel passes"
        ranks = f", at ranks {times(self.question.ranks)}" if self.question.ranks else ""
        return (
            f"{self.title}, in {self.people}{ranks}: overall {p_value(self.p_overall)}, and "
            f"{found} a corrected p < {ALPHA}."
        )

    def peak_of(self, cluster: int) -> tuple[int, ...]:
        """That cluster's voxel, or the grid's middle if there is no such cluster."""
        if cluster >= len(self.clusters):
            return tuple(length // 2 for length in self.t.shape)
        return self.cohort.grid.voxel_at(self.clusters[["x", "y", "z"]].to_numpy(float)[cluster])

    def at(self, value: Any) -> np.ndarray:
        """The expected volume, with the adjusting columns at their means.

        Args:
            value: In the column's own units, or the name of one of the two groups.
        """
        if value in self.groups:
            value = (self.values.min(), self.values.max())[self.groups.index(value)]
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            wanted = " or ".join(map(repr, self.groups)) or "a number"
            raise InputError(f"The value is {value!r}, and must be {wanted}.")
        return self.morph.volume(float(value) - self.values.mean())

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write `slope`, `t`, `p` and `tested` as NIfTI, the clusters, and the sentence."""
        finish(self.save_steps(Path(folder).expanduser(), overwrite))

    def save_steps(self, folder: Path, overwrite: bool) -> Steps[None]:
        cohort = self.cohort
        maps = {f"{name}.nii.gz": getattr(self, name) for name in ("slope", "t", "p", "tested")}
        names = [*maps, "clusters.csv", "effect.txt"]
        claim(folder, [folder / name for name in names], cohort.files, overwrite)
        with written_together(folder) as drafts:
            for done, (name, values) in enumerate(maps.items()):
                yield Progress("Saving the maps", done, len(maps))
                write_volume(drafts / name, values, cohort.affine, cohort.oriented)
            write_csv(self.clusters, drafts / "clusters.csv")
            text = f"{self.sentence}\nregress(cohort, {self.question.arguments})\n"
            with written_whole(drafts / "effect.txt") as stream:
                stream.write(text.encode(errors="replace"))


def regress(
    cohort: Cohort,
    column: str,
    *,
    adjust: Sequence[str] = (),
    ranks: Sequence[int] | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    groups: Sequence[Any] = (),
) -> Effect:
    """Test, at every voxel, whether the volumes change with a column of the cohort's table.

    One person's scans and measures are averaged. Each p is corrected for the whole map.

    Args:
        cohort: With a table. Pass `cohort.volume_change` to test shape.
        column: A measure, or a column of groups.
        adjust: Columns whose effects are taken out first.
        ranks: Test the reconstructions at these ranks, and not the voxels themselves.
        permutations: How many shuffles of the column make the null distribution.
        seed: Of those shuffles.
        groups: Which two to compare, where there are more. The slope is the second minus the first.

    Returns:
        The maps `slope`, `t`, `p` and `tested`, `p_overall`, `clusters`, and `at(value)`.

    Example:
        >>> effect = g3d.regress(cohort, "age", adjust=["coin"], ranks=(10, 12, 9))
        >>> effect.at(80).shape == effect.p.shape
        True
    """
    adjust = (adjust,) if isinstance(adjust, str) else tuple(adjust)
    own = None if ranks is None else checked_ranks(ranks, checked_cohort(cohort).shape)
    question = Question(column, adjust, tuple(groups), own, permutations, seed)
    return finish(regress_steps(checked_cohort(cohort), question))


def regress_steps(cohort: Cohort, question: Question) -> Steps[Effect]:
    _check_counts(question)
    people, groups, values = _tested_column(cohort, question)
    adjusting = adjusting_basis(people, values)
    stack = voxels = as_stack(cohort)
    if question.ranks:
        fit = yield from fit_steps(stack, question.ranks, None)
        cores = yield from cores_of(stack, fit.model)
        volumes = [_Reconstruction(cores, row) for row in cores.rows]
        stack = Stack(volumes, stack.shape, stack.dtype)
    testable = yield from _testable(cohort, voxels, people)
    test = yield from permutation_test(
        stack, people.subjects, values, adjusting, testable, question.permutations, question.seed
    )
    morph = yield from expected(cohort, people, values, cores if question.ranks else None)
    return Effect(cohort, question, people, values, groups, morph, **vars(test))


def expected(
    cohort: Cohort, people: People, values: np.ndarray, cores: SubjectCores | None = None
) -> Steps[Morph]:
    """The mean and the slope are both weighted sums of the subjects."""
    own = unexplained(values, adjusting_basis(people, values))
    mean, slope = (
        people.weights(each, len(cohort))
        for each in (np.full(len(people), 1 / len(people)), own / (own @ own))
    )
    if cores:
        base = cores.basis.inverse_transform(cores.weighted(mean))
        change = expand(cores.weighted(slope), cores.basis.factors)
    else:

        def parts(subject: int, volume: np.ndarray) -> tuple[np.ndarray, ...]:
            about_first = volume - cohort[0]  # or a large offset would drown the slope
            return about_first * np.float32(mean[subject]), about_first * np.float32(slope[subject])

        counted_in = np.flatnonzero(mean).tolist()
        base, change = yield from as_stack(cohort).sum("Taking the slope", parts, counted_in)
        base += cohort[0]
    return Morph.of(base, change, weighted_field(cohort, slope), cohort.grid)


@dataclass(frozen=True, eq=False)
class _Reconstruction:
    """Stands in a stack for a volume, of which only slabs are ever computed."""

    cores: SubjectCores
    row: np.ndarray

    @property
    def strides(self) -> tuple[int, ...]:
        return self.cores.basis.mean.strides

    def __getitem__(self, slab: tuple[slice, ...]) -> np.ndarray:
        """Without the mean, which no test sees."""
        factors = [each[rows] for each, rows in zip(self.cores.basis.factors, slab, strict=True)]
        return expand(self.cores.shaped(self.row), factors)


def _check_counts(question: Question) -> None:
    for name, least, most in (("permutations", 1, MAX_PERMUTATIONS), ("seed", 0, 2**63)):
        value = getattr(question, name)
        if not isinstance(value, Integral) or not least <= int(value) <= most:
            raise InputError(
                f"{name} is {value!r}, and must be a whole number from {least} to {most:,}."
            )


def _tested_column(
    cohort: Cohort, question: Question
) -> tuple[People, tuple[Any, ...], np.ndarray]:
    """The people who count, the two groups if there are any, and each person's number."""
    column, chosen, table = question.column, question.groups, cohort.table
    known = groups_of(table[column]) if column in table else None
    named = some_of([group_name(each) for each in known or ()])
    if (
        chosen
        and column in table
        and (len(set(chosen)) != 2 or not set(chosen) <= set(table[column]))
    ):
        raise InputError(
            f"groups is {chosen!r}, and must be two of {column}'s values. {named}".strip()
        )
    people = people_of(cohort, [column, *question.adjust], chosen)
    values = people.table[column]
    groups = chosen or (tuple(groups_of(values) or ()) if known is not None else ())
    if len(groups) > 2:
        raise InputError(
            f"{column} has {len(groups)} groups: {named}. Choose two, as in groups={groups[:2]!r}."
        )
    if groups and (chosen or not pd.api.types.is_numeric_dtype(values)):
        values = values == groups[1]
    return people, groups, values.to_numpy(float)


def _testable(cohort: Cohort, stack: Stack, people: People) -> Steps[np.ndarray]:
    """Where nearly everyone was scanned, and the subjects differ at all."""
    subjects = [subject for own in people.subjects for subject in own]
    first, firsts = cohort[subjects[0]], {own[0]: own for own in people.subjects}

    def look(subject: int, volume: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        return volume != first, [cohort.covered(each) for each in firsts.get(subject, ())]

    varies, count = np.zeros_like(first, bool), np.zeros_like(first, np.uint16)
    for done, (differs, covered) in enumerate(stack.map(look, subjects), 1):
        varies |= differs
        if covered:
            count += reduce(np.logical_and, covered)
        yield Progress("Choosing the voxels", done, len(subjects))
    testable = varies & (count >= NEARLY_EVERYONE * len(people)) & cohort.preparation.modelled
    if not testable.any():
        raise InputError("No voxel both differs between these scans and is covered by nearly all.")
    return testable
