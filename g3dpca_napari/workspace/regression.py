"""What changes with a column: the question that the user puts, and its effect on the canvas."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..progress import Steps
from ..wording import figure
from .groups import Groups
from .scene import View
from .tool import Tool

if TYPE_CHECKING:
    from ..analysis.effect import Effect, Question
    from ..analysis.morph import Morph
    from ..scans import Cohort

PYTHON = """\
{table}
effect = g3d.regress({cohort}, {arguments})
print(effect)
expected = effect.at({value!r})"""


@dataclass(frozen=True, eq=False)
class Finding:
    effect: Effect
    anatomy: Morph  # the expected scan, also where volume change was tested
    panel: View  # t over the mean anatomy, where it passes


def finding_steps(cohort: Cohort, question: Question, volume_change: bool) -> Steps[Finding]:
    from ..analysis.effect import expected, regress_steps

    tested = (yield from cohort.volume_change_steps()) if volume_change else cohort
    effect = yield from regress_steps(tested, question)
    morph = effect.morph
    if volume_change:
        morph = yield from expected(cohort, effect.people, effect.values)
    effect.clusters  # noqa: B018 (found here, off the window's thread)
    t = effect.passing_t
    panel = View.of("Effect (t)", lambda _: t).over(
        View.of("Mean", lambda _: morph.base), 0, effect.colour_limit
    )
    return Finding(effect, morph, panel)


class Regression(Tool):
    topic = "regression"
    depends_on = frozenset({"loaded", Groups.table_topic})

    def forget(self) -> None:
        self.finding: Finding | None = None
        self.value = 0.0  # in the column's units, with two groups as its least and greatest

    @property
    def effect(self) -> Effect | None:
        return self.finding.effect if self.finding else None

    def test(self, question: Question, volume_change: bool = False, show: bool = True) -> None:
        def take(finding: Finding) -> None:
            self.take(finding, show)

        if cohort := self.workspace.tool(Groups).cohort:
            steps = finding_steps(cohort, question, volume_change)
            self.workspace.jobs.start(self.topic, steps, take, "Testing")
            self.workspace.update(error="", notice="")

    def take(self, finding: Finding, show: bool = True) -> None:
        self.finding, self.value = finding, float(finding.effect.values.max())
        if show:
            self.go_to_cluster(0, crosshair=False)
        self.announce()

    def slide(self, value: float, **fields: Any) -> None:
        """Show the expected scan at this value, beside the effect."""
        if (finding := self.finding) is None:
            return
        self.value, effect = value, finding.effect
        title = "Expected: possibly chance" if effect.may_be_chance else "Expected"
        scan = View.of_morph(title, finding.anatomy, value - effect.values.mean())
        colours = " Orange rises and blue falls." * (len(effect.clusters) > 0)
        caption = f"{effect.sentence}{colours} Shown at {self.place}."
        python = self._python(effect)
        self.show(caption, scan, finding.panel, subject="expected", python=python, fields=fields)
        self.workspace.announce("slide")

    @property
    def place(self) -> str:
        """The slider's value in words."""
        if (effect := self.effect) is None:
            return ""
        low, high = effect.values.min(), effect.values.max()
        if not effect.groups:
            return figure(self.value, 3)
        share = (self.value - low) / (high - low)
        first, second = effect.group_names
        return first if share <= 0 else second if share >= 1 else f"{share:.0%} {second}"

    def go_to_cluster(self, row: int, crosshair: bool = True) -> None:
        if effect := self.effect:
            place = {"point": effect.peak_of(row), "crosshair": crosshair}
            self.slide(self.value, **(place if row < len(effect.clusters) else {}))

    def save(self, folder: Path, overwrite: bool) -> None:
        if self.effect:
            self.workspace.save(folder, self.effect.save_steps(folder, overwrite))

    def _python(self, effect: Effect) -> str:
        return PYTHON.format(
            table=self.workspace.tool(Groups).python,
            cohort="cohort.volume_change" if effect.of_volume_change else "cohort",
            arguments=effect.question.arguments,
            value=self.value,
        ).strip()
