"""Study folders, and who is who in them. "#" stands for each of three people."""

import os
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from preparing.phantoms import heads, save, trunk
from scan_files import PATIENT, labels, listed, save_dicom, save_nifti, voxels

import g3dpca_napari as g3d
from g3dpca_napari.export.scan_table import save_scan_table


def study(root, patterns, masks="", affine=lambda person, image: None):
    for place, pattern in enumerate([*patterns.split(), *masks.split()]):
        for person in (1, 2, 3):
            data = labels() if pattern in masks.split() else voxels(10 * place + person)
            path = root / f"{pattern.replace('#', str(person))}.nii"
            save_nifti(path, data, affine(person, place))
    return g3d.find_scans(root)


def used(table):
    return table[table.skipped == ""]


@pytest.mark.parametrize(
    "patterns",
    [
        "p_00#/mr_T1/p_00#_mr_T1 p_00#/mr_T1_rectified/p_00#_mr_T1_rectified",
        "input/case_00#_0000 input/case_00#_0001",
        "BRATS_00#_0000 BRATS_00#_0001 BRATS_00#_0002 BRATS_00#_0003",
        "p0#/Head_2 p0#/Head_2_Tilt_1",
        "s0#/con_0001 s0#/con_0002 s0#/beta_0001 s0#/spmT_0001",
        "s0#/dti_L1 s0#/dti_L2 s0#/dti_S0",
        "1003#/T1w/T1w_acpc_dc 1003#/MNINonLinear/T1w",
        "S_000#/P/SUBJ_111/S_000#_mpr_sbj_111 S_000#/P/T88_111/S_000#_mpr_111_t88_gfc",
        "sub-0#_T1w mri/wmsub-0#_T1w mri/mwp1sub-0#_T1w",
        "anat0# mri/wmanat0#",
        "mouse#/mri/orig mouse#/mri/nu mouse#/mri/rawavg",
        "id#/arterial/image id#/venous/image",
        "t1/Subj#_T1 fl/Subj#_FL",
        "T1/s# perfusion/s#",
        "x#_T1 x#_T1_gdc x#_denoised_T1",
        "first/IXI#7#-HH second/IXI#7#-HH",
    ],
)
def test_versions_of_a_scan_are_kinds(tmp_path, patterns):
    table = study(tmp_path, patterns)
    assert table.groupby("kind").size().tolist() == [3] * len(patterns.split())
    assert (table.groupby("kind").person.nunique() == 3).all()
    with pytest.raises(g3d.InputError, match="several kinds"):
        g3d.load_cohort(tmp_path)


@pytest.mark.parametrize(
    "patterns",
    [
        "patient0#/study1_T1W patient0#/study2_T1W",
        "OAS2_000#_MR1/RAW/mpr-1 OAS2_000#_MR1/RAW/mpr-2 OAS2_000#_MR2/RAW/mpr-1",
        "002_S_029#/MPR/2001-04-18/I#10/ADNI_002_S_029#_S#1_I#10 "
        "002_S_029#/MPR/2002-04-18/I#20/ADNI_002_S_029#_S#2_I#20",
        "0#1_S_029#/a/I#10 0#1_S_029#/a/I#20",
        "patient00#/patient00#_frame01 patient00#/patient00#_frame1#",
        "patient00#_frame01 patient00#_frame02",
        "pat#_baseline_T1 pat#_followup_T1",
        "pat#_baseline_T1 pat#_month6_T1 pat#_month12_T1",
        "k#_preop_T1 k#_postop_T1",
        "k#/vorher/t1 k#/nachher/t1",
        "k#_wave1 k#_wave2",
        "k#_20190304 k#_2021-1#-05",
        "baseline/sub-0#_T1w followup/sub-0#_T1w",
        "tp1/s# tp2/s# tp3/s#",
        "BraTS-GLI-0000#-000-t1n BraTS-GLI-0000#-001-t1n",
        "sub-#/ses-pre/anat/sub-#_ses-pre_T1w sub-#/ses-post/anat/sub-#_ses-post_T1w",
        "sub#ses1 sub#ses2",
        "s#a s#b",
    ],
)
def test_visits_are_one_kind_and_one_person(tmp_path, patterns):
    table = study(tmp_path, patterns)
    assert table.kind.nunique() == 1
    assert table.groupby("person").size().tolist() == [len(patterns.split())] * 3


