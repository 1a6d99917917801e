"""Step 3: compare, beside the live RMSE."""

from functools import partial
from typing import Any

from qtpy.QtCore import QBuffer, Qt, QTimer

from ...files import written_whole
from ...workspace.jobs import in_one_step
from ...workspace.readout import readout
from ...workspace.state import PLANES
from .. import dialogs
from ..panel import Panel
from ..slice_plot import HEIGHT, SlicePlot
from ..widgets import (
    STRETCH,
    button,
    column,
    enable,
    heading,
    label,
    line,
    reveal,
    row,
    tip,
    toggle,
)

SETTLE_MS = 80  # the plot waits for a pause in a drag, so that the pictures need not wait for it
SLIDING = frozenset({"ranks", "point", "subject"})


class CompareStep(Panel):
    topics = SLIDING | {
        *("loaded", "model", "fitted", "staged", "scene", "covered"),
        *("axis", "wide", "core", "table", "jobs", "theme"),
    }

    def build(self) -> Any:
        workspace = self.workspace
        self.planes = {
            axis: toggle(name, f"Show {name.lower()} slices.", partial(self._turn, axis))
            for name, axis in PLANES.items()
        }
        self.rmse = line("font-size: 15px; font-weight: bold", name="rmse")
        self.rmse.tooltip = tip(
            "The root-mean-square of the residual over this subject's whole volume. "
            "A small residual does not mean a healthy scan."
        )
        self.details = line()
        self.details.tooltip = tip(
            "The RMSE of the slice on screen, and that of all the scans that trained the model."
        )
        self.caption = label(wrap=True)
        self.caption.native.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.hold_out = button(
            "Hold out",
            "The paper's test: fit again without this subject, and see how well it is "
            "reconstructed. Other scans of the same person go with it.",
            workspace.toggle_hold_out,
        )
        self.back = button(
            "Back to the comparison",
            "Show the original and its reconstruction again.",
            workspace.show,
        )
        self.wide = toggle(
            "Wide",
            "Fold napari's layer panels away, to make the pictures larger.",
            lambda: workspace.update(wide=not self.state.wide),
        )
        self.picture = button("Picture…", "Save the canvas as a PNG file.", self._save_picture)
        self.plot = SlicePlot(self.viewer, workspace.go_to_slice)
        self._settle = QTimer(self.plot, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self._plot)
        self.buttons = row(self.hold_out, self.back, STRETCH, self.wide, self.picture)
        return column(
            row(heading("3  Compare"), STRETCH, *self.planes.values()),
            self.rmse,
            self.details,
            self.plot,
            self.caption,
            self.buttons,
            spacing=2,
        )

    def refresh(self, topics: frozenset[str]) -> None:
        state, comparison = self.state, self.workspace.comparison
        words = readout(state, comparison)
        self.rmse.value, self.details.value = words.headline, words.details
        held_out = comparison is not None and comparison.held_out(state.subject)
        self.hold_out.text = "Put back in training" if held_out else "Hold this subject out"
        self._settle.start()
        if topics <= SLIDING:
            return
        if comparison is None:
            self._plot()
        self.caption.value = words.caption
        # The caption takes the room of the numbers, so that the tabs below hold still.
        self.caption.native.setFixedHeight(self.details.native.sizeHint().height() + HEIGHT + 2)
        for widget in (self.details, self.plot, self.caption):
            reveal(widget, bool(words.caption) == (widget is self.caption))
        away = state.scene or state.staged or state.covered
        reveal(self.back, away)
        reveal(self.hold_out, not away)
        enable(self.hold_out, self.workspace.can_fit)
        enable(self.picture, state.shape)
        self.wide.native.setChecked(state.wide)
        for axis, plane in self.planes.items():
            plane.native.setChecked(axis == state.axis)
            enable(plane, state.shape)

    def _plot(self) -> None:
        state, comparison = self.state, self.workspace.comparison
        shown = comparison and not state.scene
        errors = (
            comparison.rmse_by_slice(state.subject, state.axis) if comparison and shown else None
        )
        self.plot.draw(errors, state.index, bool(state.cohort and state.cohort.oriented))

    def _turn(self, axis: int) -> None:
        self.workspace.update(axis=axis)
        self.planes[axis].native.setChecked(True)

    def _save_picture(self) -> None:
        if path := dialogs.destination(self.body.native, "Save a picture", "g3dpca.png"):
            png = QBuffer()
            self.attachment.canvas.widget.grab().save(png, "PNG")  # with the veil over it
            content = bytes(png.data())

            def write() -> None:
                with written_whole(path) as stream:
                    stream.write(content)

            self.workspace.save(path, in_one_step(write, "Saving the picture"))
