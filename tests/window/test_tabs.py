import numpy as np
import pytest
from driving import first_number
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QScrollBar,
    QTabBar,
)
from window.painted import grabbed

from g3dpca_napari.analysis.effect import Question
from g3dpca_napari.gui.attachment import attached_to
from g3dpca_napari.gui.scan_table import open_scan_table
from g3dpca_napari.gui.steps.compare import CompareStep
from g3dpca_napari.gui.tabs import TABS, ExperimentTab, ExploreTab, LearnTab, ModelTab, ScansTab
from g3dpca_napari.workspace.groups import Groups
from g3dpca_napari.workspace.prediction import Prediction
from g3dpca_napari.workspace.regression import Regression
from g3dpca_napari.workspace.tours.method import STOPS

LEFT = Qt.MouseButton.LeftButton


def choose(choice, text):
    choice.setCurrentText(text)
    choice.textActivated.emit(text)


def click_cell(window, table, row, x=None):
    cell = table.visualRect(table.model().index(row, 0))
    place = QPoint(cell.left() + (x or cell.width() - 6), cell.center().y())
    window.qtbot.mouseClick(table.viewport(), LEFT, pos=place)
    window.settle()


def click_dot(window, plot, x, y):
    window.qtbot.wait(50)
    place = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(x, y)))
    window.qtbot.mouseClick(plot.viewport(), LEFT, pos=place)
    window.settle()


def names(window):
    return [layer.name for layer in window.viewer.layers if layer.visible]


def test_the_cohort_table_ticks_inspects_and_changes_the_template(fitted):
    tab = fitted.panel(ScansTab)
    click_cell(fitted, tab.table, 2, x=10)
    assert "sub-3_T1w" not in fitted.workspace.state.cohort.names
    fitted.assert_rmse_is_that_of_the_pixels()
    fitted.click(tab.again)
    assert not tab.again.visible and fitted.workspace.state.cohort.records[-1].excluded
    click_cell(fitted, tab.table, 2)
    assert names(fitted) == ["Scan", "Checkerboard", "Template"]
    assert first_number(fitted.dock.rmse.value) is None
    choose(tab.overlay, "Outline")
    fitted.qtbot.wait(250)
    panels = np.array_split(grabbed(fitted)[..., :2] - (255, 90), 3, axis=1)
    orange = [int((np.abs(each).max(axis=2) < 8).sum()) for each in panels]
    assert orange[0] == orange[2] == 0 and orange[1] > 200
    fitted.click(tab.make_template)
    cohort = fitted.workspace.state.cohort
    assert (cohort.template, len(cohort)) == ("sub-4_T1w", 5)
    fitted.assert_rmse_is_that_of_the_pixels()


def test_a_box_is_dragged_on_the_canvas(fitted):
    from napari.utils._test_utils import read_only_mouse_event
    from napari.utils.interactions import mouse_move_callbacks, mouse_press_callbacks

    tab = fitted.panel(ScansTab)
    fitted.click(tab.pages.buttons["Region"])
    fitted.click(tab.draw)
    world = fitted.viewer.layers["Region"].data_to_world
    start, end = world((0, 8, 6, 5)), world((0, 8, 28, 24))
    mouse_press_callbacks(fitted.viewer, read_only_mouse_event(type="mouse_press", position=start))
    moved = read_only_mouse_event(type="mouse_move", position=end, is_dragging=True)
    mouse_move_callbacks(fitted.viewer, moved)
    assert [each.value() for each in tab.ranges[:2]] == [(5, 24), (6, 28)]
    fitted.click(tab.use)
    assert fitted.viewer.layers["Original"].data.shape == (6, 9, 23, 20)
    fitted.assert_rmse_is_that_of_the_pixels()


