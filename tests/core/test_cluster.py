import os
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version

import dask.array
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from reference import textured

import g3dpca_napari as g3d
from g3dpca_napari.cli import scheduler
from g3dpca_napari.core.inputs import as_stack
from g3dpca_napari.model.fitting import fit_steps
from g3dpca_napari.progress import finish

VOLUMES, RANKS = textured(9).astype("f4"), (5, 4, 3)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def only_on_workers(chunks):
    here = os.getpid()

    def checked(block):
        assert os.getpid() != here
        return block

    return dask.array.from_array(VOLUMES, chunks).map_blocks(checked, meta=VOLUMES[:0])


@pytest.mark.parametrize("chunks", [(1, -1, -1, -1), (4, 7, -1, 5)])
def test_results_equal_the_local_ones(client, chunks):
    spread, local = g3d.fit(only_on_workers(chunks), RANKS), g3d.fit(VOLUMES, RANKS)
    assert spread.rmse == pytest.approx(local.rmse, rel=1e-6)
    np.testing.assert_allclose(spread.factors[0], local.factors[0], atol=1e-4)
    best = g3d.best_ranks(only_on_workers(chunks), coefficients=90)
    assert best == g3d.best_ranks(VOLUMES, coefficients=90)


def test_leave_one_out_equals_the_local_one(client):
    spread = g3d.leave_one_out(only_on_workers((2, -1, -1, -1))[:4], [RANKS])
    pd.testing.assert_frame_equal(spread, g3d.leave_one_out(VOLUMES[:4], [RANKS]), rtol=1e-4)


def test_the_command_prepares_and_fits_on_the_cluster(client, scans, model_file, tmp_path):
    for path in scans.glob("*.nii.gz"):  # other numbers, so that the cache has nothing of them
        image = nib.load(path)
        nib.Nifti1Image(2 * image.get_fdata(dtype="f4"), image.affine).to_filename(
            tmp_path / path.name
        )
    command = ["fit", tmp_path, "--ranks", "8", "9", "6", "-o", tmp_path / "m.g3dpca"]
    address = ["--scheduler", client.scheduler.address]
    with get_task_stream(client) as tasks:
        subprocess.run([sys.executable, "-m", "g3dpca_napari", *command, *address], check=True)
    keys = " ".join(str(task["key"]) for task in tasks.data)
    assert all(stage in keys for stage in ("measure", "located", "resampled"))
    spread, local = g3d.load_model(tmp_path / "m.g3dpca"), g3d.load_model(model_file)
    assert spread.rmse == pytest.approx(local.rmse, rel=1e-5)


def test_the_command_warps_and_learns_a_norm_on_the_cluster(client, ageing, warped, tmp_path):
    scans = shutil.copytree(ageing / "scans", tmp_path / "scans")
    for path in scans.iterdir():  # other numbers, so that the cache has nothing of them
        image = nib.load(path)
        nib.Nifti1Image(2 * image.get_fdata(dtype="f4"), image.affine).to_filename(path)
    command = ["fit", scans, "--align", "deformable", "--norm", "--ranks", "8", "9", "6"]
    command += ["-o", tmp_path / "m.g3dpca", "--scheduler", client.scheduler.address]
    with get_task_stream(client) as tasks:
        subprocess.run([sys.executable, "-m", "g3dpca_napari", *command], check=True)
    assert any("registered_to_others" in str(task["key"]) for task in tasks.data)
    spread, local = g3d.load_model(tmp_path / "m.g3dpca"), g3d.fit(warped, (8, 9, 6), norm=True)
    assert spread.rmse == pytest.approx(local.rmse, rel=0.01)
    assert spread.norm.usual_peak == pytest.approx(local.norm.usual_peak, rel=0.05)


def test_a_worker_without_the_package_is_named(client, monkeypatch):
    here = os.getpid()

    def installed_here_only(package):
        return version(package if os.getpid() == here else "not-installed")

    monkeypatch.setattr(scheduler, "version", installed_here_only)
    with (
        pytest.raises(g3d.InputError, match=r"worker at tcp://127\.0\.0\.1.* lacks g3dpca-napari"),
        scheduler.connected(client.scheduler.address),
    ):
        pass


def test_a_worker_killed_mid_fit_changes_nothing(client):
    victim = next(iter(client.run(os.getpid).values()))
    persisted = only_on_workers((1, -1, -1, -1)).persist()
    killed = []

    def kill_once(progress):
        if progress.stage == "Sweep 1" and not killed:
            killed.append(victim)
            os.kill(victim, signal.SIGKILL)

    model = finish(fit_steps(as_stack(persisted), RANKS, None), kill_once).model
    assert killed
    assert model.rmse == pytest.approx(g3d.fit(VOLUMES, RANKS).rmse, rel=1e-6)
