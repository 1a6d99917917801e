import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from preparing.phantoms import pearson
from sklearn.decomposition import PCA

import g3dpca_napari as g3d

RANKS = (12, 14, 11)


def test_without_warping_they_are_the_principal_components_of_the_cores(ageing):
    cohort = g3d.load_cohort(ageing / "scans")
    model = g3d.fit(cohort, RANKS)
    modes, cores = (
        g3d.modes(model, cohort),
        np.array([model.transform(each).ravel() for each in cohort]),
    )
    theirs = PCA(3, whiten=True, svd_solver="full").fit(cores)
    np.testing.assert_allclose(modes.variance[:3], theirs.explained_variance_ratio_, 1e-3)
    np.testing.assert_allclose(
        abs(modes.scores.iloc[:, :3]), abs(theirs.transform(cores)), atol=2e-3
    )
    step = model.transform(modes.volume(0, 2)) - model.transform(modes.volume(0, 0))
    assert np.linalg.norm(step) == pytest.approx(2 * theirs.explained_variance_[0] ** 0.5, 1e-3)


def test_after_warping_a_mode_moves_the_anatomy_and_a_slice_is_the_volumes(warped):
    modes = g3d.modes(g3d.fit(warped, RANKS), warped)
    mode = int(modes.scores.corrwith(warped.table["age"].set_axis(warped.names)).abs().argmax())
    assert abs(pearson(modes.scores.iloc[:, mode], warped.table["age"])) > 0.8
    morph, moved = modes.morph(mode), modes.volume(mode, 2)
    assert np.abs(moved - (morph.base + 2 * morph.change)).max() > 0.1
    for axis in range(3):
        np.testing.assert_allclose(morph.slice(2, axis, 14), moved.take(14, axis), atol=1e-3)
    with pytest.raises(g3d.InputError, match="from 0 to 12"):
        modes.volume(13, 1)


def test_they_save_as_volumes_tables_and_an_animation(warped, tmp_path):
    modes = g3d.modes(g3d.fit(warped, RANKS), warped)
    modes.save(tmp_path, count=1)
    image = nib.load(tmp_path / "mode-1_plus-2-sd.nii.gz")
    np.testing.assert_allclose(image.get_fdata(), modes.volume(0, 2), atol=1e-4)
    np.testing.assert_allclose(image.affine, warped.affine, atol=1e-4)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "scores.csv").mode_2, modes.scores.mode_2)
    assert pd.read_csv(tmp_path / "variance.csv").variance.sum() == pytest.approx(1)
    with Image.open(tmp_path / "mode-1.gif") as animation:
        assert animation.n_frames > 20
