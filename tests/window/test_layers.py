"""Layers are added once and kept, and each change of panels still paints the truth."""

import numpy as np
from window.painted import assert_marks_lie_as_the_letters_say, grabbed

COMPARISON = ["Original", "Reconstruction", "Residual"]


def names(window, visible=True):
    return [layer.name for layer in window.viewer.layers if layer.visible == visible]


def test_the_comparison_s_layers_wait_blank_for_the_next_fit(window, scans, marked):
    window.workspace.load(scans)
    assert [layer.name for layer in window.settle().viewer.layers] == ["Original"]
    window.click(window.dock.fit)
    first = list(window.viewer.layers)

    window.workspace.load(marked, align="none", normalize="none")
    assert names(window.settle()) == ["Original"]
    assert names(window, visible=False) == ["Reconstruction…", "Residual…"]
    assert all(np.isnan(layer.data[0]).all() for layer in first[1:])
    assert not any(layer.thumbnail[..., :3].any() for layer in first[1:])

    window.click(window.dock.fit)
    window.qtbot.wait(250)
    assert list(window.viewer.layers) == first and names(window) == COMPARISON
    window.assert_rmse_is_that_of_the_pixels()
    assert_marks_lie_as_the_letters_say(window.viewer)


def test_a_fourth_panel_comes_and_goes_and_the_others_keep_their_settings(fitted):
    residual = fitted.viewer.layers["Residual"]
    residual.contrast_limits = [-0.02, 0.02]
    fitted.workspace.show(baseline="DCT", ranks=(3, 4, 3))
    fitted.assert_rmse_is_that_of_the_pixels()  # even before its layer is there
    assert names(fitted.settle()) == ["Original", "Reconstruction", "DCT", "Residual"]
    assert fitted.viewer.canvas.grid.actual_shape(fitted.viewer.layers) == (1, 4)

    fitted.workspace.show(baseline=None)
    assert names(fitted) == COMPARISON
    fitted.qtbot.waitUntil(lambda: len(fitted.viewer.layers) == 3)
    assert fitted.viewer.layers["Residual"] is residual
    assert residual.contrast_limits == [-0.02, 0.02]


def test_a_first_load_that_fails_leaves_no_layer(window, tmp_path, scans):
    for scan in sorted(scans.iterdir())[:2]:
        (tmp_path / scan.name).write_bytes(scan.read_bytes()[:-2000])
    window.workspace.load(tmp_path, then_fit=True)
    assert window.settle().workspace.state.error
    window.qtbot.waitUntil(lambda: not window.viewer.layers)


def test_the_residual_s_colour_bar_follows_its_layer(fitted):
    def bar():
        fitted.qtbot.wait(100)
        column = grabbed(fitted)[42:118, -17]
        return column[0], column[-1]

    top, bottom = bar()
    assert top[0] > top[2] + 50 and bottom[2] > bottom[0] + 50
    fitted.viewer.layers["Residual"].colormap = "green"
    top, bottom = bar()
    assert top[1] > 240 and top[0] == 0 and bottom.max() < 15


def test_a_screenshot_right_after_a_change_of_panels_shows_them(fitted):
    fitted.workspace.show(baseline="DCT")
    fitted.settle().qtbot.wait(250)
    fitted.workspace.show(baseline=None)
    for third in np.array_split(grabbed(fitted)[150:], 3, axis=1):
        assert third.std(axis=(0, 1)).min() > 5
