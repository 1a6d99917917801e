"""Our layers in the viewer. napari is slow to add and remove one, so they are kept and reused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.layers import Image

from ...workspace.scene import Space, View
from .view_layer import UNITS, colour, is_scan, new_layer, show_in

PICTURE = "Figure"
KEPT = {"Original": False, "Reconstruction": False, "Residual": True}  # and whether each is signed


class LayerSet:
    """A layer that no view needs is hidden and blank, under the name of one of the `KEPT`."""

    def __init__(self, viewer: Any) -> None:
        self._list, self._grid = viewer.layers, viewer.canvas.grid
        self._by_view: dict[str, Any] = {}  # the user may rename a layer, so not by its name
        self._shown: list[str] = []
        self._picture: Any = None
        self._unwanted: list[Any] = []  # hidden, until there is time to remove them
        self._space = Space.of_nothing()

    def __iter__(self) -> Iterator[Any]:
        return iter([*self._by_view.values(), *filter(None, [self._picture]), *self._unwanted])

    def __bool__(self) -> bool:
        return bool(self._shown or self._picture)

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        return {name: tuple(self._by_view[name].contrast_limits) for name in self._shown}

    def of_view(self, name: str) -> Any:
        return self._by_view.get(name)

    def forget(self, layer: Any) -> None:
        self._by_view = {name: each for name, each in self._by_view.items() if each is not layer}
        self._shown = [name for name in self._shown if name in self._by_view]
        self._unwanted = [each for each in self._unwanted if each is not layer]
        self._picture = None if layer is self._picture else self._picture

    def holds(self, views: Sequence[View], space: Space) -> bool:
        """Whether showing these needs only new pixels."""
        same_grid = self._space.geometry == space.geometry
        return same_grid and not self._picture and self._shown == [each.name for each in views]

    def with_layers(self, views: Sequence[View]) -> tuple[View, ...]:
        """All but those that need one more layer than there are, or than are kept."""
        extra = [each for each in views if each.name not in self._by_view | KEPT]
        lacking = max(0, len(views) - max(len(self._by_view), len(KEPT)))
        return tuple(each for each in views if each not in extra[::-1][:lacking])

    def repaint(self, views: Sequence[View], space: Space) -> None:
        for view in views:
            show_in(self._by_view[view.name], view, space, self._space, thumbnail=False)
        self._space = space

    def arrange(self, views: Sequence[View], space: Space) -> None:
        """Show one layer a view, in their order."""
        names = [view.name for view in views]
        spares = [each for each in _blanks(space) if each.name not in names]
        count = min(len(self._by_view), len(KEPT)) - len(views)
        wanted = [*views, *(spares[-count:] if count > 0 else [])]
        while self.remove_unwanted() or self.add_for(wanted):
            pass

        old = self._by_view
        free = [old[name] for name in old if name not in {view.name for view in wanted}]
        self._by_view = {view.name: old.get(view.name) or free.pop(0) for view in wanted}
        self._unwanted += filter(None, [*free, self._picture])
        self._shown, self._picture = names, None
        shown = [self._by_view[name] for name in names]
        with self._showing_only(shown):
            for view in wanted:
                show_in(self._by_view[view.name], view, space, self._space)
            self._space = space
            self._put_in_order(shown)
        self._select(shown[0])

    def show_picture(self, pixels: np.ndarray) -> None:
        """Show a drawn figure. The other layers wait behind it, hidden."""
        pixels = pixels[None, None]
        if not self._picture:
            options = {"rgb": True, "interpolation2d": "linear", "units": UNITS, "visible": False}
            self._picture = Image(pixels, name=PICTURE, **options)
            self._insert(self._picture, len(self._list))
        with self._showing_only([self._picture]):
            self._picture.data = pixels
        self._select(self._picture)

    def colour_for(self, axes_shown: int) -> None:
        for layer in self._by_view.values():
            colour(layer, axes_shown)

    def hide(self, keep_first: bool = False) -> None:
        with self._showing_only([each for each in list(self)[:keep_first] if each.visible]):
            pass

    def clear(self) -> None:
        if layers := list(self):
            self._by_view, self._shown, self._picture, self._unwanted = {}, [], None, []
            self._space = Space.of_nothing()
            with self._list.batched_update():
                for layer in layers:
                    self._list.remove(layer)

    # Each of these takes napari one slow step at most, and tells whether it took one.

    def add_spare(self, count: int) -> bool:
        """Towards having layers for the first `count` panels of the comparison."""
        return self.add_for(_blanks(self._space)[:count])

    def add_for(self, views: Sequence[View]) -> bool:
        """A hidden layer, in the place of the first view that no layer is left for."""
        if len(self._by_view) >= len(views):
            return False
        free = self._by_view.keys() - {view.name for view in views}
        place, view = [(n, e) for n, e in enumerate(views) if e.name not in self._by_view][
            len(free)
        ]
        blank = View.blank(view.name, self._space.shape, view.difference)
        layer, others = new_layer(blank, self._space), list(self._by_view.items())
        layer.events.contrast_limits.connect(self._share_contrast)
        if is_scan(blank) and (scans := self._scans()):
            layer.contrast_limits = scans[0].contrast_limits
        after = [self._list.index(each) + 1 for _, each in others[:place]]
        self._insert(layer, max(after, default=len(self._list)))
        self._by_view = dict([*others[:place], (view.name, layer), *others[place:]])
        return True

    def remove_unwanted(self) -> bool:
        if found := bool(self._unwanted):
            self._list.remove(self._unwanted.pop())
        return found

    @contextmanager
    def _showing_only(self, shown: list[Any]) -> Iterator[None]:
        """Hide our others before the block and show these after it: a hidden layer changes fast.

        napari rebuilds every panel whenever their number changes, so it is told the last at once.
        """
        going = [layer for layer in self if layer.visible and layer not in shown]
        coming = [layer for layer in shown if not layer.visible]
        staying, shape = sum(each.visible for each in self._list) - len(going), self._grid.shape
        if len(going + coming) > 1:
            self._grid.shape = 1, max(1, staying + len(coming))
        last = [] if staying else going[:1]  # with no layer visible, there would be one panel
        try:
            for layer in going[len(last) :]:
                layer.visible = False
            yield
            for layer in (*coming, *last):
                layer.visible = layer in shown
        finally:
            self._grid.shape = shape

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
        active = self._list.selection.active
        self._list.selection.clear()  # two layers selected even for an instant make napari slow
        self._list.insert(place, layer)
        if active:
            self._select(active)

    def _select(self, layer: Any) -> None:
        if self._list.selection.active is not layer:
            self._list.selection.active = layer

    def _put_in_order(self, layers: list[Any]) -> None:
        places = [self._list.index(layer) for layer in layers]
        if places != sorted(places):
            self._list.selection.clear()
            for layer in layers:
                self._list.move(self._list.index(layer), len(self._list))


def _blanks(space: Space) -> list[View]:
    return [View.blank(name, space.shape, signed) for name, signed in KEPT.items()]
