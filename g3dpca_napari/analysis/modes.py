"""Modes of variation, of shape and appearance together."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..core.basis import Basis
from ..core.inputs import as_stack
from ..core.tensor import expand
from ..core.variation import SubjectCores, Variation, cores_of, modes_of_variation
from ..errors import InputError
from ..files import written_together
from ..model.outputs import claim, write_volume
from ..model.tables import write_csv
from ..progress import Progress, Steps, finish
from ..scans import Cohort, checked_cohort
from ..wording import times
from .morph import Morph
from .shape import shape_grams, weighted_field

if TYPE_CHECKING:
    import pandas as pd

SAVED_SD, ANIMATED_SD, FRAMES = 2, 3, 24


@dataclass(frozen=True, eq=False, repr=False)
class Modes:
    """The main ways in which a cohort's subjects differ. `modes` makes it."""

    cohort: Cohort
    cores: SubjectCores
    variation: Variation
    _latest: dict[int, Morph] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{len(self.variance)} modes, of which the first has {self.variance[0]:.1%}>"

    @property
    def ranks(self) -> tuple[int, ...]:
        return self.cores.basis.ranks

    @property
    def variance(self) -> np.ndarray:
        """Each mode's share, largest first."""
        return self.variation.shares

    @property
    def scores(self) -> pd.DataFrame:
        """In standard deviations: a row a subject, by name, and `mode_1`, `mode_2` and so on."""
        import pandas as pd

        columns = [f"mode_{n}" for n in range(1, len(self.variance) + 1)]
        return pd.DataFrame(
            self.variation.scores, pd.Index(self.cohort.names, name="volume"), columns
        )

    def volume(self, mode: int, sd: float) -> np.ndarray:
        """The mean, moved along a mode. If the scans were warped, its shape moves too.

        Args:
            mode: Its index, from 0.
            sd: How far, in standard deviations.
        """
        return self.morph(mode).volume(sd)

    @cached_property
    def _mean(self) -> np.ndarray:
        return self.cores.basis.inverse_transform(self.cores.weighted(self.variation.mean))

    def morph(self, mode: int) -> Morph:
        if not isinstance(mode, int | np.integer) or not 0 <= mode < len(self.variance):
            raise InputError(f"mode is {mode!r}, and must be from 0 to {len(self.variance) - 1}.")
        if (found := self._latest.get(mode)) is None:
            basis, weights = self.cores.basis, self.variation.weights[mode]
            found = Morph.of(
                self._mean,
                expand(self.cores.weighted(weights), basis.factors),
                weighted_field(self.cohort, weights),
                self.cohort.grid,
            )
            self._latest.clear()
            self._latest[mode] = found
        return found

    def save(self, folder: str | os.PathLike[str], count: int = 3, overwrite: bool = False) -> None:
        """Write the mean, the scores and the variances, and the first modes as NIfTI and GIF.

        Args:
            folder: Where to.
            count: How many modes get volumes at ±2 standard deviations, and an animation.
            overwrite: Replace earlier results.
        """
        finish(self.save_steps(Path(folder).expanduser(), range(count), overwrite))

    def save_steps(self, folder: Path, wanted: Iterable[int], overwrite: bool) -> Steps[None]:
        import pandas as pd

        cohort, chosen = self.cohort, [each for each in wanted if each < len(self.variance)]
        volumes = {"mean.nii.gz": (0, 0)} | {
            f"mode-{mode + 1}_{side}-{SAVED_SD}-sd.nii.gz": (mode, sd)
            for mode in chosen
            for side, sd in (("minus", -SAVED_SD), ("plus", SAVED_SD))
        }
        shares = {"mode": range(1, len(self.variance) + 1), "variance": self.variance}
        tables = {
            "scores.csv": self.scores.assign(rmse=self.cores.rmse).reset_index(),
            "variance.csv": pd.DataFrame(shares),
        }
        animations = {f"mode-{mode + 1}.gif": mode for mode in chosen}
        names = [*volumes, *tables, *animations]
        claim(folder, [folder / name for name in names], cohort.files, overwrite)
        with written_together(folder) as drafts:
            for done, name in enumerate(names):
                yield Progress("Saving the modes", done, len(names))
                if name in volumes:
                    volume = self.volume(*volumes[name])
                    write_volume(drafts / name, volume, cohort.affine, cohort.oriented)
                elif name in tables:
                    write_csv(tables[name], drafts / name)
                else:
                    self.animate(animations[name], drafts / name)

    def animate(self, mode: int, path: str | os.PathLike[str]) -> None:
        """Save a GIF of the three middle planes, from −3 to +3 standard deviations and back."""
        from ..export.animation import save_animation
        from ..export.display import display_of

        morph, cohort = self.morph(mode), self.cohort
        frames = (
            (
                f"Mode {mode + 1}: {sd:+z.1f} SD",
                [
                    morph.slice(sd, axis, length // 2)
                    for axis, length in enumerate(morph.grid.shape)
                ],
            )
            for sd in (ANIMATED_SD * np.sin(2 * np.pi * np.arange(FRAMES) / FRAMES)).tolist()
        )
        save_animation(path, frames, cohort.spacing, cohort.oriented, display_of([morph.base]).scan)


def modes(model: Basis, cohort: Cohort) -> Modes:
    """Find the modes of variation: PCA of the subjects' cores.

    If the scans were warped, the cores of their displacements count as much as those of their
    volumes, and a mode moves both.

    Args:
        model: A model on the cohort's grid, or a preview of one.
        cohort: The subjects whose variation is wanted.

    Returns:
        Their `scores`, each mode's share of the `variance`, and `volume(mode, sd)`.

    Example:
        >>> found = g3d.modes(model, cohort)
        >>> found.volume(0, 2.0).shape == cohort[0].shape
        True
    """
    return finish(modes_steps(model, checked_cohort(cohort)))


def modes_steps(
    basis: Basis, cohort: Cohort, training: Sequence[int] | None = None
) -> Steps[Modes]:
    if not isinstance(basis, Basis):
        raise InputError(f"Expected a model and then a cohort, but got {type(basis).__name__}.")
    if basis.shape != cohort.shape:
        raise InputError(
            f"The model's grid is {times(basis.shape)} and the cohort's {times(cohort.shape)}. "
            "Prepare the scans with model.prepare."
        )
    cores = yield from cores_of(as_stack(cohort), basis)
    grams = [cores.gram, *(yield from shape_grams(cohort, basis, training))]
    return Modes(cohort, cores, modes_of_variation(grams, training or range(len(cohort))))
