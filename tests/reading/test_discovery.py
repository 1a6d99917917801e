"""Folders as people have them."""

import itertools
import json
import os
import pickle
import re
import time

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from scan_files import labels, listed, passed_over, save_dicom, save_nifti, voxels

from g3dpca_napari import InputError
from g3dpca_napari.scans import AmbiguousVolume, Volume, discover, limits

SERIES = voxels(shape=(6, 7, 5, 3))


def tree(root, *patterns):
    """A scan for each path, with "#" standing for 1 and for 2."""
    for pattern, n in itertools.product(patterns, "12"):
        is_labels = re.search("segm|_seg|mask|labelsTr", pattern)
        data = SERIES if "bold" in pattern else labels() if is_labels else None
        save_nifti(root / f"{pattern.replace('#', n)}.nii.gz", data)
    return listed(root)


def names(listing, kind=None):
    return [scan.name for scan in listing.of_kind(kind)]


@pytest.mark.parametrize(
    ("patterns", "kinds"),
    [
        ("alice bob carol", {"": 3}),
        ("patient_0# control_0#", {"": 4}),
        ("PD_0# HC_0#", {"": 4}),
        ("c# p#", {"": 4}),
        ("t1 t2 t3", {"": 3}),
        ("2024_alice 2024_bob", {"": 2}),
        ("01_male 02_female 03_male 04_female", {"": 4}),
        ("s0# s0#_copy s01_moved", {"": 5}),
        ("patients/0# controls/0#", {"": 4}),
        ("IXI01#-HH-1211_T1 IXI002-Guys-0828-T1 odd", {"T1w": 4}),
        ("sub-0#_T1w sub-03_acq-fast_T1w sub-01_run-2_T1w", {"T1w": 4}),
        ("s#_t2 s#_t1 s#_t1ce s#_T2_FLAIR s#_seg", {"T1w": 2, "T2w": 2, "FLAIR": 2, "T1ce": 2}),
        ("T1/s# T2/s# masks/s#", {"T1w": 2, "T2w": 2}),
        ("s#/t1 s#/t1_brain s#/t1_brain_mask", {"T1w": 2, "T1w brain": 2}),
        ("s#/t1 s#/perfusion", {"T1w": 2, "perfusion": 2}),
        ("s#_T1 s1_T1_brain", {"T1w": 2, "T1w brain": 1}),
        ("case#_arterial case#_venous", {"arterial": 2, "venous": 2}),
        ("imagesTr/la_0#_0000 imagesTr/la_0#_0001 labelsTr/la_0#", {"0000": 2, "0001": 2}),
        ("imagesTr/la_00# imagesTs/la_01# labelsTr/la_00#", {"": 4}),
        ("volume-# segmentation-#", {"": 2}),
        ("mwp1sub0# mwp2sub0#", {"GM": 2, "WM": 2}),
        ("anat0# wanat0#", {"other": 2, "w": 2}),
        (
            "sub-#_label-GM_probseg sub-#_label-WM_probseg",
            {"probseg label-GM": 2, "probseg label-WM": 2},
        ),
        ("sub-#_T1w sub-#_space-MNI_T1w sub-#_desc-brain_mask", {"T1w": 2, "T1w space-MNI": 2}),
        ("sub-#_T1w sub-#_inplaneT2", {"T1w": 2, "inplanet2": 2}),
        ("sub-#/anat/sub-#_T1w sub-1/anat/sub-1_inplaneT2", {"T1w": 2, "inplaneT2": 1}),
        ("sub-#_T1w sub-1_T1w_brain", {"T1w": 2, "T1w brain": 1}),
        ("sub-#_T1w sub-1_T1w_moved", {"T1w": 3}),
        ("s# s3 s1_T2", {"other": 3, "T2w": 1}),
        ("s#/t0/t1 s#/t0/t2", {"T1w": 2, "T2w": 2}),
        ("s#_t0_T1 s#_t0_T2", {"T1w": 2, "T2w": 2}),
        ("GM/s# WM/s#", {"GM": 2, "WM": 2}),
        ("PD/s# HC/s#", {"": 4}),
        ("PET/s#", {"PET": 2}),
        ("raw/s# registered/s#", {"other": 2, "registered": 2}),
        ("s# s#_residual", {"other": 2, "residual": 2}),
        ("s#_mask", {"": 2}),
        ("alice bob bold", {"other": 2, "bold": 3}),
    ],
)
def test_kinds(tmp_path, patterns, kinds):
    listing = tree(tmp_path, *patterns.split())
    assert list(listing.kinds.items()) == list(kinds.items())
    assert not listing.problems


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        ("scan10 scan2 Scan1", "Scan1 scan2 scan10"),
        ("study/José#/anat/t1", "José1 José2"),
        ("a/visit#/t1 b/visit1/t1", "a_visit1 a_visit2 b"),
        ("patients/0# controls/0#", "controls_01 controls_02 patients_01 patients_02"),
        ("s1.5T.v#", "s1.5T.v1 s1.5T.v2"),
    ],
)
def test_names(tmp_path, patterns, expected):
    assert names(tree(tmp_path, *patterns.split())) == expected.split()


