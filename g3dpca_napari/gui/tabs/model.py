"""The Model tab."""

from functools import partial
from typing import Any

from qtpy.QtWidgets import QApplication

from ...export.words import figure
from ...model.file import SUFFIX
from ...model.tables import times
from ...workspace.outputs import Outputs
from ...workspace.script import script
from .. import dialogs
from ..panel import Panel
from ..table import Table
from ..widgets import STRETCH, Choice, button, column, enable, label, reveal, row

SPACES = {"on each scan's grid": "scan", "on the model's grid": "model"}


class ModelTab(Panel):
    """Save or open a model, and apply it to scans."""

    title = "Model"
    topics = frozenset({"loaded", "model", "opened", Outputs.topic})

    def build(self) -> Any:
        self.outputs = outputs = self.workspace.tool(Outputs)
        self.about = label(wrap=True)
        self.save = button(
            "Save…", "Save the model. It holds the mean, but no scan or name.", self._save
        )
        self.open = button(
            "Open…", "Open a saved model, and use it on the loaded scans.", self._open
        )
        self.close = button("Close", "Stop using the opened model.", self.workspace.close_model)
        self.copy = button(
            "Copy Python", "Copy a script that gives the result on screen.", self._copy
        )
        self.apply = button("Apply to…", "Write results for a folder of raw scans.", self._apply)
        self.export = button(
            "Export…", "Write results for the loaded scans.", partial(self._write, None)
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
        self.results = Table("The results that were last written.")
        return column(
            row(self.save, self.open, self.close, self.copy),
            self.about,
            row(self.apply, self.export, self.space, grow=self.space),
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
        for control in (self.save, self.apply, self.space):
            enable(control, model)
        enable(self.export, model and state.loaded)
        enable(self.copy, state.loaded)
        reveal(self.close, state.opened)
        self.clash.value = self.outputs.clash
        reveal(self.question, self.outputs.clash)
        reveal(self.results, results is not None)
        self.body.native.layout().setStretchFactor(self.results, 100)
        if results is not None:
            rows = [
                (each.volume, "", each.error or each.skipped)
                if each.error or each.skipped
                else (each.volume, figure(each.rmse), each.flag)
                for each in results.itertuples()
            ]
            self.results.fill(("Scan", "RMSE", "Doubts"), rows)

    def _save(self) -> None:
        if path := dialogs.destination(self.body.native, "Save the model", f"model{SUFFIX}"):
            self.outputs.save_model(path)

    def _open(self) -> None:
        if path := dialogs.file(self.body.native, "Open a model", f"G3D-PCA models (*{SUFFIX})"):
            self.workspace.open_model(path)

    def _copy(self) -> None:
        QApplication.clipboard().setText(script(self.state))
        self.workspace.update(notice="Copied the Python for this result.", error="")

    def _apply(self) -> None:
        if source := dialogs.folder(self.body.native, "Choose a folder of raw scans"):
            self._write(source)

    def _write(self, source: Any) -> None:
        if out := dialogs.folder(self.body.native, "Choose a folder for the results"):
            self.outputs.apply(source, out, SPACES[self.space.currentText()])
