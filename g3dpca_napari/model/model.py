"""A fitted basis, with how its scans were prepared and how well it fitted them."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..core.basis import Basis

if TYPE_CHECKING:
    from ..scans.preparation import Preparation


@dataclass(frozen=True, eq=False, repr=False)
class Model(Basis):
    """An immutable G3D-PCA model. Make one with `fit` or `load_model`."""

    rmse: float  # over the training set, at `ranks`
    error_range: tuple[float, float]  # the least and greatest RMSE of a training scan
    match_range: tuple[float, float] | None  # likewise, its correlation with the mean
    preparation: "Preparation | None"  # None for bare arrays

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.g3dpca` file, whole or not at all."""
        from .file import save_model

        save_model(self, path)

    def __repr__(self) -> str:
        return f"Model(shape={self.shape}, ranks={self.ranks}, rmse={self.rmse:.4g})"
