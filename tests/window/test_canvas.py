"""What is painted: sides, the user's own layers, the crosshair and the hatching."""

import numpy as np
import pytest
from napari.utils._test_utils import read_only_mouse_event
from napari.utils.interactions import mouse_move_callbacks
from preparing.phantoms import heads, with_data
from qtpy.QtCore import QPoint, Qt
from window.painted import SHAPE, assert_marks_lie_as_the_letters_say, grabbed, grey_panels

from g3dpca_napari.gui.attachment import attached_to
from g3dpca_napari.gui.steps.ranks import RanksStep
from g3dpca_napari.gui.tabs import ScansTab


@pytest.fixture
def shown(window, marked):
    window.workspace.load(marked, then_fit=True, align="none", normalize="none")
    window.settle().qtbot.wait(250)
    return window


def check(window, panels):
    window.settle().qtbot.wait(250)
    assert_marks_lie_as_the_letters_say(window.viewer)
    assert len(grey_panels(window.viewer)) == panels


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_an_opened_scan_and_the_comparison_both_keep_their_sides(shown, marked, axis):
    shown.workspace.update(axis=axis)
    check(shown, panels=2)
    shown.viewer.open(marked / "sub-2.nii", plugin="g3dpca-napari")
    check(shown, panels=1)
    assert shown.viewer.canvas.overlays["g3dpca_left"].text == "ARR"[axis]
    shown.press("Back to the comparison")
    check(shown, panels=2)


def test_an_image_that_knows_no_sides_gets_no_letters(shown):
    shown.viewer.add_image(np.random.default_rng(0).random((9, 9, 9)))
    assert shown.viewer.canvas.overlays["g3dpca_left"].text.isspace()


def test_a_layer_with_five_axes_breaks_nothing(shown, marked):
    shown.viewer.add_image(np.random.default_rng(0).random((2, 3, 8, 20, 20)))
    shown.press("Back to the comparison")
    shown.workspace.load(marked, then_fit=True, align="none", spacing=9)
    check(shown, panels=2)


def test_what_is_painted_on_a_subject_becomes_the_region(shown):
    whole = shown.workspace.state.cohort
    shown.viewer.dims.set_current_step(0, 2)
    original = shown.viewer.layers["Original"]
    placed = {name: getattr(original, name) for name in ("scale", "translate", "units")}
    labels = shown.viewer.add_labels(np.zeros(original.data.shape, "u1"), **placed)
    check(shown, panels=1)
    labels.data[2, 10:18, 4:16, 13:22] = 1
    tab = shown.panel(ScansTab)
    shown.click(tab.pages.buttons["Region"])
    shown.click(tab.painted)
    assert np.array_equal(shown.workspace.state.cohort[2], whole[2][13:22, 4:16, 10:18])
    shown.assert_rmse_is_that_of_the_pixels()


def test_layers_that_an_affine_places_keep_their_voxel_size(window):
    for number, head in enumerate(heads(3)):
        step = 1 + number % 2
        window.viewer.add_image(head.data[:, :, ::step].T, affine=np.diag([5.0 * step, 5, 5, 1]))
    window.press("Layers")
    spacings = [each.spacing for each in window.workspace.state.cohort.records]
    assert spacings == [(5, 5, 5), (5, 5, 10), (5, 5, 5)]


def test_a_click_sets_a_crosshair_that_planes_go_through(shown):
    canvas, state = attached_to(shown.viewer).canvas, shown.workspace.state
    (top, bottom, left, right), *_ = grey_panels(shown.viewer)[1]
    place = QPoint(
        int(canvas.widget.width() / 3 + left + (right - left) * 0.27),
        int(48 + top + (bottom - top) * 0.27),
    )
    shown.qtbot.mouseClick(canvas.widget, Qt.MouseButton.LeftButton, pos=place)
    point = shown.workspace.state.point
    assert point == (17, 20, state.point[2])
    values = [shown.viewer.layers[n].data[0][point[::-1]] for n in ("Original", "Residual")]
    text = canvas.marks.values.text()
    assert text.startswith("L 36, A 120, S 80 mm") and f"Original {values[0]:.3g}" in text
    assert float(text.rpartition("Residual ")[2]) == pytest.approx(values[1], rel=0.01)
    pixels = grabbed(shown)
    green = (pixels[..., 1] > pixels[..., ::2].max(axis=2) + 40)[60:120].any(axis=0)
    assert np.diff(np.flatnonzero(green)) == pytest.approx([canvas.widget.width() / 3] * 2, abs=2)
    assert np.flatnonzero(green)[1] == pytest.approx(place.x(), abs=(right - left) / SHAPE[0])
    shown.workspace.update(axis=0)
    assert shown.viewer.layers["Original"].world_to_data(shown.viewer.dims.point)[
        3
    ] == pytest.approx(17)
    hover = shown.viewer.layers["Residual"].data_to_world((0, 3, 5, 17))
    mouse_move_callbacks(shown.viewer, read_only_mouse_event(type="mouse_move", position=hover))
    assert canvas.marks.values.text().startswith("L 36, A 30, S 24 mm")


