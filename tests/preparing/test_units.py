"""Units that differ by a factor are converted, and others are kept apart."""

import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from preparing.phantoms import head, save, with_data
from scan_files import save_dicom, save_nifti

import g3dpca_napari as g3d
from g3dpca_napari.scans.formats.units import factor_between, real_unit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("unit", "wanted", "factor"),
    [
        ("kBq/mL", "BQML", 1e3),
        ("Bq/cc", "MBq/ml", 1e-6),
        ("nCi/mL", "Bq/mL", 37),
        ("s", "msec", 1e3),
        ("um2/s", "mm^2/s", 1e-6),
        ("SUVbw", "g/ml", 1),
        ("g/mL", "Bq/mL", None),
        ("CNTS", "Bq/mL", None),
        ("mg/mL", "g/mL", None),
    ],
)
def test_factors(unit, wanted, factor):
    assert factor_between(real_unit(unit), real_unit(wanted)) == factor


def test_kilobecquerels_join_becquerels_and_go_back_as_they_came(tmp_path):
    scans = [head(f"sub-{n}_pet", seed=n) for n in range(4)]
    paths = save([*scans[:3], with_data(scans[3], scans[3].data / 1000)], tmp_path / "in")
    for n, unit in enumerate(["Bq/mL", "BQML", "Bq/ml", "kBq/mL"]):
        (tmp_path / "in" / f"sub-{n}_pet.json").write_text(json.dumps({"Units": unit}))
    cohort = g3d.load_cohort(tmp_path / "in")
    assert cohort.unit == "Bq/mL" and "SUV is not computed" in cohort.notes[1]
    np.testing.assert_allclose(cohort[3], scans[3].data, rtol=1e-5)
    g3d.apply(g3d.fit(cohort, cohort.shape), paths[3], tmp_path / "out")
    rebuilt = nib.load(tmp_path / "out" / "sub-3_pet_reconstruction.nii.gz").get_fdata()
    np.testing.assert_allclose(rebuilt, scans[3].data / 1000, atol=1e-4)


def test_suv_and_counts_are_kept_apart_from_activity(tmp_path):
    for n, unit in enumerate(["BQML", "BQML", "BQML", "GML", "CNTS"]):
        scan = head(seed=n)
        tags = {"Modality": "PT", "Units": unit, "PatientID": f"P{n}"}
        save_dicom(tmp_path / f"s{n}", scan.data, scan.affine, **tags)
    cohort = g3d.load_cohort(tmp_path)
    assert cohort.names == ["s0", "s1", "s2"]
    assert "SUV is not computed" in cohort.flagged["s3"] and "counts" in cohort.flagged["s4"]


def test_volumes_in_memory_are_converted_too():
    scans = [replace(head(f"s{n}", seed=n), unit="ms", calibrated=True) for n in range(3)]
    cohort = g3d.load_cohort([*scans[:2], replace(scans[2], data=scans[2].data / 1e3, unit="s")])
    np.testing.assert_allclose(cohort[2], scans[2].data, rtol=1e-5)


@pytest.mark.parametrize(
    ("stated", "unit"), [("HU", "HU"), ("", "HU"), ("MGML", "mg/mL"), ("US", "unspecified units")]
)
def test_a_ct_is_in_the_unit_that_it_states(tmp_path, stated, unit):
    save_dicom(tmp_path, Modality="CT", RescaleType=stated)
    assert g3d.read_volume(tmp_path).unit == unit


def test_bids_sidecars_are_inherited_and_the_nearest_wins(tmp_path):
    paths = [save_nifti(tmp_path / f"sub-{n}/ses-a/pet/sub-{n}_ses-a_trc-X_pet.nii") for n in "12"]
    for name, unit in [("trc-X_pet", "kBq/mL"), ("trc-Y_pet", "s"), ("sub-2/sub-2_pet", "Bq/mL")]:
        (tmp_path / f"{name}.json").write_text(json.dumps({"Units": unit}))
    assert [g3d.read_volume(path).unit for path in paths] == ["kBq/mL", "Bq/mL"]
