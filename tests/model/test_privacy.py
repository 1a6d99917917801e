"""No scan can be had back from a model file, however the model was made."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from driving import Driven
from nibabel.processing import resample_from_to
from preparing.phantoms import heads, save, with_data
from scipy.ndimage import gaussian_filter

import g3dpca_napari as g3d
from g3dpca_napari.workspace.outputs import Outputs

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RANKS = (6, 6, 6)
BOX = ((-35, -50, -30), (45, 40, 25))
PREPARATIONS = [
    {},
    {"template": "s7"},
    {"align": "deformable"},
    {"align": "deformable", "region": BOX, "template": "average"},
    {"shape": (24, 30, 20)},
    {"region": BOX, "template": "s7"},
    {"region": BOX, "template": "average"},
    {"region": {"s7": np.pad(np.ones((20, 26, 16)), ((8, 8), (9, 9), (8, 8)))}},
]


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """Each head has a fine pattern of its own, by which it could be known. Some are short."""
    scans = []
    for n, scan in enumerate(heads(8)):
        own = gaussian_filter(np.random.default_rng(n).normal(size=scan.data.shape), 0.8)
        scan = with_data(scan, (scan.data * (1 + 0.6 * own))[:, :, : 22 if n < 3 else None])
        scans.append(scan)
    return save(scans, tmp_path_factory.mktemp("marked"))


def recoverable(file, cohort, name):
    """How well the best blend of the file's images gives what sets this subject apart."""
    with np.load(file) as entries:
        grid = entries["mean"].shape, entries["preparation_affine"]
        images = [entries["mean"]] + [
            resample_from_to(
                nib.Nifti1Image(entries[key], entries[f"{key}_affine"]), grid, 1
            ).dataobj
            for key in entries
            if key != "mean" and entries[key].ndim == 3 and entries[key].dtype.kind == "f"
        ]
    others = np.mean([cohort.prepared(each) for each in cohort.names if each != name], axis=0)
    inner = np.pad(np.ones(np.subtract(others.shape, 4), bool), 2) & (others > 0.3)
    own = (cohort.prepared(name) - others)[inner]
    blend = np.transpose([np.ones(len(own)), *(np.asarray(each)[inner] for each in images)])
    scan = cohort.prepared(name)[inner]
    left = scan - blend @ np.linalg.lstsq(blend, scan)[0]
    return 1 - left.var() / own.var()


@pytest.mark.parametrize("options", PREPARATIONS)
def test_neither_a_held_out_nor_a_training_scan_comes_back(paths, tmp_path, options):
    workspace = Driven()
    workspace.load(paths, **options)
    workspace.settle().fit(frozenset(["s7"]))
    workspace.settle().tool(Outputs).save_model(tmp_path / "dock.g3dpca")
    cohort = workspace.settle().state.cohort
    training = cohort.including(cohort.names[:-1])
    g3d.fit(training, workspace.state.ranks).save(tmp_path / "python.g3dpca")
    everyone = g3d.fit(cohort, RANKS)
    everyone.save(tmp_path / "everyone.g3dpca")
    g3d.fit(everyone.prepare(paths[:-1]), RANKS).save(tmp_path / "refitted.g3dpca")

    with np.load(tmp_path / "dock.g3dpca") as dock, np.load(tmp_path / "python.g3dpca") as python:
        np.testing.assert_equal(dict(dock), dict(python))
        assert dock["people"] == dock["preparation_subjects"] == 7
    for file in ("dock", "refitted"):
        assert recoverable(tmp_path / f"{file}.g3dpca", cohort, "s7") < 0.15
    for name in ("s0", "s7"):  # each is an eighth of the mean, and no more
        assert recoverable(tmp_path / "everyone.g3dpca", cohort, name) < 0.5


def test_the_measure_would_notice_two_means_of_different_people(paths, tmp_path):
    cohort = g3d.load_cohort(paths, region=BOX, template="average")
    training = g3d.fit(cohort.including(cohort.names[:-1]), RANKS)
    replace(training, preparation=cohort.preparation).save(tmp_path / "leaking.g3dpca")
    assert recoverable(tmp_path / "leaking.g3dpca", cohort, "s7") > 0.5


def test_a_model_of_fewer_than_five_people_warns_as_it_is_saved(paths, tmp_path):
    visits = [
        replace(g3d.read_volume(p), name=f"p{n // 2}_visit{n % 2}") for n, p in enumerate(paths)
    ]
    for volumes in (g3d.load_cohort(visits), np.random.default_rng(0).random((4, 8, 8, 8))):
        with pytest.warns(UserWarning, match="picture of only 4 people"):
            g3d.fit(volumes, RANKS).save(tmp_path / "few.g3dpca")
    workspace = Driven()
    workspace.load(paths[:3], then_fit=True)
    workspace.settle().tool(Outputs).save_model(tmp_path / "few.g3dpca")
    assert "picture of only 3 people" in workspace.settle().state.notice