def test_bids(tmp_path):
    listing = tree(
        tmp_path,
        "sub-1/ses-#/anat/sub-1_ses-#_T1w",
        "sub-2/anat/sub-2_run-#_T1w",
        "sub-#/anat/sub-#_T2w",
        "sub-#/func/sub-#_task-rest_bold",
        "derivatives/prep/sub-#/anat/sub-#_desc-preproc_T1w",
        "derivatives/prep/sub-#/anat/sub-#_desc-brain_mask",
    )
    assert listing.kinds == {"T1w": 4, "T2w": 2, "bold": 2}
    assert [name.split("/")[0] for name in passed_over(listing)] == ["derivatives"] * 4
    a, b, c, d = (scan.person for scan in listing.of_kind("t1"))
    assert a == b != c == d
    with pytest.raises(InputError, match=r"T1w \(4\), T2w \(2\).*kind"):
        listing.of_kind(None)
    with pytest.raises(InputError, match="FLAIR"):
        listing.of_kind("FLAIR")
    with pytest.raises(AmbiguousVolume) as ambiguous:
        listing.of_kind("bold")
    assert pickle.loads(pickle.dumps(ambiguous.value)).count == 3
    picked = listed(tmp_path, index=2)
    np.testing.assert_array_equal(picked.of_kind("bold")[1].read().data, SERIES[..., 2])
    assert len(picked.of_kind("all")) == 8
    derived = listed(tmp_path / "derivatives")
    assert names(derived) == ["sub-1_desc-preproc_T1w", "sub-2_desc-preproc_T1w"]
    assert set(passed_over(derived).values()) == {"a mask or label map"}


@pytest.mark.parametrize(
    ("name", "sidecar", "told"),
    [
        ("s1_CT", {}, (True, "HU")),
        ("s1", {"Modality": "CT"}, (True, "HU")),
        ("sub-1_pet", {"Units": "Bq/mL"}, (True, "Bq/mL")),
        ("c1sub01_T1w", {}, (True, "")),
        ("s1_T1_pve_1", {}, (True, "")),
        ("sub-1_T1map", {"Modality": "MR"}, (True, "")),
        ("dti_FA", {}, (True, "")),
        ("s1_FLAIR", {}, (False, "")),
        ("s1", {"Modality": "MR"}, (False, "")),
        ("s1", [], (None, "")),
        ("s1_T2_star_map", {}, (True, "")),
        ("s1_T1", {"Modality": "MR", "Units": "ms"}, (True, "ms")),
        ("s1", {"Units": "kBq/mL"}, (True, "kBq/mL")),
        ("s1_T1", {"Units": "arbitrary"}, (False, "")),
        ("s1", {"Modality": "MR", "ImageType": ["DERIVED", "PRIMARY", "T1", "MAP"]}, (True, "")),
        ("s1", {"Modality": "MR", "ImageType": ["ORIGINAL", "PRIMARY", "T1", "NONE"]}, (False, "")),
        ("s1", {"Modality": "MR", "ProtocolName": "T2\u00a0map cor"}, (True, "")),
    ],
)
def test_whether_numbers_carry_meaning(tmp_path, name, sidecar, told):
    save_nifti(tmp_path / f"{name}.nii")
    (tmp_path / f"{name}.json").write_text(json.dumps(sidecar))
    [scan] = listed(tmp_path).of_kind(None)
    assert (scan.calibrated, scan.unit) == told


def test_a_broken_sidecar_is_remarked_on(tmp_path):
    save_nifti(tmp_path / "s1.nii")
    (tmp_path / "s1.json").write_text('{"Units": "ms",}')
    [remark] = listed(tmp_path).scans[0].read().remarks
    assert "not valid JSON" in remark


