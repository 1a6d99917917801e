"""The Statistics tab's page for the deviation of scans from what is usual."""

from typing import Any

from ...wording import figure, p_value
from ...workspace.deviations import Deviations
from ..panel import Panel
from ..table import Table
from ..widgets import STRETCH, checkbox, column, enable, label, put, reveal

ABOUT = (
    "From ten people or more, a model can learn what is usual. Deviation is then a panel, which "
    "shows where a held-out or new scan is unlike them. That is no diagnosis."
)
NO_NORM = "This model has not learned what is usual. Close it and fit one, or open another."
SEEN = (
    "This scan trained the model, so it has no deviation. Hold it out, or apply the model to new "
    "scans in the Model tab."
)


class UnusualPage(Panel):
    topics = frozenset(
        {"loaded", "fitted", "opened", "norm", "subject", "deviation", "jobs", Deviations.topic}
    )

    def build(self) -> Any:
        self.deviations = self.workspace.tool(Deviations)
        self.switch = checkbox(
            "Learn what is usual, and show Deviation",
            "Fit with maps of how the training people vary. A saved model keeps them.",
            self.deviations.switch,
        )
        self.about = label(wrap=True)
        self.table = Table(
            "The scans that the model has not seen, the least usual first. Click one to go to its "
            "peak.",
            lambda place: self.deviations.go_to(list(self.deviations.scores or ())[place]),
        )
        body = column(self.switch, self.about, self.table, STRETCH, spacing=2)
        body.native.layout().setStretchFactor(self.table, 100)
        return body

    def refresh(self, topics: frozenset[str]) -> None:
        state, cohort = self.state, self.state.cohort
        norm = state.fitted.norm if state.fitted else None
        put(self.switch, state.norm)
        enable(self.switch, norm or self.workspace.can_fit)
        self.about.value = self._words() if norm and state.norm else ABOUT
        if state.opened and state.fitted and not norm:
            self.about.value = NO_NORM
        if state.norm and norm:
            self.deviations.score()
        scores = self.deviations.scores if state.norm else None
        reveal(self.table, scores)
        if scores and cohort:
            names = cohort.names
            rows = [(names[i], f"{each.peak:.1f}", figure(each.p, 2)) for i, each in scores.items()]
            self.table.fill(("Scan", "Peak |z|", "p"), rows)

    def _words(self) -> str:
        comparison, subject = self.workspace.comparison, self.state.subject
        if comparison is None or comparison.norm is None:
            return ABOUT
        if comparison.fitted.has_seen(subject):
            return SEEN
        if (found := comparison.deviation(subject)) is None:
            return "Measuring…"
        floor = f" The least possible is {p_value(found.least_p)}." * (found.p > found.least_p)
        return f"{found}{floor} Colour marks |z| beyond {found.usual_peak:.1f}."
