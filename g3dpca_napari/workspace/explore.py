"""How subjects differ: the modes of variation."""

from pathlib import Path

from ..analysis.modes import Modes, modes_steps
from ..core.tensor import Ranks
from ..progress import Steps
from .scene import View
from .tool import Tool

WALK = """\
modes = g3d.modes(model.cut({ranks}), training)
mean, along_the_mode = modes.volume({mode}, 0), modes.volume({mode}, {deviations})
difference = along_the_mode - mean"""
SAVED_MODES = 3


class Explore(Tool):
    topic = "explore"
    depends_on = frozenset({"loaded", "fitted"})

    def forget(self) -> None:
        self.modes: Modes | None = None
        self.mode, self.deviations = 0, 0.0
        self._mean: View | None = None  # one for every step, so that its layer is not redrawn

    def find_modes(self, ranks: Ranks | None = None, show: bool = False) -> None:
        state = self.workspace.state
        if (fitted := state.fitted) is None or (cohort := state.cohort) is None:
            return

        def take(modes: Modes) -> None:
            self.take(modes)
            if show:
                self.walk(0, 2)
                self.announce()

        basis = fitted.cores.basis.cut(ranks or state.ranks)
        training = fitted.training.subjects if fitted.training else None

        def steps() -> Steps[Modes]:
            modes = yield from modes_steps(basis, cohort, training)
            modes.morph(0)  # which is kept, so the window's thread need not wait for it
            return modes

        self.workspace.jobs.start(self.topic, steps(), take, "Modes of variation")

    def take(self, modes: Modes) -> None:
        self.forget()
        self.modes = modes
        self.announce()

    def walk(self, mode: int, deviations: float) -> None:
        """Show the mean moved along a mode by so many standard deviations."""
        if (modes := self.modes) is None:
            return
        self.mode, self.deviations, morph = mode, deviations, modes.morph(mode)
        mean = self._mean = self._mean or View.of("Mean", lambda _: morph.base)
        moved = View.of_morph("Along the mode", morph, deviations)
        python = WALK.format(ranks=modes.ranks, mode=mode, deviations=deviations)
        caption = f"Mode {mode + 1}, at {deviations:+.1f} standard deviations from the mean."
        caption += " Shape and intensity move together." * modes.cohort.deformable
        self.show(
            caption, mean, moved, moved.minus(mean, "Difference"), subject="mean", python=python
        )
        self.workspace.announce("walk")

    def save(self, folder: Path, overwrite: bool) -> None:
        """The first few modes, and the one on screen."""
        if self.modes:
            wanted = sorted({*range(SAVED_MODES), self.mode})
            self.workspace.save(folder, self.modes.save_steps(folder, wanted, overwrite))
