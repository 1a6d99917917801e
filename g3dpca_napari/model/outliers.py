"""Whether a scan is far outside the range of those that a model was trained on.

A scan of another contrast, or one that is badly aligned, still reconstructs plausibly.
"""

import numpy as np

from .. import scans
from .model import Model

FAR_ERROR = 2.5  # times the training scans' greatest RMSE
NEGLIGIBLE_ERROR = 0.1  # of the mean's standard deviation; near full rank, ratios mean nothing


def match_to(volume: np.ndarray, mean: np.ndarray) -> float:
    """The correlation of two volumes on one grid, from an even sample of their voxels."""
    return scans.correlation(scans.subsample(np.asarray(volume)), scans.subsample(mean))


def outlier_flags(model: Model, rmse: float, match: float, spread: float) -> list[str]:
    """The reasons to doubt a scan. `spread` is the standard deviation of the model's mean."""
    flags = []
    subjects = max(2, model.preparation.subjects if model.preparation else 2)
    if model.match_range is not None:
        least, greatest = model.match_range
        if least > 0 and scans.is_far_below(match, _unseen_match(least, subjects)):
            flags.append(
                f"It may be of another contrast or badly aligned: its match to the mean is "
                f"{match:.2f}, and the training scans had {least:.2f} to {greatest:.2f}."
            )
    least, greatest = model.error_range
    unseen = greatest * (subjects + 1) / (subjects - 1)
    if rmse > max(FAR_ERROR * unseen, NEGLIGIBLE_ERROR * spread):
        flags.append(
            f"Its RMSE is {rmse:.3g}, and the training scans had {least:.3g} to {greatest:.3g}."
        )
    return flags


def _unseen_match(match: float, subjects: int) -> float:
    """What a training scan's match would be if the mean did not hold that scan itself."""
    between_scans = (subjects * match**2 - 1) / (subjects - 1)
    return between_scans / match
