"""Results lie over their scans, and writing them loses nothing. Windows and macOS are simulated."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from preparing.phantoms import head, heads, move, save

import g3dpca_napari as g3d
from g3dpca_napari.files import require_no_input

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX's modes and limits")


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return save(heads(5), tmp_path_factory.mktemp("scans"), "PSR")


@pytest.fixture(scope="module")
def cohort(paths):
    return g3d.load_cohort(paths)


@pytest.fixture(scope="module")
def model(cohort):
    return g3d.fit(cohort, (12, 14, 10))


def test_the_residual_is_the_raw_scan_minus_the_reconstruction(model, paths, tmp_path):
    [row] = g3d.apply(model, paths[2], tmp_path).itertuples()
    rebuilt, residual = (
        nib.load(tmp_path / f"s2_{part}.nii.gz").get_fdata()
        for part in ("reconstruction", "residual")
    )
    raw = nib.load(paths[2]).get_fdata()
    np.testing.assert_allclose(
        (raw - rebuilt)[raw > 0], residual[raw > 0], atol=row.scan_rmse / 100
    )
    assert row.scan_rmse == pytest.approx(np.sqrt(np.mean(residual**2)), rel=0.15)


@pytest.mark.parametrize("codes", [(1, 2), (1, 1), (1, 4), (1, 0), (0, 2), (0, 0)])
def test_results_lie_over_their_scan_in_nibabel_and_in_itk(model, tmp_path, codes):
    scan = head("new", seed=9)
    image = nib.Nifti1Image(scan.data, None)
    image.header.set_qform(move((39, 0, 0), (0, 0, 5)) @ scan.affine, codes[0])
    image.header.set_sform(scan.affine, codes[1])
    image.to_filename(path := tmp_path / "new.nii")
    g3d.apply(model, path, tmp_path / "out")
    result = tmp_path / "out" / "new_residual.nii.gz"
    np.testing.assert_array_equal(nib.load(result).affine, nib.load(path).affine)
    for getter in ("GetOrigin", "GetDirection", "GetSpacing", "GetSize"):
        assert getattr(sitk.ReadImage(result), getter)() == getattr(sitk.ReadImage(path), getter)()


def test_a_model_or_report_never_replaces_a_scan_or_a_table(model, cohort, paths, tmp_path):
    (table := tmp_path / "scans.csv").write_text("scan,name\na.nii,a\n")
    before = [each.read_bytes() for each in (paths[0], table)]
    for write in (
        lambda: model.save(paths[0]),
        lambda: model.save(table),
        lambda: g3d.report(cohort, paths[0]),
        lambda: g3d.report(cohort, tmp_path / "a.html", files=tmp_path),
    ):
        with pytest.raises(g3d.InputError, match="would be overwritten"):
            write()
    assert [each.read_bytes() for each in (paths[0], table)] == before


@posix
def test_saving_again_keeps_a_file_private(model, tmp_path):
    model.save(path := tmp_path / "model")
    path.chmod(0o600)
    model.save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("locked", ["results.csv", "cores.npy"])
def test_the_table_and_the_cores_change_together(model, paths, tmp_path, monkeypatch, locked):
    g3d.apply(model, paths[:1], tmp_path)
    pair, replace = [tmp_path / "results.csv", tmp_path / "cores.npy"], os.replace
    before = [each.read_bytes() for each in pair]

    def refuse(source, target):
        if Path(target).name == locked:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(g3d.InputError, match=f"{locked}.*Close any program"):
        g3d.apply(model, paths[:2], tmp_path, overwrite=True)
    assert [each.read_bytes() for each in pair] == before


def test_files_are_told_apart_where_every_inode_is_0(paths, monkeypatch):
    stat = Path.stat

    def without_inode(path, **options):
        mode, _, *rest = stat(path, **options)
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(Path, "stat", without_inode)
    require_no_input(paths[:1], paths[1:])
    with pytest.raises(g3d.InputError, match="one of the scans"):
        require_no_input(paths[:1], paths)


def test_likely_slips_work_or_are_explained(model, cohort, paths, tmp_path):
    model.save(tmp_path / "a.g3dpca")
    assert g3d.apply(tmp_path / "a.g3dpca", paths[0], tmp_path).rmse.item() > 0
    for slip, words in (
        (lambda: model.prepare(paths, align="none"), "takes no align"),
        (lambda: g3d.apply(model.cut((2, 2, 2)), paths, tmp_path), "preview"),
        (lambda: g3d.report(np.stack(cohort), tmp_path / "a.html"), "Expected a cohort"),
    ):
        with pytest.raises(g3d.InputError, match=words):
            slip()


def command(*arguments, **variables):
    line = [sys.executable, "-m", "g3dpca_napari", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, env=os.environ | variables)


def test_one_rank_is_asked_for_three(paths, tmp_path):
    done = command("fit", paths[0].parent, "--ranks", 10, "-o", tmp_path / "a.g3dpca")
    assert done.returncode == 2 and b"three whole numbers" in done.stderr


def test_redirected_output_survives_any_letters(paths, tmp_path):
    output = tmp_path / "Łódź.g3dpca"
    done = command("fit", paths[0].parent, "-o", output, PYTHONIOENCODING="cp437")
    assert done.returncode == 0 and b"training RMSE" in done.stdout


@posix
def test_a_streamed_cohort_stacks_with_few_files_open():
    code = """
import resource, numpy as np, g3dpca_napari as g3d
from g3dpca_napari.scans import memory
memory.IN_MEMORY = 0
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
data = np.random.default_rng(0).random((150, 8, 8, 8), np.float32)
scans = [g3d.Volume(each, np.eye(4), f"s{n}") for n, each in enumerate(data)]
cohort = g3d.load_cohort(scans, align="none", normalize="none", keep_flagged=True)
assert not cohort.volumes[0].resident
assert np.array_equal(np.stack(cohort), data)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
