import gc
import subprocess
import sys
import threading
import weakref

import nibabel
import numpy as np
import psutil
import pytest
from driving import first_number
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QAbstractSpinBox

import g3dpca_napari as g3d
from g3dpca_napari.gui.message import Message
from g3dpca_napari.gui.steps.compare import CompareStep
from g3dpca_napari.gui.steps.ranks import RanksStep
from g3dpca_napari.gui.steps.scans import ScansStep
from g3dpca_napari.gui.tabs import ScansTab
from g3dpca_napari.samples import download
from g3dpca_napari.workspace.jobs import in_one_step


def test_from_a_folder_to_three_panels_and_a_live_rmse(window, scans, answer):
    dock, viewer, step = window.dock, window.viewer, window.panel(CompareStep)
    assert not dock.fit.enabled
    answer(scans)
    window.press("Folder…")
    dock.rank_x.value, dock.rank_y.value, dock.rank_z.value = 7, 8, 5
    dock.fit.native.click()
    assert not dock.fit.enabled
    window.settle()
    assert [layer.name for layer in viewer.layers] == ["Original", "Reconstruction", "Residual"]
    assert viewer.canvas.grid.actual_shape(viewer.layers) == (1, 3)
    cohort = g3d.load_cohort(scans)
    expected = g3d.fit(cohort, (7, 8, 5)).reconstruct(cohort[2]).T
    np.testing.assert_allclose(viewer.layers["Reconstruction"].data[2], expected, atol=1e-5)
    limits = viewer.layers["Residual"].contrast_limits
    for subject, (axis, plane) in enumerate(step.planes.items(), 1):
        window.click(plane)
        viewer.dims.set_current_step(0, subject)
        window.assert_rmse_is_that_of_the_pixels()
        viewer.dims.set_current_step(3 - axis, 9)
        dock.rank_y.value += 3
        window.assert_rmse_is_that_of_the_pixels()
        assert viewer.dims.axis_labels[0] == cohort.names[subject]
    assert "preview" in dock.rmse.value
    assert viewer.layers["Residual"].contrast_limits == limits
    window.click(step.hold_out)
    assert "held out" in dock.rmse.value
    window.assert_rmse_is_that_of_the_pixels()


def test_real_heads(window, data):
    window.fitted_on(sorted((data / "heads").iterdir())[:6])
    window.viewer.dims.set_current_step(0, 3)
    window.dock.rank_z.value = 11
    window.assert_rmse_is_that_of_the_pixels()


def test_a_rank_can_be_typed_and_the_size_slider_moves_all_three(fitted):
    dock, size = fitted.dock, fitted.panel(RanksStep).size
    box = dock.rank_x.native.findChild(QAbstractSpinBox)
    box.selectAll()
    fitted.qtbot.keyClicks(box, "21")
    fitted.qtbot.keyClick(box, Qt.Key.Key_Return)
    assert fitted.workspace.state.ranks[0] == 21
    size.value = 0
    assert (dock.rank_x.value, dock.rank_y.value, dock.rank_z.value) == (1, 1, 1)
    size.value = size.max
    assert first_number(dock.rmse.value) < 1e-3
    fitted.assert_rmse_is_that_of_the_pixels()


