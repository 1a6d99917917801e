"""Where each of our panels lies on napari's canvas, and where its voxels lie in it."""

from typing import Any

import numpy as np
from qtpy.QtCore import QRectF
from qtpy.QtGui import QTransform


def panel_rectangles(viewer: Any, layers: list[Any]) -> list[QRectF]:
    """One for each of these layers that is showing, in the canvas's own pixels."""
    canvas, every = viewer.canvas, viewer.layers
    (height, width), whole = canvas.viewbox_size(every), np.array(canvas.size)
    counts = np.array(canvas.grid.actual_shape(every))
    down, across = (whole - (height, width)) / np.maximum(counts - 1, 1)
    places = [canvas.grid.position(every.index(layer), every) for layer in layers if layer.visible]
    return [QRectF(column * across, row * down, width, height) for row, column in places]


def to_panel(viewer: Any, panel: QRectF) -> QTransform:
    """From napari's world, as (column, row) in mm, to the canvas's pixels."""
    camera = viewer.scene.camera
    vertical, horizontal = map(str, camera.orientation2d)
    row, column = camera.center[-2:]
    transform = QTransform.fromTranslate(panel.center().x(), panel.center().y())
    transform.scale(
        camera.zoom * (1 if horizontal == "right" else -1),
        camera.zoom * (1 if vertical == "down" else -1),
    )
    return transform.translate(-column, -row)
