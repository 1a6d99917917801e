"""Find a scan wherever it starts: which starts to try, and which result to believe."""

import math
from dataclasses import dataclass

import numpy as np

from ..grid import Grid, shift
from ..itk import array_of, image_of, single_threaded
from ..transform import Transform
from .downsampled import COARSE, ROUGH, Downsampled, voxel_for
from .similarity import Target, refine

CLEARLY_BETTER = 0.1  # in merit: what another start must gain over the usual one
TURNS = (35, -35, 90, -90, 180)  # degrees about each axis
SEARCH_LIMIT = 150_000  # voxels; a scan that much larger than the target is of another thing
LEAST_OVERLAP = 0.4  # of the smaller image, for a shift to be considered


@dataclass(frozen=True, eq=False)
class Pyramid:
    """One image to align to, at three resolutions."""

    fine: Target
    coarse: Target
    rough: Target

    @classmethod
    def of(cls, image: Downsampled) -> Pyramid:
        levels = (image.coarser(voxel_for(image.grid, count)) for count in (COARSE, ROUGH))
        return cls(Target.of(image), *map(Target.of, levels))


def locate(target: Pyramid, moving: Downsampled, *, turned: bool = False) -> Transform:
    """The transform to within a voxel or so. With `turned`, the scan may face any way.

    The centres of mass are the usual start. Another has to end clearly better to be believed.
    """
    coarse, rough = (moving.coarser(each.image.voxel) for each in (target.coarse, target.rough))
    centre = target.fine.image.centre

    def merit(transform: Transform) -> float:
        return target.coarse.merit(coarse, transform)

    centred = Transform.of(moving.centre - centre)
    usual = max(centred, Transform(), key=merit)
    best = max(refine(target.coarse, coarse, usual), usual, key=merit)
    to_beat = merit(best) + CLEARLY_BETTER

    starts = [best_shift(target.rough.image, rough, centred)]
    if turned:
        turns = [Transform.of(0, math.radians(by) * axis) for axis in np.eye(3) for by in TURNS]
        tried = [refine(target.rough, rough, centred @ turn.about(centre)) for turn in turns]
        starts += [centred, Transform(), *sorted(tried, key=merit)[-3:]]
    for start in starts:
        points = target.rough.points
        if len(points) and start.distance(best, points) > target.rough.image.voxel:
            found = refine(target.coarse, coarse, start)
            if merit(found) > to_beat:
                best, to_beat = found, merit(found)
    return best


def best_shift(fixed: Downsampled, moving: Downsampled, start: Transform) -> Transform:
    """`start`, shifted to wherever in the whole of `moving` the correlation is highest."""
    import SimpleITK as sitk

    corners = fixed.grid.indices(start.inverse(moving.grid.corners))
    first = np.floor(corners.min(axis=0))
    around = Grid(tuple(np.ceil(corners.max(axis=0)) - first + 1), fixed.grid.affine @ shift(first))
    if math.prod(around.shape) > SEARCH_LIMIT:
        return start
    pair = (moving.on(around, start), fixed)
    search = single_threaded(sitk.MaskedFFTNormalizedCorrelationImageFilter())
    search.SetRequiredFractionOfOverlappingPixels(LEAST_OVERLAP)
    images = [image_of(np.nan_to_num(each.data)) for each in pair]
    masks = [image_of(each.known.astype(np.float32)) for each in pair]
    scores = np.nan_to_num(array_of(search.Execute(*images, *masks)))
    peak = np.unravel_index(scores.argmax(), scores.shape)
    offset = first + peak - (np.array(fixed.grid.shape) - 1)
    return start @ Transform.of(fixed.grid.affine[:3, :3] @ offset)
