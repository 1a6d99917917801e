"""Whatever a user gives as volumes, checked and made a stack."""

import sys
from typing import Any

import numpy as np

from ..errors import InputError
from .stack import Stack

MAX_AXIS = 8192  # an axis's eigenproblem grows with the cube of its length


def as_stack(source: Any) -> Stack:
    """Check a cohort, an array of volumes or a list of them, copying none."""
    if isinstance(source, Stack):
        return source
    if isinstance(source, str | bytes) or not hasattr(source, "__len__"):
        raise InputError(
            f"Expected a cohort, an array or a list of arrays, but got {type(source).__name__}. "
            "Read files with load_cohort first."
        )
    if getattr(source, "ndim", 3) < 3:
        raise InputError(f"An array of shape {source.shape} is no stack of volumes (M, x, y, z).")
    if len(source) < 2:
        raise InputError(f"A model needs at least 2 volumes, but got {len(source)}. Add scans.")
    if hasattr(source, "persons"):
        return Stack.of_cohort(source)
    if is_instance_from(source, "dask.array", "Array"):
        from .cluster import ClusterStack

        _check_volume(source.shape[1:], source.dtype, 0)
        return ClusterStack.of_array(source)
    volumes = [np.asarray(volume) for volume in source]
    for index, volume in enumerate(volumes):
        _check_volume(volume.shape, volume.dtype, index)
        if volume.shape != volumes[0].shape:
            raise InputError(
                f"Volume {index} has shape {volume.shape}, but volume 0 has {volumes[0].shape}. "
                "Put them on one grid with load_cohort."
            )
    return Stack(volumes, volumes[0].shape, np.result_type(*{each.dtype for each in volumes}))


def is_instance_from(value: object, library: str, name: str) -> bool:
    """Without importing the library, which may be absent or half imported by another thread."""
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


def _check_volume(shape: tuple[int, ...], dtype: np.dtype, index: int) -> None:
    if dtype.kind not in "biuf":
        raise InputError(
            f"Volume {index} holds {dtype} values, not real numbers. Pass arrays, "
            "or a cohort from load_cohort."
        )
    if len(shape) < 2 or not 1 <= min(shape) <= max(shape) <= MAX_AXIS:
        raise InputError(
            f"Volume {index} has shape {shape}, but needs at least 2 axes, "
            f"each 1 to {MAX_AXIS} voxels long."
        )
