"""What the grid keeps, and what fills the part that a scan lacks."""

from dataclasses import replace

import numpy as np
import pytest
from nibabel.affines import apply_affine
from preparing.phantoms import error_of, head, heads, move, points_of, trunk, with_data

import g3dpca_napari as g3d

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

OFFSETS = [(0, 0, 0), (20, -10, 700), (-15, 12, -330), (8, 25, 90), (0, 9, -40)]
RANGES = [(-200, 200), (-144, 240), (-240, 136), (-160, 176), (-176, 160)]


def trunks(ranges, **options):
    return [
        trunk(f"s{n}", *heights, seed=n, offset=offset, **options)
        for n, (heights, offset) in enumerate(zip(ranges, OFFSETS, strict=False))
    ]


def heights_in_the_first(cohort):
    """The height in the first scan of each voxel on the grid's middle line."""
    line = points_of(cohort.shape, cohort.affine)[cohort.shape[0] // 2, cohort.shape[1] // 2]
    return cohort.placements[0].transform(line)[:, 2]


@pytest.mark.parametrize("padding", [None, -3024])
def test_body_ct_keeps_what_most_scans_cover(padding):
    cohort = g3d.load_cohort(trunks(RANGES, padding=padding))
    first = cohort.placements[0].transform
    for placement, offset in zip(cohort.placements, OFFSETS, strict=True):
        assert error_of(placement.transform @ first.inverse, move(offset), reach=100) < 3
    heights = heights_in_the_first(cohort)
    assert heights[[0, -1]] == pytest.approx((-172, 172), abs=8.1) and cohort.unit == "HU"
    for subject, (bottom, top) in enumerate(RANGES):
        covered = cohort.covered(subject)[cohort.shape[0] // 2, cohort.shape[1] // 2]
        clear = np.minimum(abs(heights - bottom), abs(heights - top)) > 3
        assert np.array_equal(covered[clear], ((heights > bottom) & (heights < top))[clear])


def test_what_a_scan_lacks_is_the_others_blurred_and_adds_no_variance():
    cohort = g3d.load_cohort(trunks(RANGES))
    lacking = ~cohort.covered(2) & cohort.covered(0) & cohort.covered(3)
    filled, real = cohort[2][lacking], cohort[0][lacking]
    assert lacking.mean() > 0.05 and np.corrcoef(filled, real)[0, 1] > 0.95
    assert np.abs(filled - real).mean() < 0.2 * np.abs(-1000 - real).mean()
    soft = lacking & (np.abs(cohort[2] - 40) < 2)
    assert np.diff(cohort[2][soft]).std() < np.diff(cohort[0][soft]).std() / 3  # it has no noise


@pytest.mark.parametrize("filler", [-2000, -1000])
def test_padding_across_the_body_counts_as_not_covered(filler):
    scans = trunks([(-200, 200)] * 3)
    scans[1].data[:, :, :8] = filler
    cohort = g3d.load_cohort(scans)
    heights, middle = heights_in_the_first(cohort), cohort.covered(1)[22, 22]
    assert not middle[heights < -140].any() and middle[(heights > -124) & (heights < 190)].all()
    assert cohort[1][22, 22, 1:4].min() > -200
    assert cohort.placements[1].size == pytest.approx(cohort.placements[0].size, abs=0.01)


@pytest.mark.parametrize("place", [0, 3])
def test_one_much_shorter_scan_is_left_out_and_cuts_nothing(place):
    ranges = [(-200, 200)] * 4
    ranges[place] = (-80, 80)
    with pytest.warns(UserWarning, match=f"s{place} was left out. It is mostly missing"):
        cohort = g3d.load_cohort(trunks(ranges))
    assert cohort.shape[2] == pytest.approx(50, abs=1) and len(cohort) == 3


def test_a_chosen_template_is_cut_only_where_most_scans_end_far_sooner():
    assert g3d.load_cohort(trunks(RANGES), template=0).shape == (44, 44, 50)
    cohort = g3d.load_cohort(trunks([(-200, 400), *RANGES[1:]]), template=0)
    assert cohort.cut and heights_in_the_first(cohort)[[0, -1]] == pytest.approx(
        (-196, 172), abs=8.1
    )


def test_a_scan_that_its_header_puts_outside_the_grid_is_flagged_if_nothing_is_aligned():
    with pytest.warns(UserWarning, match="covers 0% of"):
        cohort = g3d.load_cohort(trunks([(-200, 200)] * 2), align="none")
    assert cohort.shape == (44, 44, 50) and len(cohort) == 1


def test_a_grid_set_by_shape_stays():
    assert g3d.load_cohort(trunks(RANGES), shape=(44, 44, 50)).shape == (44, 44, 50)


def test_a_small_round_field_of_view_keeps_its_true_size():
    whole = [trunk(f"s{n}", -200, 200, seed=n, spacing=6) for n in range(3)]
    cone = whole[0].data[8:36, 6:34, 10:56].copy()
    cone[np.hypot(*np.ogrid[-13.5:14, -13.5:14]) > 14] = -1000
    small = g3d.Volume(cone, whole[0].affine @ move((8, 6, 10)), "cone")
    cohort = g3d.load_cohort([*whole, small], template=0, keep_flagged=True)
    assert error_of(cohort.placements[-1].transform, move(), reach=70) < 3
    assert not cohort.covered(-1)[9, 7, 30] and cohort.covered(-1)[22, 20, 30]


def test_real_hippocampi_keep_their_whole_organ(data):
    cohort = g3d.load_cohort(data / "hippocampi")
    inside = whole = 0
    for subject, path in enumerate(sorted((data / "hippocampi-labels").iterdir())):
        inside += np.count_nonzero(cohort.carry(subject, path, labels=True)[1:-1, 1:-1, 1:-1])
        whole += np.count_nonzero(g3d.read_volume(path).data) / cohort.placements[subject].size ** 3
    assert len(cohort) == 40 and inside / whole > 0.99


def test_real_ct_loads_whole_at_its_true_size_with_its_organs_in_place(data):
    cohort = g3d.load_cohort(data / "ct")
    assert (len(cohort), cohort.unit, len(set(cohort.persons))) == (20, "HU", 20)
    assert all(0.8 < each.size < 1.25 for each in cohort.placements)
    masks = [cohort.carry(n, data / "ct-labels" / f"{n}.nii.gz", True) for n in cohort.names]
    jaws = [
        cohort.preparation.grid.points(each == 5).mean(axis=0)
        for each in masks
        if (each == 5).any()
    ]
    apart = np.linalg.norm(jaws - np.median(jaws, axis=0), axis=1)
    assert np.median(apart) < 12 and apart.max() < 35  # necks bend
    assert "covers only" in cohort.remarks["pt_016"]


def test_carry_moves_any_image_as_its_subject_moved():
    scans = heads(3)
    cohort = g3d.load_cohort(scans, normalize="none")
    covered = cohort.covered(1)
    assert np.array_equal(cohort.carry(1, scans[1])[covered], cohort[1][covered])
    parts = with_data(scans[1], 7 * (scans[1].data > 500) + 100 * (scans[1].data > 1400))
    assert set(np.unique(cohort.carry("s1", parts, labels=True))) == {0, 7, 107}
    finer = head("finer", move(), shape=(60, 60, 60), spacing=1.5)
    marked = with_data(finer, np.linalg.norm(points_of((60,) * 3, finer.affine) - 20, axis=-1) < 9)
    found = apply_affine(cohort.affine, np.argwhere(cohort.carry(2, marked) > 0.5).mean(axis=0))
    assert cohort.placements[2].transform(found) == pytest.approx([20] * 3, abs=1.5)
    bare = replace(parts, affine=np.eye(4), oriented=False)
    assert np.array_equal(cohort.carry(1, bare), cohort.carry(1, parts))
