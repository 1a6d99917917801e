"""A subject before and after warping, beside the template."""

import numpy as np

from ..analysis.morph import in_own_shape
from ..core.preview import slice_of
from .maps import volume_change_view
from .scene import View
from .tool import Tool

PYTHON = """\
template = cohort.prepared(cohort.template)
displacement = cohort.displacement({0!r})
volume_change = cohort.volume_change.prepared({0!r})"""


class Warping(Tool):
    topic = "warping"

    def forget(self) -> None:
        self.before = False

    def show_subject(self, before: bool) -> None:
        """The scan before warping is the warped one moved back, so that sliders stay live."""
        state = self.workspace.state
        if (cohort := state.cohort) is None or not cohort.deformable:
            return
        self.before, grid = before, cohort.grid

        def moved_back(subject: int, axis: int, index: int) -> np.ndarray:
            plane = grid.plane(axis, index)
            data = in_own_shape(cohort[subject].T, grid, cohort.field(subject), plane)
            return slice_of(data.T, axis, 0)

        self.show(
            f"The subject {'before' if before else 'after'} warping. In its volume change, orange "
            "is larger than the template and blue is smaller; 0.7 is twice the volume.",
            View("Subject", moved_back) if before else View.of("Subject", cohort.__getitem__),
            View.of("Template", lambda _: cohort.prepared(cohort.template)),
            volume_change_view(cohort),
            python=PYTHON.format(cohort.names[state.subject]),
        )
