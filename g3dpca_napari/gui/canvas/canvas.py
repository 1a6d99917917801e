"""Shows the workspace's scene, and tells the workspace where the user moves."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QLabel, QOpenGLWidget, QWidget

from ...workspace.jobs import in_one_step
from ...workspace.scene import Scene, Space
from ...workspace.veil import filled_in
from ...workspace.workspace import COMPARED, Workspace
from .framing import Framing
from .layer_set import LayerSet
from .navigation import indices_at, read_sliders, set_sliders
from .stage import AS_A_MATRIX, LETTERS, RADIOLOGICAL, Stage
from .veil import Veil
from .view_array import ViewArray

DRAWN = COMPARED | {"loaded", "model", "pending", "scene", "covered"}
MOVED = frozenset({"subject", "axis", "point"})
LAYOUT_MS = 100  # by when Qt has given new sliders their width
PLACEHOLDER = "g3dpca placeholder"


class Canvas:
    def __init__(self, viewer: Any, workspace: Workspace, window: QWidget) -> None:
        self._viewer, self._workspace, self._window = viewer, workspace, window
        self._stage, self._layers = Stage(viewer), LayerSet(viewer.layers)
        self._framing = Framing(viewer)
        self.widget = window.findChild(QOpenGLWidget)
        self._veil = Veil(viewer, self.widget, lambda: list(self._layers))
        self._scene = Scene(())
        self._space: Space | None = None
        self._ours = False  # whether the viewer's events are the echo of our own changes
        self._laid_out = QTimer(window, singleShot=True, interval=LAYOUT_MS)
        self._laid_out.timeout.connect(self._follow_layout)
        workspace.changed.connect(self._heard, priority=2)
        viewer.events.theme.connect(lambda: self._laid_out.start())
        viewer.canvas.events.size.connect(lambda: self._laid_out.start())
        viewer.layers.events.inserted.connect(self._inserted)
        viewer.layers.events.removed.connect(self._removed)
        viewer.dims.events.point.connect(self._user_moved)
        viewer.dims.events.order.connect(self._user_moved)
        viewer.dims.events.ndisplay.connect(self._mark_sides)
        viewer.dims.events.ndisplay.connect(self._veil_what_is_filled_in)
        viewer.scene.camera.events.orientation.connect(self._mark_sides)
        viewer.mouse_drag_callbacks.append(self._dragged)
        workspace.jobs.start("warm up", in_one_step(_warm_up), lambda _: None)

    def users_layers(self) -> list[Any]:
        return [layer for layer in self._viewer.layers if layer not in self._layers]

    def _fit_to_view(self) -> None:
        shown = [layer for layer in self._layers if layer.visible]
        if shown and self._stage.taken:
            self._framing.frame(shown, self._sliced)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        before, self._ours = self._ours, True
        try:
            yield
        finally:
            self._ours = before

    @property
    def _sliced(self) -> Space | None:
        """The space of the views, if any of our layers shows one."""
        return self._space if self._layers and self._scene.views else None

    # From the workspace to the viewer

    def _heard(self, topics: frozenset[str]) -> None:
        with self._changing():
            if topics & DRAWN and not self._workspace.state.covered:
                self._draw()
            if topics & (MOVED | DRAWN - {"ranks"}):
                self._move()
        if topics & (MOVED | DRAWN - {"ranks"}):
            self._veil_what_is_filled_in()
        if topics & {"loaded", "pending", "scene", "wide", "covered"}:
            self._laid_out.start()

    def _follow_layout(self) -> None:
        untouched = self._framing.untouched
        self._make_room_for_names()
        if untouched:
            self._fit_to_view()

    def _make_room_for_names(self) -> None:
        """napari sizes a slider's label when the axes are ordered, and not when it is renamed."""
        dims, camera = self._viewer.dims, self._viewer.scene.camera
        if self._sliced and self._stage.taken:
            with self._changing():
                view = {"zoom": camera.zoom, "center": camera.center}
                dims.events.order(value=dims.order)
                camera.update(view)
            for counter in self._window.findChildren(QLabel, "slice_label"):
                counter.setIndent(0)  # or its last digit is cut off

    def _draw(self) -> None:
        scene, space, viewer = self._workspace.scene, self._workspace.space, self._viewer
        if space and scene.subject is not None:
            space = space.of_one(scene.subject)
        self._scene, self._space = scene, space
        if space and self._stage.taken and scene.views and self._layers.holds(scene.views, space):
            self._layers.repaint(scene.views, space)
        elif space and scene.picture is not None:
            self._stage.take(self.users_layers())
            self._layers.show_picture(scene.picture)
            viewer.dims.ndisplay = 2
            flat = replace(space, shape=(*scene.picture.shape[1::-1], 1), spacing=(1, 1, 1))
            set_sliders(viewer.dims, flat.of_one(""), 0, (0, 0, 0), 2)
            self._frame(AS_A_MATRIX)
        elif space and scene.views:
            self._stage.take(self.users_layers())
            self._layers.arrange(scene.views, space)
            self._move()
            self._frame(RADIOLOGICAL if space.oriented else AS_A_MATRIX)
        else:
            self._layers.arrange((), None)
            self._stage.give_back()
        if self._stage.taken and viewer.scene.camera.mouse_pan != (scene.drag is None):
            viewer.scene.camera.mouse_pan = scene.drag is None

    def _frame(self, orientation: tuple[str, str]) -> None:
        self._viewer.scene.camera.orientation2d = orientation
        self._mark_sides()
        self._fit_to_view()

    def _move(self) -> None:
        state, space = self._workspace.state, self._sliced
        if space and self._stage.taken:
            subject = state.subject if self._scene.subject is None else 0
            if set_sliders(self._viewer.dims, space, subject, state.point, state.axis):
                self._mark_sides()
                self._fit_to_view()

    def _mark_sides(self) -> None:
        space, flat = self._sliced, self._viewer.dims.ndisplay == 2
        if self._stage.taken:
            marked = space and space.oriented and flat
            self._stage.mark_sides(LETTERS[self._workspace.state.axis] if marked else "")

    def _veil_what_is_filled_in(self) -> None:
        state, space = self._workspace.state, self._sliced
        if space and self._stage.taken and self._viewer.dims.ndisplay == 2:
            spacing = tuple(mm for axis, mm in enumerate(space.spacing) if axis != state.axis)
            self._veil.cover(filled_in(state, self._scene), spacing)
        else:
            self._veil.cover(None)

    # From the viewer to the workspace

    def _user_moved(self) -> None:
        dims, state, space = self._viewer.dims, self._workspace.state, self._sliced
        if self._ours or space is None or dims.ndim < 4:
            return
        subject, point, axis = read_sliders(dims, space)
        self._workspace.update(
            subject=subject if self._scene.subject is None else state.subject,
            point=point,
            axis=state.axis if axis is None else axis,
        )
        if axis is None or dims.order[-2] > dims.order[-1]:
            self._heard(MOVED)  # a transposed plane would make the side letters untrue
        if axis != state.axis:
            self._mark_sides()

    def _inserted(self, event: Any) -> None:
        """Step aside for a layer that the user opens, unless it is a duplicate of ours."""
        passing = isinstance(event.value.data, ViewArray) or PLACEHOLDER in event.value.metadata
        if not self._ours and not passing and self._stage.taken:
            self._step_aside()

    def _removed(self, event: Any) -> None:
        if self._ours:
            return
        self._layers.forget(event.value)
        if self._stage.taken and not self._layers:
            self._step_aside()
        else:
            self._heard(MOVED)

    def _step_aside(self) -> None:
        with self._changing():
            self._layers.hide()
            self._stage.give_back()
        self._workspace.update(covered=True, wide=False)

    def _dragged(self, _: Any, event: Any) -> Iterator[None]:
        drag, space = self._scene.drag, self._sliced
        if drag is None or space is None or not self._stage.taken:
            return
        start = tuple(indices_at(event.position, space)[:0:-1])
        yield
        while event.type == "mouse_move":
            drag(start, tuple(indices_at(event.position, space)[:0:-1]))
            yield


def _warm_up() -> None:
    """napari loads these for its first layer, which would stall the window for a second."""
    import pint
    import scipy.ndimage
    import scipy.spatial.transform  # noqa: F401

    pint.get_application_registry().parse_expression("mm")
