"""Read a file's volumes, one alone or all in turn."""

import tempfile
import threading
from functools import lru_cache

import numpy as np

from ..volume import Volume
from .canonical import VoxelSize, to_volume
from .header import Header, blamed_on

_lock = threading.Lock()


def read_alone(header: Header, label: str, index: int, name: str, voxel_size: VoxelSize) -> Volume:
    """Read one volume, and keep nothing."""
    with blamed_on(label):
        [(stored, affine)] = header.load([index])
        return to_volume(stored, affine, header, name, voxel_size)


def read_in_turn(
    header: Header, label: str, index: int, name: str, voxel_size: VoxelSize
) -> Volume:
    """Read one volume of a series whose others will be wanted, unpacking the series only once."""
    with blamed_on(label):
        with _lock:
            frames, affine = _unpacked(header)
        return to_volume(np.array(frames[index].T), affine, header, name, voxel_size)


@lru_cache(maxsize=1)
def _unpacked(header: Header) -> tuple[np.ndarray, np.ndarray]:
    """The latest series, in a file that has no name and goes when it is no longer mapped."""
    with tempfile.TemporaryFile() as spool:
        for stored, affine in header.load(range(header.count)):  # noqa: B007
            spool.write(np.ascontiguousarray(stored.T, np.float32).data)
        spool.flush()
        shape = (header.count, *stored.shape[::-1])
        return np.memmap(spool, np.float32, "r", shape=shape), affine
