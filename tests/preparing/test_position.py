from dataclasses import replace
from functools import partial

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel.processing import resample_from_to
from preparing.phantoms import error_of, head, heads, move, pearson, save, with_data
from scipy.ndimage import center_of_mass

import g3dpca_napari as g3d
from g3dpca_napari.parallel import map_in_threads
from g3dpca_napari.progress import finish
from g3dpca_napari.scans import LoadOptions, Work, load_steps

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def on_first(scans, **options):
    return g3d.load_cohort(scans, template=0, **options)


@pytest.mark.parametrize(
    ("folder", "count", "least", "median"),
    [("brains", 5, 0.895, 0.924), ("heads", 30, 0.767, 0.836), ("hippocampi", 40, 0.29, 0.57)],
)
def test_real_cohorts_load_whole_and_match_their_template(data, folder, count, least, median):
    cohort = on_first(sorted((data / folder).iterdir())[:count])
    matches = [pearson(cohort[0].T, each.T) for each in cohort[1:]]
    assert len(cohort) == count and not cohort.flagged
    assert cohort.aligned and cohort.scaled and cohort.template == cohort.names[0]
    assert min(matches) > least - 0.02 and np.median(matches) > median - 0.02
    assert cohort.shape == cohort.placements[0].grid.shape


def test_a_known_move_of_a_real_head_is_recovered_to_a_fraction_of_a_voxel(data):
    fixed = g3d.read_volume(sorted((data / "heads").iterdir())[0])
    true = move(np.array([9, -9, 8]), np.array([7, 7, -6.8]), 1.08)
    image = nib.Nifti1Image(fixed.data, true @ fixed.affine)
    moved = resample_from_to(image, (fixed.data.shape, fixed.affine), order=1).get_fdata()
    cohort = on_first([fixed, replace(with_data(fixed, moved), name="moved")])
    assert error_of(cohort.placements[1].transform, true, reach=90) < 0.5
    assert cohort.placements[1].size == pytest.approx(1.08, abs=0.004)


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_any_move_of_15_mm_12_degrees_and_8_percent_is_recovered(seed):
    shift, axis = (
        each / np.linalg.norm(each) for each in np.random.default_rng(seed).normal(size=(2, 3))
    )
    true = move(15 * shift, 12 * axis, 1.08 if seed % 2 else 0.92)
    cohort = on_first([head("a"), head("b", true, seed=1, gain=3)])
    assert error_of(cohort.placements[1].transform, true) < 5 / 3


def test_scans_that_start_with_no_overlap_are_found():
    far = move((900, -400, 1500))
    second = head("b", seed=1)
    cohort = on_first([head("a"), replace(second, affine=far @ second.affine)])
    assert error_of(cohort.placements[1].transform, far) < 1


@pytest.mark.parametrize("degrees", [(0, 0, 180), (90, 0, 0)])
def test_a_failed_alignment_is_tried_again_from_other_starts(degrees):
    scans = heads(4)
    true = move(degrees=degrees)
    scans.append(head("turned", true, seed=9, shape=(36, 36, 36)))
    cohort = on_first(scans)
    assert error_of(cohort.placements[-1].transform, true) < 2


def test_a_partial_field_of_view_is_not_pulled_to_the_centre():
    true = move((4, -6, 5), (5, 0, -4))
    whole = head("b", true, seed=1)
    cohort = on_first([head("a"), with_data(whole, whole.data[:, :24])], shape=(36, 44, 32))
    assert error_of(cohort.placements[1].transform, true) < 2.5


@pytest.mark.parametrize("size", [0.68, 1.45])
def test_a_child_s_head_is_aligned_with_an_adult_s(size):
    true = move((5, 5, -5), (6, 0, 4), size)
    cohort = on_first([head("a"), head("b", true, seed=1, spacing=5 * size**0.5 + 0.5)])
    assert error_of(cohort.placements[1].transform, true) < 2.5


def test_a_few_extreme_voxels_do_not_mislead_the_alignment():
    true = move((9, -7, 5), (6, 0, 8))
    spiked = head("b", true, seed=1)
    spiked.data[3, 4:6, 5] = 3e5
    assert error_of(on_first([head("a"), spiked]).placements[1].transform, true) < 2


def test_a_mouse_is_the_same_problem_as_a_man():
    scans = heads(3)
    tiny = [replace(each, affine=move(size=0.02) @ each.affine) for each in scans]
    for man, mouse in zip(on_first(scans), on_first(tiny), strict=True):
        np.testing.assert_allclose(mouse, man, atol=0.02)


