"""Our layers in the viewer. napari is slow to add and remove one, so they are kept and reused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image

from ...workspace.comparison import awaited_views
from ...workspace.scene import Scene, Space, View
from .transition import Step
from .view_layer import UNITS, colour, is_scan, new_layer, show_in, space_of

PICTURE = "Figure"
KEPT = 3  # layers, since every fit needs them


class LayerSet:
    """A layer that no view needs is hidden and blank, under the name of a fit's panel."""

    def __init__(self, viewer: Any) -> None:
        self._list, self._grid = viewer.layers, viewer.canvas.grid
        self._by_view: dict[str, Any] = {}  # the user may rename a layer, so not by its name
        self._shown: list[str] = []
        self._picture: Any = None
        self.unwanted: list[Any] = []  # hidden, until there is time to remove them
        self._free_shape: tuple[int, int] | None = None  # the grid's own, while ours is pinned

    def __iter__(self) -> Iterator[Any]:
        return iter([*self._by_view.values(), *filter(None, [self._picture]), *self.unwanted])

    def __bool__(self) -> bool:
        return bool(self._shown or self._picture)

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        return {name: tuple(self._by_view[name].contrast_limits) for name in self._shown}

    def users(self) -> list[Any]:
        """The viewer's other layers."""
        return [layer for layer in self._list if layer not in self]

    def of_view(self, name: str) -> Any:
        return self._by_view.get(name)

    def forget(self, layer: Any) -> None:
        self._by_view = {name: each for name, each in self._by_view.items() if each is not layer}
        self._shown = [name for name in self._shown if name in self._by_view]
        self.unwanted = [each for each in self.unwanted if each is not layer]
        self._picture = None if layer is self._picture else self._picture

    def holds(self, views: Sequence[View]) -> bool:
        """Whether showing these needs only new pixels."""
        return not self._picture and self._shown == [each.name for each in views]

    def repaint(self, views: Sequence[View], space: Space) -> None:
        for view in views:
            show_in(self._by_view[view.name], view, space, thumbnail=False)

    def arrange(self, views: Sequence[View], space: Space) -> None:
        """Show one layer a view, in their order. No `preparation` may be left."""
        names = [view.name for view in views]
        spares = [each for each in awaited_views(space.shape) if each.name not in names]
        count = min(len(self._by_view), KEPT) - len(views)
        wanted = [*views, *(spares[-count:] if count > 0 else [])]

        old = self._by_view
        free = [old[name] for name in old if name not in {view.name for view in wanted}]
        self._by_view = {view.name: old.get(view.name) or free.pop(0) for view in wanted}
        self.unwanted += filter(None, [*free, self._picture])
        self._shown, self._picture = names, None
        shown = [self._by_view[name] for name in names]
        with self._showing_only(shown):
            for view in wanted:
                show_in(self._by_view[view.name], view, space)
            self._put_in_order(shown)
        self._select(shown[0])

    def show_picture(self, pixels: np.ndarray) -> None:
        """Show a drawn figure. The other layers wait behind it, hidden."""
        with self._showing_only([self._picture]):
            self._picture.data = pixels[None, None]
        self._select(self._picture)

    def colour_for(self, axes_shown: int) -> None:
        for layer in self._by_view.values():
            colour(layer, axes_shown)

    def hide(self, keep_first: bool = False) -> None:
        with self._showing_only([each for each in list(self)[:keep_first] if each.visible]):
            pass

    def clear(self) -> None:
        self._unpin()
        if layers := list(self):
            self._by_view, self._shown, self._picture, self.unwanted = {}, [], None, []
            with self._list.batched_update():
                for layer in layers:
                    self._list.remove(layer)

    def preparation(self, scene: Scene, space: Space, afresh: bool) -> Step | None:
        """The next slow step towards showing a scene: a layer, a layer's grid, or the panels.

        Unless it starts `afresh`, a scene with the same views leaves hidden panels hidden.
        """
        if scene.picture is not None:
            return self._room_for(1) if self._picture else self._add_picture
        if len(self._by_view) < len(scene.views):
            return partial(self._add_layer, scene.views, space)
        for layer in self._by_view.values():
            if space_of(layer).geometry != space.geometry:
                return partial(show_in, layer, _blank(layer.data.view, space), space)
        return self._room_for(len(scene.views)) if afresh or not self.holds(scene.views) else None

    def remove_unwanted(self) -> None:
        self._list.remove(self.unwanted.pop())

    def _add_layer(self, views: Sequence[View], space: Space) -> None:
        """A hidden one, in the place of the first view that no layer is left for."""
        free = self._by_view.keys() - {view.name for view in views}
        lacking = [(n, each) for n, each in enumerate(views) if each.name not in self._by_view]
        place, view = lacking[len(free)]
        blank = _blank(view, space)
        layer, others = new_layer(blank, space), list(self._by_view.items())
        layer.events.contrast_limits.connect(self._share_contrast)
        if is_scan(blank) and (scans := self._scans()):
            layer.contrast_limits = scans[0].contrast_limits
        after = [self._list.index(each) + 1 for _, each in others[:place]]
        self._insert(layer, max(after, default=len(self._list)))
        self._by_view = dict([*others[:place], (view.name, layer), *others[place:]])

    def _add_picture(self) -> None:
        options = {"rgb": True, "interpolation2d": "linear", "units": UNITS, "visible": False}
        self._picture = Image(np.zeros((1, 1, 1, 1, 3), np.uint8), name=PICTURE, **options)
        self._insert(self._picture, len(self._list))

    def _room_for(self, count: int) -> Step | None:
        """A step that makes the grid's panels, if their number has to change."""
        ours, visible = list(self), [layer for layer in self._list if layer.visible]
        panels = count + sum(layer not in ours for layer in visible)
        if not visible:  # napari would make just one
            return None if panels == 1 else partial(setattr, ours[0], "visible", True)
        is_right = panels == len(visible) and not self._free_shape
        return None if is_right or self._grid.shape == (1, panels) else partial(self._pin, panels)

    def _pin(self, panels: int) -> None:
        """napari rebuilds every panel whenever their number changes, so it is told the last."""
        self._free_shape = self._free_shape or self._grid.shape
        self._grid.shape = 1, max(1, panels)

    def _unpin(self) -> None:
        if self._free_shape:
            self._grid.shape, self._free_shape = self._free_shape, None

    @contextmanager
    def _showing_only(self, shown: list[Any]) -> Iterator[None]:
        """Hide our others before the block and show these after it: a hidden layer changes fast."""
        going = [layer for layer in self if layer.visible and layer not in shown]
        coming = [layer for layer in shown if not layer.visible]
        staying = sum(each.visible for each in self._list) - len(going)
        if len(going + coming) > 1:
            self._pin(staying + len(coming))
        last = [] if staying else going[:1]  # with no layer visible, there would be one panel
        try:
            for layer in going[len(last) :]:
                layer.visible = False
            yield
            for layer in (*coming, *last):
                layer.visible = layer in shown
        finally:
            self._unpin()

    def _scans(self) -> list[Any]:
        return [each for each in self._by_view.values() if is_scan(each.data.view)]

    def _share_contrast(self, event: Any) -> None:
        """Scans side by side compare only under one window of grey levels."""
        alike = self._scans()
        if any(each is event.source for each in alike):
            for layer in alike:
                if layer.contrast_limits != event.source.contrast_limits:
                    layer.contrast_limits = event.source.contrast_limits

    def _insert(self, layer: Any, place: int) -> None:
        """Unselected, or napari would switch its controls to the new layer and back."""
        selection = self._list.selection
        active, selected = selection.active, list(selection)
        with selection.events.blocker_all():
            self._list.insert(place, layer)
            selection.active = active
            selection.update(selected)

    def _select(self, layer: Any) -> None:
        if self._list.selection.active is not layer:
            self._list.selection.active = layer

    def _put_in_order(self, layers: list[Any]) -> None:
        places = [self._list.index(layer) for layer in layers]
        if places != sorted(places):
            self._list.selection.clear()
            for layer in layers:
                self._list.move(self._list.index(layer), len(self._list))


def _blank(view: View, space: Space) -> View:
    return View.blank(view.name, space.shape, view.difference)
