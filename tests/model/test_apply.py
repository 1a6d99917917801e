import errno
import os
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel.processing import resample_from_to
from preparing.phantoms import head, heads, move, pearson, save, trunk, with_data
from reference import rmse
from scan_files import labels, save_nifti

import g3dpca_napari as g3d
from g3dpca_napari.model.apply import apply_steps, export_steps
from g3dpca_napari.model.outputs import OutputExists
from g3dpca_napari.progress import finish
from g3dpca_napari.scans import Transform, memory
from g3dpca_napari.scans.register import members
from g3dpca_napari.scans.storage import cache

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RANKS = (16, 18, 14)
TRUE = move((10, -12, 6), (4, 8, -9), 1.07)


@pytest.fixture(scope="module")
def cohort():
    return g3d.load_cohort(heads(5), template=0)


@pytest.fixture(scope="module")
def model(cohort):
    return g3d.fit(cohort, RANKS)


@pytest.fixture(scope="module")
def new():
    return head("new", TRUE, seed=20, gain=9, shape=(60, 64, 40), spacing=(4, 4, 5))


@pytest.fixture(scope="module")
def real(data, tmp_path_factory):
    paths = sorted((data / "heads").iterdir())
    file = tmp_path_factory.mktemp("model") / "heads.g3dpca"
    g3d.fit(g3d.load_cohort(paths[:10]), (50, 60, 60)).save(file)
    return g3d.load_model(file), paths[10:]


def values(path):
    return nib.load(path).get_fdata()


def test_an_unseen_head_s_reconstruction_lies_on_its_file_in_place_and_in_units(real, tmp_path):
    model, paths = real
    table = g3d.apply(model, paths[:6], tmp_path)
    assert not table.flag.any() and not table.error.any()
    raw = nib.load(paths[0])
    written = nib.load(tmp_path / f"{table.volume[0]}_reconstruction.nii.gz")
    assert written.shape == raw.shape and np.allclose(written.affine, raw.affine, atol=1e-4)
    reconstruction, scan = resample_from_to(written, raw, order=1).get_fdata(), raw.get_fdata()
    modelled = values(tmp_path / f"{table.volume[0]}_residual.nii.gz") != 0
    assert pearson(reconstruction[modelled], scan[modelled]) > 0.95
    assert reconstruction[modelled].mean() == pytest.approx(scan[modelled].mean(), rel=0.02)


def test_a_lone_scan_of_another_sort_is_flagged_with_the_reason(real, data, tmp_path):
    model, paths = real
    scan = g3d.read_volume(paths[0])
    bright = np.percentile(scan.data, 99.5)
    inverted = with_data(scan, np.where(scan.data > bright / 10, bright - scan.data, 0).clip(0))
    stripped = g3d.read_volume(sorted((data / "brains").iterdir())[2])
    stripped = replace(
        stripped, data=stripped.data[::2, ::2, ::2], affine=stripped.affine @ move(size=2)
    )
    for odd in (inverted, stripped):
        with pytest.warns(UserWarning, match="its match"):
            table = g3d.apply(model, [odd], tmp_path, overwrite=True)
        assert "match" in table.flag[0] and np.isfinite(table.rmse[0])


def test_a_failed_alignment_and_a_large_error_are_flagged(model, new, tmp_path, monkeypatch):
    grain = np.random.default_rng(0).normal(0, 1500, new.data.shape)
    with pytest.warns(UserWarning, match="Its RMSE is"):
        g3d.apply(model, [with_data(new, new.data + grain)], tmp_path / "grain")
    monkeypatch.setattr(members, "refine", lambda *_: Transform(move((30, 30, 0))))
    with pytest.warns(UserWarning, match="alignment failed"):
        g3d.apply(model, [with_data(new, 2 * new.data)], tmp_path / "failed")


def test_a_scan_that_only_fits_at_a_far_other_size_is_flagged(model, tmp_path):
    with pytest.warns(UserWarning, match="times the model's size"):
        g3d.apply(model, [head("small", move(size=0.58), seed=8, spacing=3)], tmp_path)


def test_results_are_on_the_scan_s_grid_in_its_stored_order_and_units(model, new, tmp_path):
    [path] = save([new], tmp_path / "raw", "PSR")
    [row] = g3d.apply(model, path, tmp_path / "out").itertuples()
    raw = nib.load(path)
    reconstruction, residual = (
        nib.load(tmp_path / "out" / f"new_{part}.nii.gz") for part in ("reconstruction", "residual")
    )
    assert np.array_equal(reconstruction.affine, raw.affine) and residual.shape == raw.shape
    total = reconstruction.get_fdata() + residual.get_fdata()
    assert np.sqrt(np.mean((total - raw.get_fdata()) ** 2)) < 0.03 * new.data.max()
    assert not residual.get_fdata()[:, :, 0].any() and residual.get_fdata().any()
    assert row.size_factor == pytest.approx(1.07, abs=0.01)
    assert row.intensity_factor == pytest.approx(
        np.percentile(new.data[new.data > new.data.mean()], 99)
    )


