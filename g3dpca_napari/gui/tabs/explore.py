"""The Explore tab."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from magicgui.widgets import FloatSlider

from ...export.palette import DISTINCT
from ...export.words import figure, share
from ...model.tables import times
from ...workspace.explore import Explore
from ...workspace.groups import Groups
from .. import dialogs
from ..legend import Legend
from ..pages import Pages
from ..panel import Panel
from ..plot import Plot
from ..table import Table
from ..widgets import STRETCH, Choice, button, column, enable, label, put, reveal, row, slider
from .people import ABSENT, CHOOSE, TABLES

NO_VALUE = "#8c8c8c"
MOST_MODES = 50


class ExploreTab(Panel):
    """How the subjects differ: modes of variation, scores and groups."""

    title = "Explore"
    topics = frozenset({"fitted", "opened", "subject", "walk", Explore.topic, Groups.topic})

    def build(self) -> Any:
        self.explore, self.groups = self.workspace.tool(Explore), self.workspace.tool(Groups)
        self.find = button(
            "Find the modes",
            "PCA of the subjects' cores at the current ranks.",
            self.explore.find_modes,
        )
        self.invitation = label(wrap=True)
        self.errors = Table(
            "Subjects by error, largest first. Click one to see it.", self._by_error
        )
        self.pages = Pages(
            {
                "Modes": ("Walk the mean along a mode of variation.", self._modes()),
                "Scatter": ("Subjects on two modes.", self._scatter()),
                "Groups": ("Colour and compare subjects by a table.", self._groups()),
                "Errors": ("Subjects sorted by error.", self.errors),
            },
            lambda: None,
        )
        self.start = column(self.find, self.invitation, STRETCH)
        return column(self.start, self.pages.body)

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
        self.about = label(wrap=True)
        return column(
            self.mode,
            row(label("Deviations"), self.deviations, grow=self.deviations),
            self.about,
            row(
                button("Find again", "Use the current ranks.", self.explore.find_modes),
                button("Save scores…", "Each subject's scores and error, as CSV.", self._save),
            ),
            STRETCH,
        )

    def _scatter(self) -> Any:
        self.axes = [
            Choice(f"The mode along the {side}.", lambda _: self._draw())
            for side in ("bottom", "side")
        ]
        self.plot = Plot(self.viewer, "Click a subject to see it. Diamonds are held out.", 90)
        self.dots = pg.ScatterPlotItem()
        self.dots.sigClicked.connect(lambda _, points, *__: self._show(points[0].data()))
        self.plot.addItem(self.dots)
        self.legend = Legend()
        return column(row(*self.axes), self.plot, self.legend, grow=self.plot, spacing=2)

    def _groups(self) -> Any:
        self.column = Choice("The column to colour and group subjects by.", self.groups.choose)
        self.pair = [Choice(f"The {which} group.", lambda _: None) for which in ("first", "second")]
        self.difference = button(
            "Show",
            "The two groups' mean reconstructions, and their difference.",
            lambda: self.explore.show_groups(*(each.currentText() for each in self.pair)),
        )
        self.mismatch = label(wrap=True)
        self.choices = row(self.pair[0], label("minus"), self.pair[1], self.difference)
        opener = button("Open a table…", "A CSV, TSV or Excel file.", self._open)
        return column(
            row(opener, self.column, grow=self.column), self.choices, self.mismatch, STRETCH
        )

    def refresh(self, topics: frozenset[str]) -> None:
        state, explore, variation = self.state, self.explore, self.explore.variation
        if topics == {"walk"}:
            return
        reveal(self.start, not variation)
        reveal(self.pages.body, variation)
        enable(self.find, state.fitted)
        self.invitation.value = (
            "Modes of variation are the main ways in which these subjects differ."
            if state.fitted
            else "Choose scans for this model first."
            if state.opened
            else "Press Fit first. Then see the main ways in which the subjects differ."
        )
        if variation is None or state.cohort is None:
            return
        shares = enumerate(variation.shares[:MOST_MODES], 1)
        modes = [f"Mode {n}: {share(part, 1)} of the variance" for n, part in shares]
        self.mode.offer(modes, explore.mode)
        put(self.deviations, explore.deviations)
        for default, choice in enumerate(self.axes):
            wanted = choice.currentIndex() if choice.count() else default
            choice.offer([mode.split(" of")[0] for mode in modes], min(wanted, len(modes) - 1))
        self.about.value = f"From the training subjects' cores at {times(variation.basis.ranks)}."
        names, held_out = state.cohort.names, self._held_out
        self.errors.fill(
            ("Subject", f"RMSE at {times(variation.basis.ranks)}", ""),
            [(names[i], figure(variation.rmse[i]), "held out" * held_out[i]) for i in self._order],
        )
        self._show_groups()
        self._draw()

    def _show_groups(self) -> None:
        groups = self.groups
        columns, names = groups.columns, list(groups.groups)
        self.column.offer(columns, columns.index(groups.column) if groups.column in columns else -1)
        for default, choice in enumerate(self.pair):
            chosen = choice.currentText()
            choice.offer(names, names.index(chosen) if chosen in names else default)
        enable(self.column, columns)
        enable(self.choices, len(names) > 1)
        elsewhere = f"{CHOOSE} It is under Scans, People." if groups.id_columns else ABSENT
        self.mismatch.value = groups.mismatch if columns else elsewhere

    def _draw(self) -> None:
        if (variation := self.explore.variation) is None:
            return
        x, y = (variation.scores[:, choice.currentIndex()] for choice in self.axes)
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
        variation = self.explore.variation
        return np.argsort(-variation.rmse).tolist() if variation else []

    def _walk(self) -> None:
        self.explore.walk(self.mode.currentIndex(), round(self.deviations.value, 2))

    def _by_error(self, place: int) -> None:
        self._show(self._order[place])

    def _show(self, subject: int) -> None:
        self.workspace.show(subject=int(subject))

    def _open(self) -> None:
        if path := dialogs.file(self.body.native, "Open a table", TABLES):
            self.groups.open(path)

    def _save(self) -> None:
        if path := dialogs.destination(self.body.native, "Save the scores", "scores.csv"):
            self.explore.save_scores(path)
