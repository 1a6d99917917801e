"""The signed maps that can join a subject's panels."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..core.preview import slice_of
from .scene import View

if TYPE_CHECKING:
    from ..model.norm import Norm
    from ..scans import Cohort

VOLUME_CHANGE_LIMIT = 0.7  # about twice or half the template's volume


def volume_change_view(cohort: Cohort) -> View:
    grid, modelled = cohort.grid, cohort.preparation.modelled

    def one_slice(subject: int, axis: int, index: int) -> np.ndarray:
        plane = cohort.field(subject).volume_change(grid.plane(axis, index))
        return slice_of(plane, axis, 0) * slice_of(modelled, axis, index)

    return View(
        "Volume change",
        one_slice,
        lambda subject: cohort.field(subject).volume_change(grid) * modelled,
        difference=True,
        limits=(-VOLUME_CHANGE_LIMIT, VOLUME_CHANGE_LIMIT),
    ).remembered()


def deviation_view(norm: Norm, z: Callable[[int], np.ndarray], scan: View) -> View:
    return View.of("Deviation", z).over(scan, norm.usual_peak, 2 * norm.usual_peak)
