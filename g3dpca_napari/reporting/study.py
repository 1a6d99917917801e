"""The paper's whole experiment on one cohort, and its tables as people read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..core.baselines import G3D_PCA
from ..core.ranks import checked_ranks, first_ranks, paper_ranks
from ..core.refits import worth_sharing
from ..core.tensor import Ranks
from ..core.validation import folds_of
from ..model.experiment import (
    gain_over_dct,
    learning_curve_steps,
    leave_one_out_steps,
    method_sizes,
    summary,
)
from ..progress import Steps
from ..wording import figure, memory

if TYPE_CHECKING:
    from ..scans import Cohort

MOST_ONE_BY_ONE, FOLDS = 30, 20  # people, and the groups that more are held out in
SHARED = "To save time, folds shared sums, so an error can differ slightly from a refit's. "
WARPED = "These scans were warped, so every RMSE leaves out the shape, and is not the paper's."


@dataclass(frozen=True, eq=False)
class Study:
    cohort: Cohort
    rank_sets: list[Ranks]  # the learning curve is at the first
    table: pd.DataFrame
    curve: pd.DataFrame
    folds: int | None = None  # the groups in which people were held out, if not one by one
    shared_sums: bool = False  # whether the folds did, as `core.refits` describes

    @property
    def summary(self) -> pd.DataFrame:
        persons = dict(zip(self.cohort.names, self.cohort.persons, strict=True))
        gains = gain_over_dct(self.table, persons).reset_index().assign(method=G3D_PCA)
        return summary(self.table).merge(gains, "left", ["method", "ranks"])

    @property
    def caveats(self) -> str:
        grouped = f"People were held out in {self.folds} groups. " * bool(self.folds)
        grouped += SHARED * self.shared_sums
        return (grouped + WARPED * self.cohort.deformable).strip()

    def fold_of(self, name: str) -> tuple[int, ...]:
        """The subjects that were held out together with this one."""
        subject = self.cohort.names.index(name)
        return next(each for each in folds_of(self.cohort.persons, self.folds) if subject in each)


def rank_sets_for(cohort: Cohort, ranks: Sequence[int] | None) -> list[Ranks]:
    """The user's ranks and the paper's three sizes."""
    own = first_ranks(cohort.shape, cohort.spacing) if ranks is None else ranks
    return list(
        dict.fromkeys(
            [checked_ranks(own, cohort.shape), *paper_ranks(cohort.shape, cohort.spacing)]
        )
    )


def study_steps(cohort: Cohort, ranks: Sequence[int] | None) -> Steps[Study]:
    rank_sets = rank_sets_for(cohort, ranks)
    folds = FOLDS if len(set(cohort.persons)) > MOST_ONE_BY_ONE else None
    shares = worth_sharing(folds or len(set(cohort.persons)), len(cohort) * prod(cohort.grid.shape))
    table = yield from leave_one_out_steps(cohort, rank_sets, folds, shares)
    curve = yield from learning_curve_steps(cohort, rank_sets[0])
    return Study(cohort, rank_sets, table, curve, folds, shares)


def readable_summary(study: Study) -> pd.DataFrame:
    rows = study.summary
    gains = rows[["gain", "gain_low", "gain_high"]].to_numpy() * 100
    spread = zip(rows["least"], rows["greatest"], strict=True)
    return pd.DataFrame(
        {
            "Model": (rows["method"] + " " + rows["ranks"]).str.strip(),
            "Coefficients": rows["coefficients"].map("{:,}".format),
            "RMSE ± SD": [f"{figure(r.rmse, 3)} ± {figure(r.sd, 2)}" for r in rows.itertuples()],
            "Gain over PCA": [f"{each:.2f}×" if each < 1e4 else "–" for each in rows["pca_ratio"]],
            "Below the DCT (95 % interval)": [
                "{:z.1f} % ({:z.1f} to {:z.1f})".format(*each) if np.isfinite(each).all() else ""
                for each in gains
            ],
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
