"""A cohort larger than memory: its peak memory, and how much sooner it opens a second time."""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil

import g3dpca_napari as g3d
from g3dpca_napari.model.outputs import write_volume
from g3dpca_napari.parallel import map_in_threads
from g3dpca_napari.scans import Grid, Transform, resample

RANKS = (50, 50, 50)


def rows(data: Path, count: int = 157) -> Iterator[tuple[str, str, float, str]]:
    """Yield (work, beside, ratio or figure, target). It needs 70 MB of disk a scan.

    The scans and the cache go into the system's temporary folder, which TMPDIR can move.
    """
    brains = sorted((data / "brains").iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        scans = Path(scratch, "scans")
        list(map_in_threads(partial(_write_moved, brains, scans), range(count)))
        # A process of its own, so that the memory is this work's alone.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            peak, first, second = pool.submit(_measure, scans, Path(scratch, "cache")).result()
    work = f"Load, fit and browse {count} brains"
    yield work, "The process's own memory, in GB", peak / 1e9, "under 2"
    yield f"Open {count} brains a second time", "The first opening", second / first, "under 0.1"


def _write_moved(brains: list[Path], folder: Path, number: int) -> None:
    """One of the brains, after a random similarity transform."""
    volume = g3d.read_volume(brains[number % len(brains)])
    grid, rng = Grid.of(volume), np.random.default_rng(number)
    turn = np.radians(rng.uniform(-6, 6, 3))
    move = Transform.of(rng.uniform(-6, 6, 3), turn, rng.uniform(0.97, 1.05))
    moved = resample(volume.data, grid, grid, move.about(grid.centre))
    write_volume(folder / f"sub-{number:03}_T1w.nii.gz", moved, volume.affine, oriented=True)


def _measure(scans: Path, cache: Path) -> tuple[int, float, float]:
    """The peak memory in bytes, and the seconds of the first and the second opening."""
    os.environ["G3DPCA_CACHE"] = str(cache)
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.01):
            peak = max(peak, psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        cohort = g3d.load_cohort(scans)
        seconds.append(time.perf_counter() - start)
    model = g3d.fit(cohort, RANKS)
    for volume in cohort:
        model.reconstruct(volume)
    done.set()
    return peak, *seconds


if __name__ == "__main__":
    for row in rows(Path(sys.argv[1]), *map(int, sys.argv[2:])):
        print(*row, sep="\t")
