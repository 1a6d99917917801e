"""`fit` and `leave_one_out` at the paper's size, beside pyttb and tensorly."""

import time
import tracemalloc
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pyttb
from common import Rows, on_the_papers_grid, seconds
from tensorly.decomposition import partial_tucker

import g3dpca_napari as g3d
from g3dpca_napari.core.ranks import PAPER_RANKS
from g3dpca_napari.wording import times

SAME_ERROR = 1.001
UNTIL_CONVERGED = [1000]  # pyttb's default limit on sweeps


def rows(data: Path) -> Rows:
    cohort = on_the_papers_grid(data / "heads")
    training = cohort[:17]
    centred = np.stack(training, axis=-1, dtype=float)
    centred = np.asfortranarray(centred - centred.mean(axis=-1, keepdims=True))
    theirs = {}
    for ranks in PAPER_RANKS:
        rmse = g3d.fit(training, ranks).rmse
        ours = seconds(partial(g3d.fit, training, ranks), repeats=7)
        theirs[ranks] = median(
            _timed(_pyttb, centred, ranks, rmse, UNTIL_CONVERGED) for _ in range(3)
        )
        work = f"`fit` at {times(ranks)}, in {ours:.2f} s"
        yield work, "pyttb, stopping by its own rule", theirs[ranks] / ours, "at least 15×"
        # tensorly takes half a minute a fit, so it is timed once.
        peers = {"pyttb": _pyttb} | ({} if ranks != PAPER_RANKS[0] else {"tensorly": _tensorly})
        for name, peer in peers.items():
            least = _timed(peer, centred, ranks, rmse, range(1, 10))
            yield work, f"{name}, stopped as soon as it has our error", least / ours, ""

    ours = seconds(partial(g3d.leave_one_out, cohort, PAPER_RANKS))
    all_folds = len(cohort) * sum(theirs.values())
    yield (
        f"`leave_one_out`, in {ours:.1f} s",
        "18 times those 3 pyttb fits",
        all_folds / ours,
        "at least 25×",
    )

    for scans, target in ((training, "at most 0.6"), (training * 10, "at most 0.1")):
        tracemalloc.start()
        g3d.fit(scans, PAPER_RANKS[-1])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        size = sum(each.nbytes for each in scans)
        yield f"`fit`'s extra memory, {len(scans)} scans", "the data's size", peak / size, target


def _timed(peer, centred: np.ndarray, ranks: tuple[int, ...], rmse: float, limits) -> float:
    """The peer's time at the first limit on sweeps that reaches our error, less its centring."""
    for sweeps in limits:
        start = time.perf_counter()
        core = peer(centred, ranks, sweeps)
        taken = time.perf_counter() - start
        if np.sqrt((np.sum(centred**2) - np.sum(core**2)) / centred.size) <= SAME_ERROR * rmse:
            return taken
    raise AssertionError(f"{peer.__name__} never reached an RMSE of {rmse}")


def _pyttb(centred: np.ndarray, ranks: tuple[int, ...], sweeps: int) -> np.ndarray:
    tensor, full = pyttb.tensor(centred, copy=False), [*ranks, centred.shape[-1]]
    with redirect_stdout(None):
        result, *_ = pyttb.tucker_als(tensor, full, maxiters=sweeps, init="nvecs", printitn=0)
    return result.core.data


def _tensorly(centred: np.ndarray, ranks: tuple[int, ...], sweeps: int) -> np.ndarray:
    return partial_tucker(centred, ranks, modes=[0, 1, 2], n_iter_max=sweeps)[0][0]
