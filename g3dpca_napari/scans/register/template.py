"""Align a cohort: to its own average, to one scan, or to a model's mean."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...progress import Steps
from ..grid import Grid
from ..transform import IDENTITY, Transform
from ..waiting import Mapper, called, mapped
from . import members as one
from .agreement import GOOD_DETAIL, LEAST_DETAIL, Agreement
from .average import Average
from .downsampled import Downsampled, downsampled_grid
from .frame import covered_by_most, mean_pose, most_typical, off_lattice
from .members import AlignedCopy, Alignment, Member, Registration
from .similarity import Target
from .starts import Pyramid

STAGE = "Aligning scans"
# Thirty scans settle in two or three rounds. Each of five is a fifth of its own target, and slower.
MOST_ROUNDS = 8
STILL = 0.01  # voxels of the downsampled copies

type Found = dict[Member, Registration]


def align(
    members: Sequence[Member], chosen: Member | None, mode: str, mapper: Mapper
) -> Steps[Alignment]:
    """Align `members` to the `chosen` scan, or else to the average of those that fit it.

    `mode` is the `align` option. The order of `members` settles ties, and so must not be by name.
    """
    typical = yield from called(STAGE, most_typical, members)
    seed = chosen or members[typical]
    found, came_aligned = yield from _located(members, seed, mode, mapper)
    anchored = came_aligned or chosen is not None
    movers = [each for each in members if found[each].transform.moves or not anchored]
    if not anchored:
        pose = mean_pose(seed, _placed(found, _fitting(found)))
        found = {each: replace(r, transform=r.transform @ pose) for each, r in found.items()}

    def extent() -> Grid:
        contributors = _placed(found, _fitting(found))
        if came_aligned and 2 * sum(each.grid.same_as(seed.grid) for each, _ in contributors) > len(
            contributors
        ):
            return seed.grid
        lattice = seed.grid if anchored else off_lattice(seed.grid, found[seed].transform)
        return covered_by_most(lattice, contributors, within=chosen is not None)

    def update(work: Callable[[AlignedCopy], Registration], which: list[Member]) -> Steps[None]:
        results = yield from mapped(STAGE, mapper, work, _placed(found, which))
        found.update(zip(which, results, strict=True))

    if movers:
        image = chosen.copy.opened() if chosen else None
        image = image or (
            yield from template_of(
                downsampled_grid(extent()), _placed(found, _fitting(found)), mapper
            )
        )
        target = yield from called(STAGE, Pyramid.of, image)
        yield from update(partial(one.refined, target), movers)
        good = _fitting(found, GOOD_DETAIL)
        yield from update(
            partial(one.retried, target), [m for m in movers if m.contributes and m not in good]
        )

    grid, placed, fitting = extent(), _placed(found, members), _fitting(found)
    contributors = [n for n, each in enumerate(members) if each in fitting]
    if movers and not chosen:
        placed = yield from settled(
            placed,
            contributors,
            partial(template_of, downsampled_grid(grid), mapper=mapper),
            mapper,
        )

    average = yield from averaged(downsampled_grid(grid), [placed[n] for n in contributors], mapper)
    compare = partial(one.compared_with_others, average)
    final = yield from mapped(
        STAGE, mapper, compare, [(each, each[0] in fitting) for each in placed]
    )
    usual = _usual(dict(zip(members, final, strict=True)))
    centre = (chosen.copy.opened() if chosen else average.of_most()).centre
    contributors.sort(key=lambda n: n != typical)
    shared_grid = seed.grid if anchored else None
    return Alignment(tuple(final), usual, grid, shared_grid, centre, tuple(contributors))


def align_like(
    members: Sequence[Member], template: Downsampled, like: Alignment, move: bool, mapper: Mapper
) -> Steps[Alignment]:
    """Align each member by itself to the `template` of a cohort that was aligned `like` this."""
    if move:
        target = yield from called(STAGE, Pyramid.of, template)
        found = yield from mapped(STAGE, mapper, partial(one.registered, target, like), members)
    else:
        placed = [(each, IDENTITY) for each in members]
        found = yield from mapped(STAGE, mapper, partial(one.compared, template), placed)
    fitting = tuple(n for n, each in enumerate(found) if each.fits(like.usual))
    return replace(like, registrations=tuple(found), fitting=fitting)


def effective_mode(members: Sequence[Member], mode: str) -> str:
    """Where most scans differ in grid, "auto" is "similarity", and the two share a result."""
    grids = [each.grid for each in members if each.contributes]
    # A grid that half of them share has the median of each corner.
    middle = np.median([grid.corners for grid in grids], axis=0) if grids else 0
    near = sum(np.abs(grid.corners - middle).max() < grid.spacing.min() for grid in grids)
    return "similarity" if mode == "auto" and 2 * near < len(grids) > 3 else mode


def settled(
    placed: list[AlignedCopy],
    contributors: Sequence[int],
    average: Callable[[Sequence[AlignedCopy]], Steps[Downsampled]],
    mapper: Mapper,
) -> Steps[list[AlignedCopy]]:
    """Align to the `average` of the contributors, and average again, until they hardly move."""
    for _ in range(MOST_ROUNDS):
        target = yield from called(
            STAGE, Target.of, (yield from average([placed[n] for n in contributors]))
        )
        found = yield from mapped(STAGE, mapper, partial(one.nudged, target), placed)
        found = without_drift(placed, found, contributors, target.image.centre)
        corners = target.image.centre + target.radius * np.vstack([np.eye(3), -np.eye(3)])
        moves = [found[n].distance(placed[n][1], corners) for n in contributors]
        placed = [(member, each) for (member, _), each in zip(placed, found, strict=True)]
        if np.percentile(moves, 90) < STILL * target.image.voxel:
            break
    return placed


def without_drift(
    placed: Sequence[AlignedCopy],
    found: list[Transform],
    contributors: Sequence[int],
    centre: np.ndarray,
) -> list[Transform]:
    """Undo what the contributors moved in common, or the average would wander and never settle."""
    if not all(found[n].moves for n in contributors):  # those that stay hold it in place
        return found
    drift = Transform.mean([(placed[n][1].inverse @ found[n]).about(-centre) for n in contributors])
    return [each @ drift.about(centre).inverse if each.moves else each for each in found]


def template_of(grid: Grid, placed: Sequence[AlignedCopy], mapper: Mapper) -> Steps[Downsampled]:
    return (yield from called(STAGE, (yield from averaged(grid, placed, mapper)).filled))


def averaged(grid: Grid, placed: Sequence[AlignedCopy], mapper: Mapper) -> Steps[Average]:
    average = Average(grid)
    yield from mapped("Averaging scans", mapper, partial(one.seen_on, grid), placed, average.add)
    return average


def _located(
    members: Sequence[Member], seed: Member, mode: str, mapper: Mapper
) -> Steps[tuple[Found, bool]]:
    """Each member roughly on the `seed`, and whether the cohort came aligned."""
    others, image = [each for each in members if each is not seed], seed.copy.opened()
    staying, came_aligned, found = others, True, {}
    if mode != "none":
        target = yield from called(STAGE, Pyramid.of, image)
        results = yield from mapped(STAGE, mapper, partial(one.located, target), others)
        found = dict(zip(others, results, strict=True))
        on_its_grid = [each for each in others if mode == "auto" and each.grid.same_as(seed.grid)]
        gain = partial(one.gain_from_moving, target)
        figures = yield from mapped(STAGE, mapper, gain, _placed(found, on_its_grid))
        gains = dict(zip(on_its_grid, figures, strict=True))
        in_place = sum(each.contributes and gains[each] < one.SOME_GAIN for each in on_its_grid)
        came_aligned = 2 * in_place >= sum(each.contributes for each in others)
        staying = [each for each in on_its_grid if came_aligned and gains[each] < one.PLAIN_GAIN]
    unmoved = [(each, IDENTITY) for each in staying]
    results = yield from mapped(STAGE, mapper, partial(one.compared, image), unmoved)
    found.update(zip(staying, results, strict=True))
    # The seed's perfect agreement with itself would be no measure for the others.
    usual = _usual(found) if found else Agreement(1, 1, 1, 1)
    found[seed] = Registration(IDENTITY, replace(usual, coverage=1))
    return {each: found[each] for each in members}, came_aligned


def _placed(found: Found, members: Iterable[Member]) -> list[AlignedCopy]:
    return [(each, found[each].transform) for each in members]


def _usual(found: Found) -> Agreement:
    contributors = [each for each in found if each.contributes] or found
    return Agreement.usual(found[each].agreement for each in contributors)


def _fitting(found: Found, share: float = LEAST_DETAIL) -> dict[Member, None]:
    """The members that belong in the average, in order: those that fit, or all if none does."""
    usual = _usual(found)
    fitting = [each for each in found if each.contributes and found[each].fits(usual, share)]
    return dict.fromkeys(fitting or found)
