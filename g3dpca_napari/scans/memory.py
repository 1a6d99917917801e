"""How much fits in memory."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np

from ..errors import InputError
from ..parallel import CORES, map_in_threads
from ..wording import times
from .waiting import Mapper

IN_MEMORY = 1_250_000_000  # bytes; a larger cohort is streamed from disk
WORKING_MEMORY = 1_000_000_000  # bytes for the scans that are being prepared at one time
WORKING_COPIES = 3  # of a scan, while it is read and resampled


def bytes_of(shape: tuple[int, ...]) -> int:
    return math.prod(shape) * np.dtype(np.float32).itemsize


def is_resident(size: int) -> bool:
    return size <= min(IN_MEMORY, available_memory() / 3)


def available_memory() -> int:
    import psutil

    return psutil.virtual_memory().available


def at_one_time(shape: tuple[int, ...]) -> int:
    """How many volumes to prepare before they are used and let go."""
    return max(CORES, min(64, WORKING_MEMORY // 2 // bytes_of(shape)))


def check_room(shape: tuple[int, ...]) -> None:
    each, free = bytes_of(shape), available_memory()
    if 2 * each > free:
        raise InputError(
            f"One volume of {times(shape)} takes {each / 1e9:.3g} GB, and only "
            f"{free / 1e9:.3g} GB of memory is free. Choose a smaller shape or a larger spacing."
        )


def threads_for(shapes: Iterable[tuple[int, ...]]) -> Mapper:
    """A map over as many threads as memory has room for, with volumes of these shapes."""
    each = WORKING_COPIES * max(map(bytes_of, shapes), default=1)
    wanted = max(2, WORKING_MEMORY // each)
    workers = min(CORES, wanted, available_memory() // (2 * each))
    return partial(map_in_threads, workers=max(1, workers))
