"""The Explore tab."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from magicgui.widgets import FloatSlider

from ...export.palette import DISTINCT
from ...wording import figure, share, times
from ...workspace.explore import Explore
from ...workspace.groups import Groups
from .. import dialogs
from ..legend import Legend
from ..pages import Pages
from ..panel import Panel
from ..plot import Plot
from ..table import Table
from ..widgets import STRETCH, Choice, button, column, enable, label, put, reveal, row, slider
from .people import WHERE
from .shape import ShapePage

NO_VALUE = "#8c8c8c"
MOST_MODES = 50


class ExploreTab(Panel):
    """How the subjects differ: modes of variation, scores and shape."""

    title = "Explore"
    topics = (
        frozenset({"fitted", "opened", "subject", "walk", Explore.topic, Groups.topic})
        | ShapePage.topics
    )

    def build(self) -> Any:
        self.explore, self.groups = self.workspace.tool(Explore), self.workspace.tool(Groups)
        self.find = button(
            "Find the modes",
            "PCA of the subjects' cores at the current ranks.",
            partial(self.explore.find_modes, show=True),
        )
        self.invitation = label(wrap=True)
        self.errors = Table(
            "Subjects by error, largest first. Click one to see it.", self._by_error
        )
        self.shape = ShapePage(self.attachment)
        self.found = {"Modes": self._modes(), "Scatter": self._scatter(), "Errors": self.errors}
        tips = {
            "Modes": "Move the mean along a mode of variation.",
            "Scatter": "Subjects on two modes.",
            "Errors": "Subjects sorted by error.",
        }
        self.pages = Pages(
            {title: (tips[title], column(page)) for title, page in self.found.items()}
            | {"Shape": ("What warping did to a subject.", self.shape.body)},
            lambda: self.refresh(self.topics),
        )
        self.start = column(self.find, self.invitation, STRETCH)
        self.pages.body.native.layout().addWidget(self.start.native, 100)
        return self.pages.body

    def _modes(self) -> Any:
        self.mode = Choice("Which mode, with its share of the variance.", lambda _: self._walk())
        self.deviations = slider(
            "How far from the mean, in standard deviations.",
            self._walk,
            FloatSlider,
            min=-3,
            max=3,
            step=0.1,
        )
        self.shares = Plot(self.viewer, "Each mode's share of the variance, in per cent.", 50)
        again = button("Find again", "Use the current ranks.", self.explore.find_modes)
        self.save = button(
            "Save…",
            "The mean, the scores and the variances; and the first three modes and this one, "
            "as volumes at ±2 SD and as animations.",
            self._save,
        )
        return column(
            row(self.mode, again, self.save, grow=self.mode),
            row(label("Deviations"), self.deviations, grow=self.deviations),
            self.shares,
            grow=self.shares,
            spacing=2,
        )

    def _scatter(self) -> Any:
        self.axes = [
            Choice(f"The mode along the {side}.", lambda _: self._draw())
            for side in ("bottom", "side")
        ]
        self.column = Choice(f"The column to colour subjects by. {WHERE}", self.groups.choose)
        self.column.setPlaceholderText("No table")
        self.plot = Plot(self.viewer, "Click a subject to see it. Diamonds are held out.", 90)
        self.dots = self.plot.subjects(self._show, lambda: self.state.cohort)
        self.legend = Legend()
        controls = row(*self.axes, self.column)
        return column(controls, self.plot, self.legend, grow=self.plot, spacing=2)

    def refresh(self, topics: frozenset[str]) -> None:
        state, explore, modes = self.state, self.explore, self.explore.modes
        if topics <= {"walk", "scene"} and self.pages.current != "Shape":
            return
        self.shape.refresh(topics)
        reveal(self.start, not modes and self.pages.current != "Shape")
        for page in self.found.values():
            reveal(page, modes)
        enable(self.find, state.fitted)
        self.invitation.value = (
            "Modes of variation are the main ways in which these subjects differ."
            if state.fitted
            else "Choose scans for this model first."
            if state.opened
            else "Press Fit first. Then see the main ways in which the subjects differ."
        )
        if modes is None or state.cohort is None:
            return
        shares = modes.variance[:MOST_MODES]
        titles = [f"Mode {n}: {share(part, 1)}" for n, part in enumerate(shares, 1)]
        self.mode.offer(titles, explore.mode)
        put(self.deviations, explore.deviations)
        for default, choice in enumerate(self.axes):
            wanted = choice.currentIndex() if choice.count() else default
            choice.offer(titles, min(wanted, len(titles) - 1))
        self.shares.clear()
        bars = {"x": np.arange(len(shares)) + 1, "height": 100 * shares, "width": 0.8}
        self.shares.addItem(pg.BarGraphItem(**bars, brush=DISTINCT[0], pen=pg.mkPen(None)))
        self.shares.name_axes(f"modes of the cores at {times(modes.ranks)}", "%")
        names, held_out, rmse = state.cohort.names, self._held_out, modes.cores.rmse
        self.errors.fill(
            ("Subject", f"RMSE at {times(modes.ranks)}", ""),
            [(names[i], figure(rmse[i]), "held out" * held_out[i]) for i in self._order],
        )
        self.column.offer_text(self.groups.columns, self.groups.column)
        self._draw()

    def _draw(self) -> None:
        if (modes := self.explore.modes) is None:
            return
        x, y = (modes.variation.scores[:, choice.currentIndex()] for choice in self.axes)
        subjects, ink = range(len(x)), self.plot.ink
        colours, legend = self._colours(len(x))
        self.dots.setData(
            x,
            y,
            data=list(subjects),
            brush=colours,
            symbol=["d" if out else "o" for out in self._held_out],
            size=[13 if out else 9 for out in self._held_out],
            pen=[pg.mkPen(ink if i == self.state.subject else None, width=2) for i in subjects],
        )
        self.legend.list(legend, "◆ held out" if any(self._held_out) else "")

    def _colours(self, count: int) -> tuple[list[str], dict[str, str]]:
        """Each subject's colour, and the legend."""
        if (measure := self.groups.measure) is not None:
            low, high, scale = np.nanmin(measure), np.nanmax(measure), pg.colormap.get("viridis")

            def colour(value: float) -> str:
                return scale.mapToQColor(0.15 + 0.85 * (value - low) / (high - low)).name()

            legend = {f"{value:g}": colour(value) for value in np.linspace(low, high, 3)}
            return [NO_VALUE if np.isnan(each) else colour(each) for each in measure], legend
        groups = self.groups.groups
        legend = dict(zip(groups, DISTINCT[:-1], strict=False))
        colours = {i: colour for name, colour in legend.items() for i in groups[name]}
        return [colours.get(i, NO_VALUE if groups else DISTINCT[0]) for i in range(count)], legend

    @property
    def _held_out(self) -> list[bool]:
        fitted, count = self.state.fitted, len(self.state.cohort or ())
        training = set(fitted.training.subjects if fitted and fitted.training else range(count))
        return [subject not in training for subject in range(count)]

    @property
    def _order(self) -> list[int]:
        modes = self.explore.modes
        return np.argsort(-modes.cores.rmse).tolist() if modes else []

    def _walk(self) -> None:
        self.explore.walk(self.mode.currentIndex(), round(self.deviations.value, 2))

    def _by_error(self, place: int) -> None:
        self._show(self._order[place])

    def _show(self, subject: int) -> None:
        self.workspace.show(subject=int(subject))

    def _save(self) -> None:
        folder, overwrite = dialogs.results_folder(
            self.body.native, "Choose a folder for the modes"
        )
        if folder:
            self.explore.save(folder, overwrite)
