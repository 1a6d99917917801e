"""The paper's whole experiment on one cohort, and its tables as people read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ..core.ranks import checked_ranks, first_ranks, paper_ranks
from ..core.tensor import Ranks
from ..model.experiment import learning_curve_steps, leave_one_out_steps, method_sizes, summary
from ..progress import Steps
from .words import figure, memory

if TYPE_CHECKING:
    from ..scans import Cohort


@dataclass(frozen=True, eq=False)
class Study:
    cohort: "Cohort"
    rank_sets: list[Ranks]  # the learning curve is at the first
    table: pd.DataFrame
    curve: pd.DataFrame


def rank_sets_for(cohort: "Cohort", ranks: Sequence[int] | None) -> list[Ranks]:
    """The user's ranks and the paper's three sizes."""
    own = first_ranks(cohort.shape, cohort.spacing) if ranks is None else ranks
    return list(
        dict.fromkeys(
            [checked_ranks(own, cohort.shape), *paper_ranks(cohort.shape, cohort.spacing)]
        )
    )


def study_steps(cohort: "Cohort", ranks: Sequence[int] | None) -> Steps[Study]:
    rank_sets = rank_sets_for(cohort, ranks)
    table = yield from leave_one_out_steps(cohort, rank_sets)
    curve = yield from learning_curve_steps(cohort, rank_sets[0])
    return Study(cohort, rank_sets, table, curve)


def readable_summary(table: pd.DataFrame) -> pd.DataFrame:
    rows = summary(table)
    spread = zip(rows["least"], rows["greatest"], strict=True)
    return pd.DataFrame(
        {
            "Model": (rows["method"] + " " + rows["ranks"]).str.strip(),
            "Coefficients": rows["coefficients"].map("{:,}".format),
            "RMSE": [figure(each, 3) for each in rows["rmse"]],
            "Gain over PCA": [f"{each:.2f}×" if each < 1e4 else "–" for each in rows["pca_ratio"]],
            "Range": [f"{figure(low, 3)} – {figure(high, 3)}" for low, high in spread],
        }
    )


def readable_sizes(shape: Sequence[int], training: int) -> pd.DataFrame:
    rows = method_sizes(shape, training)
    return pd.DataFrame(
        {
            "Method": rows["method"],
            "Memory": rows["bytes"].map(memory),
            "Most bases": rows["most_bases"].map("{:,}".format),
            "Matrix": rows["matrix"],
        }
    )
