"""Deformable alignment beside Greedy and ANTsPy's SyN, all to one scan after our similarity."""

import os
import tempfile
import warnings
from itertools import combinations
from pathlib import Path
from statistics import median
from unittest.mock import patch

import nibabel
import numpy as np
from common import Rows, ants, seconds
from template import dice

import g3dpca_napari as g3d
from g3dpca_napari.core.ranks import first_ranks

PAIRS = {"heads": 4, "hippocampi": 10, "ct": 4}  # ANTs takes many seconds for each
TIMED = 13  # heads
REMADE = 4  # folds for which the template is made again
GREEDY = "-m NCC 2x2x2 -n 50x25x8 -s 2.0vox 0.5vox -e 1.0"


def rows(data: Path) -> Rows:
    warnings.simplefilter("ignore", UserWarning)
    for name, count in PAIRS.items():
        paths = sorted((data / name).iterdir())
        yield from _beside_peers(data, name, paths, count)
        yield from _on_the_average(data, name, paths)


def _load(paths: list[Path], align: str, **options: object) -> g3d.Cohort:
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, G3DPCA_CACHE=cache):
        return g3d.load_cohort(paths, align=align, keep_flagged=True, **options)


def _labels(cohort: g3d.Cohort, folder: Path, paths: list[Path]) -> list[np.ndarray]:
    return [cohort.carry(n, folder / each.name, labels=True) for n, each in enumerate(paths)]


def _beside_peers(data: Path, name: str, paths: list[Path], count: int) -> Rows:
    whole = g3d.load_cohort(paths, keep_flagged=True)
    covers = np.array([each.coverage for each in whole.placements])
    paths = paths[int(np.argmax(covers >= np.median(covers))) :]  # a template that is not short
    some, folder = paths[: count + 1], data / f"{name}-labels"
    placed, warped = (_load(some, align, template=0) for align in ("similarity", "deformable"))
    (fixed, *before), (_, *after) = (_labels(each, folder, some) for each in (placed, warped))
    ours = float(np.mean([dice(fixed, each) for each in after]))
    yield f"Dice on {name}", "", ours, ""
    gain = ours - float(np.mean([dice(fixed, each) for each in before]))
    yield f"Dice on {name}, ours minus theirs", "Similarity alone", gain, "above 0"
    times = {}
    for peer, align in {"Greedy": _greedy, "ANTsPy SyN": _ants}.items():
        if name == "heads" or peer != "Greedy":
            results = [align(placed, n, each) for n, each in enumerate(before, 1)]
            times[peer] = np.mean([each[0] for each in results])
            gain = ours - float(np.mean([dice(fixed, each[1]) for each in results]))
            yield f"Dice on {name}, ours minus theirs", peer, gain, "at least -0.01"
    if name == "heads":
        step = median(
            seconds(lambda: _load(paths[:TIMED], "deformable", template=0))
            - seconds(lambda: _load(paths[:TIMED], "similarity", template=0))
            for _ in range(3)
        ) / (TIMED - 1)
        yield "A head's deformable step, seconds", "", step, ""
        for peer, target in {"Greedy": "at least 4×", "ANTsPy SyN": "at least 12×"}.items():
            yield "A head's deformable step", peer, times[peer] / step, target


def _on_the_average(data: Path, name: str, paths: list[Path]) -> Rows:
    seen = paths[::2]
    cohort = _load(seen, "deformable")
    labels = _labels(cohort, data / f"{name}-labels", seen)
    between = float(np.mean([dice(*pair) for pair in combinations(labels[:10], 2)]))
    yield f"Dice between {name} on their average", "", between, ""
    folded = np.mean([_folded(cohort, n, each > 0) for n, each in enumerate(labels)])
    yield f"Labelled voxels of {name} that fold, %", "", 100 * float(folded), "under 0.01"
    ranks = first_ranks(cohort.shape, cohort.spacing)
    table = g3d.leave_one_out(cohort, [ranks]).query("method == 'G3D-PCA'")
    tried, errors = np.linspace(0, len(seen) - 1, REMADE).astype(int).tolist(), []
    for n in tried:
        model = g3d.fit(_load(seen[:n] + seen[n + 1 :], "deformable"), ranks)
        (new,) = model.prepare(seen[n], keep_flagged=True)
        errors.append(np.sqrt(np.mean((new - model.reconstruct(new)) ** 2)))
    ratio = table.rmse.iloc[tried].mean() / np.mean(errors)
    yield f"Held-out RMSE of {name}", "The same scans, unseen by the template", ratio, "0.9 to 1.1"


def _folded(cohort: g3d.Cohort, subject: int, organ: np.ndarray) -> float:
    in_voxels = np.tensordot(np.linalg.inv(cohort.affine[:3, :3]), cohort.displacement(subject), 1)
    slopes = [[each[organ] for each in np.gradient(part)] for part in in_voxels]
    return float(np.mean(np.linalg.det(np.eye(3) + np.moveaxis(slopes, 2, 0)) <= 0))


def _greedy(cohort: g3d.Cohort, subject: int, labels: np.ndarray) -> tuple[float, np.ndarray]:
    import SimpleITK as sitk
    from picsl_greedy import Greedy3D

    images = [sitk.GetImageFromArray(each.T) for each in (cohort[0], cohort[subject], labels)]
    for image in images:
        image.SetSpacing(cohort.spacing)
    greedy = Greedy3D()
    fixed, moving, carried = images
    command = f"-i fixed moving {GREEDY} -o warp -V 0"
    taken = seconds(lambda: greedy.execute(command, fixed=fixed, moving=moving, warp=None))
    greedy.execute("-rf fixed -ri NN -rm labels result -r warp -V 0", labels=carried, result=None)
    return taken, sitk.GetArrayFromImage(greedy["result"]).T


def _ants(cohort: g3d.Cohort, subject: int, labels: np.ndarray) -> tuple[float, np.ndarray]:
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{name}.nii") for name in ("fixed", "moving", "labels")]
        for path, each in zip(paths, (cohort[0], cohort[subject], labels), strict=True):
            nibabel.Nifti1Image(each.astype("f4"), np.diag([*cohort.spacing, 1])).to_filename(path)
        return ants("SyN", *paths)
