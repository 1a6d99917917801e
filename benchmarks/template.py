"""The average template beside the first scan as the template, on cohorts that have labels."""

import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
from common import Rows

import g3dpca_napari as g3d
from g3dpca_napari.core.ranks import first_ranks

PAIRED = 12  # scans whose labels are compared, each with each
LEAST_LABEL = 100  # voxels


def rows(data: Path) -> Rows:
    warnings.simplefilter("ignore", UserWarning)
    for name in ("heads", "hippocampi", "ct"):
        paths = sorted((data / name).iterdir())
        for template, beside in (("average", "The average"), (0, "The first scan")):
            cohort = g3d.load_cohort(paths, template=template, keep_flagged=True)
            labels = [
                cohort.carry(n, data / f"{name}-labels" / path.name, labels=True)
                for n, path in enumerate(paths[:PAIRED])
            ]
            overlap = np.mean([dice(*pair) for pair in combinations(labels, 2)])
            yield f"Dice between the labels of {name}", beside, float(overlap), ""
            model = g3d.fit(cohort, first_ranks(cohort.shape, cohort.spacing))
            errors = _errors(model, cohort)
            yield (
                f"Greatest RMSE of {name} ÷ the median",
                beside,
                max(errors) / np.median(errors),
                "",
            )
            again = _errors(model, model.prepare(paths, keep_flagged=True))
            change = 100 * np.abs(again / errors - 1).max()
            yield f"RMSE of {name} prepared again, worst change in %", beside, change, "under 2"


def _errors(model: g3d.Model, cohort: g3d.Cohort) -> np.ndarray:
    return np.sqrt([np.mean((each - model.reconstruct(each)) ** 2) for each in cohort])


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """The mean over the labels that both have."""
    first, second = first.astype(int), second.astype(int)
    count = max(first.max(), second.max()) + 1
    parts = (first.ravel(), second.ravel(), first[first == second])
    ones, others, both = (np.bincount(each, minlength=count)[1:] for each in parts)
    large = np.minimum(ones, others) >= LEAST_LABEL
    return float(np.mean(2 * both[large] / (ones + others)[large]))
