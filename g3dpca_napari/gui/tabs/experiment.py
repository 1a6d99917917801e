"""The Experiment tab."""

from typing import Any

import numpy as np
import pyqtgraph as pg

from ...core.baselines import BASELINES
from ...export.palette import method_colour
from ...wording import times
from ...workspace.experiment import Experiment
from ...workspace.readout import baseline_summary
from .. import dialogs
from ..legend import Legend
from ..pages import Pages
from ..panel import Panel
from ..plot import Plot
from ..table import Table
from ..widgets import Choice, button, column, enable, label, reveal, row

NO_BASELINE = "No baseline"
INVITATION = (
    "Run the experiment to hold out each subject in turn, and compare G3D-PCA with PCA, "
    "the DCT and the mean."
)


class ExperimentTab(Panel):
    """G3D-PCA against PCA, the DCT and the mean, on scans that they have not seen."""

    title = "Experiment"
    topics = frozenset(
        {"loaded", "fitted", "lesson_fit", "baseline", "subject", "ranks", "core", "scene"}
    ) | {Experiment.topic}

    def build(self) -> Any:
        self.experiment = self.workspace.tool(Experiment)
        self.run = button(
            "Run the experiment",
            "Hold out each person in turn, or 20 groups of them where there are over 30, at the "
            "current ranks and at the paper's three sizes.",
            self.experiment.run,
        )
        self.report = button(
            "Report…",
            "Save the experiment as a web page, with any modes and statistics.",
            self._report,
        )
        self.baseline = Choice(
            "Show another method's reconstruction beside ours. It needs a fit.",
            lambda name: self.workspace.show(baseline=None if name == NO_BASELINE else name),
            [NO_BASELINE, *BASELINES],
        )
        self.baseline_summary, self.invitation = label(wrap=True), label(wrap=True)
        self.errors = Plot(self.viewer, "A dot is one held-out subject. Click it to see it.", 90)
        self.curve = Plot(self.viewer, "Held-out error as the training set grows.", 90)
        self.table = Table(
            "Means over held-out subjects. The gain is PCA's RMSE divided by this one. "
            "Click a row for its worst subject.",
            self._worst,
        )
        self.sizes = Table("The paper's Table 1: the matrix that each method must diagonalise.")
        self.legend = Legend()
        self.pages = Pages(
            {
                "Plot": ("Held-out error against the number of coefficients.", self.errors),
                "Numbers": ("The same results as numbers.", self.table),
                "Learning curve": ("Error against the number of training scans.", self.curve),
                "Costs": ("What each method costs on these scans.", self.sizes),
            },
            self._show_results,
        )
        return column(
            row(self.run, self.report, self.baseline, grow=self.baseline),
            self.baseline_summary,
            self.invitation,
            self.pages.body,
            self.legend,
            grow=self.pages.body,
            spacing=2,
        )

    def refresh(self, topics: frozenset[str]) -> None:
        state = self.state
        self.baseline_summary.value = (
            "" if state.scene else baseline_summary(state, self.workspace.comparison)
        )
        reveal(self.baseline_summary, self.baseline_summary.value)
        enable(self.run, state.loaded)
        enable(self.report, state.loaded)
        enable(self.baseline, state.fitted and state.fitted.training)
        self.baseline.setCurrentText(state.baseline or NO_BASELINE)
        if topics & {"loaded", Experiment.topic}:
            self._show_results()

    def _show_results(self) -> None:
        study, cohort, page = self.experiment.study, self.state.cohort, self.pages.current
        so_far = self.experiment.so_far if page == "Plot" else ()
        ready = cohort if page == "Costs" else study or so_far
        invitation = INVITATION if cohort else "Load scans first."
        self.invitation.value = (study.caveats if study else "") if ready else invitation
        reveal(self.invitation, self.invitation.value)
        reveal(self.legend, ready and page in ("Plot", "Learning curve"))
        for plot in (self.errors, self.curve):
            plot.clear()
            plot.getPlotItem().setVisible(bool(ready))
        if not ready:
            self.table.fill([], [])
            return
        from ...model.experiment import score_table
        from ...reporting.study import readable_sizes, readable_summary

        if page == "Costs" and cohort:
            self.sizes.fill_from(readable_sizes(cohort.shape, max(1, len(cohort) - 1)))
        elif so_far and cohort:
            table = score_table(cohort.names, so_far)
            self._draw(self.errors, table, "coefficients", "coefficients a scan")
        elif study and page == "Numbers":
            self.table.fill_from(readable_summary(study))
        elif study and page == "Plot":
            self._draw(self.errors, study.table, "coefficients", "coefficients a scan")
        elif study:
            self._draw(self.curve, study.curve, "training", "training scans")

    def _draw(self, plot: Plot, table: Any, x: str, title: str) -> None:
        """A dot a subject and a line through the means. Coefficients are on a log scale, with 0."""
        logarithmic = x == "coefficients"

        def place(values: Any) -> np.ndarray:
            return np.log10(np.maximum(values, 0.1)) if logarithmic else np.asarray(values)

        for method, rows in reversed(list(table.groupby("method", sort=False))):
            colour, means = method_colour(method), rows.groupby(x)["rmse"].mean()
            dots = pg.ScatterPlotItem(
                place(rows[x].to_numpy(float)),
                rows["rmse"].to_numpy(),
                data=rows.index.to_list(),
                size=6,
                pen=None,
                brush=colour + "70",
            )
            if logarithmic and not self.experiment.so_far:
                dots.sigClicked.connect(lambda _, points, *__: self._show(points[0].data()))
            plot.curve(place(means.index.to_numpy(float)), means.to_numpy(), colour, None)
            plot.addItem(dots)
        powers = range(int(np.log10(table[x].max())) + 2)
        values = [0, *(10**power for power in powers)] if logarithmic else table[x].unique()
        plot.getAxis("bottom").setTicks([[(float(place(v)), _short(v)) for v in values]])
        plot.setYRange(0, table["rmse"].max())
        plot.name_axes(title, "RMSE")
        self.legend.list({method: method_colour(method) for method in table["method"].unique()})

    def _worst(self, place: int) -> None:
        from ...model.experiment import summary

        if study := self.experiment.study:
            table, model = study.table, summary(study.table).iloc[place]
            ranks = [times(each or ()) for each in table["ranks"]]
            rows = table[(table["method"] == model["method"]) & (np.array(ranks) == model["ranks"])]
            self._show(rows["rmse"].idxmax())

    def _show(self, index: int) -> None:
        if study := self.experiment.study:
            result = study.table.loc[index]
            self.experiment.show_result(result["volume"], result["method"], result["ranks"])

    def _report(self) -> None:
        parent = self.body.native
        wanted, with_files = dialogs.confirm_with_option(
            parent,
            "The report contains pictures of scans and their names. Share it only as you would "
            "share the scans. Save it?",
            "Also save the tables as CSV and the figures as PNG and SVG",
        )
        if wanted and (path := dialogs.destination(parent, "Save the report", "report.html")):
            files = path.with_name(f"{path.stem}-files") if with_files else None
            if not (files and files.exists()) or dialogs.confirm(parent, f"Replace {files.name}?"):
                self.experiment.write_report(path, files)


def _short(count: int) -> str:
    thousands = (len(str(count)) - 1) // 3
    return f"{count // 1000**thousands}{['', 'k', 'M', 'G'][thousands]}"