@pytest.mark.parametrize(
    "patterns",
    [
        "sub-AD_0#_T1w sub-HC_0#_T1w",
        "TP0#_T1 HC0#_T1",
        "AD_0# HC_0# MCI_0# CT_0#",
        "HC_0#_T1 TBI_LOC_0#_T1",
        "placebo/sp#_T1 open-label/so#_T1",
        "1#_AB_T1 2#_GT_T1 3#_MD_T1 4#_CT_T1",
        "ADC_00#_T1",
        "ill/sub-#_T1w well/sub-#_T1w",
        "patients/scan0# controls/scan0#",
        "site1/0#_T1 site2/0#_T1 site3/0#_T1 site4/0#_T1",
        "TCGA-02-000# TCGA-06-012#",
        "1/100# 2/200#",
        "a#f9c2 a#k7d1",
        "AD/male/0# AD/female/0# HC/male/0#",
        "2019/k# 2020/k1#",
        "run#",
    ],
)
def test_different_people_stay_apart_and_none_is_dropped(tmp_path, patterns):
    table = study(tmp_path, patterns)
    assert table.kind.nunique() == 1 and table.kind[0] in ("", "T1w")
    assert len(used(table)) == table.person.nunique() == 3 * len(patterns.split())


def test_people_who_have_names_and_no_numbers(tmp_path):
    for n, name in enumerate(["ann/visit1", "ann/visit2", "bo/visit1", "cy_li/visit1", "cy_wu/x"]):
        save_nifti(tmp_path / name / "t1.nii", voxels(n))
    assert g3d.find_scans(tmp_path).person.tolist()[:4] == ["ann", "ann", "bo", "cy_li"]


def test_headers_tell_a_second_visit_from_a_second_image(tmp_path):
    def placed(offset):
        return nib.affines.from_matvec(np.eye(3), [offset, 0, 0])

    moved = study(tmp_path / "a", "k#_1 k#_2", affine=lambda person, n: placed(person + 0.3 * n))
    still = study(tmp_path / "b", "k#_map1 k#_map2", affine=lambda person, _: placed(person))
    assert (moved.kind.nunique(), moved.person.nunique()) == (1, 3)
    assert (still.kind.nunique(), still.person.nunique()) == (2, 3)


@pytest.mark.parametrize(
    ("patterns", "masks"),
    [
        ("img000#", "label000#"),
        ("s#/orig", "s#/seg35"),
        ("fl/Subj#_FL", "out/WMLS_FLAIR/Subj#_FL_WMLS"),
        ("sub-0#_T1w", "mri/p0sub-0#_T1w"),
        ("vol#", "Niere#"),
        ("heads/IXI#_T1", "heads-labels/IXI#_T1"),
    ],
)
def test_label_maps_are_known_by_their_voxels(tmp_path, patterns, masks):
    table = study(tmp_path, patterns, masks)
    assert table.skipped.tolist() == [""] * 3 + ["a mask or label map"] * 3
    with pytest.warns(UserWarning, match=r"3 scans of 3 people.*3 files: a mask or label map"):
        assert g3d.load_cohort(tmp_path, align="none").names == table.name[:3].tolist()


def test_a_scan_is_no_mask_whatever_its_name_says(tmp_path):
    assert not study(tmp_path, "s#_T1 roi_#_T1 seg/x#_T1").skipped.any()


def test_a_label_map_that_no_glance_met_is_left_out_on_loading(tmp_path):
    study(tmp_path, "s#")
    save_nifti(tmp_path / "s4.nii", labels())
    with pytest.warns(UserWarning, match="s4 was left out. It is a mask or label map"):
        assert len(g3d.load_cohort(tmp_path, align="none")) == 3


def test_the_anatomy_is_offered_before_kinds_with_more_runs(tmp_path):
    runs = " ".join(f"sub-0#/fmap/sub-0#_run-{n}_magnitude1" for n in "123")
    study(tmp_path, f"sub-0#/anat/sub-0#_T1w {runs}")
    assert list(listed(tmp_path).kinds.items()) == [("T1w", 3), ("magnitude1", 9)]


def test_ct_before_a_number_is_ct_only_if_its_voxels_are(tmp_path):
    save([trunk(f"CT_0{n}", -100, 100, seed=n) for n in (1, 2)], tmp_path / "real")
    assert set(g3d.find_scans(tmp_path / "real").kind) == {"CT"}
    for scan, name in zip(heads(4), ["CT_01", "CT_02", "AD_01", "AD_02"], strict=True):
        save_nifti(tmp_path / "mri" / f"{name}.nii", scan.data, scan.affine)
    cohort = g3d.load_cohort(tmp_path / "mri")
    assert (len(cohort), cohort.kind, cohort.scaled) == (4, "", True)


