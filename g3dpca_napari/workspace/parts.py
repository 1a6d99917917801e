"""The pieces of a fitted model, each put on the canvas."""

from collections.abc import Callable

import numpy as np

from ..core.basis import Basis
from ..core.tensor import Ranks
from .jobs import in_one_step
from .scene import View
from .sources import Loaded
from .tool import Tool


class Parts(Tool):
    topic = "parts"
    depends_on = frozenset({"loaded", "fitted"})

    def forget(self) -> None:
        self._eigenvalues: list[np.ndarray] = []

    @property
    def eigenvalues(self) -> list[np.ndarray]:
        """Of step 1's matrices, largest first, as shares of their sum."""
        fitted = self.workspace.state.fitted
        if not self._eigenvalues and fitted and fitted.start and fitted.start.energy:
            spectra = (np.linalg.eigvalsh(each.matrix)[::-1] for each in fitted.start.scatters)
            self._eigenvalues = [each / fitted.start.energy for each in spectra]
        return self._eigenvalues

    def show_mean(self) -> None:
        state = self.workspace.state
        if (model := state.model) and state.cohort is not None:
            subject = View.of("Original", state.cohort.__getitem__)
            mean = View.of("Mean", lambda _: model.mean)
            python = "difference = original - model.mean"
            caption = "The mean volume, and what U, V and W must describe."
            self.show(caption, subject, mean, subject.minus(mean, "Difference"), python=python)

    def show_basis_volume(self, numbers: Ranks) -> None:
        """The volume that one coefficient weighs: a column each of U, V and W, multiplied."""
        if (model := self.workspace.state.model) is None:
            return
        columns = [basis[:, n - 1] for basis, n in zip(model.bases, numbers, strict=True)]

        def one_slice(_: int, axis: int, index: int) -> np.ndarray:
            return columns[axis][index] * np.outer(*columns[:axis], *columns[axis + 1 :])

        limit = float(np.prod([np.abs(column).max() for column in columns])) / 2
        view = View("Basis volume", one_slice, difference=True, limits=(-limit, limit))
        self.show(
            "Column {} of U, {} of V and {} of W, multiplied.".format(*numbers),
            view,
            subject="basis",
            python=f"columns = [basis[:, n - 1] for basis, n in zip(model.bases, {numbers})]\n"
            'basis_volume = np.einsum("i,j,k", *columns)',
        )

    def show_unfoldings(self) -> None:
        def draw(loaded: Loaded, _: Basis, volume: np.ndarray) -> np.ndarray:
            from ..export.diagrams import unfoldings

            return unfoldings(volume, loaded.display.scan)

        self._draw("One volume, laid out as a matrix in three ways.", draw)

    def show_expansion(self) -> None:
        def draw(loaded: Loaded, basis: Basis, volume: np.ndarray) -> np.ndarray:
            from ..export.diagrams import expansion

            return expansion(basis, volume, loaded.cohort.spacing, loaded.display.scan)

        self._draw("U, V and W expand a small core into a volume.", draw)

    def _draw(self, caption: str, draw: Callable[[Loaded, Basis, np.ndarray], np.ndarray]) -> None:
        state = self.workspace.state
        if (loaded := state.loaded) and state.model:
            basis, volume = state.model.cut(state.ranks), loaded.cohort[state.subject]
            steps = in_one_step(lambda: draw(loaded, basis, volume), "Drawing")
            self.workspace.jobs.start(
                self.topic, steps, lambda picture: self.show(caption, picture=picture), "Drawing"
            )
