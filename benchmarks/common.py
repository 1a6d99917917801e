"""What the benchmarks share."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import nibabel
import numpy as np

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


def on_the_papers_grid(folder: Path) -> g3d.Cohort:
    return g3d.load_cohort(
        sorted(folder.iterdir())[:18], shape=PAPER_SHAPE, spacing=(1.25, 1.25, 4), template=0
    )


def ants(
    transform: str, fixed: Path, moving: Path, labels: Path | None = None
) -> tuple[float, np.ndarray]:
    """ANTsPy's seconds, and the moving scan, or else its labels, on the fixed scan's grid."""
    carried = (labels, "nearestNeighbor") if labels else (moving, "linear")
    script = Path(__file__).with_name("ants_peer.py")
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result.nii")
        line = ["uv", "run", "-q", "--no-config", "--script", script, transform, fixed, moving]
        taken = subprocess.check_output([*line, *carried, result])
        return float(taken), nibabel.load(result, mmap=False).get_fdata()


def sixty_heads(data: Path) -> list[Path]:
    return sorted([*(data / "heads").iterdir(), *(data / "more-heads").iterdir()])
