"""G3D-PCA as a scikit-learn transformer. It needs the `sklearn` extra."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted

from ..core.tensor import energy
from ..errors import InputError
from .fitting import fit


class G3DPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """From (M, x, y, z) volumes to M rows of coefficients, and back.

    Args:
        ranks: How many bases to keep along each axis.

    Example:
        >>> g3d.G3DPCA(ranks=(4, 4, 4)).fit_transform(cohort).shape
        (18, 64)
    """

    def __init__(self, ranks: Sequence[int] = (8, 8, 8)) -> None:
        self.ranks = ranks

    def fit(self, X: Any, y: Any = None) -> Self:
        self.model_ = fit(X, self.ranks)
        self.n_features_in_ = self.model_.shape[0]  # the second axis of X, as scikit-learn counts
        self._n_features_out = self.model_.coefficients
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return _like(X, [self.model_.transform(volume).ravel() for volume in X])

    def inverse_transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        rows, model = np.asarray(X), self.model_
        if rows.shape[1:] != (model.coefficients,):
            raise InputError(
                f"Expected rows of {model.coefficients} coefficients, but got shape {rows.shape}."
            )
        return _like(rows, [model.inverse_transform(row.reshape(model.ranks)) for row in rows])

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the RMSE of the reconstructions, so that higher is better."""
        check_is_fitted(self)
        errors = [energy(volume - self.model_.reconstruct(volume)) for volume in X]
        return -float(np.sqrt(np.mean(errors) / self.model_.mean.size))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32", "float64"])
        return tags


def _like(given: Any, results: list[np.ndarray]) -> np.ndarray:
    """In float64 for float64, and otherwise in float32, in which all is computed."""
    is_double = np.asarray(next(iter(given))).dtype == np.float64
    return np.stack(results, dtype=np.float64 if is_double else np.float32)
