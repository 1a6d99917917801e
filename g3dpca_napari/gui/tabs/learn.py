"""The Learn tab."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QSpinBox

from ...export.palette import DISTINCT
from ...workspace.lesson import Lesson
from ...workspace.parts import Parts
from ...workspace.sources import Sample
from ...workspace.state import AXIS_NAMES
from ...workspace.tour import Tour
from ...workspace.tours.findings import FINDINGS
from .. import dialogs
from ..legend import Legend
from ..pages import Pages
from ..panel import Panel
from ..plot import Plot
from ..widgets import (
    STRETCH,
    button,
    checkbox,
    column,
    enable,
    label,
    put,
    reveal,
    row,
    tip,
    toggle,
)

PLAY_MS = 1200
WELCOME = (
    "Why does PCA fail on a handful of scans, and why does G3D-PCA not? A ten-minute tour, on the "
    "loaded scans or on the synthetic sample. Your settings come back when it ends."
)
REPLACE = "This tour loads the synthetic heads in place of your scans and their results. Go on?"


class LearnTab(Panel):
    """A guided tour, Algorithm 1 step by step, and the parts of a model."""

    title = "Learn"
    topics = frozenset({"loaded", "fitted", "ranks", "jobs", Tour.topic, Lesson.topic})

    def build(self) -> Any:
        tool = self.workspace.tool
        self.tour, self.lesson, self.parts = tool(Tour), tool(Lesson), tool(Parts)
        self.pages = Pages(
            {
                "Tour": ("A guided lesson for a class.", self._tour()),
                "Algorithm": ("Step through Algorithm 1.", self._algorithm()),
                "Parts": ("The mean, unfoldings, core, eigenvalues and bases.", self._parts()),
            },
            lambda: self.refresh(self.topics),
        )
        return self.pages.body

    def _tour(self) -> Any:
        tour = self.tour
        self.stop_title = label(wrap=True, style="font-size: 18px; font-weight: bold")
        self.stop_text = label(wrap=True, style="font-size: 16px")
        self.question = label(
            wrap=True, style="font-size: 16px; font-weight: bold; font-style: italic"
        )
        self.start = button("Start the tour", "Begin the guided lesson.", tour.start)
        self.second = button(
            "Second tour: findings",
            "Alignment, modes, age, a coin toss and a tumour, on the synthetic sample.",
            self._second_tour,
        )
        self.starts = row(self.start, self.second)
        self.back = button("‹ Back", "The previous step.", partial(tour.move, -1))
        self.next = button("Next ›", "The next step.", partial(tour.move, 1))
        self.end = button("End", "Leave the tour, and put your settings back.", tour.end)
        self.place = label()
        self.moves = row(self.back, self.next, self.place, STRETCH, self.end)
        return column(
            self.starts, self.moves, self.stop_title, self.stop_text, self.question, STRETCH
        )

    def _second_tour(self) -> None:
        request = self.state.loaded and self.state.loaded.request
        is_own = request and not isinstance(request.source, Sample)
        if not is_own or dialogs.confirm(self.body.native, REPLACE):
            self.tour.start(FINDINGS)

    def _algorithm(self) -> Any:
        lesson = self.lesson
        self.step = button("Step", "Take one step of Algorithm 1.", lesson.step)
        self.play = toggle("Play", "Take the steps one after another.", self._play)
        self.reset = button("Reset", "Go back to before the first step.", self._reset)
        self.random = checkbox(
            "Random start",
            "The paper's start is so good that little moves. From random bases, it converges.",
            self._reset,
        )
        self.sentence = label(wrap=True)
        self.costs = Plot(self.viewer, "The training error after each step.", 80)
        self._timer = QTimer(self.costs, interval=PLAY_MS)
        self._timer.timeout.connect(lesson.step)
        controls = row(self.step, self.play, self.reset, self.random)
        return column(controls, self.sentence, self.costs, grow=self.costs)

    def _parts(self) -> Any:
        parts = self.parts
        self.numbers = [QSpinBox(minimum=1, keyboardTracking=False) for _ in "UVW"]
        for box, factor in zip(self.numbers, "UVW", strict=True):
            box.setToolTip(tip(f"Which column of {factor} the basis volume uses."))
            box.setStyleSheet("min-width: 40px")
            box.valueChanged.connect(self._basis_volume)
        self.shows = column(
            row(
                button("Mean", "Show the mean volume.", parts.show_mean),
                button("Unfoldings", "The paper's Figure 1.", parts.show_unfoldings),
                button("Core", "The paper's Figure 2: U, V and W expand it.", parts.show_expansion),
            ),
            row(
                button("Basis volume", "What one coefficient weighs.", self._basis_volume),
                *self.numbers,
            ),
            spacing=2,
        )
        self.spectra = Plot(self.viewer, "Each axis's eigenvalues. A line marks its rank.", 70)
        self.spectra.setLogMode(y=True)
        self.legend, self.unfitted = Legend(), label("Press Fit to see a model's parts.", wrap=True)
        return column(
            self.unfitted, self.shows, self.spectra, self.legend, grow=self.spectra, spacing=2
        )

    def refresh(self, topics: frozenset[str]) -> None:
        if self.tour.stop:
            self.pages.turn_to("Tour")
        reveal(self.pages.bar, not self.tour.stop)
        shown = {"Tour": self._show_tour, "Algorithm": self._show_lesson, "Parts": self._show_parts}
        shown[self.pages.current]()

    def _show_tour(self) -> None:
        stop, position = self.tour.stop, self.tour.position
        self.stop_title.value = stop.title if stop else ""
        self.stop_text.value = stop.text if stop else WELCOME
        self.question.value = stop.question if stop else ""
        self.place.value = f"{position + 1} of {len(self.tour.course.stops)}"
        self.next.text = "Finish" if position + 1 == len(self.tour.course.stops) else "Next ›"
        for widget in (self.moves, self.stop_title, self.question):
            reveal(widget, stop)
        reveal(self.starts, not stop)
        enable(self.starts, not self.workspace.jobs.progress)
        enable(self.back, position)

    def _show_lesson(self) -> None:
        lesson, loaded = self.lesson, self.state.loaded
        if lesson.finished or (lesson.position < 0 and not self.workspace.jobs.busy(Lesson.topic)):
            self._timer.stop()
        self.play.native.setChecked(self._timer.isActive())
        put(self.random, lesson.random)
        for control in (self.step, self.play):
            enable(control, loaded and not lesson.finished)
        enable(self.reset, lesson.position >= 0)
        self.sentence.value = lesson.sentence if loaded else "Load scans first, or press Sample."
        self.costs.clear()
        self.costs.getPlotItem().setVisible(lesson.position >= 0)
        if lesson.position >= 0:
            names = ["mean", "", *(step.title[-1] for step in lesson.steps[2:])]
            self.costs.curve(range(len(lesson.curve)), lesson.curve, DISTINCT[0])
            self.costs.getAxis("bottom").setTicks([list(enumerate(names))])
            self.costs.setRange(
                xRange=(-0.3, len(names) - 1), yRange=(0, lesson.steps[0].rmse * 1.1)
            )
            self.costs.name_axes("", "RMSE")

    def _show_parts(self) -> None:
        state, colours = self.state, dict(zip(AXIS_NAMES, DISTINCT, strict=False))
        enable(self.shows, state.fitted)
        reveal(self.unfitted, not state.fitted)
        for box, length in zip(self.numbers, state.shape or (), strict=False):
            box.blockSignals(True)
            box.setMaximum(length)
            box.blockSignals(False)
        self.spectra.clear()
        self.spectra.getPlotItem().setVisible(bool(self.parts.eigenvalues))
        for values, rank, colour in zip(
            self.parts.eigenvalues, state.ranks, DISTINCT, strict=False
        ):
            shown = values[values > 1e-7]
            self.spectra.curve(np.arange(1, len(shown) + 1), shown, colour, None)
            pen = pg.mkPen(colour, style=Qt.PenStyle.DashLine)
            self.spectra.addItem(pg.InfiniteLine(rank, pen=pen))
        self.spectra.name_axes("", "eigenvalue")
        self.legend.list(colours if self.parts.eigenvalues else {})

    def _play(self) -> None:
        if self._timer.isActive():
            self._timer.stop()
        else:
            self.lesson.step()
            self._timer.start()
        self._show_lesson()

    def _reset(self, random: bool | None = None) -> None:
        self._timer.stop()
        self.lesson.reset(random)

    def _basis_volume(self) -> None:
        self.parts.show_basis_volume(tuple(box.value() for box in self.numbers))