def test_a_click_on_the_plot_goes_to_that_slice(fitted):
    plot = fitted.panel(CompareStep).plot
    fitted.qtbot.waitUntil(plot.marker.isVisible)
    place = QPoint(plot.width() * 3 // 4 + 8, 20)
    fitted.qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert fitted.viewer.dims.current_step[1] == 12
    fitted.assert_rmse_is_that_of_the_pixels()


@pytest.mark.parametrize("plane", [2, 1])
def test_the_subjects_right_is_at_the_letter_r_and_in_proportion(window, tmp_path, plane):
    """A bright 24 mm cube at the right, front and top, stored left to right the other way."""
    values = np.zeros((40, 20, 10), "f4")
    values[2:14, 12:18, 6:9] = 1
    for n in (1, 2):
        image = nibabel.Nifti1Image(values * n, np.diag([-2, 4, 8, 1]))
        image.to_filename(tmp_path / f"{n}.nii")

    def assert_cube_at_top_left():
        window.settle()
        pixels = window.viewer.screenshot(flash=False)[60:, :, :3].min(axis=2) > 100
        rows, columns = pixels.nonzero()
        assert rows.mean() < len(pixels) / 2 - 60
        assert columns.mean() < pixels.shape[1] / 2
        assert np.ptp(rows) == pytest.approx(np.ptp(columns), abs=3)

    window.workspace.load(tmp_path, align="none")
    window.settle().workspace.update(axis=plane, point=(30, 14, 7))
    assert window.viewer.canvas.overlays["g3dpca_left"].text == "R"
    assert_cube_at_top_left()
    if plane == 2:
        window.viewer.layers.clear()
        window.viewer.open(tmp_path / "1.nii", plugin="g3dpca-napari")
        window.viewer.dims.set_current_step(0, 2)
        assert_cube_at_top_left()


def test_empty_margins_are_left_out_of_view(window, tmp_path):
    values = np.pad(np.random.default_rng(0).random((30, 20, 20), "f4") + 1, 10)
    for n in (1, 2, 3):
        np.save(tmp_path / str(n), values + n / 100 * (values > 0))
    window.workspace.load(tmp_path, then_fit=True, align="none", normalize="none")
    pixels = window.settle().viewer.screenshot(flash=False)[60:, :, :3].min(axis=2) > 50
    original = pixels[:, : pixels.shape[1] // 3]
    assert 0.75 < original.any(axis=0).mean() < 0.95  # the whole grid would give 0.56


def test_the_zoom_follows_the_canvas_until_the_user_takes_it(fitted):
    camera, wait = fitted.viewer.scene.camera, fitted.qtbot.wait
    wait(400)
    narrow = camera.zoom
    fitted.press("Wide")
    fitted.qtbot.waitUntil(lambda: camera.zoom > 1.2 * narrow)
    camera.zoom = 9
    fitted.press("Wide")
    wait(400)
    assert camera.zoom == pytest.approx(9)


def test_no_geometry_claims_no_left_or_right(window, small_heads, tmp_path):
    for head in small_heads[:3]:
        np.save(tmp_path / head.name, head.data)
    window.fitted_on(tmp_path)
    assert window.viewer.canvas.overlays["g3dpca_left"].text.isspace()
    assert window.panel(RanksStep).names[0].value == "Axis x"


def test_the_intensity_rule_is_a_choice(fitted):
    step = fitted.panel(ScansStep)
    assert step.scaled.currentText() == "Intensity: scaled"
    fitted.qtbot.keyClick(step.scaled, Qt.Key.Key_Down)
    assert fitted.settle().panel(ScansStep).scaled.currentText() == "Intensity: as stored"
    assert fitted.viewer.layers["Original"].data[5].max() > 1000
    fitted.assert_rmse_is_that_of_the_pixels()


def test_an_error_is_shown_as_text_and_the_work_stays(fitted, tmp_path):
    (tmp_path / "<b>broken.nii").write_bytes(b"")
    fitted.workspace.load(tmp_path)
    text = fitted.settle().panel(Message).text
    assert text.isVisible()
    assert "<b>broken.nii" in text.toPlainText()
    fitted.assert_rmse_is_that_of_the_pixels()


def test_the_sample_opens_on_the_papers_result(window):
    window.viewer.open_sample("g3dpca-napari", "synthetic-heads")
    window.settle().assert_rmse_is_that_of_the_pixels()
    assert "held out" in window.dock.rmse.value
    assert window.viewer.dims.axis_labels[0] == "synthetic-18"
    assert "18 synthetic heads" in window.panel(ScansStep).summary.value


def test_the_public_sample_loads_with_its_credit(window, scans, monkeypatch):
    monkeypatch.setattr(download, "download_brains", lambda: in_one_step(lambda: scans))
    window.viewer.open_sample("g3dpca-napari", "public-brains")
    window.settle().assert_rmse_is_that_of_the_pixels()
    assert len(window.viewer.layers) == 3
    assert "OpenNeuro ds002748" in window.panel(ScansTab).notes.value


def test_open_layers_can_be_the_cohort_and_are_only_hidden(window, scans):
    layers = window.viewer.open(sorted(scans.iterdir()), plugin="g3dpca-napari")
    window.click(window.panel(ScansStep).layers)
    from_files, cohort = g3d.load_cohort(scans), window.workspace.state.cohort
    np.testing.assert_allclose(cohort.affine, from_files.affine)
    np.testing.assert_allclose(list(cohort), list(from_files), atol=1e-5)
    assert not any(layer.visible for layer in layers)
    window.viewer.layers.remove("Original")
    assert all(layer.visible for layer in layers)
    assert not window.viewer.canvas.grid.enabled


def test_deleting_our_hidden_layers_does_not_crash_the_renderer(fitted):
    fitted.viewer.dims.ndisplay = 3
    fitted.viewer.add_image(np.random.default_rng(0).random((9, 9, 9)), units=("mm",) * 3)
    for name in ("Original", "Reconstruction", "Residual"):
        fitted.qtbot.wait(100)
        fitted.viewer.layers.remove(name)
    assert fitted.viewer.screenshot(flash=False)[..., :3].std() > 10


def test_closing_the_dock_mid_job_loses_nothing(window, scans):
    window.workspace.load(scans, then_fit=True)
    window.close_dock()
    window.settle().open_dock()
    window.assert_rmse_is_that_of_the_pixels()


def test_two_viewers_do_not_disturb_each_other(fitted, open_window, scans):
    before, other = fitted.dock.rmse.value, open_window().fitted_on(sorted(scans.iterdir())[:3])
    other.dock.rank_x.value = 1
    other.assert_rmse_is_that_of_the_pixels()
    other.workspace.load(scans, spacing=3)
    other.close()
    assert fitted.settle().dock.rmse.value == before
    fitted.dock.rank_x.value = 2
    fitted.assert_rmse_is_that_of_the_pixels()


def test_rounds_of_load_and_fit_grow_neither_memory_nor_threads(window):
    volumes = np.random.default_rng(0).random((4, 80, 80, 80), np.float32)

    alive = weakref.WeakSet()

    def rounds(count):
        for n in range(count):
            scans = [g3d.Volume(each + n, np.eye(4), str(i)) for i, each in enumerate(volumes)]
            window.workspace.load(scans, then_fit=True, align="none", keep_flagged=True)
            state = window.settle().workspace.state
            alive.update([state.cohort, state.model])
        gc.collect()
        return psutil.Process().memory_info().rss, threading.active_count()

    (memory, threads), (memory_after, threads_after) = rounds(10), rounds(50)
    assert len(alive) == 2
    # The allocator wanders by some tens of MB. Keeping every round would be 50 of these.
    assert memory_after - memory < 25 * volumes.nbytes
    assert threads_after <= threads + 2


@pytest.mark.parametrize("ending", ["viewer.close()", "QApplication.quit()"])
def test_quitting_during_a_job_is_clean(ending):
    program = f"""
import itertools, time, napari, g3dpca_napari as g3d
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication
from g3dpca_napari.gui.launch import open_dock
from g3dpca_napari.progress import Progress
from g3dpca_napari.workspace.sources import synthetic_sample
viewer = g3d.view(synthetic_sample())
endless = (time.sleep(0.01) or Progress("Waiting") for _ in itertools.count())
open_dock(viewer).jobs.start("endless", endless, print)
QTimer.singleShot(500, lambda: {ending})
napari.run()
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, encoding="utf-8", timeout=60
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
