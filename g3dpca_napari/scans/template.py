"""Which scan the others are aligned to, the grid it gives, and whether it is a good choice."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..progress import Steps, finish
from .alignment import Target, align, correlation, match
from .discovery import discover
from .flags import SHORT, is_below, is_far_below, poor_matches, usual_lengths
from .grid import Grid
from .options import LoadOptions, check_voxels
from .placing import Image, Placed
from .region import Region
from .scan import Scan
from .sketch import Sketch
from .waiting import Mapper, mapped

BEYOND_DOUBT = 0.85  # a template that the others match this well is not put on trial
JURY = 3


def candidates(scans: Sequence[Scan], options: LoadOptions) -> list[Scan]:
    """The chosen template alone, or else the scans to try in turn."""
    wanted = options.template
    if wanted is None:
        return [scan for scan in scans if scan.name not in options.exclude] or list(scans)
    if isinstance(wanted, int):
        if not -len(scans) <= wanted < len(scans):
            raise InputError(f"template is {wanted}, and must be from 0 to {len(scans) - 1}.")
        return [scans[wanted]]
    named = [scan for scan in scans if scan.name == wanted]
    return named or [_at_path(scans, Path(wanted).expanduser(), options)]


def grid_for(template: Image, sketch: Sketch, region: Region | None, options: LoadOptions) -> Grid:
    """The cohort's grid, before any cut to what the scans share."""
    grid = region.grid if region else template.grid
    spacing = grid.spacing if options.spacing is None else np.array(options.spacing)
    if options.shape is not None:
        grid = grid.centred(options.shape, spacing, grid.centre if region else sketch.centre)
    elif not np.allclose(spacing, grid.spacing, rtol=1e-5, atol=0):
        grid = grid.respaced(spacing)
    check_voxels(grid.shape)
    return grid


def challenge(
    template: Placed, others: Mapping[str, Placed], mapper: Mapper, *, whole: bool
) -> Steps[tuple[str, str] | None]:
    """A better template and what is wrong with this one, if it is the odd one out.

    `whole` is whether all of the template's field of view is modelled.
    """
    doubtful = poor_matches({name: each.placement.match for name, each in others.items()})
    sound = {name: each for name, each in others.items() if name not in doubtful}
    if whole and (fuller := _fuller_than(template, sound)):
        return fuller, "It is much shorter than the other scans."

    witnesses = {name: each for name, each in sound.items() if each.sketch}
    if len(witnesses) < 2 or not _is_suspect(template, list(witnesses.values())):
        return None
    rival, *jury = list(witnesses)[: JURY + 1]
    stage = "Checking the template"
    before = float(np.median([others[name].placement.match for name in jury]))
    trial = partial(_match_to, others[rival].sketch)
    matches = yield from mapped(stage, mapper, trial, [others[name].sketch for name in jury])
    after = float(np.median(matches))
    if not is_below(before, after):
        return None
    if is_far_below(before, matches):
        return rival, (
            f"It is the odd one out: the other scans match it by {before:.2f}, and each other by "
            f"{after:.2f}."
        )
    retry = partial(_match_to, template.sketch, thorough=True)
    [best] = yield from mapped(stage, mapper, retry, [others[rival].sketch])
    if is_below(others[rival].placement.match, best):
        return rival, "It is the odd one out: it is turned another way than the other scans."
    return None


def _fuller_than(template: Placed, others: Mapping[str, Placed]) -> str | None:
    """The first scan of the usual length, if the template is much shorter than that."""
    if len(others) < 2:
        return None
    usual = usual_lengths(others.values())
    if (template.lengths >= SHORT * usual).all():
        return None
    fuller = (name for name, each in others.items() if (each.lengths >= 0.85 * usual).all())
    return next(fuller, None)


def _is_suspect(template: Placed, witnesses: Sequence[Placed]) -> bool:
    """Whether scans match the template poorly, or less than they happen to match each other."""
    if np.median([each.placement.match for each in witnesses]) < BEYOND_DOUBT:
        return True

    def typical(pairs: Iterable[tuple[Any, Any]]) -> float:
        return float(np.median([correlation(a.thumbnail, b.thumbnail) for a, b in pairs]))

    return is_below(typical(product([template], witnesses)), typical(pairwise(witnesses)))


def _match_to(fixed: Any, moving: Any, thorough: bool = False) -> float:
    return match(fixed, moving, align(Target(fixed), moving, thorough=thorough))


def _at_path(scans: Sequence[Scan], path: Path, options: LoadOptions) -> Scan:
    """The cohort's scan that is at `path`, or else a scan from outside the cohort."""
    if not os.access(path, os.F_OK):
        shown = ", ".join(scan.name for scan in scans[:5]) + (", …" if len(scans) > 5 else "")
        raise InputError(
            f"template is {str(options.template)!r}, which is neither a file nor one of the "
            f"subjects ({shown})."
        )
    listing = finish(discover(path, voxel_size=options.voxel_size))
    if not listing.scans:
        raise InputError(" ".join(listing.problems.values()) or f"{path} holds no template.")
    found = listing.scans[0]
    files = {each.resolve() for each in found.files}
    for scan in scans:
        if scan.files and scan.files[0].resolve() in files:
            return scan
    taken = any(scan.name == found.name for scan in scans)
    return replace(found, name=f"{found.name} (template)") if taken else found
