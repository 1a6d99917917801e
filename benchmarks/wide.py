"""Fitting and reading on inputs that nothing was tuned to, in seconds, and how its time grows."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
from common import Rows, seconds
from scipy.ndimage import gaussian_filter

import g3dpca_napari as g3d
from g3dpca_napari.core.ranks import first_ranks
from g3dpca_napari.progress import finish
from g3dpca_napari.scans import discover
from g3dpca_napari.wording import times

STACKS = [
    (3, 32, 32, 32),
    (30, 32, 32, 32),
    (300, 32, 32, 32),
    (30, 512, 512, 3),
    (3, 512, 512, 300),
]


def rows(data: Path) -> Rows:
    warnings.simplefilter("ignore", UserWarning)
    scratch = Path(tempfile.mkdtemp())
    for count, *shape in STACKS:
        yield from _arrays(count, tuple(shape), scratch)
    yield from _files(data, scratch)


def _volumes(count: int, shape: tuple[int, ...]) -> list[np.ndarray]:
    """Smooth noise that fills the grid, so that no margin can be skipped."""
    random = np.random.default_rng(0)
    return [
        gaussian_filter(random.standard_normal(shape, np.float32), 1).T.copy().T
        for _ in range(count)
    ]


def _arrays(count: int, shape: tuple[int, ...], scratch: Path) -> Rows:
    volumes, ranks = _volumes(count, shape), first_ranks(shape, (1, 1, 1))
    model, path = g3d.fit(volumes, ranks), scratch / "model.g3dpca"
    works = {
        "`fit`, rank 1": partial(g3d.fit, volumes, (1, 1, 1)),
        f"`fit`, {times(ranks)}": partial(g3d.fit, volumes, ranks),
        "`fit`, full rank": partial(g3d.fit, volumes, shape),
        "`best_ranks`": partial(g3d.best_ranks, volumes, coefficients=model.coefficients),
        "`leave_one_out`": partial(g3d.leave_one_out, volumes, [ranks]),
        "`leave_one_out`, 20 groups": partial(g3d.leave_one_out, volumes, [ranks], folds=20),
        "`learning_curve`": partial(g3d.learning_curve, volumes, ranks),
        "`save`": partial(model.save, path),
        "`load_model`": partial(g3d.load_model, path),
    }
    for name, work in works.items():
        yield f"{name}, s", f"{count} of {times(shape)}", seconds(work), ""


def _files(data: Path, scratch: Path) -> Rows:
    for folder in sorted(each for each in (data / "formats").iterdir() if each.is_dir()):
        readings = [each for path in folder.iterdir() if (each := _reading(path))]
        yield "`read_volume`, slowest file, s", folder.name, max(readings), ""
    image = nibabel.Nifti1Image(np.ones((8, 8, 8), np.float32), np.eye(4))
    for subjects in (20, 200):
        tree = scratch / f"tree-{subjects}"
        for n in range(subjects):
            (anat := tree / f"sub-{n}" / "anat").mkdir(parents=True)
            image.to_filename(anat / f"sub-{n}_T1w.nii.gz")
            for other in range(49):
                (anat / f"sub-{n}_note-{other}.json").write_text("{}")
        taken = seconds(lambda tree=tree: finish(discover(tree)))
        yield "Discovery, s", f"{50 * subjects:,} files", taken, ""


def _reading(path: Path) -> float | None:
    try:
        g3d.read_volume(path, index=0)
    except g3d.InputError:
        return None
    return seconds(partial(g3d.read_volume, path, index=0))
