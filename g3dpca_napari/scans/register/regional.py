"""A second alignment, on one region and its outline."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...progress import Steps
from ..transform import Transform
from ..waiting import Mapper, called, mapped
from .downsampled import Downsampled
from .members import AlignedCopy
from .similarity import refine
from .starts import CLEARLY_BETTER, Pyramid, best_shift
from .template import settled, template_of, without_drift

STAGE = "Aligning on the region"


def align_on_region(
    placed: Sequence[AlignedCopy],
    contributors: Sequence[int],
    focus: Downsampled,
    template: Downsampled | None,
    mapper: Mapper,
) -> Steps[list[Transform]]:
    """Refine the transforms of scans that were moved, where `focus` is known.

    The members' copies show the region in detail. With no `template`, it is the average of the
    `contributors`.
    """

    def average(fitting: Sequence[AlignedCopy]) -> Steps[Downsampled]:
        return _within(focus, (yield from template_of(focus.grid, fitting, mapper)))

    image = (
        _within(focus, template)
        if template
        else (yield from average([placed[n] for n in contributors]))
    )
    target = yield from called(STAGE, Pyramid.of, image)
    found = yield from mapped(STAGE, mapper, partial(_refined, target), placed)
    if template:
        return found
    found = without_drift(placed, found, contributors, image.centre)
    placed = [(member, each) for (member, _), each in zip(placed, found, strict=True)]
    return [each for _, each in (yield from settled(placed, contributors, average, mapper))]


def _within(focus: Downsampled, image: Downsampled) -> Downsampled:
    """`image` on the grid of `focus`, and known only where that is."""
    return Downsampled(np.where(focus.known, image.on(focus.grid).data, np.nan), focus.grid, None)


def _refined(target: Pyramid, placed: AlignedCopy) -> Transform:
    member, start = placed
    if not start.moves:
        return start
    copy = member.copy.opened()
    merit, points = partial(target.fine.merit, copy), target.coarse.points
    found = refine(target.coarse, copy, start)
    # Other starts reach further, but on a thin organ they can also lead astray.
    for other in (refine(target.rough, copy, start), best_shift(target.rough.image, copy, start)):
        other = refine(target.coarse, copy, other)
        is_near = len(points) and other.distance(start, points) < target.fine.radius
        if is_near and merit(other) > merit(found) + CLEARLY_BETTER:
            found = other
    return refine(target.fine, copy, found)
