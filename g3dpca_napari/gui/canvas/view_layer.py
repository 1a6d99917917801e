"""One view as a napari layer: its place, its colours and its contrast."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Image
from napari.utils import Colormap

from ...export.palette import DIFFERENCE
from ...workspace.scene import Space, View
from .orientation import placement_of
from .view_array import ViewArray

DIFFERENCE_MAP = Colormap(list(DIFFERENCE), name="g3dpca difference")
# In 3-D, only large values of either sign are opaque, or noise would hide them.
SOLID_MAP = Colormap(
    [DIFFERENCE[1], f"{DIFFERENCE[1]}00", f"{DIFFERENCE[3]}00", DIFFERENCE[3]],
    controls=[0, 0.25, 0.75, 1],
    name="g3dpca difference in 3-D",
)
GRID = "g3dpca grid"  # in a layer's metadata: its affine, and whether that knows its sides
UNITS = ("pixel", "mm", "mm", "mm")

_spaces: WeakKeyDictionary[Any, Space] = WeakKeyDictionary()  # that each layer was last shown in


def new_layer(view: View, space: Space) -> Any:
    """It starts hidden, since napari lays every panel out again for a visible one."""
    layer = Image(
        ViewArray(view, len(space.names), space.shape),
        name=view.title,
        **placement_of(space),
        **_look(view),
        units=UNITS,
        contrast_limits=_limits(view, space),
        rgb=False,
        multiscale=False,
        projection_mode="none",
        metadata={GRID: (space.affine, space.oriented)},
        visible=False,
    )
    _spaces[layer] = space
    _set_contrast(layer, view, space)
    return layer


def space_of(layer: Any) -> Space:
    return _spaces[layer]


def show_in(layer: Any, view: View, space: Space, thumbnail: bool = True) -> None:
    """Change only what differs. That is quicker, and the user's own settings stay."""
    old, before = layer.data.view, _spaces[layer]
    _spaces[layer], layer.metadata[GRID] = space, (space.affine, space.oriented)
    if space.geometry != before.geometry:
        layer.data = ViewArray(view, len(space.names), space.shape)
        for name, value in placement_of(space).items():
            if tuple(getattr(layer, name)) != value:
                setattr(layer, name, value)
    elif view != old:
        layer.data.view = view
        layer.refresh(thumbnail=thumbnail, extent=False, highlight=False)
    if view.awaited and not (old.awaited or layer.visible):
        layer.set_view_slice()  # napari slices no hidden layer, so its old thumbnail would stay
        layer.thumbnail = np.zeros_like(layer.thumbnail)
    if view.name != old.name or layer.name == old.title != view.title:
        layer.name = view.title
    if view.difference != old.difference:
        for name, value in _look(view).items():
            setattr(layer, name, value)
    if _limits(view, space) != _limits(old, before):
        _set_contrast(layer, view, space)


def colour(layer: Any, axes_shown: int) -> None:
    wanted, other = (DIFFERENCE_MAP, SOLID_MAP)[:: 1 if axes_shown == 2 else -1]
    if layer.colormap.name == other.name:
        layer.colormap = wanted


def is_scan(view: View) -> bool:
    return not (view.difference or view.limits)


def _look(view: View) -> dict[str, Any]:
    if view.difference:  # a maximum along each ray would hide what is negative
        return {"colormap": DIFFERENCE_MAP, "rendering": "translucent"}
    return {"colormap": "gray", "rendering": "mip"}


def _limits(view: View, space: Space) -> tuple[float, float]:
    return view.limits or (space.display.difference if view.difference else space.display.scan)


def _set_contrast(layer: Any, view: View, space: Space) -> None:
    """The slider reaches as far as the data do, beyond the default limits."""
    limits, (least, greatest) = _limits(view, space), space.display.extremes
    reach = (least - greatest, greatest - least) if view.difference else (least, greatest)
    reach = limits if view.limits else reach
    layer.contrast_limits_range = min(limits[0], reach[0]), max(limits[1], reach[1])
    layer.contrast_limits = limits
