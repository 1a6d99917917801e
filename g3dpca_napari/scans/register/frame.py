"""The average template's frame: whose voxels it takes, and how far it reaches."""

from collections.abc import Sequence

import numpy as np
from nibabel.affines import from_matvec

from ..grid import Grid, box_between, shift
from ..transform import IDENTITY, Transform
from .members import AlignedCopy, Member

CANDIDATES = 48
THUMBNAIL = 12  # voxels a side
MOST_TILT = 30  # degrees; a scan that is turned further lay another way
# Linear interpolation this far between two voxels smooths noise as much as it does on average.
USUAL_PHASE = 0.21
FAR_SHORT = 0.15  # of a chosen template's length: where most scans end this much sooner, so does it


def most_typical(members: Sequence[Member]) -> int:
    """The member with a usual voxel size that looks most like the others, centre on centre."""
    contributors = [n for n, each in enumerate(members) if each.contributes] or list(
        range(len(members))
    )
    contributors = contributors[:CANDIDATES]
    voxel = np.median([members[n].view.extent for n in contributors], axis=0) / THUMBNAIL

    def thumbnail(member: Member) -> np.ndarray:
        copy = member.copy.opened()
        grid = Grid((1, 1, 1), np.eye(4)).centred([THUMBNAIL] * 3, voxel, copy.centre)
        values = np.nan_to_num(copy.on(grid).data).ravel().astype(np.float64)
        return (values - values.mean()) / (values.std() or 1)

    thumbnails = np.array([thumbnail(members[n]) for n in contributors])
    likeness = np.median(thumbnails @ thumbnails.T, axis=0) / THUMBNAIL**3
    sizes = np.log([np.sort(members[n].grid.spacing) for n in contributors])
    oddness = np.abs(sizes - np.percentile(sizes, 50, axis=0, method="lower")).sum(axis=1).round(2)
    return contributors[np.where(oddness <= np.median(oddness), likeness.round(4), -2).argmax()]


def mean_pose(seed: Member, placed: Sequence[AlignedCopy]) -> Transform:
    """What gives the template the scans' mean size and tilt on their grids, and not the seed's."""
    axes, tilts = seed.grid.direction, []
    for member, transform in placed:
        tilt = axes @ member.grid.direction.T @ transform.matrix[:3, :3]
        if np.trace(tilt) / transform.size > 1 + 2 * np.cos(np.radians(MOST_TILT)):
            tilts.append(Transform(from_matvec(tilt)))
    return Transform.mean(tilts or [IDENTITY]).inverse.about(seed.copy.opened().centre)


def off_lattice(grid: Grid, transform: Transform) -> Grid:
    """A scan's `grid`, shifted so that interpolation smooths this scan as it does the rest."""
    middle = np.floor(np.array(grid.shape) / 2)
    landed = grid.indices(transform.moved(grid).affine[:3] @ [*middle, 1])
    offset = (USUAL_PHASE - landed + 0.5) % 1 - 0.5
    return Grid(grid.shape, grid.affine @ shift(offset))


def covered_by_most(lattice: Grid, placed: Sequence[AlignedCopy], *, within: bool = False) -> Grid:
    """The box of the voxels of `lattice`, continued at will, that half of the scans reach.

    `within` keeps the lattice's own box, apart from ends that most scans fall far short of.
    """
    size, spans = np.array(lattice.shape), []
    for member, transform in placed:
        view = transform.inverse.moved(member.view)
        edges = np.linalg.solve(lattice.affine[:3, :3], view.affine[:3, :3] * view.shape)
        middle, half = lattice.indices(view.centre) + 0.5, np.linalg.norm(edges, axis=1) / 2
        if (np.abs(middle - size / 2) < half + size / 2).all():
            spans.append((middle - half, middle + half))
    if not spans:
        return lattice
    starts, stops = np.transpose(spans, (1, 0, 2))
    start = np.rint(np.percentile(starts, 50, axis=0, method="lower"))
    stop = np.maximum(start + 1, np.rint(np.percentile(stops, 50, axis=0, method="higher")))
    if within:
        start = np.where(start > FAR_SHORT * size, np.minimum(start, size - 1), 0)
        stop = np.where(stop < (1 - FAR_SHORT) * size, np.maximum(stop, start + 1), size)
    return lattice.cut(box_between(start, stop))
