"""The paper's experiment on the loaded cohort, and its report."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..core.baselines import BASELINES
from ..core.tensor import Ranks
from ..core.validation import Score, Scored
from ..progress import Steps
from .deviations import ranked_deviations
from .explore import Explore
from .prediction import Prediction
from .regression import Regression
from .tool import Tool

if TYPE_CHECKING:
    from ..reporting.study import Study


class Experiment(Tool):
    topic = "experiment"

    def forget(self) -> None:
        self.study: Study | None = None
        self.so_far: tuple[Score, ...] = ()  # of an experiment under way

    def run(self) -> None:
        if self.workspace.state.loaded:
            self.workspace.jobs.start(self.topic, self._study_steps(), self._take, "Comparing")

    def write_report(self, path: Path, files: Path | None) -> None:
        if self.workspace.state.loaded is None:
            return
        studying, tool = self._study_steps(), self.workspace.tool
        state, model = self.workspace.state, self.workspace.state.model
        found = tool(Regression).effect, tool(Prediction).table, tool(Explore).modes

        def steps() -> Steps[Study]:
            from ..reporting.findings import MOST_DEVIATIONS, Findings, deviations_of
            from ..reporting.report import report_steps

            study = yield from studying
            worst = list((yield from ranked_deviations(state)))[:MOST_DEVIATIONS]
            deviations = deviations_of(model, study.cohort, worst) if model else {}
            yield from report_steps(study, Findings(*found, deviations), path, files)
            return study

        self.workspace.save(path, steps(), self._take)

    def show_result(self, name: str, method: str, ranks: Ranks | None) -> None:
        """Refit one fold, so that the error on screen is the one that was clicked."""
        workspace, state = self.workspace, self.workspace.state
        if state.cohort is not None and self.study:
            workspace.show(
                subject=list(state.cohort.names).index(name),
                ranks=ranks or state.ranks,
                baseline=method if method in BASELINES else state.baseline,
            )
            workspace.fit(frozenset(state.cohort.names[each] for each in self.study.fold_of(name)))

    def _study_steps(self) -> Steps[Study]:
        cohort, ranks, known = self.workspace.state.cohort, self.workspace.state.ranks, self.study
        assert cohort is not None

        def steps() -> Steps[Study]:
            from ..reporting.study import study_steps  # pandas loads here, off the window's thread

            if known and known.rank_sets[0] == ranks:
                return known
            return (yield from study_steps(cohort, ranks))

        return steps()

    def _heard(self, topics: frozenset[str]) -> None:
        super()._heard(topics)
        jobs, scores = self.workspace.jobs, self.so_far
        if not jobs.busy(self.topic):
            scores = ()
        elif isinstance(progress := jobs.progress_of(self.topic), Scored):
            scores = progress.scores
        if len(scores) != len(self.so_far):
            self.so_far = scores
            self.announce()

    def _take(self, study: Study) -> None:
        if study.cohort is self.workspace.state.cohort:  # a report outlives a change of scans
            self.study = study
            self.announce()
