import os
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from preparing.phantoms import ageing_head, move, save
from scipy.ndimage import gaussian_filter

import g3dpca_napari as g3d

SLOW = {"window", "command", "docs"}  # folders, and then files
SLOW |= {f"test_{each}" for each in ("cluster", "random_use", "cache", "privacy", "deformable")}
SLOW |= {f"test_{each}" for each in ("saving", "statistics", "scans", "apply", "flags", "report")}
SLOW |= {
    f"test_{each}" for each in ("region", "coverage", "outputs", "position", "average", "norm")
}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if "G3DPCA_TEST_DATA" not in os.environ:
        pytest.skip("G3DPCA_TEST_DATA is not set")
    return Path(os.environ["G3DPCA_TEST_DATA"])


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("G3DPCA_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("NAPARI_CONFIG", str(tmp_path_factory.mktemp("napari") / "settings.yaml"))
        yield


@pytest.fixture(scope="session")
def small_heads():
    """Six of the synthetic heads at a quarter of their size, the last with the tumour."""
    heads = g3d.synthetic_heads()[-6:]
    coarser = np.diag([4, 4, 4, 1])
    return [
        g3d.Volume(
            gaussian_filter(each.data, 1.5)[::4, ::4, ::4], each.affine @ coarser, f"sub-{n}"
        )
        for n, each in enumerate(heads, 1)
    ]


@pytest.fixture(scope="session")
def scans(small_heads, tmp_path_factory):
    """A folder of those heads as NIfTI files, each in its own arbitrary units."""
    folder = tmp_path_factory.mktemp("private-folder")
    for n, head in enumerate(small_heads, 1):
        nibabel.Nifti1Image(head.data * 300 * n, head.affine).to_filename(
            folder / f"{head.name}_T1w.nii.gz"
        )
    return folder


@pytest.fixture(scope="session")
def model_file(scans, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "heads.g3dpca"
    g3d.fit(g3d.load_cohort(scans), (8, 9, 6)).save(path)
    return path


@pytest.fixture(scope="session")
def ageing(tmp_path_factory):
    """A folder with `scans` of 14 people, each placed differently, and their `people.csv`."""
    folder, rng = tmp_path_factory.mktemp("ageing"), np.random.default_rng(0)
    names, ages = [f"sub-{n:02}" for n in range(1, 15)], rng.permutation(np.arange(20, 90, 5))
    moves = [move(rng.uniform(-8, 8, 3), rng.uniform(-6, 6, 3)) for _ in names]
    scans = map(ageing_head, [f"{each}_T1w" for each in names], ages, range(14), moves, strict=True)
    save(list(scans), folder / "scans")
    table = {"id": names, "age": ages, "sex": ["F", "M"] * 7, "site": list("abc" * 5)[:14]}
    pd.DataFrame(table).to_csv(folder / "people.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def warped(ageing):
    cohort = g3d.load_cohort(ageing / "scans", align="deformable")
    return cohort.with_table(ageing / "people.csv")


def pytest_collection_modifyitems(items):
    for item in items:
        apart = {item.path.parent.name, item.path.stem} & SLOW
        if apart or "data" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
