"""Whole commands and a first fit in the window, beside release 0.2.0 from this clone's history."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import warnings
from functools import partial
from pathlib import Path
from statistics import median

from common import Rows, seconds, sixty_heads

import g3dpca_napari as g3d
from g3dpca_napari.progress import finish
from g3dpca_napari.reporting.study import study_steps

ROOT, RELEASE, BESIDE = Path(__file__).parents[1], "2d60580", "Release 0.2.0"
OUT = "{out}"  # stands for each release's own folder


def rows(data: Path) -> Rows:
    warnings.simplefilter("ignore", UserWarning)
    old, brains = Path(tempfile.mkdtemp()), data / "brains"
    with tarfile.open(
        fileobj=io.BytesIO(subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT))
    ) as tar:
        tar.extractall(old)
    folders = {code: Path(tempfile.mkdtemp()) for code in (ROOT, old)}

    def both(*arguments: object) -> list[float]:
        return [
            _command(code, out / "cache", *(str(each).replace(OUT, str(out)) for each in arguments))
            for code, out in folders.items()
        ]

    both("fit", brains, "-o", f"{OUT}/model")
    applying = "apply", f"{OUT}/model", brains, "-o", f"{OUT}/results", "--overwrite"
    times = {
        "apply": map(median, zip(*(both(*applying) for _ in range(3)), strict=True)),
        "report": both("report", brains, "-o", f"{OUT}/report.html"),
    }
    for name, (ours, theirs) in times.items():
        yield f"`g3dpca {name}` on brains, in {ours:.0f} s", BESIDE, theirs / ours, "at least 2×"
    sizes = [
        sum(each.stat().st_size for each in (out / "results").glob("*.nii.gz"))
        for out in folders.values()
    ]
    yield (
        f"What `apply` writes, {sizes[0] / 1e6:.0f} MB",
        BESIDE,
        sizes[0] / sizes[1],
        "at most 0.5",
    )

    pairs = [[_first_fit_stall(code, data / "heads") for code in (ROOT, old)] for _ in range(5)]
    ours, theirs = map(median, zip(*pairs, strict=True))
    yield "The stall at a first fit, ms", f"{BESIDE}, {theirs:.0f} ms", ours, "at most 200"

    cohort = g3d.load_cohort(sixty_heads(data))
    for count in (15, 31, 60):
        taken = seconds(lambda n=count: finish(study_steps(cohort[list(range(n))], None)))
        yield f"The dock's experiment on {count} heads, s", "", taken, "linear beyond 30"


def _first_fit_stall(code: Path, scans: Path) -> float:
    line = [sys.executable, ROOT / "benchmarks" / "first_fit.py", scans]
    own = os.environ | {"G3DPCA_CACHE": f"{os.environ['G3DPCA_CACHE']}-{code.name}"}
    return float(subprocess.check_output(line, cwd=code, env=own))


def _command(code: Path, cache: Path, *arguments: object) -> float:
    """`python -m` takes the package from the folder that it starts in."""
    line = [sys.executable, "-m", "g3dpca_napari", *arguments]
    own = os.environ | {"G3DPCA_CACHE": str(cache)}
    return seconds(
        partial(subprocess.run, line, cwd=code, env=own, check=True, capture_output=True)
    )
