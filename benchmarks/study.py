"""Each step of a study in Python, as a command and in the window, on few, many and large scans."""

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
from stalls import opened, stalls

import g3dpca_napari as g3d
from g3dpca_napari.analysis.effect import Question
from g3dpca_napari.core.ranks import first_ranks
from g3dpca_napari.scans import clear_cache
from g3dpca_napari.workspace.deviations import Deviations
from g3dpca_napari.workspace.explore import Explore
from g3dpca_napari.workspace.prediction import Prediction
from g3dpca_napari.workspace.regression import Regression


def rows(data: Path) -> Rows:
    warnings.simplefilter("ignore", UserWarning)
    cohorts = {
        "10 heads": sorted((data / "more-heads").iterdir())[:10],
        "300 hippocampi": _bent_copies(sorted((data / "hippocampi").iterdir()), 300),
        "10 brains at 1 mm": sorted((data / "brains").iterdir())[:10],
    }
    for name, paths in cohorts.items():
        source = _table_of(paths)
        for work, taken in _steps(source):
            yield f"{work}, s", name, taken, ""
        clear_cache()
        for work, (taken, during, at_end) in _in_the_window(source):
            yield f"{work} in the window, s", name, taken, ""
            yield f"{work}: longest stall, ms", name, during, "at most 100"
            yield f"{work}: showing its result, ms", name, at_end, "at most 200"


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


def _table_of(paths: list[Path]) -> Path:
    table = g3d.find_scans(paths)
    ages = np.random.default_rng(0).uniform(20, 80, len(table))
    table = table.assign(person=[f"p{n}" for n in range(len(table))], age=ages)
    table.to_csv(source := Path(tempfile.mkdtemp()) / "scans.csv", index=False)
    return source


def _in_the_window(source: Path) -> list[tuple[str, tuple[float, float, float]]]:
    viewer, dock = opened()
    workspace, found = dock.workspace, []
    works = {
        "Load and warp": partial(workspace.load, source, align="deformable"),
        "Fit": workspace.fit,
        "Modes": workspace.tool(Explore).find_modes,
        "Test age": partial(workspace.tool(Regression).test, Question("age")),
        "Predict": lambda: workspace.tool(Prediction).run("age", workspace.state.ranks),
        "Learn what is usual": partial(workspace.tool(Deviations).switch, True),
    }
    for name, work in works.items():
        found.append((name, stalls(viewer, work)))
        assert not workspace.state.error, workspace.state.error
    viewer.close()
    return found


def _steps(source: Path) -> list[tuple[str, float]]:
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
            subprocess.run, [*line, "-o", source.with_name(name)], check=True, capture_output=True
        )
    return times + [(name, seconds(work)) for name, work in works.items()]
