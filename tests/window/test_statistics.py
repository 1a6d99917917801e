import numpy as np
import pytest

import g3dpca_napari as g3d
from g3dpca_napari.gui.tabs import ExploreTab, LearnTab, StatisticsTab
from g3dpca_napari.workspace.tours.findings import STOPS


def shown(window):
    return [layer.name for layer in window.viewer.layers if layer.visible]


def test_a_column_is_tested_by_clicks_and_its_slider_gives_the_expected_scan(studied, warped):
    page = studied.panel(StatisticsTab).parts["Effect"]
    next(each for each in page.menu.actions() if each.text() == "sex").trigger()
    studied.click(page.test)
    effect = g3d.regress(warped, "age", adjust=["sex"], ranks=studied.workspace.state.ranks)
    assert shown(studied) == ["Expected", "Effect (t)"]
    assert effect.sentence in studied.workspace.scene.caption
    page.value.value = 0
    np.testing.assert_allclose(studied.layer("Expected").data[0].T, effect.at(20), atol=1e-4)
    np.testing.assert_allclose(studied.layer("Effect (t)").data[0].T, effect.passing_t, atol=1e-2)


def test_deviation_and_volume_change_join_the_comparison(studied):
    tab = studied.panel(StatisticsTab)
    studied.click(tab.pages.buttons["Unusual"])
    studied.click(tab.parts["Unusual"].switch)
    studied.workspace.toggle_hold_out()
    explore = studied.settle().panel(ExploreTab)
    studied.click(explore.pages.buttons["Shape"])
    studied.click(explore.shape.panel)
    assert shown(studied)[3:] == ["Volume change", "Deviation"]
    state = studied.workspace.state
    z = state.model.deviation(state.cohort[0], state.cohort.covered(0)).z
    np.testing.assert_allclose(studied.layer("Deviation").data[0].T, z, atol=1e-4)
    change = studied.layer("Volume change").data[2].T
    assert change == pytest.approx(state.cohort.volume_change[2], abs=1e-4)
    studied.assert_rmse_is_that_of_the_pixels()


def test_the_second_tour_finds_age_and_the_tumour_and_not_the_coin(window):
    tab, texts = window.panel(LearnTab), {}
    window.click(tab.second)
    for stop in STOPS:
        window.qtbot.wait(20)
        texts[stop.shows] = tab.stop_text.value
        assert tab.stop_title.value == stop.title
        assert not window.dock.tabs.currentWidget().verticalScrollBar().isVisible()
        window.click(tab.next)
    assert "passes 0 voxels" in texts["coin"] and " 0 voxels" not in texts["age"]
    assert "p = 0.056" in texts["comparison"]
