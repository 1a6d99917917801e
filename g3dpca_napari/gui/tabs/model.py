"""The Model tab."""

from functools import partial
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

from ...model.archive import SUFFIX
from ...wording import figure, times
from ...workspace.experiment import Experiment
from ...workspace.outputs import Outputs
from ...workspace.prediction import Prediction
from ...workspace.resume import NAMES_WARNING, open_file, save_work
from ...workspace.script import script
from ...workspace.work_file import WORK_SUFFIX
from .. import dialogs
from ..panel import Panel
from ..table import Table
from ..widgets import STRETCH, Choice, button, column, enable, label, reveal, row

SPACES = {"Results on each scan's grid": "scan", "Results on the model's grid": "model"}


class ModelTab(Panel):
    """Save or open a model or your work, and apply a model to scans."""

    title = "Model"
    topics = frozenset({"loaded", "model", "opened", Outputs.topic})

    def build(self) -> Any:
        self.outputs = outputs = self.workspace.tool(Outputs)
        self.about = label(wrap=True)
        self.save = button(
            "Save the model…", "Save the model. It holds the mean, but no scan or name.", self._save
        )
        self.open = button(
            "Open…", "Open saved work, or a model to use on the loaded scans.", self._open
        )
        self.close = button("Close", "Stop using the opened model.", self.workspace.close_model)
        self.copy = button(
            "Copy Python", "Copy a script that gives the result on screen.", self._copy
        )
        self.save_work = button(
            "Save the work…",
            f"Save all that you have done, to take it up later. {NAMES_WARNING}",
            self._save_work,
        )
        self.apply = button("Folder…", "Write results for a folder of raw scans.", self._apply)
        self.apply_files = button(
            "Files…", "Write results for chosen raw scans.", self._apply_files
        )
        self.export = button(
            "Loaded scans…", "Write results for the loaded scans.", partial(self._write, None)
        )
        self.space = Choice(
            "On a scan's grid, results lie over it and are in its units. "
            "On the model's, all scans line up, for voxelwise statistics.",
            lambda _: None,
            list(SPACES),
        )
        self.clash = label(wrap=True)
        self.question = column(
            self.clash,
            row(
                button(
                    "Replace them", "Overwrite those results.", partial(outputs.answer_clash, True)
                ),
                button("Keep them", "Write nothing.", partial(outputs.answer_clash, False)),
            ),
        )
        self.results = Table(
            "The results that were last written. Click one to see it.", outputs.show_result
        )
        return column(
            row(self.save, self.save_work, self.open, self.close),
            self.about,
            row(label("Apply to"), self.apply, self.apply_files, self.export),
            row(self.space, self.copy, grow=self.space),
            self.question,
            self.results,
            STRETCH,
        )

    def refresh(self, topics: frozenset[str]) -> None:
        state, model, results = self.state, self.state.model, self.outputs.results
        self.about.value = "Fit a model to save or apply it, or open a saved one."
        if model:
            origin = state.opened.path.name if state.opened else "The fitted model"
            self.about.value = (
                f"{origin}: ranks {times(model.ranks)}, training RMSE {figure(model.rmse)}."
            )
        for control in (self.save, self.apply, self.apply_files, self.space):
            enable(control, model)
        enable(self.export, model and state.loaded)
        enable(self.copy, state.loaded)
        enable(self.save_work, state.loaded)
        reveal(self.close, state.opened)
        self.clash.value = self.outputs.clash
        reveal(self.question, self.outputs.clash)
        reveal(self.results, results is not None)
        self.body.native.layout().setStretchFactor(self.results, 100)
        if results is not None:
            self._list(results, sort=Outputs.topic in topics)

    def _list(self, results: Any, sort: bool) -> None:
        titles = {"rmse": ("RMSE", 4), "peak": ("Peak |z|", 3), "p": ("p", 2)}
        titles = {name: each for name, each in titles.items() if name in results}

        def cells(row: Any) -> tuple[str, ...]:
            absent = row["error"] or row["skipped"]
            numbers = ("" if absent else figure(row[name], n) for name, (_, n) in titles.items())
            return row["volume"], *numbers, absent or row["flag"]

        header = "Scan", *(title for title, _ in titles.values()), "Doubts"
        self.results.fill(header, [cells(row) for row in results.to_dict("records")])
        if sort and "peak" in titles:
            self.results.sortByColumn(header.index("Peak |z|"), Qt.SortOrder.DescendingOrder)

    def _save(self) -> None:
        if path := dialogs.destination(self.body.native, "Save the model", f"model{SUFFIX}"):
            self.outputs.save_model(path)

    def _save_work(self) -> None:
        if path := dialogs.destination(self.body.native, "Save the work", f"work{WORK_SUFFIX}"):
            save_work(self.workspace, path)

    def _open(self) -> None:
        kinds = f"G3D-PCA models and work (*{SUFFIX} *{WORK_SUFFIX})"
        if path := dialogs.file(self.body.native, "Open a model or saved work", kinds):
            open_file(self.workspace, path)

    def _copy(self) -> None:
        state = self.state
        tool = self.workspace.tool
        text = script(state, tool(Experiment).study, tool(Prediction).python)
        QApplication.clipboard().setText(text)
        notice = "Copied the Python for this result."
        if state.scene and not state.scene.python:
            notice = "Copied the Python for the comparison. What the canvas shows now has none."
        self.workspace.update(notice=notice, error="")

    def _apply(self) -> None:
        if source := dialogs.folder(self.body.native, "Choose a folder of raw scans"):
            self._write(source)

    def _apply_files(self) -> None:
        if source := dialogs.files(self.body.native, "Choose raw scans"):
            self._write(source)

    def _write(self, source: Any) -> None:
        if out := dialogs.folder(self.body.native, "Choose a folder for the results"):
            self.outputs.apply(source, out, SPACES[self.space.currentText()])
