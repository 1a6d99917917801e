"""A signed panel's colour bar. napari's own slows every frame, and every change of panels."""

from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter

from .view_array import ViewArray

WIDTH, HEIGHT, MARGIN = 10, 80, 6  # pixels
BELOW_TITLE = 40
TEXT_PIXELS = 11
BEHIND, EDGE = QColor(0, 0, 0, 180), QColor(150, 150, 150)


def has_colour_bar(layer: Any) -> bool:
    is_signed = isinstance(layer.data, ViewArray) and layer.data.view.difference
    return is_signed and not (layer.data.view.awaited or layer.colorbar.visible)


def paint_colour_bar(painter: QPainter, layer: Any, corner: QPointF) -> None:
    """Below a panel's top right `corner`, with the layer's colours and limits as they are now."""
    painter.save()
    font = painter.font()
    font.setPixelSize(TEXT_PIXELS)
    painter.setFont(font)
    low, high = layer.contrast_limits
    labels = [_label(each) for each in (high, (low + high) / 2, low)]
    room = max(map(painter.fontMetrics().horizontalAdvance, labels)) + MARGIN
    bar = QRectF(corner.x() - WIDTH - 2 * MARGIN, corner.y() + BELOW_TITLE, WIDTH, HEIGHT)
    painter.fillRect(bar.adjusted(-room - MARGIN, -MARGIN - 2, MARGIN, MARGIN + 2), BEHIND)

    colours = layer.colormap.map(np.linspace(1, 0, HEIGHT) ** layer.gamma)
    pixels = (255 * colours).round().astype(np.uint8).tobytes()
    painter.drawImage(bar, QImage(pixels, 1, HEIGHT, QImage.Format.Format_RGBA8888))
    for label, middle in zip(labels, (bar.top(), bar.center().y(), bar.bottom()), strict=True):
        box = QRectF(bar.left() - room - 4, middle - TEXT_PIXELS, room, 2 * TEXT_PIXELS)
        painter.drawText(box, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, label)
    painter.setPen(EDGE)
    painter.drawRect(bar)
    painter.restore()


def _label(value: float) -> str:
    digits = np.format_float_positional(value, 3, fractional=False, trim="-")
    return digits.replace("-", "−")
