"""The paper's experiment and its Table 1, as tables."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ..core.baselines import DCT, G3D_PCA, PCA
from ..core.inputs import as_stack
from ..core.ranks import checked_ranks
from ..core.stack import Stack
from ..core.validation import Score, learning_curve_scores, leave_one_out_scores
from ..errors import InputError
from ..progress import Steps, finish
from ..wording import times

COLUMNS = ["volume", "method", "ranks", "coefficients", "rmse"]


def leave_one_out(volumes: Any, ranks: Sequence[Any], *, folds: int | None = None) -> pd.DataFrame:
    """Hold out each person in turn, and measure G3D-PCA and every baseline on their scans.

    After deformable alignment the errors leave out the shape, and are not the paper's.

    Args:
        volumes: A cohort, an (M, x, y, z) array or a list of arrays.
        ranks: One set of ranks, or a list of them.
        folds: Hold people out in this many groups, so that the time grows only with their number.

    Returns:
        A row a scan and model: `volume`, `method`, `ranks`, `coefficients` and `rmse`.

    Example:
        >>> errors = g3d.leave_one_out(cohort, (10, 12, 9), folds=3)
        >>> errors.groupby("method").rmse.mean().idxmin()
        'G3D-PCA'
    """
    return finish(leave_one_out_steps(volumes, ranks, folds))


def learning_curve(volumes: Any, ranks: Sequence[int]) -> pd.DataFrame:
    """Measure the held-out error of G3D-PCA and PCA as the training set grows.

    Args:
        volumes: A cohort, an (M, x, y, z) array or a list of arrays.
        ranks: How many bases to keep along each axis.

    Returns:
        The columns of `leave_one_out`, and the number of `training` scans.

    Example:
        >>> int(g3d.learning_curve(cohort, (10, 12, 9)).training.min())
        2
    """
    return finish(learning_curve_steps(volumes, ranks))


def leave_one_out_steps(
    volumes: Any, ranks: Sequence[Any], folds: int | None = None, shares: bool = False
) -> Steps[pd.DataFrame]:
    stack = _stack(volumes)
    several = np.iterable(ranks) and len(ranks) > 0 and np.iterable(ranks[0])
    rank_sets = [checked_ranks(each, stack.shape) for each in (ranks if several else [ranks])]
    scores = yield from leave_one_out_scores(stack, list(dict.fromkeys(rank_sets)), folds, shares)
    return score_table(stack.names, scores)[COLUMNS]


def learning_curve_steps(volumes: Any, ranks: Sequence[int]) -> Steps[pd.DataFrame]:
    stack = _stack(volumes)
    scores = yield from learning_curve_scores(stack, checked_ranks(ranks, stack.shape))
    return score_table(stack.names, scores)[["training", *COLUMNS]]


def _stack(volumes: Any) -> Stack:
    if hasattr(volumes, "persons") and len(volumes) < 3:
        raise InputError(f"The experiment needs at least 3 scans, but got {len(volumes)}.")
    return as_stack(volumes)


def score_table(names: Sequence[Any], scores: Sequence[Score]) -> pd.DataFrame:
    return pd.DataFrame([{"volume": names[each.subject], **vars(each)} for each in scores])


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """One row a model of a leave-one-out table: its error over subjects, and PCA's ÷ that."""
    labelled = table.assign(ranks=[times(ranks) if ranks else "" for ranks in table["ranks"]])
    rows = labelled.groupby(["method", "ranks"], sort=False, as_index=False).agg(
        coefficients=("coefficients", "max"),
        rmse=("rmse", "mean"),
        sd=("rmse", "std"),
        least=("rmse", "min"),
        greatest=("rmse", "max"),
    )
    rows["pca_ratio"] = rows.loc[rows["method"] == PCA.name, "rmse"].item() / rows["rmse"]
    return rows.sort_values("coefficients", kind="stable", ignore_index=True)


def gain_over_dct(table: pd.DataFrame, persons: Mapping[Any, Any]) -> pd.DataFrame:
    """By ranks, the share of the DCT's error that G3D-PCA saves, with a 95 % interval.

    Each person's two errors are paired, and the interval is Student's over people.
    """
    from scipy.special import stdtrit

    rows = table[table["ranks"].notna()]
    rows = rows.assign(ranks=rows["ranks"].map(times), person=rows["volume"].map(persons))
    errors = rows.pivot_table("rmse", ["ranks", "person"], "method")
    gains = (1 - errors[G3D_PCA] / errors[DCT.name]).groupby("ranks")
    gain, reach = gains.mean(), gains.sem() * stdtrit(gains.size() - 1, 0.975)
    return pd.DataFrame({"gain": gain, "gain_low": gain - reach, "gain_high": gain + reach})


def method_sizes(shape: Sequence[int], training: int) -> pd.DataFrame:
    """The paper's Table 1: what each method must diagonalise, and how many bases it can give."""
    voxels = prod(shape)
    methods = [
        ("PCA, first way", [voxels], voxels),
        ("PCA, second way", [training], training - 1),
        (G3D_PCA, list(shape), voxels),
    ]
    return pd.DataFrame(
        {
            "method": method,
            "matrix": ", ".join(f"{side:,}²" for side in sides),
            "bytes": sum(4 * side**2 for side in sides),
            "most_bases": most,
        }
        for method, sides, most in methods
    )
