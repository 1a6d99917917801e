from dataclasses import replace

import numpy as np
import pytest
from preparing.phantoms import head, heads, trunk, volume, with_data

import g3dpca_napari as g3d
from g3dpca_napari.scans import Scan
from g3dpca_napari.scans.intensity import survey

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def load(scans, **options):
    return g3d.load_cohort(scans, align="none", **options)


def test_ordinary_mri_is_divided_by_the_99th_percentile_above_its_mean():
    scans = heads(3)
    cohort = load(scans)
    for scan, prepared, placement in zip(scans, cohort, cohort.placements, strict=True):
        values = scan.data.astype(float)
        scale = np.percentile(values[values > values.mean()], 99)
        assert placement.scale == pytest.approx(scale, rel=1e-6)
        np.testing.assert_allclose(prepared, values / scale, rtol=1e-6)
    assert cohort.scaled and cohort.unit == "" and "scaled" in cohort.notes[1]


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda data: data / data.max(), id="probability"),
        pytest.param(lambda data: data / 100, id="uptake"),
        pytest.param(lambda data: np.where(data, data - 500, 0), id="signed"),
    ],
)
def test_maps_keep_their_numbers(convert):
    scans = [head(f"s{n}", seed=n, gain=1 + n / 20) for n in range(3)]
    scans = [with_data(each, convert(each.data)) for each in scans]
    cohort = load(scans)
    assert not cohort.scaled and np.array_equal(cohort, [each.data for each in scans])


def test_unnamed_maps_in_one_space_keep_their_numbers_if_they_agree_in_scale():
    maps = [head(f"s{n}", seed=n, gain=2 + n / 20) for n in range(3)]
    assert np.array_equal(g3d.load_cohort(maps), [each.data for each in maps])
    assert g3d.load_cohort([head(f"s{n}", seed=n, gain=1 + n) for n in range(3)]).scaled


def test_nan_in_a_volume_made_by_hand_counts_as_zero():
    scan = head()
    masked = with_data(scan, np.where(scan.data, scan.data, np.nan))
    assert np.array_equal(load([masked]), load([scan]))


def test_small_numbers_on_unequal_scales_are_arbitrary_units():
    assert load([head(f"s{n}", seed=n, gain=0.002 * 3**n) for n in range(3)]).scaled


def test_ct_is_known_by_its_voxels():
    cohort = load([trunk(f"s{n}", -100, 100, seed=n) for n in range(2)])
    assert not cohort.scaled and cohort.unit == "HU" and "in HU" in cohort.notes[1]


def test_a_header_that_tells_overrules_the_voxels():
    pet = [replace(Scan.of(each), calibrated=True, unit="Bq/mL") for each in heads(2)]
    assert not load(pet).scaled and load(pet).unit == "Bq/mL"
    faint = [head(f"s{n}", seed=n, gain=0.001) for n in range(2)]
    assert load([replace(Scan.of(each), calibrated=False) for each in faint]).scaled


def test_the_choice_is_the_cohort_s_and_not_the_template_s():
    scans = heads(3)
    scans[0] = with_data(scans[0], scans[0].data / scans[0].data.max())
    cohort = load(scans, template=0)
    assert [np.percentile(each[each > each.mean()], 99) for each in cohort] == pytest.approx(
        [1] * 3
    )


def test_normalize_can_be_forced_either_way():
    scans = heads(2)
    assert np.array_equal(load(scans, normalize="none")[1], scans[1].data)
    cohort = load([trunk(f"s{n}", -100, 100, seed=n) for n in range(2)], normalize="robust")
    assert cohort.scaled and cohort.unit == ""


def noisy_magnitude():
    real, imaginary = np.random.default_rng(0).normal(0, 15, (2, 36, 44, 32))
    return np.hypot(head().data + real, imaginary)


@pytest.mark.parametrize(
    ("make", "expected", "tolerance"),
    [
        pytest.param(noisy_magnitude, 0, 0, id="magnitude noise"),
        pytest.param(lambda: head().data + 5000, 5000, 0, id="offset"),
        pytest.param(lambda: np.where(head().data, head().data - 500, 0), 0, 0, id="signed map"),
        pytest.param(lambda: trunk("", -100, 100).data, -1000, 3, id="CT"),
        pytest.param(lambda: trunk("", -100, 100, padding=-3024).data, -1000, 3, id="padded CT"),
        pytest.param(lambda: head().data[14:24, 14:30, 12:20], 500, 40, id="crop of an organ"),
    ],
)
def test_space_outside_a_scan_takes_its_own_background(make, expected, tolerance):
    cohort = load([volume("scan", make())], shape=(70, 70, 70), normalize="none")
    assert cohort[0][0, 0, 0] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("padding", [-2000, -3024])
def test_scanner_padding_becomes_air(padding):
    scan = trunk("scan", -100, 100, padding=padding)
    prepared = load([scan])[0]
    padded = scan.data == padding
    assert np.array_equal(prepared[~padded], scan.data[~padded])
    assert np.median(prepared[padded]) == pytest.approx(-1000, abs=3)
    assert -1030 < prepared[padded].min() <= prepared[padded].max() < -900


def test_ct_that_was_shifted_off_the_hounsfield_scale_gets_its_own_air():
    scan = trunk("scan", -100, 100)
    intensity = survey(with_data(scan, (scan.data + 1000).clip(0)), "HU")[2]
    assert intensity.background == 0 and intensity.surrounded


def test_declared_padding_counts_unless_it_is_plain_background():
    scan = head()
    data = scan.data.copy()
    data[:3] = 30_000
    assert survey(replace(scan, data=data, padding=30_000))[1].sum() == data[:3].size
    assert survey(replace(scan, padding=0))[1] is None