def test_scans_share_one_contrast_whose_slider_reaches_the_data(shown):
    original, reconstruction, residual = shown.viewer.layers
    before = residual.contrast_limits
    for layer, limits in ((original, [0.5, 0.7]), (reconstruction, [0.45, 0.9])):
        layer.contrast_limits = limits
        assert original.contrast_limits == reconstruction.contrast_limits == limits
    assert residual.contrast_limits == before
    assert original.contrast_limits_range[1] >= np.max(shown.workspace.state.cohort)


def test_the_residual_s_scale_is_the_model_s_whichever_scans_are_loaded(window, scans, model_file):
    window.workspace.open_model(model_file)
    limits = []
    for source in (scans, sorted(scans.iterdir())[:1]):
        window.settle().workspace.load(source)
        limits.append(window.settle().viewer.layers["Residual"].contrast_limits)
    assert limits[0] == limits[1]
    assert not window.dock.fit.enabled


def test_the_hatching_lies_over_what_was_filled_in_and_nothing_else(window):
    scans = heads(5)
    scans[0] = with_data(scans[0], scans[0].data[:, :, :19])
    window.workspace.load(scans, then_fit=True)
    window.settle().workspace.update(axis=1)
    window.qtbot.wait(250)
    plain, hatched = window.viewer.screenshot(flash=False)[..., :3].astype(int), grabbed(window)
    third = np.s_[50:-50, 30 : plain.shape[1] // 3, 0]
    darker, tissue = (plain - hatched)[third] > 15, plain[third] > 50
    filled = ~window.workspace.state.cohort.covered(0)[:, window.workspace.state.index]
    shown = window.workspace.state.cohort[0][:, window.workspace.state.index] > 0.25
    assert darker.sum() / tissue.sum() == pytest.approx(filled[shown].mean(), abs=0.06)
    assert np.nonzero(darker)[0].mean() < np.nonzero(tissue)[0].mean() - 20
    assert attached_to(window.viewer).canvas.marks.legend.isVisible()


def test_one_click_keeps_a_share_of_the_variance(fitted):
    step, cohort = fitted.panel(RanksStep), fitted.workspace.state.cohort
    fitted.click(step.shares[0.95])
    preview = fitted.workspace.state.model.cut(fitted.workspace.state.ranks)
    left_out = np.mean([(each - preview.reconstruct(each)) ** 2 for each in cohort])
    kept = 1 - left_out / np.var(cohort, axis=0).mean()
    assert 0.95 <= kept < 0.96 and step.kept.value == f"Variance kept: {100 * kept:.1f} %"


def test_in_3d_the_residual_shows_both_signs(fitted):
    fitted.viewer.layers["Residual"].contrast_limits = (-0.05, 0.05)
    fitted.viewer.dims.ndisplay = 3
    fitted.settle().qtbot.wait(250)
    third = np.array_split(grabbed(fitted)[120:], 3, axis=1)[2]
    warmth = third[..., 0] - third[..., 2]
    assert (warmth > 50).sum() > 100 and (warmth < -50).sum() > 100


def test_napari_s_roll_keeps_the_anatomy_centred_beside_a_large_hidden_layer(window, marked):
    window.viewer.add_image(np.ones((9, 9, 9)), scale=(40,) * 3, units=("mm",) * 3)
    window.workspace.load(marked, then_fit=True, align="none", normalize="none")
    window.settle().viewer.dims.roll()
    window.qtbot.wait(150)
    assert_marks_lie_as_the_letters_say(window.viewer)
