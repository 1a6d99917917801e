import gc

import napari
import numpy as np
import pytest
from driving import assert_training_status_is_true, assert_true_of
from qtpy.QtCore import QEvent, QEventLoop, Qt, QTimer
from qtpy.QtWidgets import QApplication, QPushButton
from window.painted import save_marked

from g3dpca_napari.gui.attachment import attached_to
from g3dpca_napari.gui.canvas.view_array import ViewArray
from g3dpca_napari.workspace.groups import Groups


class Window:
    """A real, shown viewer with the dock opened as the plugin menu opens it."""

    def __init__(self, qtbot):
        self.qtbot, self.viewer = qtbot, napari.Viewer()
        self.open_dock()
        self.main, self.workspace = attached_to(self.viewer).window, self.dock.workspace
        self.drawing = attached_to(self.viewer).canvas.drawing
        self.main.resize(1366, 768)

    def open_dock(self):
        self.holder, self.dock = self.viewer.window.add_plugin_dock_widget(
            "g3dpca-napari", "G3D-PCA"
        )

    def close_dock(self):
        self.viewer.window.remove_dock_widget(self.holder)
        self.dock.native.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        self.holder = self.dock = None

    def close(self):
        if self.viewer:
            self.viewer.close()
            self.viewer = None
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def settle(self):
        jobs, drawing = self.workspace.jobs, self.drawing
        self.qtbot.waitUntil(lambda: not (jobs.busy() or drawing.is_changing), timeout=240_000)
        QApplication.processEvents()
        return self

    def within_the_loop(self, action, when=lambda: True):
        """As a click is: panels then change a step at a time. Returns just after the action."""
        loop, timer = QEventLoop(), QTimer(interval=1)

        def try_it():
            if when():
                timer.stop()
                loop.quit()
                action()

        timer.timeout.connect(try_it)
        timer.start()
        loop.exec()

    def fitted_on(self, source):
        self.workspace.load(source)
        self.settle().click(self.dock.fit)
        return self

    def click(self, widget):
        assert widget.native.isEnabled()
        assert widget.native.isVisible()
        place = widget.native.rect().center()
        place.setX(10)
        self.qtbot.mouseClick(widget.native, Qt.MouseButton.LeftButton, pos=place)
        self.settle()

    def press(self, text):
        buttons = self.dock.native.findChildren(QPushButton)
        (button,) = (each for each in buttons if each.text() == text and each.isVisible())
        self.click(button._magic_widget)

    def panel(self, kind):
        if kind.title:
            titles = [self.dock.tabs.tabText(n) for n in range(self.dock.tabs.count())]
            self.dock.tabs.setCurrentIndex(titles.index(kind.title))
            QApplication.processEvents()
        return self.dock.panels[kind]

    def layer(self, view):
        """Ours for a view, whatever the user has renamed it to."""
        users = attached_to(self.viewer).canvas.users_layers()
        ours = (each for each in self.viewer.layers if each not in users)
        return next(
            (e for e in ours if isinstance(e.data, ViewArray) and e.data.view.title == view), None
        )

    def assert_rmse_is_that_of_the_pixels(self):
        from g3dpca_napari.gui.steps.compare import CompareStep

        dims, details = self.viewer.dims, self.dock.panels[CompareStep].details.value
        layers = [self.layer(name) for name in ("Original", "Reconstruction", "Residual")]
        subject, *point = np.round(layers[0].world_to_data(dims.point)).astype(int)
        original, reconstruction, residual = (np.asarray(each.data[subject]) for each in layers)
        np.testing.assert_allclose(residual, original - reconstruction, atol=1e-6)
        across = dims.order[1] - 1
        headline = self.dock.rmse.value
        assert_true_of(headline, details, original, reconstruction, across, point[across])
        assert_training_status_is_true(headline, self.workspace.state)
        for layer, volume in zip(layers, (original, reconstruction, residual), strict=True):
            if layer.visible:
                expected = volume if dims.ndisplay == 3 else volume.take(point[across], across)
                drawn = layer._slice.image.raw
                if dims.ndisplay == 3:
                    expected = expected.transpose(np.subtract(dims.displayed, 1))
                np.testing.assert_allclose(drawn, expected, atol=1e-4 * abs(original).max())


@pytest.fixture
def open_window(qtbot):
    windows = []

    def open_one():
        gc.collect()
        windows.append(Window(qtbot))
        gc.freeze()  # as the command does
        return windows[-1]

    yield open_one
    for window in windows:
        window.close()
    gc.unfreeze()


@pytest.fixture
def window(open_window):
    return open_window()


@pytest.fixture
def fitted(window, scans):
    return window.fitted_on(scans)


@pytest.fixture
def studied(window, ageing):
    """Warped and fitted, with a table."""
    window.workspace.load(ageing / "scans", align="deformable", then_fit=True)
    window.settle().workspace.tool(Groups).open(ageing / "people.csv")
    return window.settle()


@pytest.fixture(scope="session")
def marked(tmp_path_factory):
    return save_marked(tmp_path_factory.mktemp("marked"))


@pytest.fixture
def answer(monkeypatch):
    """Set what the next file dialogs return, and agree to every question."""
    from qtpy.QtWidgets import QFileDialog, QMessageBox

    def answer_with(*paths):
        queue = [str(path) for path in paths]
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_, **__: queue.pop(0))
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_, **__: (queue.pop(0), ""))

    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.Yes)
    return answer_with
