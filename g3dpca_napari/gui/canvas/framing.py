"""The camera's zoom, which follows the canvas's size until the user takes it over."""

from typing import Any

import numpy as np

from ...workspace.scene import Space

MARGIN = 0.06


class Framing:
    """napari's own `fit_to_view` fails where a hidden layer has more axes than ours."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._framed: tuple[float, ...] = (np.nan,)

    @property
    def _view(self) -> tuple[float, ...]:
        camera = self._viewer.scene.camera
        return camera.zoom, *camera.center[-2:]

    @property
    def untouched(self) -> bool:
        return bool(np.allclose(self._view, self._framed, rtol=1e-3))

    def frame(self, space: Space) -> None:
        """Fill each panel with the anatomy."""
        viewer = self._viewer
        axes = [viewer.dims.ndim - 1 - each for each in viewer.dims.displayed]
        if max(axes) > 2:  # napari has turned to one of the user's own axes, or to the subjects
            return
        millimetres = np.multiply(space.shape, space.spacing)
        shown = np.take(space.anatomy, axes) if len(axes) == 2 else max(millimetres)
        self._look_at((millimetres - space.spacing)[axes] / 2, shown)

    def frame_layer(self, layer: Any) -> None:
        """Go to the middle of a user's image, which may lie far from our hidden layers."""
        dims, (first, last) = self._viewer.dims, layer.extent.world
        middle = (first + last) / 2
        dims.point = (*dims.point[: -layer.ndim], *middle)
        axes = np.subtract(dims.displayed, dims.ndim - layer.ndim)
        if axes.min() >= 0:
            size = last - first + layer.extent.step
            self._look_at(middle[axes], size[axes] if len(axes) == 2 else size.max())

    def _look_at(self, middle: Any, size: Any) -> None:
        viewer, camera = self._viewer, self._viewer.scene.camera
        camera.center = (0.0, *middle)[-3:]
        camera.zoom = (1 - MARGIN) * min(viewer.canvas.viewbox_size(viewer.layers) / size)
        self._framed = self._view
