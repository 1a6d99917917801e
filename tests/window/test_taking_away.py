"""What is taken away from the window: figures, NIfTI and saved work; and overlays and tables."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog
from window.painted import grabbed

from g3dpca_napari.analysis.clusters import COLUMNS, readable_clusters
from g3dpca_napari.gui import dialogs
from g3dpca_napari.gui.message import Message
from g3dpca_napari.gui.steps.compare import CompareStep
from g3dpca_napari.gui.tabs import ModelTab, ScansTab, StatisticsTab


def test_the_picture_is_a_figure_on_white(fitted, answer, tmp_path):
    answer(tmp_path / "slide")
    fitted.press("Picture…")
    pixels = np.asarray(Image.open(tmp_path / "slide.png"))[..., :3]
    assert (pixels[0, 0] == 255).all() and pixels.shape[1] > 2000 and pixels.std() > 10


def test_a_dialog_starts_where_the_last_one_ended(fitted, answer, monkeypatch, tmp_path):
    answer(tmp_path / "slide")
    fitted.press("Picture…")
    starts = []
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *given: starts.append(given[2]) or ("", "")
    )
    fitted.press("Picture…")
    assert starts == [str(tmp_path / "figure")]


def test_a_panel_saves_from_the_dock_and_from_napari_alike(fitted, answer, tmp_path):
    fitted.workspace.update(subject=3)
    state, menu = fitted.workspace.state, fitted.panel(CompareStep).nifti.native.menu()
    answer(tmp_path / "ours")
    menu.aboutToShow.emit()
    menu.actions()[2].trigger()
    fitted.settle().viewer.layers["Residual"].save(str(tmp_path / "naparis.nii"))
    for name in ("ours.nii.gz", "naparis.nii"):
        image = nib.load(tmp_path / name)
        expected = state.cohort[3] - state.model.reconstruct(state.cohort[3])
        np.testing.assert_allclose(image.get_fdata(), expected, atol=1e-5)
        np.testing.assert_allclose(image.affine, state.cohort.affine, atol=1e-4)
    assert fitted.viewer.layers["Residual"].save(str(tmp_path / "every.tif"))


def test_an_opened_scan_saves_where_it_lay(window, marked, tmp_path):
    (layer,) = window.viewer.open(marked / "sub-2.nii", plugin="g3dpca-napari")
    layer.save(str(tmp_path / "again.nii.gz"))
    saved, raw = (nib.load(each) for each in (tmp_path / "again.nii.gz", marked / "sub-2.nii"))
    raw = nib.as_closest_canonical(raw)
    assert np.array_equal(saved.dataobj, raw.dataobj) and np.allclose(saved.affine, raw.affine)


def test_the_residual_lies_over_the_anatomy_where_it_passes_the_threshold(window, marked):
    window.workspace.load(marked, then_fit=True, align="none", normalize="none")
    window.settle().qtbot.wait(250)
    window.press("Overlay")
    window.workspace.update(threshold=0.012)
    window.qtbot.wait(100)
    first, _, third = np.array_split(grabbed(window)[150:], 3, axis=1)
    width = min(first.shape[1], third.shape[1])
    coloured = (np.ptp(first, axis=2) > 10)[:, 30 : width - 30]
    same = (np.abs(first[:, :width] - third[:, :width]).max(axis=2) < 8)[:, 30 : width - 30]
    assert coloured.sum() > 300 and same[coloured].mean() > 0.7
    window.workspace.update(threshold=1.0)
    assert np.ptp(grabbed(window)[:, 30 : width - 30], axis=2).max() < 10


def test_an_overlay_leaves_napari_s_own_colour_bar_clear(window, marked):
    window.workspace.load(marked, then_fit=True, align="none", normalize="none")
    window.settle().qtbot.wait(250)
    window.viewer.layers["Original"].colorbar.visible = True
    window.viewer.scene.camera.zoom *= 6
    window.workspace.update(threshold=0.0)
    first = np.array_split(grabbed(window), 3, axis=1)[0]
    coloured = np.ptp(first, axis=2) > 10
    assert coloured[120:200, -50:-10].any() and not coloured[10:100, -50:-10].any()


def test_after_choosing_files_a_save_starts_beside_their_folder(window, monkeypatch, tmp_path):
    scan, parent, starts = tmp_path / "scans" / "sub-1.nii", window.dock.native, []
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(scan)], ""))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *a: (starts.append(a[2]) or "", ""))
    assert dialogs.files(parent, "Scans") == [scan]
    assert dialogs.destination(parent, "Save", "report.html") is None
    assert starts == [str(tmp_path / "report.html")]


def test_the_clusters_fit_the_dock(studied):
    page = studied.panel(StatisticsTab).parts["Effect"]
    largest = pd.DataFrame([[12_345, 98_760.0, -13.4, 0.0002, -114, -126, 104]], columns=COLUMNS)
    page.clusters.fill_from(readable_clusters(largest))
    page.clusters.show()
    studied.qtbot.wait(50)
    assert page.clusters.isVisible() and not page.clusters.horizontalScrollBar().isVisible()


def test_a_sorted_table_acts_on_the_row_that_is_clicked(fitted):
    table, cohort = fitted.panel(ScansTab).table, fitted.workspace.state.cohort
    table.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    place = table.visualRect(table.model().index(0, 1)).center()
    fitted.qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place)
    shown = next(e for e in cohort.records if e.name == fitted.workspace.state.scene.subject)
    assert shown.match == pytest.approx(min(each.match for each in cohort.records), abs=0.01)
    table.fill(["Value"], [["0.01"], ["9e-05"], ["1,200"], ["-3"], ["30"]])
    table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
    cells = [table.model().index(row, 0).data() for row in range(5)]
    assert cells == ["-3", "9e-05", "0.01", "30", "1,200"]


def test_dropped_work_comes_back_and_its_notice_leaves(fitted, answer, tmp_path):
    fitted.workspace.update(subject=2, axis=1)
    answer(tmp_path / "today")
    fitted.click(fitted.panel(ModelTab).save_work)
    rmse, message = fitted.dock.rmse.value, fitted.panel(Message)
    assert "holds the names" in message.text.toPlainText() and message.expiry.isActive()
    message.expiry.timeout.emit()
    assert not message.body.native.isVisible()
    fitted.press("Sample")
    fitted.viewer.open(tmp_path / "today.g3dwork", plugin="g3dpca-napari")
    assert fitted.settle().dock.rmse.value == rmse and fitted.workspace.state.axis == 1
    fitted.assert_rmse_is_that_of_the_pixels()
