"""The paper's experiment on real scans, beside the paper's own ratios: paper.py DATA"""

import sys
from math import prod
from pathlib import Path

import numpy as np
from common import Rows, on_the_papers_grid

import g3dpca_napari as g3d
from g3dpca_napari.core.ranks import PAPER_RANKS
from g3dpca_napari.model.experiment import summary
from g3dpca_napari.wording import times

PAPERS_RATIOS = (2.56, 3.68, 4.66)


def rows(data: Path) -> Rows:
    for name in ("heads", "brains"):
        cohort = on_the_papers_grid(data / name)
        models = summary(g3d.leave_one_out(cohort, PAPER_RANKS)).set_index(["method", "ranks"])
        for ranks, published in zip(PAPER_RANKS, PAPERS_RATIOS, strict=True):
            ours = models.loc["G3D-PCA", times(ranks)]
            work = f"Held-out RMSE on {name} at {times(ranks)}, {ours['rmse']:.4f}"
            yield work, "PCA's ÷ it", ours["pca_ratio"], f"the paper has {published}"
            yield work, "the DCT's ÷ it", models.loc["DCT", times(ranks)]["rmse"] / ours["rmse"], ""
        training, unseen = cohort[:14], cohort[14:]
        for ranks in PAPER_RANKS:
            best = g3d.best_ranks(training, coefficients=prod(ranks))
            gain = _error(training, ranks, unseen) / _error(training, best, unseen)
            work = f"Unseen {name} at `best_ranks`, {times(best)}"
            yield work, f"the error at {times(ranks)} ÷ it", gain, "above 1"


def _error(training: list[np.ndarray], ranks: tuple[int, ...], unseen: list[np.ndarray]) -> float:
    model = g3d.fit(training, ranks)
    return float(
        np.sqrt(np.mean([np.mean((each - model.reconstruct(each)) ** 2) for each in unseen]))
    )


if __name__ == "__main__":
    from run import main

    main(sys.argv[1], "paper")
