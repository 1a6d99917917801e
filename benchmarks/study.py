"""Each step of a study in Python and as a command, on few, many and large scans."""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
from common import Rows, seconds
from scipy.ndimage import gaussian_filter, map_coordinates

import g3dpca_napari as g3d
from g3dpca_napari.core.ranks import first_ranks


def rows(data: Path) -> Rows:
    warnings.simplefilter("ignore", UserWarning)
    cohorts = {
        "10 heads": sorted((data / "more-heads").iterdir())[:10],
        "300 hippocampi": _bent_copies(sorted((data / "hippocampi").iterdir()), 300),
        "10 brains at 1 mm": sorted((data / "brains").iterdir())[:10],
    }
    for name, paths in cohorts.items():
        for work, taken in _steps(paths, Path(tempfile.mkdtemp())):
            yield f"{work}, s", name, taken, ""


def _bent_copies(paths: list[Path], count: int) -> list[Path]:
    folder, random = Path(tempfile.mkdtemp()), np.random.default_rng(0)
    for n in range(count):
        image = nibabel.load(paths[n % len(paths)])
        bend = 40 * gaussian_filter(random.normal(size=(3, *image.shape)), (0, 5, 5, 5))
        bent = map_coordinates(
            image.get_fdata(), np.indices(image.shape) + bend, order=1, mode="nearest"
        )
        nibabel.Nifti1Image(bent.astype("f4"), image.affine).to_filename(folder / f"sub-{n:03}.nii")
    return sorted(folder.iterdir())


def _steps(paths: list[Path], out: Path) -> list[tuple[str, float]]:
    table = g3d.find_scans(paths)
    ages = np.random.default_rng(0).uniform(20, 80, len(table))
    table = table.assign(person=[f"p{n}" for n in range(len(table))], age=ages)
    table.to_csv(source := out / "scans.csv", index=False)
    load = partial(g3d.load_cohort, source, align="deformable")
    times, cohort = [("Load and warp", seconds(load))], load()
    ranks = first_ranks(cohort.shape, cohort.spacing)
    model = g3d.fit(cohort, ranks)
    works = {
        "`fit`": partial(g3d.fit, cohort, ranks),
        "`fit` with `norm`": partial(g3d.fit, cohort, ranks, norm=True),
        "`modes`": partial(g3d.modes, model, cohort),
        "`volume_change`": lambda: cohort.volume_change,
        "`regress`": partial(g3d.regress, cohort, "age"),
        "`predict`": partial(g3d.predict, cohort, "age", ranks=ranks),
    }
    for name, *own in (["modes"], ["regress", "--column", "age"], ["predict", "--column", "age"]):
        line = [sys.executable, "-m", "g3dpca_napari", name, source, "--align", "deformable", *own]
        works[f"`g3dpca {name}`, from the cache"] = partial(
            subprocess.run, [*line, "-o", out / name], check=True, capture_output=True
        )
    return times + [(name, seconds(work)) for name, work in works.items()]
