"""Measure and align once more, on the region alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...core.tensor import bounding_box
from ...errors import InputError
from ...progress import Steps
from ..grid import Grid
from ..intensity import survey
from ..register.downsampled import Downsampled
from ..register.members import AlignedCopy, Alignment, seen_on
from ..register.regional import align_on_region
from ..scan import Scan
from ..storage.store import Store
from ..transform import Transform
from ..waiting import Mapper, called, mapped
from .measure import copy_of, stored
from .region import Region, mask_on
from .unreadable import blamed_on_scan

SEARCHED = 0.2  # how far beyond a region's outline to look for it, as a share of its size


@dataclass(frozen=True, eq=False)
class Regional:
    """The region, and for each scan where it lies."""

    region: Region
    placed: tuple[AlignedCopy, ...]  # with copies that show only the region's neighbourhood
    coverages: tuple[float, ...]


def on_region(
    scans: Sequence[Scan],
    placed: Sequence[AlignedCopy],
    given: Region | Mapping[int, Any],
    whole: Alignment,
    template: Downsampled | int | None,
    mapper: Mapper,
    store: Store,
) -> Steps[Regional]:
    """`given` is the region, or else some scans' own masks.

    `template` is a model's image or a scan's index. With neither, the average is one.
    """
    if isinstance(given, Region):
        region = given
    elif not given:
        raise InputError("No scan that has a mask could be aligned. Give masks for more of them.")
    else:
        items = [(scans[n].name, placed[n][0].grid, mask) for n, mask in given.items()]
        copies = yield from mapped("Reading the masks", mapper, _mask_copy, items)
        masks = dict(zip(given, copies, strict=True))
        placed = _centred(placed, masks)
        pairs = [(mask, placed[n][1]) for n, mask in masks.items()]
        region = yield from called("Comparing the masks", Region.agreed, whole.grid, pairs)
    focus = yield from called("Reading the region", region.focus)

    copy_near = partial(_copy_near, focus.grid, store)
    near = yield from mapped(
        "Reading the region", mapper, copy_near, [*zip(scans, placed, strict=True)]
    )
    image = near[template][0].copy.opened() if isinstance(template, int) else template
    transforms = yield from align_on_region(near, whole.fitting, focus, image, mapper)
    final = [(member, each) for (member, _), each in zip(near, transforms, strict=True)]
    coverages = yield from mapped("Reading the region", mapper, partial(_coverage, focus), final)
    return Regional(Region(store.put(region.mask), region.grid), tuple(final), tuple(coverages))


def _mask_copy(item: tuple[str, Grid, Any]) -> Downsampled:
    name, grid, given = item
    mask = mask_on(grid, given.read() if isinstance(given, Scan) else given)
    if (box := bounding_box(mask)) is None:
        raise InputError(f"The mask of {name} is empty, or does not lie on that scan.")
    return Downsampled.of(mask[box], grid.cut(box), 0.0, None, count=1_000_000)


def _centred(placed: Sequence[AlignedCopy], masks: Mapping[int, Downsampled]) -> list[AlignedCopy]:
    """Shift the scans that have a mask, so that small organs start on each other."""
    centres = {n: placed[n][1].inverse(mask.centre) for n, mask in masks.items()}
    still = [centre for n, centre in centres.items() if not placed[n][1].moves]
    middle = np.median(still or [*centres.values()], axis=0)
    return [
        (member, each @ Transform.of(centres[n] - middle) if n in centres and each.moves else each)
        for n, (member, each) in enumerate(placed)
    ]


def _copy_near(focus: Grid, store: Store, item: tuple[Scan, AlignedCopy]) -> AlignedCopy:
    """The scan around the region, in more detail than its copy of the whole has."""
    scan, (member, transform) = item
    corners = focus.centre + (1 + 2 * SEARCHED) * (focus.corners - focus.centre)
    if (box := member.grid.box_around(transform(corners), 2)) is None:
        return member, transform
    with blamed_on_scan(scan.name):
        data, padding, told = survey(scan.read(), scan.unit)
        near = copy_of(
            data[box], member.grid.cut(box), None if padding is None else padding[box], told
        )
    return replace(member, copy=stored(store, near)), transform


def _coverage(focus: Downsampled, placed: AlignedCopy) -> float:
    inside = focus.data == 1
    return float(seen_on(focus.grid, placed).known[inside].sum() / max(1, inside.sum()))