def test_in_the_model_s_space_files_table_and_cores_agree(model, new, tmp_path):
    table = g3d.apply(model, [new], tmp_path, space="model")
    prepared, reconstruction, residual = (
        values(tmp_path / f"new_{part}.nii.gz")
        for part in ("prepared", "reconstruction", "residual")
    )
    np.testing.assert_allclose(
        nib.load(tmp_path / "new_prepared.nii.gz").affine, model.preparation.affine
    )
    np.testing.assert_allclose(reconstruction, model.reconstruct(prepared), atol=1e-5)
    np.testing.assert_allclose(residual, prepared - reconstruction, atol=1e-6)
    np.testing.assert_allclose(
        np.load(tmp_path / "cores.npy"), [model.transform(prepared)], atol=1e-4
    )
    assert table.rmse[0] == pytest.approx(np.sqrt(np.mean(residual**2)))
    assert table.match[0] == pytest.approx(pearson(prepared, model.mean))
    saved = pd.read_csv(
        tmp_path / "results.csv", keep_default_na=False, na_values={"scan_rmse": ""}
    )
    pd.testing.assert_frame_equal(saved, table, check_dtype=False)


def test_a_cohort_prepared_for_the_model_exports_what_apply_writes(model, new, tmp_path):
    applied = g3d.apply(model, [new], tmp_path / "applied")
    loaded = model.prepare([new])
    exported = finish(export_steps(model, loaded, tmp_path / "exported"))
    pd.testing.assert_frame_equal(applied, exported)
    for path in (tmp_path / "applied").iterdir():
        assert path.read_bytes() == (tmp_path / "exported" / path.name).read_bytes()


def test_the_training_cohort_exports_with_the_training_errors(model, cohort, tmp_path):
    table = finish(export_steps(model, cohort, tmp_path, space="model"))
    assert table.volume.tolist() == cohort.names and not table.flag.any()
    assert (table.rmse.min(), table.rmse.max()) == pytest.approx(model.error_range, rel=1e-3)
    assert (table.match.min(), table.match.max()) == pytest.approx(model.match_range)
    with pytest.raises(g3d.InputError, match="not the model's"):
        finish(export_steps(model, g3d.load_cohort(heads(2), spacing=9), tmp_path / "other"))


def test_a_scan_that_is_already_aligned_stays_untouched(model, tmp_path):
    scan = head("aligned", seed=30)
    table = g3d.apply(model, [scan], tmp_path, space="model")
    expected = scan.data / np.float32(table.intensity_factor[0])
    assert np.array_equal(values(tmp_path / "aligned_prepared.nii.gz"), expected)


def test_a_model_made_without_alignment_registers_nothing(tmp_path):
    scans = heads(4)
    model = g3d.fit(g3d.load_cohort(scans[:3], align="none", normalize="none"), RANKS)
    finish(apply_steps(model, scans[3:], tmp_path, space="model"))
    assert np.array_equal(values(tmp_path / "s3_prepared.nii.gz"), scans[3].data)


def test_ct_of_unequal_lengths_stays_in_hounsfield_units_with_air_outside(tmp_path):
    ranges = [(-200, 200), (-144, 240), (-240, 136)]
    cohort = g3d.load_cohort([trunk(f"s{n}", *each, seed=n) for n, each in enumerate(ranges)])
    scan = trunk("new", -280, 280, seed=9, offset=(30, 0, 500), padding=-2000)
    table = g3d.apply(g3d.fit(cohort, (30, 30, 20)), [scan], tmp_path)
    reconstruction = values(tmp_path / "new_reconstruction.nii.gz")
    assert table.intensity_factor[0] == 1 and 4 < table.rmse[0] < 20
    assert np.abs(reconstruction - scan.data)[10:34, 14:30, 22:48].mean() < 20
    assert reconstruction[:, :, :10] == pytest.approx(-1000, abs=3)


def test_one_bad_scan_does_not_lose_the_others(model, tmp_path):
    paths = save(heads(3), tmp_path / "raw")
    paths[1].write_bytes(paths[1].read_bytes()[:4000])
    (tmp_path / "raw" / "s9.nii").touch()
    with pytest.warns(UserWarning, match="s1.nii.gz"):
        table = g3d.apply(model, tmp_path / "raw", tmp_path / "out")
    failed = [name.startswith(("s1", "s9")) for name in table.volume]
    assert len(failed) == 4
    assert table.error.astype(bool).tolist() == table.rmse.isna().tolist() == failed
    assert np.isnan(np.load(tmp_path / "out" / "cores.npy")).all(axis=(1, 2, 3)).tolist() == failed
    assert len(list((tmp_path / "out").glob("*.nii.gz"))) == 4


