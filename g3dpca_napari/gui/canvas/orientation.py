"""The one owner of left and right on the canvas.

The camera is never turned. napari's rows run down and its columns to the right, so its world is
RAS with every sign reversed: that is the radiological view in all three planes. A layer that knows
its sides is placed in that world, whether it is ours or the reader's.
"""

from typing import Any

import numpy as np

from ...workspace.scene import Space

SIDES = {2: "SI", 1: "AP", 0: "RL"}  # along x, y and z, as napari's world coordinate grows


def placement_of(space: Space) -> dict[str, tuple[float, ...]]:
    """The scale and translation of a layer with axes (subject, z, y, x)."""
    spacing, shape = np.array(space.spacing[::-1]), np.array(space.shape[::-1])
    if space.oriented:
        return {"scale": (1, *-spacing), "translate": (0, *(shape - 1) * spacing)}
    return {"scale": (1, *spacing), "translate": (0, 0, 0, 0)}


def to_world(space: Space, subject: int, voxel: tuple[int, ...]) -> np.ndarray:
    place = placement_of(space)
    return np.multiply((subject, *voxel[::-1]), place["scale"]) + place["translate"]


def indices_at(position: Any, space: Space) -> np.ndarray:
    """A position in napari's world as (subject, z, y, x)."""
    place = placement_of(space)
    return np.subtract(position[-4:], place["translate"]) / place["scale"]


def side_letters(viewer: Any) -> str:
    """Those of the screen's left and right, for layers that know their sides; or none."""
    dims = viewer.dims
    if dims.ndisplay != 2:
        return ""
    letters = SIDES.get(dims.ndim - 1 - dims.displayed[-1], "")
    return letters if str(viewer.scene.camera.orientation2d[1]) == "right" else letters[::-1]
