"""What is left out, what stays with a note, and who counts as one person."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from preparing.phantoms import head, heads, move, save, trunk, with_data
from scipy import ndimage

import g3dpca_napari as g3d

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def noise(scan):
    return with_data(scan, np.random.default_rng(0).random(scan.data.shape))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    scans = heads(4)
    scans += [
        replace(with_data(scans[0], 0 * scans[0].data), name="s4-blank"),
        replace(scans[1], name="s5-copy"),
        replace(noise(scans[0]), name="s6-noise"),
    ]
    return save(scans, tmp_path_factory.mktemp("doubtful"))[0].parent


@pytest.fixture(scope="module")
def real(data):
    return [g3d.read_volume(path) for path in sorted((data / "more-heads").iterdir())[-6:]]


def test_doubtful_scans_are_left_out_and_named_in_one_warning(folder):
    with pytest.warns(UserWarning) as caught:
        cohort = g3d.load_cohort(folder)
    assert cohort.names == ["s0", "s1", "s2", "s3"]
    assert "blank" in cohort.flagged["s4-blank"]
    assert "duplicate of s1" in cohort.flagged["s5-copy"]
    assert "alignment failed" in cohort.flagged["s6-noise"]
    [warning] = caught
    assert all(name in str(warning.message) for name in cohort.flagged)
    assert str(warning.message).startswith("Loaded 4 scans of 4 people. Not loaded, 3 files: ")
    rows = {row.name: row for row in cohort.records}
    assert rows["s6-noise"].available and not rows["s6-noise"].included
    assert rows["s6-noise"].match < 0.2 < 0.9 < rows["s1"].match
    assert rows["s1"].shape == (36, 44, 32) and rows["s1"].spacing == (5, 5, 5)


def test_kept_duplicates_are_one_person(folder):
    cohort = g3d.load_cohort(folder, keep_flagged=True)
    persons = dict(zip(cohort.names, cohort.persons, strict=True))
    assert len(cohort) == 7 and len(cohort.flagged) == 3 and np.isfinite(cohort).all()
    assert persons["s5-copy"] == persons["s1"] and len(set(cohort.persons)) == 6


def test_keeping_a_flagged_scan_changes_no_other(folder, tmp_path, monkeypatch):
    warnings.simplefilter("ignore", UserWarning)
    ticked = g3d.load_cohort(folder).including(["s6-noise", "s3", "s2", "s0", "s1"])
    monkeypatch.setenv("G3DPCA_CACHE", str(tmp_path))
    loaded = g3d.load_cohort(folder, keep_flagged=["s6-noise"])
    assert ticked.names == loaded.names and np.array_equal(ticked, loaded)
    assert ticked.records == loaded.records and ticked.notes == loaded.notes
    with pytest.raises(g3d.InputError, match="nobody"):
        ticked.including(["nobody"])


def test_an_odd_template_that_was_chosen_stays_and_a_better_one_is_offered():
    scans = heads(4)
    inverted = with_data(scans[2], np.where(scans[2].data, 4000 - scans[2].data, 4000))
    with pytest.warns(UserWarning, match="would be a better one"):
        cohort = g3d.load_cohort([*scans[:2], inverted, scans[3]], template="s2")
    assert cohort.template == "s2" and cohort.better_template in ("s0", "s1", "s3")
    assert list(cohort.flagged) == ["s2"]


def test_a_real_scan_that_is_upside_down_is_turned_like_the_rest(real):
    turned = replace(real[0], affine=move(degrees=(180, 0, 0)) @ real[0].affine)
    cohort = g3d.load_cohort([turned, *real[1:4]])
    assert len(cohort) == 4 and cohort.placements[0].transform.matrix[2, 2] < -0.8


@pytest.mark.parametrize("size", [1000, 0.001])
def test_a_scan_in_the_wrong_unit_of_length_is_flagged_without_a_search_of_all_space(size):
    scans = heads(4)
    scans[3] = replace(scans[3], affine=move(size=size) @ scans[3].affine)
    with pytest.warns(UserWarning, match="s3 was left out"):
        assert g3d.load_cohort(scans).shape == pytest.approx((36, 44, 32), abs=3)


def hollowed(scan, centre, radii, level):
    axes = np.ogrid[tuple(map(slice, scan.data.shape))]
    inside = sum(((x - c) / r) ** 2 for x, c, r in zip(axes, centre, radii, strict=True)) < 1
    return with_data(scan, np.where(inside, level * np.percentile(scan.data, 99), scan.data))


def test_hydrocephalus_and_a_dental_artefact_stay_in_a_cohort_of_four(real):
    ill = hollowed(real[0], (45, 58, 78), (24, 33, 17), 0.06)
    braces = hollowed(real[1], (45, 98, 25), (22, 22, 22), 0)
    cohort = g3d.load_cohort([ill, braces, *real[2:4]])
    assert len(cohort) == 4 and not cohort.flagged
    assert "well aligned, but unusual" in cohort.remarks[ill.name]
    assert any(ill.name in note for note in cohort.notes)


def stripped(scan, data):
    return with_data(
        scan, scan.data * (g3d.read_volume(data / "heads-labels" / f"{scan.name}.nii.gz").data > 0)
    )


def like_t2(scan, _):
    values = scan.data / np.percentile(scan.data, 99.5)
    inside = ndimage.binary_closing(ndimage.gaussian_filter(values, 1) > 0.1, iterations=3)
    return with_data(scan, 900 * np.where(inside, np.clip(1.05 - 1.4 * values, 0.05, 1), values))


@pytest.mark.parametrize("change", [stripped, like_t2])
@pytest.mark.parametrize("region", [None, "heads-labels"])
def test_a_third_of_another_kind_is_caught_also_by_the_model(real, data, change, region):
    odd = [change(each, data) for each in real[:2]]
    with pytest.warns(UserWarning, match="Loaded 4 scans of 4 people.*2 files"):
        cohort = g3d.load_cohort([*odd, *real[2:]], region=region and data / region)
    assert list(cohort.flagged) == [each.name for each in odd]
    prepared = g3d.fit(cohort, (9, 9, 9)).prepare([odd[0], real[1]], keep_flagged=True)
    assert list(prepared.flagged) == [odd[0].name]


def test_heads_among_stripped_brains_are_caught_too(real, data):
    with pytest.warns(UserWarning, match="its outline"):
        cohort = g3d.load_cohort([*real[:2], *(stripped(each, data) for each in real[2:])])
    assert list(cohort.flagged) == [each.name for each in real[:2]]


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda n: replace(head(f"s{n}", seed=n, gain=3e-6), calibrated=True), lambda v: 1e6 * v),
        (lambda n: head(f"s{n}", seed=n, gain=1e-3), lambda v: 255 * v),
        (lambda n: trunk(f"s{n}", -150, 150, seed=n), lambda v: v + 1024),
    ],
)
def test_where_numbers_are_kept_a_third_in_other_units_is_caught(make, change):
    scans = [make(n) for n in range(6)]
    scans[:2] = [with_data(each, change(each.data)) for each in scans[:2]]
    with pytest.warns(UserWarning, match=r"in other units \(2\)"):
        cohort = g3d.load_cohort(scans)
    assert list(cohort.flagged) == ["s0", "s1"] and not cohort.scaled
    assert list(g3d.fit(cohort, (5, 5, 5)).prepare(scans[1:3], keep_flagged=True).flagged) == ["s1"]


def test_huge_values_overflow_nowhere():
    scans = heads(3)
    huge = g3d.load_cohort([with_data(each, each.data * 1e19) for each in scans])
    assert huge.shape == g3d.load_cohort(scans).shape and np.max(huge) < 2


def second_visit(scan, name):
    rng = np.random.default_rng(1)
    moved = ndimage.affine_transform(
        scan.data, move(degrees=(3, -2, 4))[:3, :3], (4, -3, 2), order=1
    )
    return replace(
        with_data(scan, abs(moved + rng.normal(0, 0.2 * moved.std(), moved.shape))), name=name
    )


def test_scans_that_share_fine_detail_are_one_person_unless_the_table_says_otherwise(
    real, tmp_path
):
    paths = save([*real[:4], second_visit(real[1], "stranger")], tmp_path)
    with pytest.warns(UserWarning, match=f"stranger: It counts as one person with {real[1].name}"):
        joined = g3d.load_cohort(paths)
    assert joined.persons[4] == joined.persons[1] and len(set(joined.persons)) == 4
    with pytest.warns(UserWarning, match="the table says that they are two people"):
        assert g3d.load_cohort(pd.DataFrame({"scan": paths, "person": [*"abcde"]})).persons == [
            *"abcde"
        ]


def test_scans_that_look_unlike_are_not_parted(real):
    names = ["p1_visit1", "p1_visit2", "p2_visit1", "p3_visit1"]
    scans = [replace(each, name=name) for each, name in zip(real, names, strict=False)]
    assert g3d.load_cohort(scans).persons == ["p-1", "p-1", "p-2", "p-3"]
