"""Step 3: compare, beside the live RMSE."""

from functools import partial
from typing import Any

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QMenu

from ...export.display import PLANES
from ...wording import figure
from ...workspace.overlays import signed_map
from ...workspace.panels import save_panel, save_picture
from ...workspace.readout import readout
from ...workspace.scene import View
from .. import dialogs
from ..canvas.drawing import CAUGHT_UP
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
    put,
    reveal,
    row,
    slider,
    tip,
    toggle,
)

SETTLE_MS = 80  # the plot waits for a pause in a drag, so that the pictures need not wait for it
SLIDING = frozenset({"ranks", "point", "subject"})
STEPS = 100  # of the threshold's slider
ALL_PLANES = "three planes"
PICTURES = {
    f"{kind.upper()}, {planes} (*.{kind})": f".{kind}"
    for kind in ("png", "svg", "pdf")
    for planes in ("this plane", ALL_PLANES)
}
NIFTI = {"Compressed NIfTI (*.nii.gz)": ".nii.gz", "NIfTI (*.nii)": ".nii"}


class CompareStep(Panel):
    topics = SLIDING | {
        *("loaded", "model", "fitted", "lesson_fit", "scene", "covered"),
        *("axis", "wide", "core", "table", "jobs", "theme", "threshold", "norm", "volume_change"),
        CAUGHT_UP,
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
            "After warping it leaves out the shape, and cannot be compared with the paper's. "
            "To find what is unusual, use Statistics, Unusual."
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
        self.picture = button(
            "Picture…",
            "Save a figure for a paper: PNG, SVG or PDF, in this plane or in all three.",
            self._save_picture,
        )
        self.nifti = button(
            "NIfTI", "Save one panel's whole volume, with its geometry.", lambda: None
        )
        self._menu = QMenu(self.nifti.native)
        self._menu.aboutToShow.connect(self._list_panels)
        self.nifti.native.setMenu(self._menu)
        self.overlay = toggle(
            "Overlay",
            "Lay the residual or the difference over the first panel.",
            self._switch_overlay,
        )
        self._step, self.beyond = 1.0, label()
        self.beyond.native.setMinimumWidth(94)
        self.threshold = slider(
            "Smaller values are left clear.",
            lambda: workspace.update(threshold=self.threshold.value * self._step),
            readout=False,
            max=STEPS,
        )
        self.thresholding = row(self.beyond, self.threshold, grow=self.threshold)
        self.plot = SlicePlot(self.viewer, workspace.go_to_slice)
        self._settle = QTimer(self.plot, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self._plot)
        self.buttons = row(self.hold_out, self.back, STRETCH, self.wide, self.picture, self.nifti)
        return column(
            row(heading("3  Compare"), STRETCH, *self.planes.values(), self.overlay),
            self.thresholding,
            self.rmse,
            self.details,
            self.plot,
            self.caption,
            self.buttons,
            spacing=2,
        )

    def refresh(self, topics: frozenset[str]) -> None:
        if self.attachment.canvas.drawing.is_behind:  # the numbers change when the pixels do
            return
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
        # The caption takes the room of the numbers, so that the tabs below hold still if it fits.
        room, caption = self.details.native.sizeHint().height() + HEIGHT + 2, self.caption.native
        caption.setMinimumHeight(0)
        caption.setFixedHeight(max(room, caption.heightForWidth(self.body.native.width())))
        for widget in (self.details, self.plot, self.caption):
            reveal(widget, bool(words.caption) == (widget is self.caption))
        away = state.scene or state.lesson_fit or state.covered
        reveal(self.back, away)
        reveal(self.hold_out, not away)
        enable(self.hold_out, self.workspace.can_fit)
        enable(self.picture, state.shape and not state.covered)
        enable(self.nifti, self.workspace.scene.views and not state.covered)
        self._show_overlay()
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

    def _switch_overlay(self) -> None:
        signed, limits = signed_map(self.workspace.scene), self.attachment.canvas.limits
        wanted = self.state.threshold is None and signed and signed.name in limits
        self.workspace.update(threshold=limits[signed.name][1] / 2 if wanted and signed else None)

    def _show_overlay(self) -> None:
        state, signed = self.state, signed_map(self.workspace.scene)
        limits = self.attachment.canvas.limits.get(signed.name) if signed else None
        enable(self.overlay, limits and not state.covered)
        self.overlay.native.setChecked(state.threshold is not None)
        reveal(self.thresholding, limits and state.threshold is not None)
        if limits and state.threshold is not None:
            self._step = max(map(abs, limits)) / STEPS
            put(self.threshold, min(STEPS, round(state.threshold / self._step)))
            self.beyond.value = f"Beyond ±{figure(state.threshold, 2)}"

    def _save_picture(self) -> None:
        parent = self.body.native
        path, kind = dialogs.destination_and_kind(parent, "Save a picture", "figure", PICTURES)
        if path:
            limits = self.attachment.canvas.limits  # now, as a result may have come meanwhile
            save_picture(self.workspace, path, limits, all_planes=ALL_PLANES in kind)

    def _list_panels(self) -> None:
        self._menu.clear()
        for view in self.workspace.scene.views:
            if not view.awaited:
                self._menu.addAction(f"{view.name}…", partial(self._save_panel, view))

    def _save_panel(self, view: View) -> None:
        title, name = f"Save {view.name} as NIfTI", view.name.lower()
        if path := dialogs.destination_and_kind(self.body.native, title, name, NIFTI)[0]:
            save_panel(self.workspace, view, path)
