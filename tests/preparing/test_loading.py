import io
import pickle
import threading
import time
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from preparing.phantoms import error_of, head, heads, move, save, volume

import g3dpca_napari as g3d
from g3dpca_napari.progress import finish
from g3dpca_napari.scans import (
    LoadOptions,
    Preparation,
    Reference,
    Scan,
    load_steps,
    warnings_about,
)


def test_a_cohort_is_a_sequence_of_read_only_volumes_that_leaves_its_inputs_alone():
    scans = heads(3)
    before = [each.data.copy() for each in scans]
    cohort = g3d.load_cohort(scans)
    assert len(list(cohort)) == len(cohort[:]) == 3 and np.array_equal(cohort[-1], cohort[2])
    for array, entry in zip(cohort, cohort.volumes, strict=True):
        assert array.dtype == np.float32 and array.flags.f_contiguous and not array.flags.writeable
        assert np.array_equal(np.asarray(pickle.loads(pickle.dumps(entry))), array)
    for scan, data in zip(scans, before, strict=True):
        assert np.array_equal(scan.data, data) and scan.data.flags.writeable


def test_each_scan_is_read_once_to_measure_it_and_once_to_resample_it():
    reads = Counter()

    def read(scan):
        reads[scan.name] += 1
        return scan

    g3d.load_cohort([replace(Scan.of(each), read=partial(read, each)) for each in heads(6)])
    assert list(reads.values()) == [2] * 6


def test_the_template_is_a_name_an_index_or_a_path(tmp_path):
    paths = save(heads(3), tmp_path / "scans")
    cohorts = [
        g3d.load_cohort(paths, template=each) for each in ("s1", 1, -2, paths[1], str(paths[1]))
    ]
    assert all(each.template == "s1" and np.array_equal(each, cohorts[0]) for each in cohorts)
    assert not cohorts[0].placements[1].moved and cohorts[0].placements[0].moved
    assert g3d.load_cohort(paths, exclude="s0", template=0).template == "s1"
    assert g3d.load_cohort(paths, exclude="s0", template="s0").names == ["s1", "s2"]


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_template_from_outside_the_cohort_is_no_subject(tmp_path):
    scans = heads(3)
    [atlas] = save([replace(scans[0], name="atlas")], tmp_path)
    cohort = g3d.load_cohort(scans, template=atlas)
    assert cohort.names == ["s0", "s1", "s2"] and cohort.template == "atlas"
    assert np.array_equal(cohort.prepared("atlas"), cohort[0])


@pytest.fixture
def spoiled(tmp_path):
    paths = save(heads(4), tmp_path)
    paths[0].write_bytes(paths[0].read_bytes()[:4000])
    (tmp_path / "s7.nii").touch()
    (tmp_path / "s8.nii.gz").write_text("not a scan")
    return tmp_path


def test_one_error_lists_every_bad_file_before_anything_is_registered(spoiled):
    stages = set()
    with pytest.raises(g3d.InputError) as caught:
        finish(load_steps(spoiled, LoadOptions()), lambda progress: stages.add(progress.stage))
    assert not stages & {"Reading scans", "Aligning scans"}
    assert all(
        name in str(caught.value) for name in ("s0.nii.gz", "s7.nii", "s8.nii.gz", "skip_bad")
    )


def test_damaged_data_behind_sound_headers_is_listed_together(tmp_path):
    paths = save(heads(4), tmp_path)
    for path in paths[::2]:
        path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(g3d.InputError, match=r"(?s)s0\.nii\.gz.*s2\.nii\.gz"):
        g3d.load_cohort(tmp_path)


def test_with_skip_bad_the_rest_load_and_the_bad_are_listed(spoiled):
    with pytest.warns(UserWarning, match="s7.nii"):
        cohort = g3d.load_cohort(spoiled, skip_bad=True)
    assert cohort.names == ["s1", "s2", "s3"]
    assert len(cohort.skipped) == 3
    assert Counter(row.available for row in cohort.records) == {True: 3, False: 3}


def test_warnings_spare_what_was_excluded_and_can_name_no_keyword():
    first, second = heads(2)
    scans = [first, second, replace(second, name="copy"), volume("blank", 0 * first.data)]
    options = LoadOptions(align="none", exclude="blank")
    cohort = finish(load_steps(scans, options))
    count, line = warnings_about(cohort, keywords=False)
    assert count == (
        "Loaded 2 scans of 2 people. Not loaded, 2 files: a duplicate (1), left out by you (1)."
    )
    assert line == "copy was left out. It is a duplicate of s1."
    assert warnings_about(cohort) == [count, line, "Use keep_flagged to keep flagged scans."]


