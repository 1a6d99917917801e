"""What researchers bring, from the Folder button to the readout."""

import nibabel
import numpy as np
from driving import first_number
from preparing.phantoms import trunk
from qtpy.QtCore import Qt
from scan_files import PATIENT, save_dicom

from g3dpca_napari.gui.steps.scans import ScansStep
from g3dpca_napari.gui.tabs import ScansTab


def test_maps_in_a_standard_space_come_through_unchanged(window, small_heads, tmp_path):
    maps = [np.exp(-(((head.data - 0.5) / 0.15) ** 2)) for head in small_heads]
    for number, values in enumerate(maps):
        image = nibabel.Nifti1Image(values, small_heads[0].affine)
        image.to_filename(tmp_path / f"mwp1subject{number}.nii")
    step = window.fitted_on(tmp_path).panel(ScansStep)
    assert (step.aligned.text, step.scaled.text) == ("Position: as stored", "Intensity: as stored")
    assert np.array_equal(window.viewer.layers["Original"].data, [each.T for each in maps])


def test_ct_series_of_different_lengths_are_read_in_hounsfield_units(window, tmp_path):
    for number, (bottom, top) in enumerate([(-220, 260), (-170, 200), (-200, 170), (-160, 240)]):
        scan = trunk("", bottom, top, seed=number, offset=(9 * number, 0, 300), padding=-2000)
        tags = {"Modality": "CT", "PatientID": f"secret-{number}"}
        save_dicom(tmp_path / f"case{number}", scan.data.round(), scan.affine, **tags)
    window.fitted_on(tmp_path).assert_rmse_is_that_of_the_pixels()
    assert " HU " in window.dock.rmse.value
    assert 1 < first_number(window.dock.rmse.value) < 50
    assert window.panel(ScansStep).scaled.text == "Intensity: HU"
    assert "the box that the scans share" in window.panel(ScansTab).advice.value
    shown = str(window.workspace.state.cohort.records) + str(window.viewer.dims.axis_labels)
    assert not any(str(each) in shown for each in ("secret", *PATIENT.values()))


def test_a_folder_of_several_kinds_lists_them(window, small_heads, tmp_path):
    for head in small_heads[:3]:
        for kind, values in {"T1w": head.data, "T2w": np.sqrt(abs(head.data))}.items():
            nibabel.Nifti1Image(values, head.affine).to_filename(
                tmp_path / f"{head.name}_{kind}.nii"
            )
    window.workspace.load(tmp_path, kind="t2")
    step = window.settle().panel(ScansStep)
    assert step.kind.isVisible()
    assert step.kind.currentText() == "T2w (3)"
    window.qtbot.keyClick(step.kind, Qt.Key.Key_Up)
    assert window.settle().workspace.state.cohort.kind == "T1w"