def test_the_sample_is_in_register_and_comes_through_bit_for_bit():
    scans = g3d.synthetic_heads()
    cohort = g3d.load_cohort(scans, normalize="none")
    assert not cohort.aligned and "Already aligned" in cohort.notes[0]
    assert all(np.array_equal(a, b.data) for a, b in zip(cohort, scans, strict=True))


def test_grey_matter_maps_of_real_people_in_one_space_come_through_bit_for_bit(data, tmp_path):
    brains = g3d.load_cohort(sorted((data / "brains").iterdir())[:5], spacing=2)
    maps = [
        g3d.Volume(np.exp(-(((each - 0.55) / 0.12) ** 2)) * (each > 0), brains.affine, f"map{n}")
        for n, each in enumerate(brains[1:])
    ]
    cohort = g3d.load_cohort(save(maps, tmp_path, "LAS"))
    assert all(np.array_equal(a, b.data) for a, b in zip(cohort, maps, strict=True))


@pytest.mark.parametrize(
    ("name", "count"), [("nifti/four-d.nii", 20), ("mgz/four-d.mgz", 2), ("dicom/ge-four-d", 2)]
)
def test_the_frames_of_a_series_come_through_bit_for_bit(data, name, count):
    path = data / "formats" / name
    cohort = g3d.load_cohort(path)
    assert np.array_equal(cohort, [g3d.read_volume(path, index=n).data for n in range(count)])


def test_a_shared_header_proves_nothing():
    cohort = g3d.load_cohort(heads(4))
    assert all(each.moved for each in cohort.placements[1:])
    assert min(pearson(cohort[0], each) for each in cohort) > 0.98


def test_among_aligned_scans_only_the_one_out_of_place_is_moved():
    scans = [head(f"s{n}", seed=n) for n in range(3)] + [head("s3", move((0, 9, 0)), seed=3)]
    cohort = g3d.load_cohort(scans, normalize="none")
    assert [each.moved for each in cohort.placements] == [False, False, False, True]
    assert "1 of 4 scans registered" in cohort.notes[0]


def test_align_can_be_forced_either_way():
    slight = [head("a"), head("b", move((1.5, 0, 0)))]
    assert not on_first(slight).aligned
    forced = on_first(slight, align="similarity")
    assert error_of(forced.placements[1].transform, move((1.5, 0, 0))) < 0.5
    scans = heads(3)
    left = on_first(scans, align="none", normalize="none")
    assert np.array_equal(left[2], scans[2].data) and not left.preparation.registered


def test_the_paper_s_grid_is_centred_on_the_template_s_centre_of_mass(data):
    paths = sorted((data / "heads").iterdir())[:3]
    cohort = on_first(paths, shape=(256, 256, 26), spacing=(1.25, 1.25, 4))
    template = g3d.read_volume(paths[0])
    centre = nib.affines.apply_affine(template.affine, center_of_mass(template.data))
    assert cohort[1].shape == (256, 256, 26) and cohort.spacing == pytest.approx((1.25, 1.25, 4))
    middle = nib.affines.apply_affine(cohort.affine, (127.5, 127.5, 12.5))
    np.testing.assert_allclose(middle, centre, atol=0.3)


def test_spacing_resamples_the_template_s_field_of_view():
    cohort = on_first(heads(2), spacing=10)
    assert cohort.shape == (18, 22, 16)
    np.testing.assert_allclose(
        nib.affines.apply_affine(cohort.affine, (8.5, 10.5, 7.5)), 0, atol=1e-9
    )


def test_the_cohort_does_not_depend_on_threads_or_stored_orientation(tmp_path, monkeypatch):
    def work(count):
        monkeypatch.setenv("G3DPCA_CACHE", str(tmp_path / f"cache-{count}"))
        return Work(partial(map_in_threads, workers=count))

    scans = heads(4)
    serial, crowded = (
        finish(load_steps(save(scans, tmp_path / f"{count}"), LoadOptions(), work=work(count)))
        for count in (1, 4)
    )
    assert np.array_equal(serial, crowded)
    for axes in ("PSR", "LIA"):
        np.testing.assert_allclose(
            g3d.load_cohort(save(scans, tmp_path / axes, axes)), serial, atol=1e-4
        )


def test_a_header_s_rounding_barely_changes_a_real_alignment(data):
    scans = [g3d.read_volume(path) for path in sorted((data / "heads").iterdir())[:4]]
    rounded = [replace(each, affine=each.affine.round(4)) for each in scans]
    np.testing.assert_allclose(on_first(rounded), on_first(scans), atol=1e-3)