def test_a_scan_with_no_sides_is_pointed_out_only_among_scans_that_have_them():
    bare = [replace(each, oriented=False) for each in heads(2)]
    assert not g3d.load_cohort(bare, align="none").remarks
    with pytest.warns(UserWarning, match="^s1: .* may be mirrored"):
        g3d.load_cohort([heads(2)[0], bare[1]], align="none")


def test_a_library_s_error_names_the_scan():
    def fail():
        raise RuntimeError("Exception thrown in SimpleITK\nITK ERROR: no room")

    first, second = map(Scan.of, heads(2))
    with pytest.raises(g3d.InputError, match=r"s1 could not be prepared \(ITK ERROR: no room\)"):
        g3d.load_cohort([first, replace(second, read=fail)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"align": "rigid"}, "'rigid'.*auto, similarity, deformable, none"),
        ({"normalize": True}, "True.*auto, robust, none"),
        ({"shape": (10, 10)}, "three whole numbers"),
        ({"shape": (10, 0, 10)}, "at least 1"),
        ({"shape": (30_000,) * 3}, "30000×30000×30000.*limit is 2,147,483,648"),
        ({"spacing": 0.001}, "limit is 2,147,483,648"),
        ({"spacing": 1e-300}, "limit is 2,147,483,648"),
        ({"spacing": float("nan")}, "above 0"),
        ({"spacing": (1, 2)}, "one or three"),
        ({"template": 5}, "5.*0 to 1"),
        ({"template": "nobody"}, "nobody.*s0, s1"),
        ({"region": (1, 2, 3)}, "two corners"),
        ({"exclude": ["nobody"]}, "nobody"),
        ({"exclude": ["s0", "s1"]}, "No scan is left"),
    ],
)
def test_bad_settings_are_refused_with_the_value_and_the_limit(options, message):
    with pytest.raises(g3d.InputError, match=message):
        g3d.load_cohort(heads(2), **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "shapes", [[(2, 2, 2)] * 3, [(40, 30, 2), (38, 31, 3)], [(5, 4, 3), (9, 9, 9)]]
)
def test_tiny_and_thin_volumes_load(shapes):
    rng = np.random.default_rng(0)
    scans = [volume(f"s{n}", 100 * rng.random(shape)) for n, shape in enumerate(shapes)]
    cohort = g3d.load_cohort(scans, keep_flagged=True)
    assert len(cohort) == len(shapes) and np.isfinite(cohort).all()


def test_progress_goes_on_during_a_slow_read_and_cancelling_does_not_wait():
    released = threading.Event()
    first, second = heads(2)
    slow = replace(Scan.of(second), read=lambda: released.wait(20) and second)
    steps = load_steps([Scan.of(first), slow], LoadOptions())
    try:
        while next(steps).stage != "Reading scans":
            pass
        start = time.monotonic()
        assert [next(steps).total for _ in range(3)] == [2, 2, 2]
        steps.close()
        assert time.monotonic() - start < 1
    finally:
        released.set()


BOX = ((-30, -50, -30), (45, 40, 25))


@pytest.fixture(scope="module")
def regional():
    return g3d.load_cohort(heads(4), region=BOX)


def test_a_preparation_survives_as_plain_arrays_that_hold_no_one_subject(regional):
    stream = io.BytesIO()
    np.savez(stream, **regional.preparation.to_arrays())
    stream.seek(0)
    arrays = dict(np.load(stream, allow_pickle=False))
    again = Preparation.from_arrays(arrays).to_arrays()
    assert again.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(again[name], array)
    fewer = regional.including(["s1", "s2"]).preparation
    assert not np.allclose(fewer.surroundings.data, arrays["surroundings"], equal_nan=True)


@pytest.mark.parametrize(
    "damage",
    [
        {"affine": np.zeros((4, 4))},
        {"shape": np.array([4, -1, 4])},
        {"scaled": np.array("yes")},
        {"region": np.ones(3)},
    ],
)
def test_a_damaged_preparation_is_refused(regional, damage):
    arrays = regional.preparation.to_arrays()
    with pytest.raises(g3d.InputError, match="preparation's entry"):
        Preparation.from_arrays(arrays | damage)
    del arrays["unit"]
    with pytest.raises(g3d.InputError, match="'unit' is missing"):
        Preparation.from_arrays(arrays)


def test_one_whole_new_scan_is_placed_on_a_model_of_a_region(regional):
    true = move((25, -20, 10), (8, -5, 10), 1.05)
    scan = head("new", true, seed=11, gain=7, shape=(50, 50, 44))
    mean = np.mean(regional, axis=0)
    cohort = finish(load_steps([scan], LoadOptions(), Reference(regional.preparation, mean)))
    assert error_of(cohort.placements[0].transform, true) < 2 and not cohort.flagged
    assert np.sqrt(np.mean((cohort[0] - mean) ** 2)) < 0.05
    assert np.array_equal(cohort.prepared(cohort.template), mean)
