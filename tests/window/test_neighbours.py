"""The plugin leaves napari's other work alone, and tells it of its own."""

import threading

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QCoreApplication
from qtpy.QtWidgets import QDialog, QLabel

from g3dpca_napari.workspace.jobs import in_one_step


def test_other_files_open_as_they_do_without_it(window, tmp_path):
    picture = np.arange(48, dtype=np.uint8).reshape(6, 8)
    tifffile.imwrite(tmp_path / "a.tif", picture)
    np.save(tmp_path / "a.npy", picture)
    (tmp_path / "pictures").mkdir()
    for n in range(3):
        iio.imwrite(tmp_path / "pictures" / f"{n}.png", picture)
    for name in ("a.tif", "a.npy", "pictures"):
        (layer,) = window.viewer.open(tmp_path / name, plugin=None)
        assert layer.source.reader_plugin == "napari"


@pytest.mark.parametrize("busy", [True, False])
def test_closing_asks_while_an_output_is_being_written(window, tmp_path, monkeypatch, busy):
    from napari.settings import get_settings
    from qtpy.QtGui import QCloseEvent

    class ByTheUser(QCloseEvent):
        def spontaneous(self):
            return True

    asked, released = [], threading.Event()

    def refuse(dialog):
        asked.append(" ".join(each.text() for each in dialog.findChildren(QLabel)))
        return QDialog.DialogCode.Rejected

    monkeypatch.setattr(get_settings().application, "confirm_close_window", False)
    monkeypatch.setattr("napari._qt.qt_main_window.ConfirmCloseDialog.exec", refuse)
    window.workspace.save(tmp_path / "a", in_one_step(lambda: released.wait(30)))
    if not busy:
        released.set()
        window.settle().qtbot.wait(100)
    QCoreApplication.processEvents()
    window.main.closeEvent(ByTheUser())
    released.set()
    assert ["G3D-PCA: saving" in each for each in asked] == [True] * busy
