"""The paper's experiment and its Table 1, as tables."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ..core.baselines import G3D_PCA, PCA
from ..core.ranks import checked_ranks
from ..core.stack import Stack, as_stack
from ..core.validation import Score, learning_curve_scores, leave_one_out_scores
from ..errors import InputError
from ..progress import Steps, finish
from .tables import times

COLUMNS = ["volume", "method", "ranks", "coefficients", "rmse"]


def leave_one_out(volumes: Any, ranks: Sequence[Any]) -> pd.DataFrame:
    """Hold out each subject in turn, for G3D-PCA at each set of `ranks` and for every baseline."""
    return finish(leave_one_out_steps(volumes, ranks))


def learning_curve(volumes: Any, ranks: Sequence[int]) -> pd.DataFrame:
    """Held-out error against the number of `training` scans, for G3D-PCA and PCA."""
    return finish(learning_curve_steps(volumes, ranks))


def leave_one_out_steps(volumes: Any, ranks: Sequence[Any]) -> Steps[pd.DataFrame]:
    stack = _stack(volumes)
    several = np.iterable(ranks) and len(ranks) > 0 and np.iterable(ranks[0])
    rank_sets = [checked_ranks(each, stack.shape) for each in (ranks if several else [ranks])]
    scores = yield from leave_one_out_scores(stack, list(dict.fromkeys(rank_sets)))
    return _table(stack, scores)[COLUMNS]


def learning_curve_steps(volumes: Any, ranks: Sequence[int]) -> Steps[pd.DataFrame]:
    stack = _stack(volumes)
    scores = yield from learning_curve_scores(stack, checked_ranks(ranks, stack.shape))
    return _table(stack, scores)[["training", *COLUMNS]]


def _stack(volumes: Any) -> Stack:
    if hasattr(volumes, "persons") and len(volumes) < 3:
        raise InputError(f"The experiment needs at least 3 scans, but got {len(volumes)}.")
    return as_stack(volumes)


def _table(stack: Stack, scores: list[Score]) -> pd.DataFrame:
    return pd.DataFrame([{"volume": stack.names[each.subject], **vars(each)} for each in scores])


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """One row a model of a leave-one-out table: its error over subjects, and PCA's ÷ that."""
    labelled = table.assign(ranks=[times(ranks) if ranks else "" for ranks in table["ranks"]])
    rows = labelled.groupby(["method", "ranks"], sort=False, as_index=False).agg(
        coefficients=("coefficients", "max"),
        rmse=("rmse", "mean"),
        least=("rmse", "min"),
        greatest=("rmse", "max"),
    )
    rows["pca_ratio"] = rows.loc[rows["method"] == PCA.name, "rmse"].item() / rows["rmse"]
    return rows.sort_values("coefficients", kind="stable", ignore_index=True)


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
