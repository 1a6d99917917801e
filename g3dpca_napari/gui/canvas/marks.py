"""A sheet over the canvas for titles, colour bars, overlays, hatching and the crosshair.

A layer would take a panel of its own, and ours must keep the cohort's numbers as they are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtCore import QEvent, QLineF, QObject, QPointF, QRectF, Qt
from qtpy.QtGui import QBrush, QColor, QImage, QPainter, QPainterPath, QPen, QRegion
from qtpy.QtWidgets import QLabel, QVBoxLayout, QWidget

from ...export.display import HATCHING_LEGEND
from .colour_bar import has_colour_bar, paint_colour_bar
from .panels import panel_rectangles, to_panel

DIMMED, HATCHED = QColor(0, 0, 0, 110), QColor(0, 0, 0, 230)
CROSSHAIR, GAP = QColor(70, 210, 130, 200), 7  # pixels that stay clear about its centre
LETTER = 28, 40  # the room of a side letter, at the middle of either edge
NAPARI_BAR = 62, 104  # and of napari's own colour bar, at a panel's top right
TITLE_PIXELS, BEHIND_TITLE = 17, QColor(0, 0, 0, 180)


class Marks(QWidget):
    """Places are in napari's world, with the screen's columns first and then its rows."""

    def __init__(self, viewer: Any, canvas: QWidget, layers: Callable[[], list[Any]]) -> None:
        super().__init__(canvas)
        self._viewer, self._layers = viewer, layers
        self._hatched = QPainterPath()
        self._cross: Any = None
        self._overlays: list[tuple[Any, QImage, QRectF]] = []
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.setSpacing(0)
        layout.addStretch(1)
        self.legend, self.values = QLabel(HATCHING_LEGEND), QLabel()
        for line in (self.legend, self.values):
            line.setTextFormat(Qt.TextFormat.PlainText)
            line.setStyleSheet("color: #d8d8d8; background: #d0000000; padding: 1px 4px")
            layout.addWidget(line, 0, Qt.AlignmentFlag.AlignLeft)
            line.hide()
        self.setGeometry(canvas.rect())
        self.show()
        canvas.installEventFilter(self)

    def hatch(self, filled: np.ndarray | None, spacing: tuple[float, ...] = (1, 1)) -> None:
        if filled is not None or not self._hatched.isEmpty():
            self._hatched = QPainterPath() if filled is None else _outline(filled, *spacing)
            self.legend.setVisible(filled is not None)
            self.update()

    def overlay(
        self, colours: list[tuple[Any, np.ndarray]], spacing: tuple[float, ...] = ()
    ) -> None:
        """RGBA over each of some layers."""
        if colours or self._overlays:
            self._overlays = [(layer, *_placed(each, *spacing)) for layer, each in colours]
            self.update()

    def cross(self, place: tuple[float, ...] | None) -> None:
        if (wanted := place and QPointF(*place)) != self._cross:
            self._cross = wanted
            self.update()

    def read_out(self, text: str) -> None:
        self.values.setText(text)
        self.values.setVisible(bool(text))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(event.size())
        return False

    def paintEvent(self, _: QEvent) -> None:
        painter = QPainter(self)
        painter.setPen(QPen(CROSSHAIR, 1))
        top, right = (self.height() - LETTER[1]) // 2, self.width() - LETTER[0]
        letters = QRegion(0, top, *LETTER) + QRegion(right, top, *LETTER)
        for layer, image, place in self._overlays:
            for panel in panel_rectangles(self._viewer, [e for e in self._layers() if e is layer]):
                clear = QRegion(panel.toRect()) - letters
                if layer.colorbar.visible:
                    corner = panel.topRight().toPoint()
                    clear -= QRegion(corner.x() - NAPARI_BAR[0], corner.y(), *NAPARI_BAR)
                painter.setClipRegion(clear)
                painter.setTransform(to_panel(self._viewer, panel))
                painter.drawImage(place, image)
                painter.resetTransform()
        for panel in panel_rectangles(self._viewer, self._layers()):
            placed = to_panel(self._viewer, panel)
            painter.setClipRect(panel)
            for brush in (QBrush(DIMMED), QBrush(HATCHED, Qt.BrushStyle.DiagCrossPattern)):
                painter.fillPath(placed.map(self._hatched), brush)
            if self._cross is not None:
                centre, far = placed.map(self._cross), panel.width() + panel.height()
                for way in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                    painter.drawLine(QLineF(centre + way * GAP, centre + way * far))
        self._paint_titles(painter)
        painter.end()

    def _paint_titles(self, painter: QPainter) -> None:
        """napari's own lettering would take an eighth of every frame where there is no GPU."""
        font = painter.font()
        font.setPixelSize(TITLE_PIXELS)
        painter.setFont(font)
        painter.setPen(QColor("white"))
        shown = [layer for layer in self._layers() if layer.visible]
        for layer, panel in zip(shown, panel_rectangles(self._viewer, shown), strict=True):
            painter.setClipRect(panel)
            box = QRectF(painter.fontMetrics().boundingRect(layer.name)).adjusted(-6, -3, 6, 3)
            box.moveTopLeft(panel.topLeft() + QPointF(4, 6))
            painter.fillRect(box, BEHIND_TITLE)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, layer.name)
            if has_colour_bar(layer):
                paint_colour_bar(painter, layer, panel.topRight())


def _placed(colours: np.ndarray, width: float, height: float) -> tuple[QImage, QRectF]:
    columns, rows = colours.shape[:2]
    pixels = colours.swapaxes(0, 1).tobytes()
    image = QImage(pixels, columns, rows, QImage.Format.Format_RGBA8888).copy()
    return image, QRectF(-width / 2, -height / 2, columns * width, rows * height)


def _outline(filled: np.ndarray, width: float, height: float) -> QPainterPath:
    """A rectangle for each run of voxels in a row."""
    rows, columns = np.nonzero(np.diff(filled.T, axis=1, prepend=False, append=False))
    path = QPainterPath()
    for row, start, stop in zip(rows[::2], columns[::2], columns[1::2], strict=True):
        path.addRect(
            QRectF((start - 0.5) * width, (row - 0.5) * height, (stop - start) * width, height)
        )
    return path
