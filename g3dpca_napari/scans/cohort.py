"""Volumes on one grid, and how they came to be there."""

# Or `inspect.signature` would need the names that are imported only for type checking.
from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ..errors import InputError
from ..progress import Steps, finish
from ..wording import census, counted, times
from . import notes as words
from .displacement import Displacement
from .find.reading import read_volume
from .grid import Grid
from .memory import bytes_of, threads_for
from .options import LoadOptions
from .prepare.flags import in_words
from .prepare.preparation import VOLUME_CHANGE, Preparation
from .prepare.region import grid_beside
from .prepare.resample import Resampled, unpacked
from .register.average import Average
from .register.downsampled import Downsampled
from .resampling import resample
from .storage.cache import Cache
from .storage.store import Kept, Store
from .subjects import Placement, Record, Subject, Template
from .volume import Volume
from .waiting import mapped

if TYPE_CHECKING:
    import pandas as pd


class _VolumeShape(tuple[int, ...]):
    """scikit-learn counts the samples by `shape[0]`, and by `len` only if that is no plain int."""

    def __getitem__(self, index: Any) -> Any:
        length = super().__getitem__(index)
        return np.array(length) if index == 0 else length


@dataclass(frozen=True, eq=False, repr=False)
class Cohort(Sequence[np.ndarray]):
    """Read-only float32 volumes with axes x, y, z. `load_cohort` makes one.

    Example:
        >>> len(cohort), cohort.names[0], cohort[0].shape == cohort.shape
        (18, 'synthetic-01', True)
    """

    _subjects: Mapping[str, Subject]  # every prepared scan, in the cohort's order
    _names: tuple[str, ...]
    _preparation: Preparation
    _template: Template
    _others: tuple[Record, ...]  # files that have no volume
    _skipped: Mapping[str, str]
    options: LoadOptions  # that it was loaded with
    _table: pd.DataFrame | None = None  # a row for every prepared scan, by name

    def __len__(self) -> int:
        return len(self._names)

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, index: slice) -> list[np.ndarray]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple) and index[1:] == (...,):  # as scikit-learn asks
            index = index[0]
        if np.ndim(index) == 1:
            return replace(self, _names=tuple(np.array(self._names, object)[index]))
        if isinstance(index, slice):
            return [self.prepared(name) for name in self._names[index]]
        return self.prepared(self._names[index])

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.prepared, self._names)

    def __repr__(self) -> str:
        missing = len(self.records) - len(self)
        rest = f", {counted(missing, 'file')} not loaded" if missing else ""
        return f"<Cohort of {census(self.persons)}, {times(self.shape)}{rest}>"

    @property
    def names(self) -> list[str]:
        return list(self._names)

    @property
    def persons(self) -> list[str]:
        """One key a subject. Subjects with equal keys are held out together."""
        return [each.person for each in self.subjects]

    @property
    def table(self) -> pd.DataFrame:
        """What is known of the subjects, a row each. See `with_table`."""
        import pandas as pd

        if self._table is None:
            return pd.DataFrame(index=range(len(self)))
        return self._table.loc[self.names].reset_index(drop=True)

    @property
    def volumes(self) -> list[Kept]:
        """One picklable entry a subject, of which `np.asarray` gives the array."""
        return [each.resampled.volume for each in self.subjects]

    @cached_property
    def placements(self) -> tuple[Placement, ...]:
        return tuple(each.placement for each in self.subjects)

    @property
    def files(self) -> list[Path]:
        """The files of the template and of every prepared scan, whether included or not."""
        subjects = [*self._subjects.values(), *self._template.subjects]
        return [path for each in subjects for path in each.placement.files]

    @property
    def grid(self) -> Grid:
        return self._preparation.grid

    @property
    def affine(self) -> np.ndarray:
        return self._preparation.affine

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one volume."""
        return _VolumeShape(self._preparation.shape)

    @property
    def spacing(self) -> tuple[float, ...]:
        return self._preparation.spacing

    @property
    def kind(self) -> str:
        return self._preparation.kind

    @property
    def unit(self) -> str:
        return self._preparation.unit

    @property
    def oriented(self) -> bool:
        return self._preparation.oriented

    @property
    def scaled(self) -> bool:
        return self._preparation.scaled

    @property
    def aligned(self) -> bool:
        """Whether any subject was moved."""
        return self.deformable or any(each.moved for each in self.placements)

    @property
    def deformable(self) -> bool:
        """Whether the volumes are warped scans, whose shape lies in their displacements."""
        return self._preparation.deformable

    @property
    def cut(self) -> bool:
        """Whether the grid ends well short of the template scan, because most scans do."""
        return self._template.cut

    @property
    def template(self) -> str:
        """A scan's name, or "average"."""
        return self._template.name

    @property
    def typical(self) -> str:
        """The scan that is most like the others. The average has its voxel size and frame."""
        return self._template.typical

    @property
    def better_template(self) -> str | None:
        """The scan to choose instead, where the chosen template is the odd one out."""
        return self._template.typical if self._template.is_odd else None

    @property
    def flagged(self) -> dict[str, str]:
        """The reason for each scan that cannot be modelled, whether it was kept or not."""
        return {
            name: in_words(each.excluding_flags)
            for name, each in self._subjects.items()
            if each.excluding_flags
        }

    @property
    def skipped(self) -> dict[str, str]:
        """The message for each scan that could not be read."""
        return dict(self._skipped)

    @property
    def remarks(self) -> dict[str, str]:
        """What is worth knowing of a scan, and no reason to leave it out."""
        return {
            name: text for name, each in self._subjects.items() if (text := words.remarks_on(each))
        }

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Plain sentences on position, intensity, the grid and what was loaded, then any others."""
        included = dict(zip(self._names, self.subjects, strict=True))
        return words.notes_on(included, self.records, self._preparation, self._template)

    @cached_property
    def records(self) -> tuple[Record, ...]:
        """One row for every file found."""
        included = set(self._names)
        own = (
            words.record_of(name, each, name in included, self.template)
            for name, each in self._subjects.items()
        )
        return (*own, *self._others)

    @cached_property
    def preparation(self) -> Preparation:
        """How to prepare more scans. Its images are of these subjects, and of nobody else."""
        return replace(
            self._preparation,
            surroundings=_mean_of([each.resampled.surroundings for each in self.subjects]),
            neighbourhood=_mean_of([each.resampled.neighbourhood for each in self.subjects]),
            unmasked=_mean_of([each.unmasked for each in self.subjects]),
            subjects=len(self),
        )

    def prepared(self, name: str) -> np.ndarray:
        """The volume of the template or of any available scan, whether included or not."""
        if name in self._subjects:
            array = np.asarray(self._subjects[name].resampled.volume).view()
        elif name == self.template:
            array = self._template.volume.view()
        else:
            raise InputError(f"There is no prepared scan called {name!r}.")
        array.flags.writeable = False
        return array

    def covered(self, subject: int | str) -> np.ndarray:
        """Where on the grid a subject was really scanned, as booleans. The rest is filled in.

        Args:
            subject: Its index, or its name.
        """
        return unpacked(self._subject(subject).resampled.covered, self.grid.shape)

    def carry(
        self, subject: int | str, image: str | os.PathLike[str] | Volume, labels: bool = False
    ) -> np.ndarray:
        """Bring an image from a subject's raw space onto the grid, by that subject's transform.

        Args:
            subject: Its index, or its name.
            image: A path or a Volume, on any grid. Its numbers are kept, and beyond it is 0.
            labels: Take the nearest voxel, so that no values are mixed.
        """
        placement = self._subject(subject).placement
        if not isinstance(image, str | os.PathLike | Volume):
            raise InputError(f"image must be a path or a Volume, not {type(image).__name__}.")
        volume = image if isinstance(image, Volume) else read_volume(image)
        source, grid = grid_beside(volume, placement.grid), self._preparation.grid
        return resample(volume.data, source, grid, placement.transform, nearest=labels)

    def displacement(self, subject: int | str) -> np.ndarray:
        """What is added to each point of the grid before a subject's similarity transform.

        Args:
            subject: Its index, or its name.

        Returns:
            An array (3, x, y, z) in RAS millimetres.
        """
        vectors = self.field(subject).on(self.grid, np.eye(4))
        return vectors.transpose(0, 3, 2, 1)

    def field(self, subject: int | str) -> Displacement:
        """The same, as it is kept."""
        if found := self._subject(subject).placement.transform.displacement:
            return found
        raise InputError('These scans were not warped. Load them with align="deformable".')

    @cached_property
    def volume_change(self) -> Cohort:
        """A cohort of log-Jacobian maps: positive where a subject is larger than the template.

        It leaves out the similarity's overall scale, which is in `placements[i].size`.
        """
        return finish(self.volume_change_steps())

    def volume_change_steps(self) -> Steps[Cohort]:
        own, fields = self._preparation, [self.field(name) for name in self._names]

        def make(store: Store) -> Steps[list[Kept]]:
            def one(field: Displacement) -> Kept:
                return store.put(field.volume_change(own.grid) * own.modelled)

            return mapped("Measuring volume change", threads_for([own.shape]), one, fields)

        maps = yield from Cache((), keeps=False).cached([], len(self) * bytes_of(own.shape), make)
        subjects = {
            name: replace(
                s, resampled=Resampled(each, s.resampled.covered, None, None), unmasked=None
            )
            for name, s, each in zip(self._names, self.subjects, maps, strict=True)
        }
        told = replace(
            own, kind=VOLUME_CHANGE, unit="", scaled=False, deformable=False, levels=(0.0, 0.0, 1.0)
        )
        template = replace(self._template, mean=np.zeros(own.shape, np.float32, order="F"))
        return replace(self, _subjects=subjects, _preparation=told, _template=template)

    def including(self, names: Collection[str]) -> Cohort:
        """The same prepared volumes, with these scans as the subjects."""
        wanted = {names} if isinstance(names, str) else set(names)
        if unknown := sorted(wanted - set(self._subjects)):
            raise InputError(f"There is no prepared scan called {', '.join(map(repr, unknown))}.")
        if not wanted:
            raise InputError("No scan is included. Include at least one.")
        return replace(self, _names=tuple(name for name in self._subjects if name in wanted))

    def with_table(
        self, table: pd.DataFrame | str | os.PathLike[str], id_column: str | None = None
    ) -> Cohort:
        """The same cohort, whose `table` has this table's row for each subject.

        It warns of subjects that have no row, and of stray cells among numbers.

        Args:
            table: A DataFrame, or a CSV, TSV or Excel file.
            id_column: The column that names the subjects, where more than one could.
        """
        from ..tables.pairing import paired

        persons = [each.person for each in self._subjects.values()]
        pairing = paired(table, list(self._subjects), persons, id_column)
        if lines := pairing.warnings(self._names):
            warnings.warn("\n".join(lines), stacklevel=2)
        joined = pairing.table.set_axis(list(self._subjects))
        if self._table is not None:
            joined = self._table.drop(columns=joined.columns, errors="ignore").join(joined)
        return replace(self, _table=joined)

    def with_rows(self, table: pd.DataFrame) -> Cohort:
        """The same cohort with this as its `table`, which has a row a subject already."""
        return replace(self, _table=table.set_axis(self.names).reindex(list(self._subjects)))

    @property
    def subjects(self) -> list[Subject]:
        return [self._subjects[name] for name in self._names]

    def _subject(self, which: int | str) -> Subject:
        if isinstance(which, str) and which not in self._subjects:
            raise InputError(f"There is no prepared scan called {which!r}.")
        return self._subjects[which if isinstance(which, str) else self._names[which]]


def checked_cohort(cohort: Any) -> Cohort:
    if not isinstance(cohort, Cohort):
        raise InputError(
            f"Expected a cohort, but got {type(cohort).__name__}. Make one with load_cohort, "
            "which also takes a list of Volumes."
        )
    return cohort


def _mean_of(views: Sequence[Downsampled | None]) -> Downsampled | None:
    if views[0] is None:
        return None
    return Average(views[0].grid, (each.opened() for each in views if each)).filled()
