"""Reading, registering and resampling a scan, beside ANTsPy's similarity registration."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import nibabel
import numpy as np
from common import ants

import g3dpca_napari as g3d

# ANTs takes about a minute a brain, so it gets only the first few scans of each cohort.
COHORTS = {"heads": (5, "at least 15×"), "brains": (2, "at least 50×")}


def rows(data: Path) -> Iterator[tuple[str, str, float, str]]:
    """Yield (work, beside, ratio or figure, target)."""
    for name, (count, target) in COHORTS.items():
        paths = sorted((data / name).iterdir())
        our_time, ours = _ours(paths, count)
        their_time, theirs = _ants(paths[: count + 1])
        work = f"Read, register and resample, a scan of {name}"
        yield work, "ANTsPy Similarity", their_time / our_time, target
        gain = float(np.min(np.subtract(ours, theirs)))
        yield (
            f"Correlation on {name}, worst difference",
            "ANTsPy Similarity",
            gain,
            "at least -0.01",
        )


def _ours(paths: list[Path], count: int) -> tuple[float, list[float]]:
    """Seconds a scan with the defaults and an empty cache, and the first scans' correlations."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, G3DPCA_CACHE=cache):
        start = time.perf_counter()
        g3d.load_cohort(paths)
        seconds = (time.perf_counter() - start) / len(paths)
        cohort = g3d.load_cohort(paths, template=0)  # as ANTs has it
        return seconds, [_correlation(cohort[0], each) for each in cohort[1 : count + 1]]


def _ants(paths: list[Path]) -> tuple[float, list[float]]:
    fixed = nibabel.load(paths[0]).get_fdata()
    results = [ants("Similarity", paths[0], each) for each in paths[1:]]
    seconds = float(np.mean([taken for taken, _ in results]))
    return seconds, [_correlation(fixed, moved) for _, moved in results]


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first.ravel(), second.ravel())[0, 1])