def test_the_experiment_runs_and_a_click_shows_that_result(fitted, answer, tmp_path):
    tab = fitted.panel(ExperimentTab)
    fitted.click(tab.run)
    table = tab.experiment.study.table
    ours = table[table["method"] == "G3D-PCA"]
    result = ours.loc[ours["rmse"].idxmin()]
    click_dot(fitted, tab.errors, np.log10(result["coefficients"]), result["rmse"])
    state = fitted.workspace.state
    shown = table[
        (table["volume"] == state.cohort.names[state.subject]) & (table["ranks"] == state.ranks)
    ]
    assert first_number(fitted.dock.rmse.value) == pytest.approx(shown["rmse"].iloc[0], rel=2e-3)
    assert "held out" in fitted.dock.rmse.value
    choose(tab.baseline, "PCA")
    assert names(fitted.settle()) == ["Original", "Reconstruction", "PCA", "Residual"]
    assert "with 4 coefficients" in tab.baseline_summary.value
    for page in ("Learning curve", "Costs", "Numbers"):
        fitted.click(tab.pages.buttons[page])
    click_cell(fitted, tab.table, 0)
    assert names(fitted)[2] == "Mean"
    fitted.assert_rmse_is_that_of_the_pixels()
    answer(tmp_path / "report.html")
    fitted.click(tab.report)
    assert "<h2>Methods</h2>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_algorithm_steps_and_the_parts_show(fitted):
    tab = fitted.panel(LearnTab)
    fitted.click(tab.pages.buttons["Algorithm"])
    fitted.click(tab.random)
    for _ in range(4):
        fitted.click(tab.step)
        fitted.assert_rmse_is_that_of_the_pixels()
    assert "basis V" in tab.sentence.value
    fitted.click(tab.play)
    fitted.qtbot.waitUntil(lambda: tab.lesson.position > 4)
    fitted.click(tab.reset)
    fitted.click(tab.pages.buttons["Parts"])
    mean, unfoldings, core = tab.shows[0]
    for button, shown in [(unfoldings, ["Figure"]), (core, ["Figure"])]:
        fitted.click(button)
        assert names(fitted) == shown
        assert fitted.viewer.screenshot(flash=False)[..., :3].std() > 10
    fitted.click(mean)
    assert names(fitted) == ["Original", "Mean", "Difference"]
    tab.numbers[0].setValue(3)
    u, v, w = fitted.workspace.state.model.bases
    expected = np.einsum("x,y,z->zyx", u[:, 2], v[:, 0], w[:, 0])
    np.testing.assert_allclose(fitted.viewer.layers["Basis volume"].data[0], expected, atol=1e-6)
    fitted.click(fitted.panel(CompareStep).back)
    fitted.assert_rmse_is_that_of_the_pixels()


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_the_tour_starts_from_nothing_and_fits_a_projector(window, theme):
    window.viewer.theme = theme
    tab = window.panel(LearnTab)
    window.click(tab.start)
    for stop in STOPS:
        window.qtbot.wait(20)
        assert tab.stop_title.value == stop.title
        assert not window.dock.tabs.currentWidget().verticalScrollBar().isVisible()
        if stop.shows == "comparison":
            window.assert_rmse_is_that_of_the_pixels()
        window.click(tab.next)
    assert (window.main.width(), window.main.height()) == (1366, 768)
    assert names(window) == ["Original", "Reconstruction", "Residual"]


def test_modes_and_their_scatter(fitted, tmp_path):
    tab = fitted.panel(ExploreTab)
    fitted.click(tab.find)
    changes = []
    for deviations in (1, -2):
        tab.deviations.value = deviations
        changes.append(fitted.viewer.layers["Difference"].data[0])
    np.testing.assert_allclose(changes[1], -2 * changes[0], atol=1e-5)
    (tmp_path / "participants.tsv").write_text(
        "participant_id\tage\n" + "".join(f"sub-{n}\t{20 + n}\n" for n in range(1, 7))
    )
    fitted.workspace.tool(Groups).open(tmp_path / "participants.tsv")
    fitted.settle()
    fitted.click(tab.pages.buttons["Scatter"])
    assert len({dot.brush().color().name() for dot in tab.dots.points()}) == 6
    click_dot(fitted, tab.plot, *tab.explore.modes.variation.scores[5, :2])
    assert fitted.viewer.dims.current_step[0] == 5
    fitted.assert_rmse_is_that_of_the_pixels()


