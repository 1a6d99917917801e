"""How subjects differ: modes of variation, scores, and groups from a table."""

from pathlib import Path

import numpy as np

from ..core.basis import Basis
from ..core.preview import expand_slice, slice_of
from ..core.stack import as_stack
from ..core.tensor import Ranks
from ..core.variation import Variation, modes_of_variation
from ..errors import InputError
from ..model.tables import write_csv
from ..progress import Steps
from .groups import Groups
from .jobs import in_one_step
from .scene import View
from .tool import Tool

WALK = """\
shown = model.cut({ranks})
cores = np.array([shown.transform(each) for each in training], float)
centre = cores.mean(axis=0)
scores = np.linalg.svd((cores - centre).reshape(len(cores), -1), full_matrices=False)[0][:, {mode}]
scores *= np.sign(scores[np.abs(scores).argmax()])
mode = np.tensordot(scores, cores - centre, 1) / np.sqrt(len(cores) - 1)
mean = shown.inverse_transform(centre)
along_the_mode = shown.inverse_transform(centre + {deviations} * mode)
difference = along_the_mode - mean"""
GROUPS = """\
shown = model.cut({})
first_group = np.mean([shown.reconstruct(cohort[i]) for i in {}], axis=0)
second_group = np.mean([shown.reconstruct(cohort[i]) for i in {}], axis=0)
difference = first_group - second_group"""


class Explore(Tool):
    topic = "explore"
    depends_on = frozenset({"loaded", "fitted"})

    def forget(self) -> None:
        self.variation: Variation | None = None
        self.mode, self.deviations = 0, 0.0
        self._cores: tuple[int, np.ndarray] | None = None

    def find_modes(self, ranks: Ranks | None = None) -> None:
        state = self.workspace.state
        if (fitted := state.fitted) is None or (cohort := state.cohort) is None:
            return
        basis = fitted.cores.basis.cut(ranks or state.ranks)
        training = fitted.training.subjects if fitted.training else range(len(cohort))

        def take(variation: Variation) -> None:
            self.forget()
            self.variation = variation
            self.announce()

        def steps() -> Steps[Variation]:
            variation = yield from modes_of_variation(as_stack(cohort), basis, training)
            if not variation.shares.size:
                raise InputError("These subjects do not differ, so they have no modes.")
            return variation

        self.workspace.jobs.start(self.topic, steps(), take, "Modes of variation")

    def walk(self, mode: int, deviations: float) -> None:
        """Show the mean moved along a mode by so many standard deviations."""
        if (variation := self.variation) is None:
            return
        if self._cores is None or self._cores[0] != mode:
            self._cores = mode, variation.mode_core(mode)
        self.mode, self.deviations = mode, deviations
        centre = variation.mean_core()
        mean = _core_view("Mean", variation.basis, centre)
        moved = _core_view("Along the mode", variation.basis, centre + deviations * self._cores[1])
        python = WALK.format(ranks=variation.basis.ranks, mode=mode, deviations=deviations)
        caption = f"Mode {mode + 1}, at {deviations:+.1f} standard deviations from the mean."
        self.show(
            caption, mean, moved, moved.minus(mean, "Difference"), subject="mean", python=python
        )
        self.workspace.announce("walk")

    def show_groups(self, first: str, second: str) -> None:
        """Show two groups' mean reconstructions and their difference."""
        groups = self.workspace.tool(Groups).groups
        if (
            (variation := self.variation) is None
            or first == second
            or not {first, second} <= {*groups}
        ):
            return
        views = [
            _core_view(title, variation.basis, variation.mean_core(groups[name]))
            for title, name in (("First group", first), ("Second group", second))
        ]
        sizes = [f"{name} ({len(groups[name])})" for name in (first, second)]
        caption = "Mean reconstructions of {} and {}, and the first minus the second.".format(
            *sizes
        )
        python = GROUPS.format(variation.basis.ranks, groups[first], groups[second])
        difference = views[0].minus(views[1], "Difference")
        self.show(caption, *views, difference, subject="groups", python=python)

    def save_scores(self, path: Path) -> None:
        variation, state = self.variation, self.workspace.state
        if variation is None or state.cohort is None or state.fitted is None:
            return
        names, training = state.cohort.names, state.fitted.training

        def write() -> None:
            import pandas as pd

            held_out = [training and i not in training.subjects for i in range(len(names))]
            modes = {f"mode_{n}": scores for n, scores in enumerate(variation.scores.T, 1)}
            columns = {"volume": names, "held_out": held_out, "rmse": variation.rmse, **modes}
            write_csv(pd.DataFrame(columns), path)

        self.workspace.save(path, in_one_step(write, "Saving scores"))


def _core_view(name: str, basis: Basis, core: np.ndarray) -> View:
    def one_slice(_: int, axis: int, index: int) -> np.ndarray:
        return expand_slice(basis, core, axis, index) + slice_of(basis.mean, axis, index)

    return View(name, one_slice, lambda _: basis.inverse_transform(core)).remembered()
