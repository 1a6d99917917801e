"""The error of each slice, with the current one marked."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt

from ..export.palette import DISTINCT
from .plot import Plot

HEIGHT = 44
STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class SlicePlot(Plot):
    def __init__(self, viewer: Any, go_to: Callable[[int], None]) -> None:
        super().__init__(viewer, "The error of each slice. Click to go to one.", HEIGHT)
        self._go_to = go_to
        self.setFixedHeight(HEIGHT)
        self.hideAxis("left")
        self.hideAxis("bottom")
        self.errors = self.curve([], [], DISTINCT[0], None, fillLevel=0, brush=DISTINCT[0] + "50")
        self.marker = pg.InfiniteLine(pen=pg.mkPen(DISTINCT[1], width=2))
        self._caption = pg.TextItem(anchor=(0, 0))
        self._caption.setFont(self.getAxis("left").style["tickFont"])
        self._caption.setParentItem(self.getViewBox())
        self.addItem(self.marker, ignoreBounds=True)

    def draw(self, errors: np.ndarray | None, index: int, backwards: bool) -> None:
        """With `backwards`, it runs from the last slice, as napari's slider then does."""
        self.getViewBox().invertX(backwards)
        self.marker.setVisible(errors is not None)
        self._caption.setText("" if errors is None else "error by slice", color=self.ink)
        self.errors.setData([] if errors is None else errors)
        if errors is not None:
            self.marker.setValue(index)
            top = 1.6 * errors.max() or 1
            self.setRange(xRange=(-0.5, len(errors) - 0.5), yRange=(0, top), padding=0)

    def mousePressEvent(self, event: Any) -> None:
        if self.marker.isVisible():
            self._go_to(round(self.getViewBox().mapSceneToView(self.mapToScene(event.pos())).x()))

    def mouseMoveEvent(self, event: Any) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.mousePressEvent(event)

    def keyPressEvent(self, event: Any) -> None:
        if event.key() in STEPS:
            way = -1 if self.getViewBox().xInverted() else 1
            self.marker.setValue(self.marker.value() + way * STEPS[event.key()])
            self._go_to(round(self.marker.value()))
        else:
            event.ignore()
