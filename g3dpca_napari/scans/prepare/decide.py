"""Decide: from summaries and transforms to the grid, the intensity rule, persons and flags."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..grid import Grid
from ..options import LoadOptions, check_voxels
from ..register.members import Alignment, Member
from ..register.repeats import Repeat
from ..scan import Scan
from . import quality
from .flags import Code, Flag
from .measure import Measurement
from .persons import persons_of
from .preparation import Preparation
from .region import Region
from .scaling import levels_of, needs_scaling, unit_of


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the stages before found, with one entry a scan."""

    scans: Sequence[Scan]
    measurements: Sequence[Measurement]
    alignment: Alignment
    repeats: Sequence[Repeat]
    template: int | None = None  # which scan, if it is one
    region: Region | None = None
    before_region: Alignment | None = None
    near: Sequence[Member] = ()  # with copies of the region's neighbourhood


@dataclass(frozen=True, eq=False)
class Decisions:
    preparation: Preparation
    flags: list[tuple[Flag, ...]]
    persons: list[str]

    @property
    def sound(self) -> list[int]:
        """The scans with no reason to be left out, or all if there is none."""
        sound = [n for n, own in enumerate(self.flags) if not any(f.leaves_out for f in own)]
        return sound or list(range(len(self.flags)))


def decide(evidence: Evidence, options: LoadOptions, model: Preparation | None) -> Decisions:
    """A `model` has made the choices already, and leaves only the scans to be judged."""
    scans, measurements = evidence.scans, evidence.measurements
    preparation = model or _choices(evidence, options)
    redundant = quality.redundant(scans, measurements)
    sides_known = preparation.oriented or any(each.oriented for each in measurements)
    flags = []
    for n, found in enumerate(evidence.alignment.registrations):
        fault = (
            redundant.get(n)
            or quality.misplaced(found, preparation)
            or quality.in_other_units(scans[n], measurements[n], preparation)
            or (quality.unlike_model(scans[n], found, model) if model else None)
        )
        own = [fault] if fault else quality.notes_on(found, preparation)
        flags.append(own + [Flag(Code.MIRRORED)] * (sides_known and not measurements[n].oriented))
    persons, notes = persons_of(scans, [each.digest for each in measurements], evidence.repeats)
    for n, note in notes:
        flags[n].append(note)
    return Decisions(preparation, [tuple(each) for each in flags], persons)


def _choices(evidence: Evidence, options: LoadOptions) -> Preparation:
    alignment, registered = evidence.alignment, options.align != "none"
    contributors = alignment.fitting
    scans = [evidence.scans[n] for n in contributors]
    intensities = [evidence.measurements[n].intensity for n in contributors]
    scaled = options.normalize == "robust"
    if options.normalize == "auto":
        unmoved = sum(not alignment.registrations[n].transform.moves for n in contributors)
        scaled = needs_scaling(scans, intensities, registered and 2 * unmoved > len(contributors))
    levels = sorted((levels_of(each, scaled) for each in intensities), key=lambda each: each[2])
    units = Counter(map(unit_of, scans, intensities, strict=True))
    if len(units.keys() - {""}) > 1:  # scans that state no unit must not let two others mix
        del units[""]
    return Preparation(
        grid=_grid(evidence, options),
        usual=alignment.usual,
        registered=registered,
        scaled=scaled,
        oriented=all(evidence.measurements[n].oriented for n in contributors),
        unit="" if scaled else units.most_common(1)[0][0],
        kind=statistics.mode(scan.kind for scan in scans),
        levels=levels[len(levels) // 2],
        region=evidence.region,
        masked=evidence.region is not None and not options.region_is_box,
        shared_grid=alignment.shared_grid,
        deformable=options.deforms,
    )


def _grid(evidence: Evidence, options: LoadOptions) -> Grid:
    grid = evidence.region.grid if evidence.region else evidence.alignment.grid
    spacing = grid.spacing if options.spacing is None else np.array(options.spacing)
    if options.shape is not None:
        centre = evidence.alignment.centre
        centre = grid.centre if evidence.region or centre is None else centre
        grid = grid.centred(options.shape, spacing, centre)
    elif not np.allclose(spacing, grid.spacing, rtol=1e-5, atol=0):
        grid = grid.respaced(spacing)
    check_voxels(grid.shape)
    return grid
