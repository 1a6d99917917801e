"""A fitted basis, with how its scans were prepared and how well it fitted them."""

import os
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..core.basis import Basis
from ..errors import InputError
from ..progress import finish
from ..wording import counted

if TYPE_CHECKING:
    from ..scans import Cohort, Preparation, Reference

FEW_PEOPLE = 5


@dataclass(frozen=True, eq=False, repr=False)
class Model(Basis):
    """An immutable G3D-PCA model. Make one with `fit` or `load_model`."""

    rmse: float  # over the training set, at `ranks`
    error_range: tuple[float, float]  # the least and greatest RMSE of a training scan
    match_range: tuple[float, float] | None  # likewise, its correlation with the mean
    preparation: "Preparation | None"  # None for bare arrays
    people: int  # whose scans trained it; 0 where an old file does not tell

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
        from .file import save_model

        save_model(self, path)
        if self.privacy_warning:
            warnings.warn(self.privacy_warning, stacklevel=2)

    def prepare(self, source: Any, **choices: Any) -> "Cohort":
        """Raw scans, prepared as this model's own were. `choices` are `load_cohort`'s keywords."""
        from ..scans import CHOOSING, LoadOptions, load_steps, warn_about

        if settled := [name for name in choices if name not in CHOOSING]:
            raise InputError(
                f"A model prepares scans as its own were, so it takes no {' or '.join(settled)}. "
                f"It takes {', '.join(CHOOSING)}. For other options, use load_cohort."
            )
        cohort = finish(load_steps(source, LoadOptions(**choices), self.reference))
        warn_about(cohort)
        return cohort

    @property
    def reference(self) -> "Reference":
        """What scans are prepared by."""
        from ..scans import Reference

        if self.preparation is None:
            raise InputError(
                "This model was fitted on bare arrays, so it cannot prepare raw scans. Fit it on a "
                "cohort from load_cohort, or call its reconstruct on arrays."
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
