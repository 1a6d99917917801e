"""The report's pictures of scans: a few as they were prepared, and one held out."""

from dataclasses import replace
from math import prod

import numpy as np
from matplotlib.figure import Figure

from ..core.algorithm import sweep_from
from ..core.baselines import DCT, G3D_PCA, PCA, Training
from ..core.basis import Basis
from ..core.inputs import as_stack
from ..core.passes import starting_scatters, subtract_mean
from ..core.pca import subject_gram
from ..core.preview import reconstruct_slice
from ..core.tensor import single
from ..export.display import Display
from ..export.figures import Row, montage
from ..parallel import blas_shared_by
from ..progress import Steps
from ..scans import Cohort
from ..wording import counted, figure, times
from .study import Study

PAPER_SLICES = (7 / 26, 13 / 26, 17 / 26)
RESIDUAL_RMSES = 5  # at which the residual's colours end


def registered(cohort: Cohort, display: Display) -> Figure:
    subjects = np.unique(np.linspace(0, len(cohort) - 1, 3).astype(int)).tolist()
    indices = _slices(cohort)
    rows = [(_wrapped(cohort.names[i]), [cohort[i][:, :, z] for z in indices]) for i in subjects]
    return montage(rows, [f"Slice {z}" for z in indices], cohort.spacing, display, cohort.oriented)


def median_subject(study: Study) -> str:
    """By G3D-PCA's held-out error at the user's ranks."""
    table = study.table
    ours = table[(table["method"] == G3D_PCA) & table["ranks"].isin(study.rank_sets[:1])]
    return str(ours.sort_values("rmse", kind="stable")["volume"].iloc[(len(ours) - 1) // 2])


def reconstructions(study: Study, name: str, display: Display) -> Steps[Figure]:
    """That subject's slices, and below them a row for each model that never saw it."""
    cohort, stack, own = study.cohort, as_stack(study.cohort), study.rank_sets[0]
    shown, indices = cohort.names.index(name), _slices(cohort)
    scores = study.table[study.table["volume"] == name]
    errors = {(each.method, each.ranks): each.rmse for each in scores.itertuples()}

    def label(method: str, ranks: tuple[int, ...] | None, count: int) -> str:
        rmse = figure(errors[method, ranks], 3)
        return f"{method} {times(ranks or ())}\n{counted(count, 'coefficient')}\nRMSE {rmse}"

    original = [cohort[shown][:, :, z] for z in indices]
    rows: list[Row] = [("Original", original)]
    with blas_shared_by(stack.workers):
        others = sorted(set(range(len(cohort))) - set(study.fold_of(name)))
        centred = yield from subtract_mean(stack, others)
        training = Training(centred, (yield from subject_gram(centred)))
        for each in (PCA, DCT):
            title = label(
                each.name, own if each.has_ranks else None, each.coefficients(training, own)
            )
            rows.append((title, [each.slice(training, own, shown, 2, z) for z in indices]))
        start, rebuilt = (yield from starting_scatters(centred)), {}
        for ranks in sorted(study.rank_sets, key=prod):
            basis = Basis(
                centred.mean, single((yield from sweep_from(start, ranks)).factors), ranks
            )
            rebuilt[ranks] = [reconstruct_slice(basis, cohort[shown], 2, z) for z in indices]
            rows.append((label(G3D_PCA, ranks, prod(ranks)), rebuilt[ranks]))
    limit = float(f"{RESIDUAL_RMSES * errors[G3D_PCA, own]:.1g}") or 1
    residual = f"Residual at {times(own)}\nblue −{limit:g}, orange +{limit:g}"
    rows.append((residual, list(np.subtract(original, rebuilt[own]))))
    titles, display = [f"Slice {z}" for z in indices], replace(display, difference=(-limit, limit))
    return montage(rows, titles, cohort.spacing, display, cohort.oriented, [residual])


def _wrapped(name: str) -> str:
    return "\n".join(name[start : start + 22] for start in range(0, len(name), 22))


def _slices(cohort: Cohort) -> list[int]:
    """The paper's three slices, at the same shares of the extent that the subject fills."""
    volume = cohort[0]
    filled = np.flatnonzero(volume.max(axis=(0, 1)) > volume.mean())
    first, last = filled[[0, -1]] if filled.size else (0, volume.shape[2] - 1)
    return sorted({round(first + share * (last - first)) for share in PAPER_SLICES})