def test_mixed_formats_among_stray_files(tmp_path):
    save_nifti(tmp_path / "s0.nii", voxels(0))
    save_nifti(tmp_path / "s0.nii.gz", voxels(0))
    nib.save(nib.Nifti1Pair(voxels(1), np.eye(4)), tmp_path / "s1.img")
    sitk.WriteImage(sitk.GetImageFromArray(voxels(2)[::-1, ::-1].T), str(tmp_path / "s2.mhd"))
    save_dicom(tmp_path / "s3" / "DICOM", voxels(3), SeriesDescription="MPRAGE")
    np.save(tmp_path / "s4.npy", voxels(4))
    (tmp_path / "s5.nii").symlink_to(save_nifti(tmp_path / ".store" / "object.nii", voxels(5)))
    for name in ("._s0.nii", ".DS_Store", "notes.txt", "README", "s1.json", "Thumbs.db"):
        (tmp_path / name).write_text("Not a scan")
    (tmp_path / "DONE").touch()
    np.save(tmp_path / "ages.npy", np.arange(6))
    tifffile.imwrite(tmp_path / "figure.tif", np.zeros((8, 8, 3), np.uint8))
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "s3" / "up").symlink_to(tmp_path)
    (tmp_path / "knot").symlink_to(tmp_path / "knot")
    os.mkfifo(tmp_path / "pipe.nii")
    for source in (tmp_path, tmp_path / "**", str(tmp_path / "s*")):
        listing = listed(source)
        assert not listing.problems
        assert names(listing) == [f"s{n}" for n in range(6)]
    for n, scan in enumerate(listing.scans):
        np.testing.assert_array_equal(scan.read().data, voxels(n))


def test_downloads_that_a_browser_numbered_are_all_found(tmp_path):
    for n, name in enumerate(["T1.nii.gz", "T1.nii (1).gz", "T1.nii(2).gz"]):
        save_nifti(tmp_path / "new.nii.gz", voxels(n)).rename(tmp_path / name)
    found = {scan.read().data.sum() for scan in listed(tmp_path).of_kind(None)}
    assert found == {voxels(n).sum() for n in range(3)}


def test_patterns_and_lists(tmp_path):
    root = tmp_path / "study [1]"
    tree(root, "s#/anat/t1", "s#/anat/t2")
    assert names(listed(tmp_path / "**" / "t1.nii.gz")) == ["s1", "s2"]
    assert names(listed(tmp_path / "*" / "s?" / "anat" / "t2*")) == ["s1", "s2"]
    first, second = root / "s1/anat/t1.nii.gz", root / "s2/anat/t1.nii.gz"
    listing = listed([second, str(first), first, tmp_path / "typo.nii"])
    assert names(listing) == ["s1", "s2"]
    assert "does not exist" in listing.problems["typo.nii"]


def test_every_bad_file_is_listed_once(tmp_path):
    tree(tmp_path, "s#_T1w", "s#_T2w")
    (tmp_path / "empty.nii").touch()
    (tmp_path / "text.hdr").write_text("Not a scan")
    (tmp_path / "text.img").write_text("Not a scan")
    (tmp_path / "text.dcm").write_text("Not a scan")
    (tmp_path / "lone.img").write_bytes(bytes(500))
    (tmp_path / "s3_T2w.nii.gz").symlink_to(tmp_path / "gone")
    save_nifti(tmp_path / "flat.nii", voxels()[..., 0])
    listing = listed(tmp_path)
    bad = {"empty.nii", "text.hdr", "text.dcm", "lone.img", "flat.nii", "s3_T2w.nii.gz"}

    def bad_for(kind):
        return {row.name for row in listing.chosen(kind) if row.unreadable}

    assert set(listing.problems) == bad_for("T2w") == bad
    assert all(name in message for name, message in listing.problems.items())
    assert bad_for("T1w") == bad - {"s3_T2w.nii.gz"}


@pytest.mark.parametrize("source", ["", "*.nii", [], None, np.zeros((2, 3, 4, 5))])
def test_nothing_to_find(tmp_path, source):
    (tmp_path / "notes.txt").write_text("Nothing here")
    with pytest.raises(InputError, match=r"No scans were found|must be a folder"):
        listed(tmp_path / source if isinstance(source, str) else source)


def test_volumes_pass_through_in_order():
    volumes = [Volume(voxels(n), np.eye(4), name) for n, name in enumerate(["b", "a", "b", "b-2"])]
    listing = listed(volumes)
    assert names(listing) == ["b", "a", "b-2", "b-2-2"]
    assert [scan.read() for scan in listing.of_kind(None)] == volumes


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_SCANS"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="limit"):
        tree(tmp_path, "a/s#", "b/s#").of_kind(None)


def test_a_large_tree_is_quick_and_can_be_cancelled(tmp_path):
    content = save_nifti(tmp_path / ".scan.nii").read_bytes()
    for n in range(200):
        folder = tmp_path / f"sub-{n}"
        folder.mkdir()
        (folder / f"sub-{n}_T1w.nii").write_bytes(content)
        for k in range(49):
            (folder / f"{k}.stats").write_text("text")
    times = [time.process_time(), *(time.process_time() for _ in discover(tmp_path))]
    times.append(time.process_time())
    assert times[-1] - times[0] < 5
    assert np.diff(times).max() < 1
