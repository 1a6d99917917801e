"""From voxels as a file stores them to a `Volume`: float32, finite, and in RAS order."""

import numpy as np
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation

from ..volume import Volume
from .header import Header

VoxelSize = tuple[float, ...] | None


def to_volume(
    stored: np.ndarray, affine: np.ndarray, header: Header, name: str, voxel_size: VoxelSize
) -> Volume:
    """Turn `stored`, which may be overwritten, by whole axes only: nothing is interpolated."""
    turn = io_orientation(affine)
    if stored.flags.f_contiguous and stored.flags.writeable:
        _flip_planes(stored, turn[:2, 1].astype(int))
        turn[:2, 1] = 1
    turned = apply_orientation(stored, turn)
    with np.errstate(over="ignore", invalid="ignore"):
        data = np.require(turned, np.float32, ["F_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])
        nonfinite = 0
        if not np.isfinite(data.min() + data.max()):
            bad = ~np.isfinite(data)
            nonfinite = int(np.count_nonzero(bad))
            data[bad] = 0
    _, affine = ras_grid(stored.shape, affine, header.oriented, voxel_size)
    return Volume(data, affine, name, header.oriented, nonfinite, header.padding, header.remarks)


def _flip_planes(stored: np.ndarray, signs: np.ndarray) -> None:
    """In place, since fresh memory for a whole volume costs more than the copying does."""
    for plane in stored.T if signs.min() < 0 else ():
        plane[:] = plane[:: signs[1], :: signs[0]]


def ras_grid(
    shape: tuple[int, ...], affine: np.ndarray, oriented: bool, voxel_size: VoxelSize
) -> tuple[tuple[int, ...], np.ndarray]:
    """The shape and affine of a stored grid once its axes are in RAS order."""
    turn = io_orientation(affine)
    turned = affine @ inv_ornt_aff(turn, shape)
    if voxel_size and not oriented and np.allclose(turned[:3, :3], np.eye(3)):
        turned = np.diag([*voxel_size, 1.0]) @ turned
    return tuple(int(shape[axis]) for axis in np.argsort(turn[:, 0])), turned
