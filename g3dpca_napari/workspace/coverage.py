"""Which part of the slice on screen was filled in, and is not the scan."""

from functools import lru_cache
from weakref import ref

import numpy as np

from ..core.preview import slice_of
from ..export.display import VISIBLE
from .scene import Scene, Space
from .state import State


def filled_in(state: State, scene: Scene, space: Space) -> np.ndarray | None:
    """None where the slice has nothing to hatch, or only empty space."""
    if scene.scans is None:
        return None
    cohort, (low, high) = scene.scans, space.display.scan
    name = scene.subject or cohort.names[state.subject]
    filled = ~slice_of(_covered(ref(cohort), name), state.axis, state.index)
    values = slice_of(cohort.prepared(name), state.axis, state.index)[filled]
    return filled if (values > low + VISIBLE * (high - low)).any() else None


@lru_cache(maxsize=1)
def _covered(cohort: ref, name: str) -> np.ndarray:
    return cohort().covered(name)  # type: ignore[union-attr]
