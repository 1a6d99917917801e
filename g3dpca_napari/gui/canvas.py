"""The one owner of the canvas: it shows the workspace's scene as layers side by side."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.layers import Image
from napari.utils import Colormap

from ..export.palette import DIFFERENCE
from ..workspace.scene import Scene, Space, View
from ..workspace.workspace import Workspace
from .stage import AS_A_MATRIX, LETTERS, RADIOLOGICAL, Stage
from .view_array import ViewArray

DRAWN = frozenset({"loaded", "model", "fitted", "staged", "ranks", "baseline", "gram", "scene"})
MOVED = frozenset({"subject", "axis", "point"})
ORDERS = {2: (0, 1, 2, 3), 1: (0, 2, 1, 3), 0: (0, 3, 1, 2)}
DIFFERENCE_MAP = Colormap(list(DIFFERENCE), name="g3dpca difference")
PICTURE = "Figure"
PLACEHOLDER = "g3dpca placeholder"


class Canvas:
    def __init__(self, viewer: Any, workspace: Workspace) -> None:
        self._viewer, self._workspace, self._stage = viewer, workspace, Stage(viewer)
        self._layers: dict[str, Any] = {}  # by view; the user may rename a layer
        self._scene = Scene(())
        self._space: Space | None = None
        self._ours = False  # whether the viewer's events are the echo of our own changes
        workspace.changed.connect(self._heard, priority=2)
        viewer.layers.events.inserted.connect(self._inserted)
        viewer.layers.events.removed.connect(self._removed)
        viewer.dims.events.point.connect(self._user_moved)
        viewer.dims.events.order.connect(self._user_moved)
        viewer.dims.events.ndisplay.connect(self._mark_sides)
        viewer.scene.camera.events.orientation.connect(self._mark_sides)
        viewer.mouse_drag_callbacks.append(self._dragged)

    def own_layers(self) -> list[Any]:
        """The user's own."""
        return [layer for layer in self._viewer.layers if layer not in self._layers.values()]

    def fit_to_view(self) -> None:
        if self._layers and self._stage.taken:
            self._viewer.fit_to_view(layers=list(self._layers.values()), margin=0.04)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        before, self._ours = self._ours, True
        try:
            yield
        finally:
            self._ours = before

    def _heard(self, topics: frozenset[str]) -> None:
        with self._changing():
            if self._workspace.state.covered:
                return
            if topics & DRAWN or "covered" in topics:
                self._draw()
            if topics & MOVED and self._sliced:
                self._move()

    @property
    def _sliced(self) -> bool:
        return bool(self._layers and self._scene.views and self._stage.taken)

    @property
    def _oriented(self) -> bool:
        return self._space is not None and self._space.oriented

    # From the workspace to the viewer

    def _draw(self) -> None:
        scene, space, old = self._workspace.scene, self._workspace.space, self._layers
        if space and scene.subject is not None:
            space = space.of_one(scene.subject)
        names = [PICTURE] if scene.picture is not None else [view.name for view in scene.views]
        alike = space and self._space and space.geometry == self._space.geometry
        kept = {name: old[name] for name in names if name in old and alike and name != PICTURE}
        recolour = not (space and self._space and space.contrast == self._space.contrast)
        rearrange = list(kept) != names or len(old) != len(kept) or not self._stage.taken
        self._scene, self._space = scene, space
        for view in scene.views:
            if layer := kept.get(view.name):
                self._update(layer, view, recolour)
        if rearrange:
            self._arrange(names, kept)
        self._viewer.scene.camera.mouse_pan = scene.drag is None
        if self._sliced and (rearrange or scene.subject or recolour):
            self._move()
        if rearrange:
            self._mark_sides()
            self.fit_to_view()

    def _update(self, layer: Any, view: View, recolour: bool) -> None:
        old, layer.data.view = layer.data.view, view
        if recolour or view.limits != old.limits:
            layer.contrast_limits_range = layer.contrast_limits = self._limits(view)
        if view is not old:
            layer.refresh(thumbnail=False, extent=False, highlight=False)

    def _arrange(self, names: list[str], kept: dict[str, Any]) -> None:
        viewer, layers = self._viewer, self._viewer.layers
        stale = [layer for layer in self._layers.values() if layer not in kept.values()]
        if names:
            self._stage.take(self.own_layers())
        for layer in stale:
            layers.remove(layer)
        views = {view.name: view for view in self._scene.views}
        self._layers = {}
        for name in reversed(names):  # each goes in before those to its right
            layer = kept.get(name) or self._new_layer(views.get(name))
            if name not in kept:
                after = next(reversed(self._layers.values()), None)
                layers.insert(layers.index(after) if after else len(layers), layer)
            layer.visible = True
            self._layers[name] = layer
        if not names:
            self._stage.give_back()
        elif PICTURE in names:
            viewer.dims.update({"ndisplay": 2, "order": tuple(range(viewer.dims.ndim))})
            viewer.scene.camera.orientation2d = AS_A_MATRIX
        else:
            viewer.scene.camera.orientation2d = RADIOLOGICAL if self._oriented else AS_A_MATRIX
            layers.selection.active = self._layers[names[0]]

    def _new_layer(self, view: View | None) -> Any:
        if view is None:
            return Image(
                self._scene.picture, name=PICTURE, rgb=True, interpolation2d="linear", units="mm"
            )
        assert self._space is not None
        layer = Image(
            ViewArray(view, len(self._space.names), self._space.shape),
            name=view.name,
            scale=self._scale,
            units=("pixel", "mm", "mm", "mm"),
            contrast_limits=self._limits(view),
            colormap=DIFFERENCE_MAP if view.difference else "gray",
            rgb=False,
            multiscale=False,
            projection_mode="none",
        )
        layer.name_overlay.update({"visible": True, "position": "top_center", "font_size": 12})
        if view.difference:
            layer.colorbar.update({"visible": True, "size": (10, 90), "position": "bottom_right"})
        return layer

    def _limits(self, view: View) -> tuple[float, float]:
        assert self._space is not None
        contrast = self._space.contrast
        return view.limits or (contrast.difference if view.difference else contrast.scan)

    @property
    def _scale(self) -> tuple[float, ...]:
        assert self._space is not None
        return (1, *self._space.spacing[::-1])

    def _move(self) -> None:
        """Set napari's sliders from the state, over our extent and not that of hidden layers."""
        assert self._space is not None
        state, dims, names = self._workspace.state, self._viewer.dims, self._space.names
        subject = state.subject if self._scene.subject is None else 0
        lengths, extra = (len(names), *self._space.shape[::-1]), dims.ndim - 4
        ranges = tuple((0, (n - 1) * mm, mm) for n, mm in zip(lengths, self._scale, strict=True))
        point = np.multiply((subject, *state.point[::-1]), self._scale).tolist()
        order = (*range(extra), *(extra + axis for axis in ORDERS[state.axis]))
        turned = dims.order != order
        wanted = {
            "range": (*dims.range[:extra], *ranges),
            "point": (*dims.point[:extra], *point),
            "order": order,
            "rollable": (False,) * (extra + 1) + (True,) * 3,
            "axis_labels": (*dims.axis_labels[:extra], names[subject], *["slice"] * 3),
        }
        for name, value in wanted.items():
            if getattr(dims, name) != value:
                setattr(dims, name, value)
        if turned:
            self._mark_sides()
            self.fit_to_view()

    def _mark_sides(self) -> None:
        marked = self._sliced and self._oriented and self._viewer.dims.ndisplay == 2
        self._stage.mark_sides(LETTERS[self._workspace.state.axis] if marked else "")

    # From the viewer to the workspace

    def _voxel(self, position: Any) -> np.ndarray:
        """A position in napari's world as (subject, z, y, x)."""
        return np.divide(position[-4:], self._scale)

    def _user_moved(self) -> None:
        dims, state = self._viewer.dims, self._workspace.state
        if self._ours or not self._layers or not self._scene.views or dims.ndim < 4:
            return
        assert self._space is not None
        last = np.subtract((len(self._space.names), *self._space.shape[::-1]), 1)
        subject, *point = np.clip(self._voxel(dims.point).round(), 0, last).astype(int).tolist()
        across = dims.ndim - 1 - dims.order[-3]
        self._workspace.update(
            subject=subject if self._scene.subject is None else state.subject,
            point=tuple(point[::-1]),
            axis=across if across in ORDERS else state.axis,
        )
        if (self._sliced and dims.order[-2] > dims.order[-1]) or across not in ORDERS:
            self._heard(MOVED)  # a transposed plane would make the side letters untrue
        self._mark_sides()

    def _inserted(self, event: Any) -> None:
        """Step aside for a layer that the user opens, unless it is a duplicate of ours."""
        passing = isinstance(event.value.data, ViewArray) or PLACEHOLDER in event.value.metadata
        if self._ours or passing or not self._stage.taken:
            return
        with self._changing():
            for layer in self._layers.values():
                layer.visible = False
            self._stage.give_back()
        self._workspace.update(covered=True)

    def _removed(self, event: Any) -> None:
        if self._ours:
            return
        self._layers = {
            name: each for name, each in self._layers.items() if each is not event.value
        }
        if self._stage.taken and not self._layers:
            self._stage.give_back()
            self._workspace.update(covered=True)
        else:
            self._heard(MOVED)

    def _dragged(self, _: Any, event: Any) -> Iterator[None]:
        if (drag := self._scene.drag) is None or not self._sliced:
            return
        start = tuple(self._voxel(event.position)[:0:-1])
        yield
        while event.type == "mouse_move":
            drag(start, tuple(self._voxel(event.position)[:0:-1]))
            yield
