"""What a cohort knows of each scan that it prepared, and of each file that it did not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..errors import InputError
from .grid import Grid
from .intensity import cleaned
from .prepare.flags import Flag
from .prepare.pipeline import Prepared
from .prepare.resample import Resampled
from .register.downsampled import Downsampled
from .scan import Scan, stamp_of
from .transform import Transform


@dataclass(frozen=True, eq=False)
class Placement:
    """How a subject came from its scan, so that a result can go back onto it."""

    transform: Transform
    scale: float  # the scan's numbers were divided by this
    match: float  # correlation with the average of the others, at low resolution
    coverage: float  # the share of the template's anatomy that the scan covers
    grid: Grid  # the scan's own
    background: float  # in the scan's units
    oriented: bool
    scan: Scan

    @property
    def files(self) -> tuple[Path, ...]:
        return self.scan.files

    def raw(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The scan's own voxels in its file's units, and those of them that are padding."""
        if self.scan.stamp not in ("", stamp_of(self.files)):
            raise InputError(f"{self.scan.name} has changed since it was loaded. Load it again.")
        data, padding = cleaned(self.scan.read(), self.scan.unit)
        return data if self.scan.gain == 1 else data / self.scan.gain, padding

    @property
    def size(self) -> float:
        return self.transform.size

    @property
    def moved(self) -> bool:
        return self.transform.moves


@dataclass(frozen=True, eq=False)
class Subject:
    resampled: Resampled
    placement: Placement
    person: str
    kind: str
    flags: tuple[Flag, ...]
    remarks: tuple[str, ...]  # as in `Volume`
    nonfinite: int
    unmasked: Downsampled | None  # as in `Deformed`

    @property
    def excluding_flags(self) -> list[Flag]:
        return [each for each in self.flags if each.leaves_out]


@dataclass(frozen=True, eq=False)
class Template:
    """What the scans were aligned to."""

    name: str
    subjects: tuple[Subject, ...]  # whose mean shows it
    mean: np.ndarray | None = None  # or else a model's
    typical: str = ""  # the scan that is most like the others
    is_odd: bool = False
    cut: bool = False

    @cached_property
    def volume(self) -> np.ndarray:
        if self.mean is not None:
            return self.mean
        total = sum(np.asarray(each.resampled.volume) for each in self.subjects)
        return np.asarray(total) / np.float32(len(self.subjects))


@dataclass(frozen=True)
class Record:
    """One row of the cohort's list. `shape` and `spacing` are the scan's own, if they are known."""

    name: str
    shape: tuple[int, ...] = ()
    spacing: tuple[float, ...] = ()
    match: float | None = None
    nonfinite: int = 0
    status: str = ""
    person: str = ""
    included: bool = False
    available: bool = False  # whether it has a prepared volume, and so can be included at once
    excluded: bool = False  # by the user, and so never prepared
    reason: str = ""  # in a few words, why a file that has no volume was not loaded


def subjects_of(prepared: Prepared) -> Sequence[Subject]:
    evidence, decisions = prepared.evidence, prepared.decisions
    subjects = []
    for n, (scan, measured) in enumerate(zip(evidence.scans, evidence.measurements, strict=True)):
        found = evidence.alignment.registrations[n]
        deformed = prepared.deformed[n] if prepared.deformed else None
        placement = Placement(
            transform=replace(
                found.transform, displacement=deformed.displacement if deformed else None
            ),
            scale=(measured.intensity.scale if decisions.preparation.scaled else 1.0) / scan.gain,
            match=found.agreement.correlation,
            coverage=found.agreement.coverage,
            grid=measured.member.grid,
            background=measured.intensity.background / scan.gain,
            oriented=measured.oriented,
            scan=scan,
        )
        subjects.append(
            Subject(
                resampled=prepared.volumes[n],
                placement=placement,
                person=decisions.persons[n],
                kind=scan.kind,
                flags=decisions.flags[n],
                remarks=measured.remarks,
                nonfinite=measured.nonfinite,
                unmasked=deformed.unmasked if deformed else None,
            )
        )
    return subjects
