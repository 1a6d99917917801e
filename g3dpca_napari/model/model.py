"""A fitted basis, with how its scans were prepared and how well it fitted them."""

# Or `inspect.signature` would need the names that are imported only for type checking.
from __future__ import annotations

import os
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.basis import Basis, checked_array
from ..errors import InputError
from ..progress import finish
from ..wording import counted
from .archive import FORMAT_VERSION, NORM, PREPARATION, write_archive

if TYPE_CHECKING:
    from ..scans import Cohort, Grid, Preparation, Reference
    from .norm import Deviation, Norm

FEW_PEOPLE = 5


@dataclass(frozen=True, eq=False, repr=False)
class Model(Basis):
    """An immutable G3D-PCA model. Make one with `fit` or `load_model`.

    Example:
        >>> core = model.transform(cohort[0])
        >>> core.shape, model.inverse_transform(core).shape == cohort.shape
        ((10, 12, 9), True)
    """

    rmse: float  # over the training set, at `ranks`
    error_range: tuple[float, float]  # the least and greatest RMSE of a training scan
    match_range: tuple[float, float] | None  # likewise, its correlation with the mean
    preparation: Preparation | None  # None for bare arrays
    people: int  # whose scans trained it; 0 where an old file does not tell
    norm: Norm | None = None

    @property
    def privacy_warning(self) -> str:
        """What to tell whoever saves it, if anything."""
        if not 0 < self.people < FEW_PEOPLE:
            return ""
        return (
            f"This model's mean is a picture of only {counted(self.people, 'person', 'people')}, "
            "and may show who they are. Share it only as you would share their scans."
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.g3dpca` file, whole or not at all. It warns if it is of very few people."""
        write_archive(self.arrays(), path)
        if self.privacy_warning:
            warnings.warn(self.privacy_warning, stacklevel=2)

    def arrays(self) -> dict[str, np.ndarray]:
        """The entries of its file."""
        arrays = {
            "format_version": np.array(FORMAT_VERSION),
            "mean": self.mean,
            "ranks": np.array(self.ranks),
            "rmse": np.array(self.rmse),
            "people": np.array(self.people),
            "error_range": np.array(self.error_range),
            **{f"basis_{axis}": basis for axis, basis in enumerate(self.bases)},
        }
        if self.preparation is not None:
            arrays["match_range"] = np.array(self.match_range)
            arrays |= {
                PREPARATION + key: each for key, each in self.preparation.to_arrays().items()
            }
        if self.norm is not None:
            arrays |= {NORM + key: each for key, each in vars(self.norm).items()}
        return arrays

    def prepare(self, source: Any, **choices: Any) -> Cohort:
        """Prepare raw scans as this model's own were.

        Args:
            source: Whatever `load_cohort` takes.
            choices: Those of its keywords that choose scans, such as `kind` and `exclude`.

        Returns:
            A cohort on this model's grid.
        """
        from ..scans import CHOOSING, LoadOptions, load_steps, warn_about

        if settled := [name for name in choices if name not in CHOOSING]:
            raise InputError(
                f"A model prepares scans as its own were, so it takes no {' or '.join(settled)}. "
                f"It takes {', '.join(CHOOSING)}. For other options, use load_cohort."
            )
        cohort = finish(load_steps(source, LoadOptions(**choices), self.reference))
        warn_about(cohort)
        return cohort

    def deviation(self, volume: np.ndarray, covered: np.ndarray | None = None) -> Deviation:
        """Where, and how far, a volume is unlike the training scans. That is no diagnosis.

        Args:
            volume: On this model's grid, as from `prepare`.
            covered: Where it was really scanned, as from `Cohort.covered`. By default, everywhere.

        Returns:
            The map `z`, its largest absolute value `peak`, that one's `position`, and `p`.
        """
        if self.norm is None:
            raise InputError("This model has not learned what is usual. Fit it with norm=True.")
        difference = checked_array(volume, self.shape, "volume") - self.mean
        known = self.modelled
        if covered is not None:
            known = known & (checked_array(covered, self.shape, "coverage") != 0)
        return self.norm.deviation(difference, known, self.grid)

    @property
    def modelled(self) -> np.ndarray:
        """Booleans on the grid: inside the region's mask, or everywhere."""
        return self.preparation.modelled if self.preparation else np.ones_like(self.mean, bool)

    @property
    def grid(self) -> Grid:
        from ..scans import Grid

        return self.preparation.grid if self.preparation else Grid(self.shape, np.eye(4))

    @property
    def reference(self) -> Reference:
        """What scans are prepared by."""
        from ..scans import VOLUME_CHANGE, Reference

        if self.preparation is None:
            raise InputError(
                "This model was fitted on bare arrays, so it cannot prepare raw scans. Fit it on a "
                "cohort from load_cohort, or call its reconstruct on arrays."
            )
        if self.preparation.kind == VOLUME_CHANGE:
            raise InputError(
                "This is a model of volume change, so it cannot prepare raw scans. Prepare them "
                "with the model of appearance, and take that cohort's volume_change."
            )
        return Reference(self.preparation, self.mean)

    def __repr__(self) -> str:
        return f"Model(shape={self.shape}, ranks={self.ranks}, rmse={self.rmse:.4g})"


def checked_model(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, Basis):
        raise InputError(f"This is a preview, not a model. Fit one with ranks={model.ranks}.")
    raise InputError(f"Expected a model from fit or load_model, but got {type(model).__name__}.")
