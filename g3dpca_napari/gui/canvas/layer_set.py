"""Our layers in the viewer. Making one takes napari a long time, so they are used again."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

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
PICTURE = "Figure"
GRID = "g3dpca grid"  # in a layer's metadata: its affine, and whether that knows its sides
UNITS = ("pixel", "mm", "mm", "mm")


class LayerSet:
    def __init__(self, layers: Any) -> None:
        self._list = layers
        self._by_view: dict[str, Any] = {}  # the user may rename a layer, so not by its name
        self._picture: Any = None
        self._space: Space | None = None

    def __iter__(self) -> Any:
        return iter([*self._by_view.values(), *filter(None, [self._picture])])

    def __bool__(self) -> bool:
        return bool(self._by_view or self._picture)

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        return {name: tuple(each.contrast_limits) for name, each in self._by_view.items()}

    def of_view(self, name: str) -> Any:
        return self._by_view.get(name)

    def forget(self, layer: Any) -> None:
        self._by_view = {name: each for name, each in self._by_view.items() if each is not layer}
        self._picture = None if layer is self._picture else self._picture

    def holds(self, views: Sequence[View], space: Space) -> bool:
        """Whether showing these needs only new pixels."""
        same_grid = self._space is not None and self._space.geometry == space.geometry
        return same_grid and not self._picture and [*self._by_view] == [each.name for each in views]

    def repaint(self, views: Sequence[View], space: Space) -> None:
        for view in views:
            self._reuse(self._by_view[view.name], view, space, thumbnail=False)
        self._space = space

    def arrange(self, views: Sequence[View], space: Space | None) -> None:
        """Have one layer a view, in their order."""
        names = {view.name for view in views}
        spare = [layer for name, layer in self._by_view.items() if name not in names]
        old, self._by_view = self._by_view, {}
        # A batch ends in a full garbage collection, so it pays only if several layers come or go.
        several = abs(len(views) - len(old)) + bool(self._picture) > 1
        with self._list.batched_update() if several else nullcontext():
            for view in views:
                assert space is not None
                like = [each for each in spare if each.data.view.difference == view.difference]
                if layer := old.get(view.name):
                    self._reuse(layer, view, space)
                elif like:
                    spare.remove(layer := like[0])
                    self._reuse(layer, view, space)
                    layer.name = view.title
                else:
                    before = [self._list.index(each) + 1 for each in self._by_view.values()]
                    self._add(
                        layer := _new_layer(view, space), max(before, default=len(self._list))
                    )
                    layer.events.contrast_limits.connect(self._share_contrast)
                    if scans := [
                        each for each in self._by_view.values() if _is_scan(each.data.view)
                    ]:
                        layer.contrast_limits = (
                            scans[0] if _is_scan(view) else layer
                        ).contrast_limits
                self._by_view[view.name] = layer
            for layer in filter(None, [*spare, self._picture]):
                self._list.remove(layer)
            self._picture, self._space = None, space
            self._put_in_order()
        # Not in the batch: there, napari gives a layer that reappears a panel with no camera.
        for layer in self:
            if not layer.visible:
                layer.visible = True
        if views:
            self._select(self._by_view[views[0].name])

    def show_picture(self, pixels: np.ndarray) -> None:
        """Show a drawn figure. The other layers wait behind it, hidden."""
        pixels = pixels[None, None]
        with self._list.batched_update():
            if self._picture:
                self._picture.data = pixels
            else:
                options = {"rgb": True, "interpolation2d": "linear", "units": UNITS}
                self._picture = Image(pixels, name=PICTURE, **options)
                self._add(self._picture, len(self._list))
            for layer in self._by_view.values():
                layer.visible = False
        self._picture.visible = True

    def colour_for(self, axes_shown: int) -> None:
        wanted, other = (DIFFERENCE_MAP, SOLID_MAP)[:: 1 if axes_shown == 2 else -1]
        for layer in self._by_view.values():
            if layer.colormap.name == other.name:
                layer.colormap = wanted

    def hide(self, keep_first: bool = False) -> None:
        with self._list.batched_update():
            for layer in list(self)[keep_first:]:
                layer.visible = False

    def _reuse(self, layer: Any, view: View, space: Space, thumbnail: bool = True) -> None:
        assert self._space is not None
        old, layer.metadata[GRID] = layer.data.view, (space.affine, space.oriented)
        if space.geometry != self._space.geometry:
            layer.data = ViewArray(view, len(space.names), space.shape)
            for name, value in placement_of(space).items():
                setattr(layer, name, value)
        elif view != old:
            layer.data.view = view
            layer.refresh(thumbnail=thumbnail, extent=False, highlight=False)
        if layer.name == old.title != view.title:
            layer.name = view.title
        if _limits(view, space) != _limits(old, self._space):
            _set_contrast(layer, view, space)

    def _share_contrast(self, event: Any) -> None:
        """Scans side by side compare only under one window of grey levels."""
        alike = [each for each in self._by_view.values() if _is_scan(each.data.view)]
        if any(each is event.source for each in alike):
            for layer in alike:
                if layer.contrast_limits != event.source.contrast_limits:
                    layer.contrast_limits = event.source.contrast_limits

    def _add(self, layer: Any, place: int) -> None:
        self._list.selection.clear()  # two layers selected even for an instant make napari slow
        self._list.insert(place, layer)

    def _select(self, layer: Any) -> None:
        if self._list.selection.active is not layer:
            self._list.selection.clear()
            self._list.selection.active = layer

    def _put_in_order(self) -> None:
        places = [self._list.index(layer) for layer in self]
        if places != sorted(places):
            self._list.selection.clear()
            for layer in self:
                self._list.move(self._list.index(layer), len(self._list))


def _limits(view: View, space: Space) -> tuple[float, float]:
    return view.limits or (space.display.difference if view.difference else space.display.scan)


def _is_scan(view: View) -> bool:
    return not (view.difference or view.limits)


def _set_contrast(layer: Any, view: View, space: Space) -> None:
    """The slider reaches as far as the data do, beyond the default limits."""
    limits, (least, greatest) = _limits(view, space), space.display.extremes
    reach = (least - greatest, greatest - least) if view.difference else (least, greatest)
    reach = limits if view.limits else reach
    layer.contrast_limits_range = min(limits[0], reach[0]), max(limits[1], reach[1])
    layer.contrast_limits = limits


def _new_layer(view: View, space: Space) -> Any:
    layer = Image(
        ViewArray(view, len(space.names), space.shape),
        name=view.title,
        **placement_of(space),
        units=UNITS,
        contrast_limits=_limits(view, space),
        colormap=DIFFERENCE_MAP if view.difference else "gray",
        rgb=False,
        multiscale=False,
        projection_mode="none",
        metadata={GRID: (space.affine, space.oriented)},
    )
    _set_contrast(layer, view, space)
    if view.difference:
        layer.rendering = "translucent"  # a maximum along each ray would hide what is negative
        layer.colorbar.update(
            {
                "visible": True,
                "size": (10, 80),
                "font_size": 8,
                "position": "top_right",
                "box": False,
            }
        )
    return layer