def test_save_restart_apply_and_open_over_the_raw_file(
    fitted, open_window, scans, answer, tmp_path
):
    answer(tmp_path / "saved")
    fitted.click(fitted.panel(ModelTab).save)
    fitted.close()
    window = open_window()
    window.viewer.open(tmp_path / "saved.g3dpca", plugin="g3dpca-napari")
    assert names(window.settle()) == ["Mean"]
    answer(scans, tmp_path / "out")
    window.click(window.panel(ModelTab).apply)
    window.workspace.load(scans)
    window.settle().dock.rank_x.value = 3
    window.assert_rmse_is_that_of_the_pixels()
    parts = [
        tmp_path / "out" / f"sub-4_T1w_{part}.nii.gz" for part in ("reconstruction", "residual")
    ]
    raw, *results = window.viewer.open([scans / "sub-4_T1w.nii.gz", *parts], plugin="g3dpca-napari")
    assert names(window) == [each.name for each in (raw, *results)]
    assert not window.viewer.canvas.grid.enabled
    np.testing.assert_allclose(results[0].extent.world, raw.extent.world, atol=1e-3)
    assert np.corrcoef(raw.data.ravel(), sum(each.data for each in results).ravel())[0, 1] > 0.99
    window.click(window.panel(CompareStep).back)
    window.assert_rmse_is_that_of_the_pixels()


def test_every_control_has_a_tooltip_takes_the_keyboard_and_fits(studied):
    fitted = studied
    fitted.workspace.tool(Regression).test(Question("age", ("sex",)))
    fitted.workspace.tool(Prediction).run("age", (5, 5, 5))
    fitted.settle()
    kinds = (QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox, QAbstractItemView)
    for tab in TABS:
        pages = getattr(fitted.panel(tab), "pages", None)
        if tab is ExploreTab:
            fitted.click(fitted.panel(tab).find)
        for title in pages.buttons if pages else [None]:
            if title:
                fitted.click(pages.buttons[title])
            fitted.qtbot.wait(20)
            page = fitted.dock.tabs.currentWidget()
            assert not page.horizontalScrollBar().isVisible(), (tab, title)
            assert not page.verticalScrollBar().isVisible(), (tab, title)
            for control in (
                each for kind in kinds for each in fitted.dock.native.findChildren(kind)
            ):
                inner = isinstance(control.parent(), QTabBar | QAbstractItemView)
                if control.isVisible() and not inner and not isinstance(control, QScrollBar):
                    assert control.toolTip() or control.parent().toolTip(), control
                    assert control.focusPolicy() in (
                        Qt.FocusPolicy.StrongFocus,
                        Qt.FocusPolicy.WheelFocus,
                    )
    assert (fitted.main.width(), fitted.main.height()) == (1366, 768)
    assert fitted.dock.tabs.tabBar().sizeHint().width() <= fitted.dock.tabs.width()


def test_a_person_typed_in_the_sorted_table_of_scans_goes_to_that_scan(fitted):
    panel, names = open_scan_table(attached_to(fitted.viewer)), fitted.workspace.state.cohort.names
    panel.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    cells = panel.table.model()
    assert cells.data(cells.index(0, 4)) == f"{names[-1]}.nii.gz"
    for row in (0, 1):
        cells.setData(cells.index(row, 2), "twice")
    fitted.settle().click(panel.load)
    cohort = fitted.workspace.state.cohort
    joined = [
        name for name, key in zip(cohort.names, cohort.persons, strict=True) if key == "twice"
    ]
    assert joined == names[-2:]