def test_nothing_is_overwritten_unasked_and_an_input_never(model, new, tmp_path, monkeypatch):
    earlier = tmp_path / "new_residual.nii.gz"
    save([replace(new, name="new_residual")], tmp_path)
    before = earlier.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(members, "locate", lambda *_, **__: pytest.fail("slow work began"))
        with pytest.raises(OutputExists, match="new_residual"):
            g3d.apply(model, [new], tmp_path)
        with pytest.raises(g3d.InputError, match="is one of the scans"):
            g3d.apply(
                model, [*save([new], tmp_path), earlier], tmp_path, overwrite=True, kind="all"
            )
    assert earlier.read_bytes() == before
    g3d.apply(model, [new], tmp_path, overwrite=True)
    assert earlier.read_bytes() != before


def test_a_full_disk_leaves_no_partial_file(model, new, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(g3d.InputError, match="No space left"):
        g3d.apply(model, [new], tmp_path)
    assert not list(tmp_path.iterdir())


def test_any_name_gives_its_own_file_inside_the_folder_and_stays_text(model, tmp_path):
    names = ["../up", ".._up", "=1+1", "é" * 300]
    scans = [head(name, seed=number) for number, name in enumerate(names)]
    table = g3d.apply(model, scans, tmp_path / "out")
    assert table.volume.tolist() == names and list(tmp_path.iterdir()) == [tmp_path / "out"]
    assert len(list((tmp_path / "out").glob("[!.]*_residual.nii.gz"))) == 4
    assert pd.read_csv(tmp_path / "out" / "results.csv").volume[2] == "'=1+1"


def test_results_of_a_file_with_no_geometry_lie_over_it_when_read_back(tmp_path):
    for scan in heads(3):
        np.save(tmp_path / f"{scan.name}.npy", scan.data)
    model = g3d.fit(g3d.load_cohort(tmp_path), RANKS)
    g3d.apply(model, tmp_path / "s1.npy", tmp_path / "out")
    raw, result = map(
        g3d.read_volume, [tmp_path / "s1.npy", tmp_path / "out/s1_reconstruction.nii.gz"]
    )
    assert np.allclose(raw.affine, result.affine) and pearson(raw.data, result.data) > 0.98


def test_bare_models_and_unknown_spaces_are_refused(model, cohort, new, tmp_path):
    with pytest.raises(g3d.InputError, match="bare arrays"):
        g3d.apply(g3d.fit(np.array(cohort), RANKS), [new], tmp_path)
    with pytest.raises(g3d.InputError, match=r"'mni'.*scan, model"):
        g3d.apply(model, [new], tmp_path, space="mni")


@pytest.mark.parametrize(
    ("folder", "count", "region"),
    [("heads", 6, None), ("hippocampi", 12, None), ("ct", 20, None), ("heads", 6, "heads-labels")],
)
def test_a_training_scan_gives_its_training_error_again(data, tmp_path, folder, count, region):
    paths = sorted((data / folder).iterdir())[-count:]
    cohort = g3d.load_cohort(paths, region=region and data / region)
    g3d.fit(cohort, [size * 2 // 5 for size in cohort.shape]).save(tmp_path / "m.g3dpca")
    model = g3d.load_model(tmp_path / "m.g3dpca")
    expected = [rmse(each, model.reconstruct(each)) for each in cohort[:6]]
    table, _ = finish(apply_steps(model, paths[:6], tmp_path))
    assert table.rmse.tolist() == pytest.approx(expected, rel=0.02)


def test_every_scan_has_a_row_and_other_files_are_counted(scans, model_file, tmp_path):
    for path in sorted(scans.iterdir())[:2]:
        for kind in ("T1w", "T2w"):
            shutil.copy(path, tmp_path / path.name.replace("T1w", kind))
        save_nifti(tmp_path / path.name.replace("T1w", "mask"), labels())
    with pytest.warns(UserWarning, match="Passed over 2 files, as a mask or label map"):
        table = g3d.apply(g3d.load_model(model_file), tmp_path, tmp_path / "out")
    assert table.volume.tolist() == ["sub-1_T1w", "sub-2_T1w", "sub-1_T2w", "sub-2_T2w"]
    assert table.skipped.astype(bool).tolist() == table.rmse.isna().tolist() == [0, 0, 1, 1]
    assert len(np.load(tmp_path / "out" / "cores.npy")) == 4 and not table.error.any()


def test_results_do_not_depend_on_which_scans_are_prepared_together(model, tmp_path, monkeypatch):
    scans = heads(5)[::-1]
    together = g3d.apply(model, scans, tmp_path / "together")
    monkeypatch.setattr(memory, "WORKING_MEMORY", 1)
    cache.recent.clear()
    pd.testing.assert_frame_equal(g3d.apply(model, scans, tmp_path / "apart"), together)
