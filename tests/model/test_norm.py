import nibabel as nib
import numpy as np
import pytest
from preparing.phantoms import ageing_head, blob, move, points_of, save, with_data
from scipy.ndimage import gaussian_filter

import g3dpca_napari as g3d

RANKS = (8, 9, 7)


def test_unseen_people_like_the_training_ones_raise_alarms_at_the_stated_rate():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(15):
        volumes = gaussian_filter(rng.normal(size=(39, 16, 16, 16)), 1, axes=(1, 2, 3))
        model = g3d.fit(volumes[:19], (2, 2, 2), norm=True)
        alarms += [model.deviation(each).p <= 0.2 for each in volumes[19:]]
    assert np.mean(alarms) == pytest.approx(0.2, abs=0.09)


@pytest.mark.parametrize("gain", [0.5, 1.5])
def test_a_saved_model_finds_a_lesion_on_the_raw_scan(warped, tmp_path, gain):
    g3d.fit(warped, RANKS, norm=True).save(tmp_path / "model.g3dpca")
    healthy, centre = ageing_head("healthy", 50, 77, move((7, -6, 4), (5, 3, -4))), (-18, 22, -8)
    lesion = blob(points_of(healthy.data.shape, healthy.affine), centre, (11, 11, 11))
    other = with_data(healthy, healthy.data * (1 + (gain - 1) * lesion))
    (path,) = save([other], tmp_path, "LSA")
    (row,) = g3d.apply(tmp_path / "model.g3dpca", path, tmp_path / "out").itertuples()
    assert row.p == pytest.approx(1 / 15)
    assert np.linalg.norm(np.subtract((row.peak_x, row.peak_y, row.peak_z), centre)) < 12
    z = g3d.read_volume(tmp_path / "out" / "healthy_deviation.nii.gz").data
    assert np.sign(gain - 1) * z[lesion == 1].mean() > 4 * np.abs(z[lesion == 0]).mean()
    assert np.allclose(
        nib.load(tmp_path / "out" / "healthy_deviation.nii.gz").affine, nib.load(path).affine
    )


def test_the_samples_tumour_lights_up():
    cohort = g3d.load_cohort(g3d.synthetic_heads(), spacing=3)
    found = g3d.fit(cohort.including(cohort.names[:-1]), RANKS, norm=True).deviation(cohort[-1])
    assert np.linalg.norm(np.subtract(found.position, (30, 20, 15))) < 18
    assert found.p == found.least_p == 1 / 18 and found.peak > 1.5 * found.usual_peak
    assert "Unlike the training scans" in str(found)


def test_it_takes_ten_people_and_the_file_grows_by_a_few_maps_only(warped):
    with pytest.raises(g3d.InputError, match="10 people"):
        g3d.fit(warped.including(warped.names[:9]), RANKS, norm=True)
    with pytest.raises(g3d.InputError, match="norm=True"):
        g3d.fit(warped, RANKS).deviation(warped[0])
    few, all_ = (g3d.fit(warped.including(warped.names[:n]), RANKS, norm=True) for n in (10, 14))
    grown = [name for name, each in all_.arrays().items() if each.size != few.arrays()[name].size]
    assert grown == ["norm_peaks"]