@pytest.mark.parametrize("fate", ["as written", "moved and renamed", "written by 0.2"])
def test_our_own_results_never_come_back_as_subjects(scans, model_file, tmp_path, fate):
    shutil.copytree(scans, tmp_path, dirs_exist_ok=True)
    g3d.apply(g3d.load_model(model_file), tmp_path, tmp_path / "out", space="model")
    for n, path in enumerate(sorted((tmp_path / "out").glob("*.nii.gz"))):
        if fate == "moved and renamed":
            path.rename(tmp_path / f"sub-9{n}_T1w.nii.gz")
        elif fate == "written by 0.2":
            image = nib.load(path)
            save_nifti(path, image.get_fdata(), image.affine)
    assert used(g3d.find_scans(tmp_path)).name.tolist() == [f"sub-{n}_T1w" for n in range(1, 7)]
    if fate == "as written":
        assert len(g3d.load_cohort(tmp_path / "out" / "*_prepared.nii.gz")) == 6


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_corrected_table_is_saved_moved_and_loaded_as_it_stands(tmp_path):
    table = study(tmp_path / "here" / "-data", "k#_1 k#_2", "k#_mask")
    assert table.kind[:6].nunique() == 2
    table.loc[:5, "kind"] = "T2w"
    table.loc[:5, "person"] = ["007", "007", "Zoë", "Zoë", "=c", "d"]
    table.loc[5, "skipped"] = "moved"
    save_scan_table(table.assign(age=range(30, 39)), tmp_path / "here" / "scans.csv")
    os.rename(tmp_path / "here", tmp_path / "there")  # noqa: PTH104
    cohort = g3d.load_cohort(tmp_path / "there" / "scans.csv", align="none")
    assert (
        "Loaded 5 scans of 3 people. Not loaded, 4 files: skipped in the table (4)." in cohort.notes
    )
    assert (cohort.persons, cohort.kind) == (["007", "007", "Zoë", "Zoë", "=c"], "T2w")
    assert cohort.including(["k3_1", "k1_2"]).table.to_dict("list") == {"age": [31, 34]}


def test_a_table_needs_only_paths_and_overrules_every_guess(tmp_path):
    study(tmp_path, "s#_T1 s#_localizer")
    paths = sorted(tmp_path.iterdir(), reverse=True)
    cohort = g3d.load_cohort(pd.DataFrame({"scan": paths}), align="none")
    assert cohort.names == [path.stem for path in paths] and len(set(cohort.persons)) == 3
    with pytest.raises(g3d.InputError, match="no column called scan"):
        g3d.load_cohort(pd.DataFrame({"file": paths}))
    with pytest.raises(g3d.InputError, match=r"gone\.nii.*does not exist"):
        g3d.load_cohort(pd.DataFrame({"scan": [*paths, tmp_path / "gone.nii"]}))


def test_a_table_picks_out_series_and_volumes_and_shows_no_patient(tmp_path):
    for n in range(3):
        tags = {"SeriesNumber": 4 + n, "PatientID": f"secret{n % 2}"}
        save_dicom(tmp_path / "dump", voxels(n), name=f"{n}-{{}}.dcm", **tags)
    save_nifti(tmp_path / "run" / "bold.nii", voxels(shape=(6, 7, 5, 3)))
    for folder, people in (("dump", 2), ("run", 3)):
        table = g3d.find_scans(tmp_path / folder)
        assert not any(each in table.to_csv() for each in ("secret", *PATIENT.values()))
        save_scan_table(table, tmp_path / "t.csv")
        direct, again = (g3d.load_cohort(tmp_path / s, align="none") for s in (folder, "t.csv"))
        assert again.names == direct.names and np.array_equal(again, direct)
        assert len(set(again.persons)) == people


def test_a_volume_keeps_what_its_file_told(tmp_path):
    for n, scan in enumerate(heads(4)):
        path = save_nifti(
            tmp_path / f"sub-{n // 2}_ses-{n}_pet.nii", scan.data / (n + 1), scan.affine
        )
        path.with_suffix(".json").write_text('{"Units": "Bq/mL"}')
    volumes = [g3d.read_volume(path) for path in sorted(tmp_path.glob("*.nii"))]
    assert (volumes[0].unit, volumes[0].kind, volumes[0].person) == ("Bq/mL", "PET", "sub-0")
    given, found = g3d.load_cohort(volumes), g3d.load_cohort(tmp_path)
    assert (given.unit, given.kind, given.persons) == (found.unit, found.kind, found.persons)
    assert np.array_equal(given, found) and not given.scaled


def test_a_dicom_volume_s_person_is_shared_and_opaque(tmp_path):
    for n in range(3):
        save_dicom(tmp_path / f"{n}", voxels(n), PatientID=f"secret{n % 2}")
    a, b, c = (g3d.read_volume(tmp_path / f"{n}").person for n in range(3))
    assert a == c != b and "secret" not in a
