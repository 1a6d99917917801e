"""Algorithm 1 one step at a time, from the same generator as a fit."""

from contextlib import closing
from dataclasses import dataclass, replace
from math import sqrt
from typing import TYPE_CHECKING

import numpy as np

from ..core.algorithm import Estimate, algorithm_1
from ..core.basis import Basis
from ..core.inputs import as_stack
from ..core.passes import Start
from ..core.stack import training_subjects
from ..core.tensor import Ranks, single
from ..progress import Steps
from .cores import Cores
from .state import AXIS_NAMES, Fitted
from .tool import Tool

if TYPE_CHECKING:
    from ..scans import Cohort

# For a class to read: the steps up to the one on screen, in plain NumPy.
PYTHON = """\
def along(volumes, matrices, but=None):
    for axis in {{0, 1, 2}} - {{but}}:
        volumes = np.moveaxis(np.tensordot(volumes, matrices[axis], (axis - 3, 0)), -1, axis - 3)
    return volumes

def leading(volumes, axis):
    unfolded = np.moveaxis(volumes, axis + 1, 0).reshape(volumes.shape[axis + 1], -1)
    return np.linalg.eigh(unfolded @ unfolded.T)[1][:, ::-1][:, : ranks[axis]]

ranks, training = {ranks}, np.array([cohort[i] for i in {subjects}], float)
mean, random = training.mean(axis=0), np.random.default_rng(0)
bases = [{start} for axis in range(3)]
for axis in np.arange({updates}) % 3:
    bases[axis] = leading(along(training - mean, bases, but=axis), axis)
reconstruction = mean + along(along(original - mean, bases), [each.T for each in bases])"""
STARTS = {
    False: "leading(training - mean, axis)",
    True: "np.linalg.qr(random.standard_normal((mean.shape[axis], ranks[axis]))).Q",
}


@dataclass(frozen=True, eq=False)
class Step:
    title: str
    sentence: str
    basis: Basis
    rmse: float  # over the training set
    start: Start


def lesson_steps(
    cohort: Cohort, ranks: Ranks, held_out: frozenset[str], random: bool
) -> Steps[list[Step]]:
    stack, subjects = as_stack(cohort), training_subjects(cohort.names, cohort.persons, held_out)
    steps: list[Step] = []
    with closing(algorithm_1(stack, ranks, subjects, seed=0 if random else None)) as fitting:
        for progress in fitting:
            yield progress
            if not isinstance(progress, Estimate):
                continue
            start, count = progress.passes.start, len(subjects) * stack.voxels
            cost = yield from progress.passes.cost(progress.factors)
            bases = single(start.completed(progress.factors))
            basis = Basis(start.centred.mean, bases, ranks)
            if not steps:
                sentence = (
                    f"Average the {len(subjects)} training scans; the rest models what is left."
                )
                rmse = sqrt(start.energy / count)
                steps.append(Step("mean", sentence, replace(basis, ranks=(0, 0, 0)), rmse, start))
            rmse = sqrt(cost / count)
            steps.append(Step(*_words(progress, random, steps[-1].rmse, rmse), basis, rmse, start))
    return steps


def _words(estimate: Estimate, random: bool, before: float, after: float) -> tuple[str, str]:
    if estimate.axis is None:
        if random:
            return (
                "random bases",
                "Random U, V and W know nothing of the scans, and keep mere noise.",
            )
        return "starting bases", "Each axis starts from the leading eigenvectors of its own matrix."
    name = "UVW"[estimate.axis]
    fall = max(0, 100 * (1 - after / before)) if before else 0
    amount = f"{fall:.2f}" if fall >= 0.01 else "under 0.01"
    return f"sweep {estimate.sweep}, {name}", (
        f"With {' and '.join('UVW'.replace(name, ''))} held still, the best "
        f"{AXIS_NAMES[estimate.axis].lower()} basis {name} lowers the error by {amount} %."
    )


class Lesson(Tool):
    topic = "lesson"
    depends_on = frozenset({"loaded", "ranks", "held_out"})
    random = False

    def forget(self) -> None:
        self.steps: list[Step] = []
        self.position = -1

    @property
    def finished(self) -> bool:
        return bool(self.steps) and self.position == len(self.steps) - 1

    @property
    def sentence(self) -> str:
        if self.position < 0:
            return "Press Step or Play to watch Algorithm 1 fit the current ranks."
        ending = " Too little is left to gain, so the fit stops." if self.finished else ""
        return self.steps[self.position].sentence + ending

    @property
    def curve(self) -> np.ndarray:
        return np.array([step.rmse for step in self.steps[: self.position + 1]])

    def step(self) -> None:
        state, jobs = self.workspace.state, self.workspace.jobs
        if self.steps:
            self._go_to(min(self.position + 1, len(self.steps) - 1))
        elif state.cohort is not None and not jobs.busy(self.topic):
            steps = lesson_steps(state.cohort, state.ranks, state.held_out, self.random)
            jobs.start(self.topic, steps, self._begin, "Running Algorithm 1")

    def reset(self, random: bool | None = None) -> None:
        self.position = -1
        if random is not None and random != self.random:
            self.random = random
            self.forget()
        self.workspace.jobs.drop(self.topic)
        self.workspace.update(lesson_fit=None)
        self.announce()

    def _begin(self, steps: list[Step]) -> None:
        self.steps = steps
        self._go_to(0)

    def _go_to(self, position: int) -> None:
        self.position, step, cohort = position, self.steps[position], self.workspace.state.cohort
        assert cohort is not None
        fitted = Fitted(Cores(cohort, step.basis), step.rmse, step.start, label=step.title)
        fitted.python = PYTHON.format(
            ranks=step.basis.ranks,
            subjects=list(step.start.centred.subjects),
            start=STARTS[self.random],
            updates=max(0, position - 1),
        )
        self.workspace.show(lesson_fit=fitted)
        self.announce()
