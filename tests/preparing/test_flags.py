from dataclasses import replace

import numpy as np
import pytest
from preparing.phantoms import heads, move, save, with_data

import g3dpca_napari as g3d
from g3dpca_napari.scans.flags import poor_matches
from g3dpca_napari.scans.scan import Scan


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


def test_doubtful_scans_are_left_out_and_named_in_one_warning(folder):
    with pytest.warns(UserWarning) as caught:
        cohort = g3d.load_cohort(folder)
    assert cohort.names == ["s0", "s1", "s2", "s3"]
    assert "blank" in cohort.flagged["s4-blank"]
    assert "duplicate of s1" in cohort.flagged["s5-copy"]
    assert "alignment failed" in cohort.flagged["s6-noise"]
    [warning] = caught
    assert all(name in str(warning.message) for name in cohort.flagged)
    rows = {row.name: row for row in cohort.records}
    assert rows["s6-noise"].available and not rows["s6-noise"].included
    assert rows["s6-noise"].match < 0.2 < 0.9 < rows["s1"].match
    assert rows["s1"].shape == (36, 44, 32) and rows["s1"].spacing == (5, 5, 5)


@pytest.mark.filterwarnings("error::UserWarning")
def test_kept_duplicates_are_one_person(folder):
    cohort = g3d.load_cohort(folder, keep_flagged=True)
    persons = dict(zip(cohort.names, cohort.persons, strict=True))
    assert len(cohort) == 7 and len(cohort.flagged) == 3 and np.isfinite(cohort).all()
    assert persons["s5-copy"] == persons["s1"] and len(set(cohort.persons)) == 6


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_ticks_equal_a_reload_that_shares_no_cache(folder, tmp_path, monkeypatch):
    ticked = g3d.load_cohort(folder).including(["s6-noise", "s3", "s0", "s1"])
    monkeypatch.setenv("G3DPCA_CACHE", str(tmp_path))
    loaded = g3d.load_cohort(folder, exclude=["s2"], keep_flagged=["s6-noise"])
    assert ticked.names == loaded.names == ["s0", "s1", "s3", "s6-noise"]
    assert np.array_equal(ticked, loaded)
    assert ticked.records == loaded.records and ticked.notes == loaded.notes
    assert np.array_equal(ticked.prepared("s2"), loaded.prepared("s2"))
    with pytest.raises(g3d.InputError, match="nobody"):
        ticked.including(["nobody"])


def test_alignment_is_judged_against_the_rest_of_the_cohort():
    hippocampi = dict(zip("abcdef", [0.56, 0.64, 0.70, 0.71, 0.74, 0.76], strict=True))
    whole_heads = dict(zip("abcdef", [0.76, 0.87, 0.89, 0.90, 0.91, 0.92], strict=True))
    assert not poor_matches(hippocampi)
    assert list(poor_matches(whole_heads)) == ["a"]


def test_repeats_of_the_template_s_person_are_no_measure_for_others():
    matches = dict.fromkeys("abcde", 0.99) | {"other": 0.88}
    assert poor_matches(matches) and not poor_matches(matches, unfair=set("abcde"))


@pytest.mark.parametrize("spoil", [noise, lambda scan: with_data(scan, 0 * scan.data)])
def test_an_odd_first_scan_is_not_made_the_template(spoil):
    scans = heads(4)
    with pytest.warns(UserWarning, match="s0 was left out"):
        cohort = g3d.load_cohort([spoil(scans[0]), *scans[1:]])
    assert cohort.template == "s1" and list(cohort.flagged) == ["s0"]
    assert np.array_equal(cohort, g3d.load_cohort(scans[1:]))


def test_an_odd_template_that_was_chosen_stays_and_a_better_one_is_offered():
    scans = heads(4)
    inverted = with_data(scans[2], np.where(scans[2].data, 4000 - scans[2].data, 4000))
    with pytest.warns(UserWarning, match="s0 would be a better one"):
        cohort = g3d.load_cohort([*scans[:2], inverted, scans[3]], template="s2")
    assert cohort.template == "s2" and cohort.better_template == "s0"
    assert "odd one out" in cohort.flagged["s2"]


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_real_first_scan_that_is_upside_down_is_turned_like_the_rest(data):
    scans = [g3d.read_volume(path) for path in sorted((data / "brains").iterdir())[:4]]
    scans = [
        replace(each, data=each.data[::3, ::3, ::3], affine=each.affine @ move(size=3))
        for each in scans
    ]
    scans[0] = replace(scans[0], affine=move(degrees=(180, 0, 0)) @ scans[0].affine)
    cohort = g3d.load_cohort(scans)
    assert len(cohort) == 4 and cohort.template == scans[1].name
    assert cohort.placements[0].transform[2, 2] < -0.8


@pytest.mark.parametrize("size", [1000, 0.001])
def test_a_scan_in_the_wrong_unit_of_length_is_flagged_without_a_search_of_all_space(size):
    scans = heads(4)
    scans[3] = replace(scans[3], affine=move(size=size) @ scans[3].affine)
    with pytest.warns(UserWarning, match="s3 was left out"):
        assert g3d.load_cohort(scans).shape == (36, 44, 32)


def test_repeat_scans_share_a_key_and_strangers_do_not():
    people = ["p", "p", "", ""]
    scans = [replace(Scan.of(each), person=p) for each, p in zip(heads(4), people, strict=True)]
    first, second, third, fourth = g3d.load_cohort(scans, align="none").persons
    assert first == second and len({second, third, fourth}) == 3
