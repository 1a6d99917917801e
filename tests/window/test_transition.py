"""Panels change a step at a time, and the user may do anything between two steps."""

from itertools import count

import numpy as np
import pytest
from driving import first_number
from window.painted import assert_marks_lie_as_the_letters_say, grabbed

from g3dpca_napari.gui.steps.ranks import RanksStep

AS_STORED = {"align": "none", "normalize": "none"}


def shown(window):
    return [layer.name for layer in window.viewer.layers if layer.visible]


def test_the_old_picture_stays_until_the_new_one_is_whole_and_the_rmse_waits(window, marked):
    window.workspace.load(marked, **AS_STORED)
    window.settle().qtbot.wait(250)
    corner = np.s_[:400, :400]  # the canvas itself may change in size
    before, seen = grabbed(window)[corner], []

    def has_caught_up():
        if window.drawing.is_behind:
            assert window.dock.panels[RanksStep].progress.isVisible()
            seen.append((first_number(window.dock.rmse.value), grabbed(window)[corner]))
        return "Residual" in shown(window)

    window.workspace.fit()
    window.within_the_loop(window.assert_rmse_is_that_of_the_pixels, when=has_caught_up)
    assert len(seen) > 2
    assert all(rmse is None and np.array_equal(pixels, before) for rmse, pixels in seen)
    assert window.settle().dock.fit.enabled
    assert not window.dock.panels[RanksStep].progress.isVisible()
    drawn = window.viewer.screenshot(flash=False)[..., :3]
    assert np.array_equal(grabbed(window)[200:, -300:-40], drawn[200:, -300:-40])
    assert_marks_lie_as_the_letters_say(window.viewer)


@pytest.mark.parametrize("interruption", ["an image", "a deletion", "another scene"])
def test_a_change_of_grid_and_of_panels_can_be_interrupted_anywhere(window, marked, interruption):
    viewer, workspace = window.viewer, window.workspace
    interrupt = {
        "an image": lambda: viewer.add_image(np.ones((9, 9)), name="mine", units=("mm",) * 2),
        "a deletion": lambda: viewer.layers and viewer.layers.pop(0),
        "another scene": lambda: workspace.set_ranks((2, 2, 2)),
    }[interruption]
    for step, spacing in enumerate((8, 9, 8, 9)):
        workspace.load(marked, **AS_STORED, spacing=spacing, then_fit=True)
        window.within_the_loop(lambda: None, when=lambda: window.drawing.is_behind)
        turns = count()
        window.within_the_loop(interrupt, when=lambda: next(turns) > 8 * step)  # noqa: B023
        window.settle()
        if "mine" in viewer.layers:
            viewer.layers.remove("mine")
        workspace.show(baseline="PCA")
        assert shown(window.settle()) == ["Original", "Reconstruction", "PCA", "Residual"]
        assert viewer.canvas.grid.shape == (1, -1)
        window.assert_rmse_is_that_of_the_pixels()
        window.qtbot.wait(150)
        assert_marks_lie_as_the_letters_say(viewer)
        workspace.show(baseline=None)


def test_under_a_resting_mouse_the_status_is_of_the_new_layers(window, marked):
    viewer = window.viewer
    viewer.mouse_over_canvas, viewer.cursor.viewbox = True, (0, 0)
    window.workspace.load(marked, **AS_STORED, then_fit=True)
    window.settle().qtbot.wait(250)
    assert viewer.status["layer_name"] == "Original" and "nan" not in viewer.status["value"]


def test_the_user_s_selection_survives_the_adding_of_layers(window, marked):
    mine = [window.viewer.add_image(np.ones((9, 9)), units=("mm",) * 2) for _ in range(2)]
    window.viewer.layers.select_all()
    window.workspace.load(marked, **AS_STORED, then_fit=True)
    selected = []
    window.within_the_loop(
        lambda: selected.extend(window.viewer.layers.selection),
        when=lambda: len(window.viewer.layers) == 4,
    )
    assert set(selected) == set(mine)
    assert window.settle().viewer.layers.selection.active.name == "Original"
