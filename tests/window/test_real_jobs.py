"""What researchers bring, from the Folder button to the readout."""

import nibabel
import numpy as np
from driving import first_number
from preparing.phantoms import trunk
from qtpy.QtCore import QPoint, Qt
from scan_files import PATIENT, save_dicom

from g3dpca_napari.gui.steps.scans import ScansStep
from g3dpca_napari.gui.tabs import ExperimentTab, ScansTab


def test_from_a_bids_tree_to_a_report_without_one_scan(window, small_heads, tmp_path, answer):
    for n, head in enumerate(small_heads, 1):
        (anat := tmp_path / "study" / head.name / "anat").mkdir(parents=True)
        images = {"T1w": head.data * 300 * n, "T2w": np.sqrt(abs(head.data))}
        for kind, values in (images | {"desc-brain_mask": (head.data > 0.3).astype("u1")}).items():
            image = nibabel.Nifti1Image(values, head.affine)
            image.to_filename(anat / f"{head.name}_{kind}.nii.gz")
    answer(tmp_path / "study", tmp_path / "report.html")
    window.press("Folder…")
    assert window.panel(ScansStep).kind.currentText() == "T1w (6)"

    table = window.panel(ScansTab).table
    row = table.visualRect(table.model().index(1, 0))
    tick = QPoint(row.left() + 10, row.center().y())
    window.qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=tick)
    assert [name[:5] for name in window.workspace.state.cohort.names] == [
        f"sub-{n}" for n in (1, 3, 4, 5, 6)
    ]

    window.dock.rank_x.value, window.dock.rank_y.value, window.dock.rank_z.value = 7, 8, 5
    window.press("Fit")
    window.assert_rmse_is_that_of_the_pixels()
    window.panel(ExperimentTab)
    window.press("Report…")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "G3D-PCA 7×8×5" in page
    assert page.count("Left out.") == 1
    assert not window.panel(ExperimentTab).invitation.visible  # the plot has the report's results


def test_dropped_slices_open_their_series_once(window, tmp_path):
    save_dicom(tmp_path, name="{}.dcm")
    slices = sorted(tmp_path.iterdir())
    (layer,) = window.viewer.open(slices, plugin="g3dpca-napari")
    assert len(layer.data) == len(slices) > 1


def test_maps_in_a_standard_space_come_through_unchanged(window, small_heads, tmp_path):
    maps = [np.exp(-(((head.data - 0.5) / 0.15) ** 2)) for head in small_heads]
    for number, values in enumerate(maps):
        image = nibabel.Nifti1Image(values, small_heads[0].affine)
        image.to_filename(tmp_path / f"mwp1subject{number}.nii")
    step = window.fitted_on(tmp_path).panel(ScansStep)
    assert (step.aligned.currentText(), step.scaled.currentText()) == (
        "Position: as stored",
        "Intensity: as stored",
    )
    assert np.array_equal(window.viewer.layers["Original"].data, [each.T for each in maps])


def test_ct_series_of_different_lengths_are_read_in_hounsfield_units(window, tmp_path):
    for number, (bottom, top) in enumerate([(-220, 260), (-170, 200), (-200, 170), (-160, 240)]):
        scan = trunk("", bottom, top, seed=number, offset=(9 * number, 0, 300), padding=-2000)
        tags = {"Modality": "CT", "PatientID": f"secret-{number}"}
        save_dicom(tmp_path / f"case{number}", scan.data.round(), scan.affine, **tags)
    window.fitted_on(tmp_path).assert_rmse_is_that_of_the_pixels()
    assert " HU " in window.dock.rmse.value
    assert 1 < first_number(window.dock.rmse.value) < 50
    assert window.panel(ScansStep).scaled.currentText() == "Intensity: HU"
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
