"""What alignment takes and gives for each scan, and the work on one scan that threads share."""

from dataclasses import dataclass, replace

import numpy as np

from ..grid import Grid
from ..transform import IDENTITY, Transform
from .agreement import GOOD_DETAIL, LEAST_DETAIL, Agreement
from .average import Average
from .downsampled import Downsampled
from .similarity import Target, correlation, refine
from .starts import Pyramid, locate

# Registration finds some small gain between any two people, even in a standard space. A scan is
# out of place if it removes this share of the mismatch, by a move that is worth an interpolation.
SOME_GAIN, PLAIN_GAIN = 0.18, 0.4
LEAST_MOVE = 0.75  # voxels
LEAST_EFFECT = 0.01  # the gain, times the move as a share of the anatomy's radius
CHANCE_MERIT = 0.65  # smooth maps with no anatomy in common can be made to match this well
RESIZED = 1.25  # adults differ in size by less
LEAST_EVIDENCE = 500  # voxels; with fewer, seven parameters can fit anything


@dataclass(frozen=True, eq=False)
class Member:
    """A scan, as alignment sees it."""

    copy: Downsampled  # with dark tissue at 0 and bright tissue at 1
    grid: Grid  # its own
    view: Grid  # the box of that which is not padding
    contributes: bool = True  # False for a blank, a duplicate or the like, which shapes no template


@dataclass(frozen=True, eq=False)
class Registration:
    transform: Transform
    agreement: Agreement

    def lacks_detail(self, usual: Agreement, share: float = LEAST_DETAIL) -> bool:
        """A scan of something else tends to grow or shrink to fit, and so has more to prove."""
        is_resized = not 1 / RESIZED < self.transform.size < RESIZED
        return self.agreement.lacks_detail(usual, GOOD_DETAIL if is_resized else share)

    def fits(self, usual: Agreement, share: float = LEAST_DETAIL) -> bool:
        lacks = self.agreement.lacks_outline(usual) or self.agreement.lacks_coverage(usual)
        return not (lacks or self.lacks_detail(usual, share))


@dataclass(frozen=True, eq=False)
class Alignment:
    registrations: tuple[Registration, ...]  # one a member
    usual: Agreement
    grid: Grid  # what most scans cover, in the template's voxels
    shared_grid: Grid | None  # where scans lay that were left in place
    centre: np.ndarray | None = None  # of the template's mass
    fitting: tuple[int, ...] = ()  # the members that made the average, the most typical first


AlignedCopy = tuple[Member, Transform]


def located(target: Pyramid, member: Member) -> Registration:
    return compared(target.fine.image, (member, locate(target, member.copy.opened())))


def refined(target: Pyramid, placed: AlignedCopy) -> Registration:
    member, start = placed
    return compared(target.fine.image, (member, refine(target.fine, member.copy.opened(), start)))


def nudged(target: Target, placed: AlignedCopy) -> Transform:
    """A scan that was left in place stays there."""
    member, start = placed
    return refine(target, member.copy.opened(), start) if start.moves else start


def retried(target: Pyramid, placed: AlignedCopy) -> Registration:
    """The better of this transform and the best from starts that face any way."""
    member, copy = placed[0], placed[0].copy.opened()
    other = refine(target.fine, copy, locate(target, copy, turned=True))
    best = max(placed[1], other, key=lambda each: target.fine.merit(copy, each))
    return compared(target.fine.image, (member, best))


def seen_on(grid: Grid, placed: AlignedCopy) -> Downsampled:
    return placed[0].copy.opened().on(grid, placed[1])


def compared(template: Downsampled, placed: AlignedCopy) -> Registration:
    return Registration(placed[1], Agreement.between(template, seen_on(template.grid, placed)))


def compared_with_others(average: Average, item: tuple[AlignedCopy, bool]) -> Registration:
    """A scan fits an average that holds it better than it should, so it is taken out again."""
    placed, is_in_average = item
    seen = seen_on(average.grid, placed)
    others = average.of_most(without=seen if is_in_average else None)
    coverage = float(seen.known[average.anatomy].sum() / max(1, average.anatomy.sum()))
    return Registration(placed[1], replace(Agreement.between(others, seen), coverage=coverage))


def gain_from_moving(target: Pyramid, placed: AlignedCopy) -> float:
    """The share of the mismatch that the transform removes, or 0 if it is not worth making."""
    (member, found), coarse = placed, target.coarse
    if target.fine.image.known.sum() < LEAST_EVIDENCE or not len(coarse.points):
        return 0.0
    copy = member.copy.opened().coarser(coarse.image.voxel)
    before, after = (
        correlation(coarse.design[1], coarse.seen_in(copy, t)) for t in (IDENTITY, found)
    )
    gain = (after - before) / max(1 - before, 1e-6)
    move = found.distance(IDENTITY, coarse.points)
    is_far = move > LEAST_MOVE * np.median(member.grid.spacing)
    matters = gain * move > LEAST_EFFECT * coarse.radius
    return gain if is_far and matters and coarse.merit(copy, found) > CHANCE_MERIT else 0.0


def registered(target: Pyramid, like: Alignment, member: Member) -> Registration:
    """One new scan, on the finished template of a cohort that was aligned `like` this."""
    found = refined(target, (member, locate(target, member.copy.opened())))
    if not found.fits(like.usual, GOOD_DETAIL):
        found = retried(target, (member, found.transform))
    in_place = any(map(member.grid.same_as, (like.grid, like.shared_grid or like.grid)))
    if in_place and gain_from_moving(target, (member, found.transform)) < SOME_GAIN:
        return compared(target.fine.image, (member, IDENTITY))
    return found
