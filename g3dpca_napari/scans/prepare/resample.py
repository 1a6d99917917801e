"""Resample: from one scan, its transform and the decisions to its volume, interpolated once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...progress import Steps
from ..grid import Grid, box_between
from ..intensity import cleaned, survey
from ..register.average import Average, blurred
from ..register.downsampled import Downsampled, downsampled_grid
from ..register.members import AlignedCopy, seen_on
from ..resampling import resample
from ..scan import Scan
from ..storage.store import Kept, Store
from ..transform import Transform
from ..waiting import Mapper, called, mapped, stop_if_abandoned
from .measure import Measurement, stored
from .preparation import Preparation
from .scaling import levels_of
from .unreadable import blamed_on_scan

ROUNDING = 1e-4  # of the tissues' contrast: any nearer to the background, the fill is exactly that
TOUCHED = 0.05  # with more padding mixed into it, a voxel is not the scan's


@dataclass(frozen=True, eq=False)
class Task:
    scan: Scan
    measurement: Measurement
    transform: Transform
    whole: AlignedCopy  # as it was before any alignment on a region
    near: AlignedCopy  # with a copy of only the region's neighbourhood, if there is a region


@dataclass(frozen=True, eq=False)
class Resampled:
    volume: Kept
    covered: Kept | None  # packed bits; None if the scan covers the whole grid
    # Where the grid holds only a part of the scan, what a model needs to align new ones by.
    surroundings: Downsampled | None
    neighbourhood: Downsampled | None


@dataclass(frozen=True, eq=False)
class Plan:
    """What is done to every scan."""

    preparation: Preparation
    average: Downsampled | None  # blurred, to fill with
    surroundings: Grid | None
    neighbourhood: Grid | None
    store: Store

    @cached_property
    def fill(self) -> np.ndarray:
        assert self.average
        # One voxel more all round, since binning drops the last few of the grid.
        wider = self.average.grid.cut(box_between(-1, np.add(self.average.grid.shape, 1)))
        padded, (background, dark, bright) = (
            np.pad(self.average.data, 1, "edge"),
            self.preparation.levels,
        )
        padded[np.abs(padded - background) < ROUNDING * (bright - dark)] = background
        return resample(padded, wider, self.preparation.grid, fill=background)


def resample_all(
    tasks: Sequence[Task],
    preparation: Preparation,
    average: Sequence[Task] | Downsampled,
    surroundings: Grid | None,
    mapper: Mapper,
    store: Store,
) -> Steps[tuple[Resampled, ...]]:
    """What a scan lacks is filled from `average`: a model's mean, or that of these tasks' scans."""
    region = preparation.region
    near = (yield from called("Reading the region", region.focus)).grid if region else None
    if not isinstance(average, Downsampled):
        total = Average(near or downsampled_grid(preparation.grid))
        seen = partial(_view, total.grid, preparation, True)
        yield from mapped("Averaging scans", mapper, seen, average, total.add)
        average = yield from called("Averaging scans", total.filled)
    fill = (yield from called("Averaging scans", blurred, average)) if preparation.filled else None
    work = partial(_resampled, Plan(preparation, fill, surroundings, near, store))
    return tuple((yield from mapped("Resampling scans", mapper, work, tasks)))


def _view(grid: Grid, preparation: Preparation, near: bool, task: Task) -> Downsampled:
    """The scan's downsampled copy, in the cohort's place and numbers."""
    _, dark, bright = levels_of(task.measurement.intensity, preparation.scaled)
    return seen_on(grid, task.near if near else task.whole).rescaled(bright - dark, dark)


def _resampled(plan: Plan, task: Task) -> Resampled:
    stop_if_abandoned()
    with blamed_on_scan(task.scan.name):
        volume, covered = _on_grid(plan, task)
    store = plan.store
    views = (
        stored(store, _view(grid, plan.preparation, near, task)) if grid else None
        for grid, near in ((plan.surroundings, False), (plan.neighbourhood, True))
    )
    bits = None if covered.all() else store.put(np.packbits(covered.T))
    return Resampled(store.put(volume), bits, *views)


def _on_grid(plan: Plan, task: Task) -> tuple[np.ndarray, np.ndarray]:
    preparation = plan.preparation
    volume, covered = scan_on(preparation.grid, preparation.scaled, task)
    if plan.average and not covered.all():
        np.copyto(volume, plan.fill, where=~covered)
    if preparation.masked:
        np.copyto(volume, np.float32(preparation.levels[0]), where=~preparation.modelled)
    return volume, covered


def scan_on(grid: Grid, scaled: bool, task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The scan in the cohort's place and numbers, and where on `grid` it was really scanned."""
    told, transform = task.measurement.intensity, task.transform
    source, raw = task.measurement.member.grid, task.scan.read()
    data, padding = cleaned(raw, task.scan.unit)
    if padding is not None:
        data = np.where(padding, np.float32(told.background), data)
    elif task.measurement.padded and transform.moves:  # a scan that stays keeps every voxel
        padding = survey(raw, task.scan.unit)[1]

    covered = np.empty(grid.shape, bool, order="F")
    volume = resample(data, source, grid, transform, fill=told.background, within=covered)
    if scaled:
        volume /= np.float32(told.scale)
    if padding is not None:
        covered &= resample(padding, source, grid, transform) < TOUCHED
    return volume, covered


def unpacked(bits: Kept | None, shape: tuple[int, ...]) -> np.ndarray:
    """`Resampled.covered` as booleans."""
    if bits is None:
        return np.ones(shape, bool, order="F")
    return (
        np.unpackbits(np.asarray(bits), count=math.prod(shape)).view(bool).reshape(shape, order="F")
    )
