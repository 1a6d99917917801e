"""The Statistics tab's page for predicting a column."""

from typing import Any

import pyqtgraph as pg

from ...export.palette import DISTINCT
from ...model.tables import confusion
from ...workspace.groups import Groups
from ...workspace.prediction import Prediction
from .. import dialogs
from ..panel import Panel
from ..plot import Plot
from ..table import Table
from ..widgets import STRETCH, Choice, button, column, enable, label, reveal, row
from .people import TablePrompt


class PredictionPage(Panel):
    topics = frozenset({"loaded", Groups.topic, Prediction.topic})

    def build(self) -> Any:
        self.groups, self.prediction = self.workspace.tool(Groups), self.workspace.tool(Prediction)
        self.prompt = TablePrompt(self.attachment)
        self.column = Choice("The measure, or the groups, to predict.", self.groups.choose)
        self.run = button(
            "Predict",
            "Predict each person from the others, by the cores at the current ranks.",
            lambda: self.prediction.run(self.groups.column, self.state.ranks),
        )
        self.save = button("Save…", "Each scan's observed and predicted value.", self._save)
        self.question = row(self.column, self.run, self.save, grow=self.column)
        self.sentence = label(wrap=True)
        self.plot = Plot(
            self.viewer, "On the line, a prediction is right. Click a scan to see it.", 80
        )
        self.plot.addItem(pg.InfiniteLine((0, 0), 45, pen="grey"), ignoreBounds=True)
        self.dots = self.plot.subjects(
            lambda subject: self.workspace.show(subject=subject), lambda: self.state.cohort
        )
        self.counts = Table("How many scans of each group were given each group.")
        parts = self.prompt.body, self.question, self.sentence, self.plot, self.counts
        body = column(*parts, STRETCH, spacing=2)
        for result in (self.plot, self.counts):
            body.native.layout().setStretchFactor(result, 100)
        return body

    def refresh(self, topics: frozenset[str]) -> None:
        table, cohort = self.prediction.table, self.state.cohort
        about = {} if table is None else table.attrs
        self.prompt.refresh(topics)
        reveal(self.question, self.groups.columns)
        self.column.offer_text(self.groups.columns, self.groups.column)
        enable(self.save, about)
        self.sentence.value = about.get("sentence", "")
        reveal(self.plot, about and about["is_measure"])
        reveal(self.counts, about and not about["is_measure"])
        if table is None or cohort is None:
            return
        if about["is_measure"]:
            x, y = (table[each].to_numpy(float) for each in ("observed", "predicted"))
            subjects = [cohort.names.index(name) for name in table["volume"]]
            self.dots.setData(x, y, data=subjects, brush=DISTINCT[0], pen=None, size=7)
            self.plot.name_axes("observed", "predicted")
        else:
            counts = confusion(table)
            rows = [(str(name), *map(str, own)) for name, own in counts.iterrows()]
            self.counts.fill(("Observed", *(f"as {name}" for name in counts)), rows)

    def _save(self) -> None:
        if path := dialogs.destination(self.body.native, "Save the predictions", "predictions.csv"):
            self.prediction.save(path)
