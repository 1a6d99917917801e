"""Deform: from scans that a similarity has placed to a displacement for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...progress import Steps
from ..displacement import Displacement
from ..grid import Grid
from ..register.demons import FULL, Schedule, knots_of, register
from ..register.downsampled import Downsampled
from ..resampling import resample
from ..sampling import sample
from ..storage.store import Kept, Store
from ..transform import Transform
from ..waiting import Mapper, called, mapped, stop_if_abandoned
from .preparation import Preparation
from .resample import Task, scan_on
from .unreadable import blamed_on_scan

STAGE = "Warping scans"
ROUNDS = FULL[:2], FULL[:3]  # that sharpen the template, before every scan is warped to it
MOST_IN_TEMPLATE = 48  # scans; more would hardly sharpen it
LEAST_COVER = 0.25  # of the template's scans, for it to be known at a voxel

Warp = tuple[Kept, Displacement | None]  # an image on the working grid, and its displacement


@dataclass(frozen=True, eq=False)
class Deformed:
    displacement: Displacement
    unmasked: Downsampled | None  # the warped scan, where the cohort's volume will hide some of it


@dataclass(frozen=True, eq=False)
class Deformer:
    """Images here are on the working grid, with dark tissue at 0 and bright tissue at 1."""

    preparation: Preparation
    mapper: Mapper
    scratch: Store  # for what only this stage needs

    def images(self, tasks: Sequence[Task]) -> Steps[list[Kept]]:
        work = partial(_image, self.preparation, self.scratch)
        return mapped("Placing scans", self.mapper, work, tasks)

    def to_template(self, images: Sequence[Kept], template: Kept) -> Steps[list[Displacement]]:
        work = partial(_registered, self.grid, self.scratch, template, FULL)
        return mapped(STAGE, self.mapper, work, images)

    def to_average(
        self, images: Sequence[Kept], contributors: Sequence[int], persons: Sequence[str]
    ) -> Steps[list[Displacement]]:
        """Warp the `contributors` to their average, average again, and at last warp every scan."""
        stride = -(-len(contributors) // MOST_IN_TEMPLATE)
        members: dict[int, Warp] = {n: (images[n], None) for n in contributors[::stride]}
        for number, schedule in enumerate(ROUNDS, 1):
            stage = f"Building the template, round {number}"
            sums = yield from self._sums(stage, [*members.values()])
            work = partial(_registered_to_others, self.grid, self.scratch, sums, schedule)
            found = yield from mapped(stage, self.mapper, work, [(images[n], ()) for n in members])
            found = yield from self._centred(stage, found, found)
            members = {n: (images[n], each) for n, each in zip(members, found, strict=True)}

        # A scan would fit an average that holds it better than a new scan will.
        sums = yield from self._sums(STAGE, [*members.values()])
        own = [[each for n, each in members.items() if persons[n] == person] for person in persons]
        items = [(a, b if len(b) < len(members) else ()) for a, b in zip(images, own, strict=True)]
        work = partial(_registered_to_others, self.grid, self.scratch, sums, FULL)
        found = yield from mapped(STAGE, self.mapper, work, items)
        return (yield from self._centred(STAGE, found, [found[n] for n in contributors]))

    def finished(self, warps: Sequence[Warp], store: Store) -> Steps[list[Deformed]]:
        work = partial(_finished, self.preparation, store)
        return mapped("Checking for folds", self.mapper, work, warps)

    def image_of(self, mean: np.ndarray) -> Kept:
        """A model's template."""
        if self.preparation.unmasked:
            return self.scratch.put(self.preparation.unmasked.data)
        volume = resample(mean, self.preparation.grid, self.grid, fill=np.nan)
        return self.scratch.put(_in_contrasts(volume, self.preparation))

    @property
    def grid(self) -> Grid:
        return self.preparation.working_grid

    def _sums(self, stage: str, warps: Sequence[Warp]) -> Steps[Kept]:
        total = np.zeros((*self.grid.shape, 2), np.float32, order="F")
        yield from mapped(stage, self.mapper, partial(_summand, self.grid), warps, total.__iadd__)
        return self.scratch.put(total)

    def _centred(
        self, stage: str, found: list[Displacement], contributors: list[Displacement]
    ) -> Steps[list[Displacement]]:
        """Undo the contributors' mean displacement, so that the template has their mean shape."""

        def way_back() -> Displacement:
            total = Displacement(
                sum(np.asarray(each.stored) for each in contributors), contributors[0].grid
            )
            return _kept(self.scratch, (total * (1 / len(contributors))).inverse(rounds=8))

        work = partial(_composed, self.scratch, (yield from called(stage, way_back)))
        return (yield from mapped(stage, self.mapper, work, found))


def _in_contrasts(volume: np.ndarray, preparation: Preparation) -> np.ndarray:
    _, dark, bright = preparation.levels
    return (volume - np.float32(dark)) / np.float32(bright - dark or 1)


def _image(preparation: Preparation, scratch: Store, task: Task) -> Kept:
    with blamed_on_scan(task.scan.name):
        volume, covered = scan_on(preparation.working_grid, preparation.scaled, task)
    volume[~covered] = np.nan
    return scratch.put(_in_contrasts(volume, preparation))


def _warped(grid: Grid, warp: Warp) -> np.ndarray:
    stop_if_abandoned()
    image, transform = np.asarray(warp[0]), Transform(displacement=warp[1])
    return sample(image.T, transform.indices(grid, grid)).T if warp[1] else image


def _summand(grid: Grid, warp: Warp) -> np.ndarray:
    """The warped image, and where it is known."""
    image = _warped(grid, warp).T
    known = ~np.isnan(image)
    return np.stack([np.where(known, image, 0), known], dtype=np.float32).T


def _registered(
    grid: Grid, scratch: Store, template: Kept, schedule: Schedule, image: Kept
) -> Displacement:
    return _kept(scratch, register(np.asarray(template).T, np.asarray(image).T, grid, schedule))


def _registered_to_others(
    grid: Grid, scratch: Store, sums: Kept, schedule: Schedule, item: tuple[Kept, Sequence[Warp]]
) -> Displacement:
    image, own = item
    total, count = (np.asarray(sums) - sum(_summand(grid, each) for each in own)).T
    average = total / np.where(count > LEAST_COVER * count.max(), count, np.nan)
    return _registered(grid, scratch, average.T, schedule, image)


def _composed(scratch: Store, first: Displacement, second: Displacement) -> Displacement:
    return _kept(scratch, second.after(first))


def _finished(preparation: Preparation, store: Store, warp: Warp) -> Deformed:
    grid = preparation.working_grid
    displacement = warp[1].unfolded() if warp[1] else Displacement.none(knots_of(grid))
    image = store.put(_warped(grid, (warp[0], displacement))) if preparation.masked else None
    unmasked = None if image is None else Downsampled(image, grid, None)
    return Deformed(_kept(store, displacement), unmasked)


def _kept(store: Store, displacement: Displacement) -> Displacement:
    return replace(displacement, stored=store.put(np.array(displacement.stored, order="F")))
