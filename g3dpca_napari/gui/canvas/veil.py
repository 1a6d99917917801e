"""Hatching over what was filled in, so that nobody takes it for the scan.

It is a sheet over the canvas, which leaves the layers' numbers as they are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtCore import QEvent, QObject, QRectF, Qt
from qtpy.QtGui import QBrush, QColor, QPainter, QPainterPath
from qtpy.QtWidgets import QWidget

from .panels import panel_rectangles, to_panel

DIMMED, HATCHED = QColor(0, 0, 0, 110), QColor(0, 0, 0, 230)
LEGEND = "Hatched: not scanned, and filled in from the average"


class Veil(QWidget):
    def __init__(self, viewer: Any, canvas: QWidget, layers: Callable[[], list[Any]]) -> None:
        super().__init__(canvas)
        self._viewer, self._layers = viewer, layers
        self._outline = QPainterPath()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        canvas.installEventFilter(self)

    def cover(self, filled: np.ndarray | None, spacing: tuple[float, ...] = (1, 1)) -> None:
        """`filled` and `spacing` have the screen's columns first, and then its rows."""
        if filled is not None:
            self._outline = _outline(filled, *spacing)
            self.setGeometry(self.parentWidget().rect())
            self.update()
        self.setVisible(filled is not None)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(event.size())
        return False

    def paintEvent(self, _: QEvent) -> None:
        painter = QPainter(self)
        for panel in panel_rectangles(self._viewer, self._layers()):
            outline = to_panel(self._viewer, panel).map(self._outline)
            painter.setClipRect(panel)
            painter.fillPath(outline, DIMMED)
            painter.fillPath(outline, QBrush(HATCHED, Qt.BrushStyle.DiagCrossPattern))
        painter.setClipping(False)
        corner = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom
        room = painter.boundingRect(self.rect().adjusted(8, 0, 0, -6), corner, LEGEND)
        painter.fillRect(room.adjusted(-4, -2, 4, 2), HATCHED)
        painter.setPen(QColor("#c8c8c8"))
        painter.drawText(room, corner, LEGEND)
        painter.end()


def _outline(filled: np.ndarray, width: float, height: float) -> QPainterPath:
    """A rectangle for each run of voxels in a row, in mm."""
    rows, columns = np.nonzero(np.diff(filled.T, axis=1, prepend=False, append=False))
    path = QPainterPath()
    for row, start, stop in zip(rows[::2], columns[::2], columns[1::2], strict=True):
        path.addRect(
            QRectF((start - 0.5) * width, (row - 0.5) * height, (stop - start) * width, height)
        )
    return path
