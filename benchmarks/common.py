"""What the benchmarks share."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import g3dpca_napari as g3d
from g3dpca_napari.core.ranks import PAPER_SHAPE

Rows = Iterator[tuple[str, str, float, str]]  # work, beside, ratio or figure, target


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def on_the_papers_grid(folder: Path) -> "g3d.Cohort":
    return g3d.load_cohort(
        sorted(folder.iterdir())[:18], shape=PAPER_SHAPE, spacing=(1.25, 1.25, 4), template=0
    )
