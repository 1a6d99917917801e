"""Which scan the others are aligned to, the grid it gives, and whether it is a good choice."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..progress import Steps, finish
from .alignment import Target, align, match
from .discovery import discover
from .flags import SHORT, is_far_below, poor_matches
from .grid import Grid
from .options import LoadOptions, check_voxels
from .placing import Image, Placed
from .region import Region
from .scan import Scan
from .sketch import Sketch
from .waiting import Mapper, mapped

BEYOND_DOUBT = 0.88  # a template that the others match this well is not put on trial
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
    if len(others) < 2:
        return None

    if whole and len(sound) >= 2:
        usual = np.percentile([each.lengths for each in sound.values()], 50, axis=0, method="lower")
        fuller = [name for name, each in sound.items() if (each.lengths >= 0.85 * usual).all()]
        if fuller and (template.lengths < SHORT * usual).any():
            return fuller[0], "It is much shorter than the other scans."

    # Beside a hopeless template every match is poor, and then none of them tells against a scan.
    pool = sound if len(sound) > 1 else others
    witnesses = {name: each.sketch for name, each in pool.items() if each.sketch}
    if len(witnesses) < 2:
        return None
    rival, *jury = list(witnesses)[: JURY + 1]
    before = float(np.median([others[name].placement.match for name in jury]))
    if before >= BEYOND_DOUBT:
        return None
    sketches = [witnesses[name] for name in jury]
    trial = partial(_match_to, witnesses[rival])
    after = yield from mapped("Checking the template", mapper, trial, sketches)
    if np.median(after) > before + 0.1 and is_far_below(before, after):
        return rival, (
            f"It is the odd one out: the other scans match it by {before:.2f}, and each other by "
            f"{np.median(after):.2f}."
        )
    return None


def _match_to(fixed: Sketch, moving: Sketch) -> float:
    return match(fixed, moving, align(Target(fixed), moving))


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
