import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.processing import resample_from_to
from preparing.phantoms import centred, move, points_of
from skimage.transform import resize

from g3dpca_napari.scans import Transform, resampling
from g3dpca_napari.scans.grid import Grid
from g3dpca_napari.scans.resampling import resample


@pytest.mark.parametrize("turns", [1, 0])
@given(st.integers(0, 10_000))
def test_it_equals_nibabel_for_any_move_shear_and_tiling(turns, seed):
    rng = np.random.default_rng(seed)
    data = rng.random(rng.integers(12, 24, 3), dtype=np.float32)
    shear = np.eye(4)
    shear[1, 2] = turns * rng.uniform(-0.3, 0.3)
    source = Grid(data.shape, shear @ centred(data.shape, rng.uniform(1.5, 3, 3)))
    tilt, turn = turns * rng.uniform(-40, 40, 3), turns * rng.uniform(-60, 60, 3)
    target = Grid((30, 26, 22), move(degrees=tilt) @ centred((30, 26, 22), 1.4))
    transform = move(rng.uniform(-5, 5, 3), turn, rng.uniform(0.8, 1.2))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resampling, "TILE", int(rng.integers(7, 40)))
        ours = resample(data, source, target, Transform(transform), fill=-7)

    seen = transform @ target.affine
    theirs = resample_from_to(nib.Nifti1Image(data, source.affine), (target.shape, seen), order=1)
    indices = source.indices(points_of(target.shape, seen))
    last = np.array(data.shape) - 1
    inside = ((indices >= 0) & (indices <= last)).all(axis=-1)
    outside = ((indices < -0.51) | (indices > last + 0.51)).any(axis=-1)
    np.testing.assert_allclose(ours[inside], theirs.get_fdata()[inside], atol=1e-4)
    assert (ours[outside] == -7).all()
    assert ours.dtype == np.float32 and ours.flags.f_contiguous


def test_a_nan_stays_near_its_voxel_on_a_parallel_grid():
    data = np.ones((12, 12, 12), np.float32)
    data[6, 6, 6] = np.nan
    source = Grid(data.shape, np.eye(4))
    moved = resample(data, source, source, Transform(move((0.3, 0.3, 0.3))))
    assert np.isnan(moved).sum() == 8


def test_a_coarser_grid_is_smoothed_first_and_only_along_its_coarser_axes(monkeypatch):
    monkeypatch.setattr(resampling, "TILE", 9)
    data = np.random.default_rng(0).random((20, 20, 45), dtype=np.float32)
    source = Grid(data.shape, np.eye(4))
    coarse = resample(data, source, source.respaced((1, 1, 3)))
    expected = resize(data, (20, 20, 15), order=1, mode="edge", anti_aliasing_sigma=(0, 0, 0.8))
    np.testing.assert_allclose(coarse, expected, atol=1e-3)


def test_stripes_finer_than_the_grid_do_not_alias():
    stripes = np.zeros((12, 12, 60), np.float32)
    stripes[:, :, ::2] = 1
    source = Grid(stripes.shape, np.eye(4))
    coarse = resample(stripes, source, source.respaced(3))
    assert np.abs(coarse[:, :, 1:-1] - 0.5).max() < 0.05  # a plain average of three leaves 0.17


def test_a_far_coarser_grid_keeps_a_ramp_in_place():
    ramp = np.broadcast_to(np.arange(240, dtype=np.float32), (20, 20, 240))
    source = Grid(ramp.shape, np.eye(4))
    coarse = resample(ramp, source, source.respaced((10, 10, 20)))
    np.testing.assert_allclose(coarse[0, 0, 1:-1], 9.5 + 20 * np.arange(1, 11), atol=0.05)


def test_shared_voxels_are_copied_despite_a_header_s_rounding():
    data = np.random.default_rng(0).random((9, 10, 11), dtype=np.float32)
    source = Grid(data.shape, move((90.1, -7, 3), (10, 20, 30), 0.87))
    part = source.cut(np.s_[2:7, 0:10, 3:9])
    rounded = Grid(part.shape, part.affine.round(4))
    assert np.array_equal(resample(data, source, rounded), data[2:7, :, 3:9])


@given(st.integers(0, 10_000))
def test_inside_is_where_resampling_finds_values(seed):
    rng = np.random.default_rng(seed)
    source, target = Grid((9, 14, 7), move(size=2)), Grid((15, 12, 13), move(size=1.5))
    transform = Transform(move(rng.uniform(-6, 6, 3), rng.uniform(-60, 60, 3) * (seed % 2)))
    found = resample(np.ones(source.shape), source, target, transform, smooth=False)
    assert np.array_equal(resampling.inside(source, transform.moved(target)), found > 0)
