"""Step 2: choose ranks, and fit."""

from bisect import bisect_left
from functools import partial
from math import prod
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractSpinBox, QProgressBar

from ...workspace.readout import core_size, variance_kept
from ...workspace.state import AXIS_NAMES
from ..canvas.drawing import CAUGHT_UP
from ..panel import Panel
from ..widgets import button, column, enable, heading, label, line, put, reveal, row, slider, tip

SHARES = (0.9, 0.95, 0.99)
NAME_WIDTH, LIMIT_WIDTH, BOX_WIDTH = 94, 44, 36


class RanksStep(Panel):
    topics = frozenset(
        {"loaded", "model", "opened", "fitted", "ranks", "table", "jobs", "progress", CAUGHT_UP}
    )

    def build(self) -> Any:
        self.count = line()
        self.count.native.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.sliders = [
            slider(
                f"How many bases to keep along the {name.lower()} axis. More gives finer detail.",
                self._move_ranks,
                name=f"rank_{axis}",
                min=1,
                max=1,
            )
            for axis, name in zip("xyz", AXIS_NAMES, strict=True)
        ]
        self.size = slider(
            "Moves all three ranks together, to those with the least error for their size. "
            "It is ready a moment after a fit.",
            self._move_size,
            readout=False,
            max=1,
        )
        self.names = [label(name) for name in (*AXIS_NAMES, "All three")]
        self.limits = [label() for _ in self.sliders]
        for name in self.names:
            name.native.setFixedWidth(NAME_WIDTH)
        for control, limit in zip(self.sliders, self.limits, strict=True):
            limit.native.setFixedWidth(LIMIT_WIDTH)
            box = control.native.findChild(QAbstractSpinBox)
            box.setStyleSheet(f"min-width: {BOX_WIDTH}px; max-width: {BOX_WIDTH}px; padding: 0 2px")
        self.fit = button("Fit", "Learn the model at these ranks.", self.workspace.fit, name="fit")
        self.fit.native.setStyleSheet("font-weight: bold; min-width: 64px")
        self.progress = QProgressBar()
        self.progress.setToolTip(tip("What is being worked on."))
        self.hint = line()
        self.kept = line()
        self.kept.tooltip = tip("The share of the training scans' variance that these ranks keep.")
        self.shares = {
            share: button(
                f"{100 * share:g} %",
                f"Go to the smallest ranks that keep {100 * share:g} % of the variance.",
                partial(self.workspace.keep_variance, share),
            )
            for share in SHARES
        }
        self.cancel = button(
            "Cancel", "Stop this work. What is loaded stays.", self.workspace.jobs.cancel
        )
        rows = zip(self.names, self.sliders, self.limits, strict=False)
        fitting = row(self.fit, self.hint, self.progress, self.cancel, grow=self.hint)
        fitting.native.layout().setStretchFactor(self.progress, 1)
        return column(
            row(heading("2  Ranks"), self.count, grow=self.count),
            *(row(*parts, grow=parts[1]) for parts in rows),
            row(self.names[3], self.size, grow=self.size),
            row(self.kept, *self.shares.values(), grow=self.kept),
            fitting,
            spacing=1,
        )

    def refresh(self, topics: frozenset[str]) -> None:
        if topics == {"progress"}:
            self._show_progress()
            return
        state, path = self.state, self._path
        self.count.value = core_size(state)
        for control, rank, length in zip(
            self.sliders, state.ranks, state.shape or (1, 1, 1), strict=True
        ):
            put(control, rank, max=length)
        place = bisect_left(path, prod(state.ranks), key=prod)
        put(self.size, min(place, max(0, len(path) - 1)), max=max(1, len(path) - 1))
        self.kept.value = variance_kept(state)
        preview = state.fitted and state.ranks != state.fitted.ranks
        self.hint.value = "This is a preview. Fit refines it." if preview else ""
        if state.opened:
            self.hint.value = "To fit anew, close the model in Model."
        if topics == {"ranks"}:
            return
        space = self.workspace.space
        for axis, (control, limit) in enumerate(zip(self.sliders, self.limits, strict=True)):
            enable(control, state.loaded)
            limit.value = f"/ {space.shape[axis]}" if space else ""
            unknown = space and not space.oriented
            self.names[axis].value = f"Axis {'xyz'[axis]}" if unknown else AXIS_NAMES[axis]
        for control in (self.size, *self.shares.values()):
            enable(control, path)
        self._show_progress()

    def _show_progress(self) -> None:
        progress = self.workspace.jobs.progress
        if not progress and self.attachment.canvas.drawing.is_behind:
            return  # the bar stays until the result shows
        enable(self.fit, self.workspace.can_fit)
        reveal(self.hint, not progress)
        reveal(self.progress, progress)
        reveal(self.cancel, progress)
        if progress:
            self.progress.setRange(0, progress.total or 1)  # a busy bar would hide its text
            self.progress.setValue(progress.done if progress.total else 0)
            self.progress.setFormat(progress.stage + ("  %p %" if progress.total else "…"))

    @property
    def _path(self) -> list[tuple[int, ...]]:
        return self.state.fitted.path if self.state.fitted else []

    def _move_ranks(self) -> None:
        self.workspace.set_ranks(tuple(each.value for each in self.sliders))

    def _move_size(self) -> None:
        if path := self._path:
            self.workspace.set_ranks(path[min(self.size.value, len(path) - 1)])
