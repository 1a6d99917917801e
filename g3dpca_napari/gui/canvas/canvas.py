"""Shows the workspace's scene, and tells the workspace where the user moves."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from napari.layers import Image
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QOpenGLWidget, QWidget

from ...workspace.jobs import Job, in_one_step
from ...workspace.scene import Scene, Space
from ...workspace.workspace import COMPARED, FIT, LOAD, Workspace
from ..layers import AFFINE
from .framing import Framing
from .layer_set import KEPT, LayerSet
from .marks import Marks
from .navigation import make_room_for_names, read_sliders, set_sliders, sliders_set_once
from .orientation import side_letters
from .pause import PaintPause
from .pointer import Pointer, Shown
from .view_array import ViewArray
from .viewer_settings import ViewerSettings

DRAWN = COMPARED | {"loaded", "model", "pending", "scene", "covered"}
MOVED = frozenset({"subject", "axis", "point"})
MARKED = ("visible", "name", "removed", "reordered", "contrast_limits", "colormap", "gamma")
LAYOUT_MS = 100  # by when Qt has given new sliders their width
MORE_PANELS = "more panels"  # the lane that waits for layers beyond those that are kept
PLACEHOLDER = "g3dpca placeholder"


class Canvas:
    def __init__(self, viewer: Any, workspace: Workspace, window: QWidget) -> None:
        self._viewer, self._workspace, self._window = viewer, workspace, window
        self._viewer_settings, self._layers = ViewerSettings(viewer), LayerSet(viewer)
        self._framing = Framing(viewer)
        self.widget = window.findChild(QOpenGLWidget)
        self.marks = Marks(
            viewer, self.widget, lambda: [each for each in viewer.layers if each in self._layers]
        )
        self._pointer = Pointer(viewer, workspace, self._layers, self.marks, self._slices)
        self._scene = Scene(())
        self._space: Space | None = None
        self._ours = False  # whether the viewer's events are the echo of our own changes
        self._laid_out = QTimer(window, singleShot=True, interval=LAYOUT_MS)
        self._laid_out.timeout.connect(self._follow_layout)
        self._idle = QTimer(window, singleShot=True, interval=LAYOUT_MS)
        self._idle.timeout.connect(self._tidy)
        self._pause = PaintPause(self.widget)
        workspace.changed.connect(self._heard, priority=2)
        viewer.events.theme.connect(lambda: self._laid_out.start())
        viewer.canvas.events.size.connect(lambda: self._laid_out.start())
        viewer.layers.events.inserted.connect(self._inserted)
        viewer.layers.events.removed.connect(self._removed)
        viewer.layers.events.connect(self._layer_changed)
        viewer.dims.events.point.connect(self._user_moved)
        viewer.dims.events.order.connect(self._user_moved)
        viewer.dims.events.order.connect(self._user_turned)
        viewer.dims.events.ndisplay.connect(lambda event: self._layers.colour_for(event.value))
        for event in (
            viewer.dims.events.ndisplay,
            viewer.dims.events.order,
            viewer.scene.camera.events.orientation,
        ):
            event.connect(self._mark)

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """Each panel's contrast, which the user may have changed."""
        return self._layers.limits

    def users_layers(self) -> list[Any]:
        return [layer for layer in self._viewer.layers if layer not in self._layers]

    def goes_before(self, job: Job) -> bool:
        """Whether a change of panels is under way that this job is no part of."""
        is_adding = self._workspace.jobs.busy(MORE_PANELS)
        return job.lane != MORE_PANELS and (is_adding or self._pause.active)

    def get_ready_for(self, job: Job) -> bool:
        """Take one slow step that showing its result would need. True if one was left."""
        workspace, layers = self._workspace, self._layers
        with self._changing():
            if job.lane == MORE_PANELS:
                added = layers.add_for(workspace.scene.views)
            elif job.lane in (LOAD, FIT) and (self._showing or not self.users_layers()):
                added = layers.add_spare(1 if workspace.awaits_only_scans else len(KEPT))
            else:
                return False
            if added:
                self._pause.start()
                self._move()  # napari has stretched the sliders over every layer
            return added or self._viewer_settings.prepare_letters()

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

    @property
    def _showing(self) -> bool:
        return self._viewer_settings.taken or any(layer.visible for layer in self._layers)

    def _slices(self) -> Shown | None:
        space, dims = self._sliced, self._viewer.dims
        if space is None or not self._showing or dims.ndisplay != 2:
            return None
        is_current = space.shape == self._workspace.state.shape
        across = dims.ndim - 1 - dims.order[-3] if dims.ndim > 2 else None
        is_upright = across == self._workspace.state.axis and dims.order[-2] < dims.order[-1]
        return (self._scene, space) if is_current and is_upright else None

    # From the workspace to the viewer

    def _heard(self, topics: frozenset[str]) -> None:
        moved = bool(topics & (MOVED | DRAWN - {"ranks"}))
        with self._changing():
            if topics & DRAWN and not self._workspace.state.covered:
                self._draw()
            if moved:
                self._move()
        if moved or "crosshair" in topics:
            self._mark()
        elif topics & {"ranks", "threshold"}:
            self._pointer.mark(moved=False)
        if topics & {"loaded", "pending", "scene", "wide", "covered"}:
            self._laid_out.start()
        if topics & (DRAWN | {"jobs"}):
            self._idle.start()

    def _tidy(self) -> None:
        """Remove the layers that are left over, or that were added for a result that never came."""
        with self._changing():
            if self._layers.remove_unwanted():
                self._move()
                self._idle.start()
            elif not (self._scene.views or self._layers or self._workspace.jobs.progress):
                self._layers.clear()

    def _follow_layout(self) -> None:
        untouched = self._framing.untouched
        if self._sliced and self._viewer_settings.taken:
            self._pause.start()
            with self._changing():
                make_room_for_names(self._viewer, self._window)
        if untouched:
            self._fit_to_view()

    def _draw(self) -> None:
        scene, space, viewer = self._workspace.scene, self._workspace.space, self._viewer
        if len(views := self._layers.with_layers(scene.views)) < len(scene.views):
            scene, again = replace(scene, views=views), partial(self._heard, frozenset({"scene"}))
            self._workspace.jobs.start(MORE_PANELS, in_one_step(lambda: None), lambda _: again())
        if space and scene.subject is not None:
            space = space.of_one(scene.subject)
        if space and scene.picture is not None:
            space = space.of_picture(scene.picture)
        self._scene, self._space = scene, space
        if (
            space
            and self._viewer_settings.taken
            and scene.views
            and self._layers.holds(scene.views, space)
        ):
            self._layers.repaint(scene.views, space)
        elif space and scene.picture is not None:
            self._pause.start(new_panels=True)
            self._viewer_settings.take(self.users_layers())
            self._layers.show_picture(scene.picture)
            viewer.dims.ndisplay = 2
            set_sliders(viewer.dims, space, 0, (0, 0, 0), 2)
            self._fit_to_view()
        elif space and scene.views:
            self._pause.start(new_panels=True)
            self._viewer_settings.take(self.users_layers())
            with sliders_set_once(viewer.dims):
                self._layers.arrange(scene.views, space)
                self._layers.colour_for(viewer.dims.ndisplay)
                self._move()
            self._fit_to_view()
        else:
            self._layers.clear()
            self._viewer_settings.give_back()
        if self._viewer_settings.taken and viewer.scene.camera.mouse_pan != (scene.drag is None):
            viewer.scene.camera.mouse_pan = scene.drag is None

    def _fit_to_view(self) -> None:
        if self._space and self._layers and self._showing:
            self._framing.frame(self._space)

    def _move(self) -> None:
        state, space = self._workspace.state, self._sliced
        if space and self._showing and space.shape == state.shape:
            subject = self._scene.index_of(state.subject)
            if set_sliders(self._viewer.dims, space, subject, state.point, state.axis):
                self._fit_to_view()

    def _mark(self) -> None:
        """The letters are there only if every image on the canvas knows its sides."""
        if self._ours:
            return
        space = self._sliced

        def knows_sides(layer: Any) -> bool:
            if isinstance(layer.data, ViewArray):
                return bool(layer.scale[-1] < 0 and (space or layer not in self._layers))
            return AFFINE in layer.metadata

        images = [each for each in self._viewer.layers if each.visible and isinstance(each, Image)]
        known = images and all(map(knows_sides, images))
        self._viewer_settings.mark_sides(side_letters(self._viewer) if known else "")
        self._pointer.mark()

    # From the viewer to the workspace

    def _user_moved(self) -> None:
        dims, state, space = self._viewer.dims, self._workspace.state, self._sliced
        if self._ours or space is None or dims.ndim < 4 or not self._showing:
            return
        subject, point, axis = read_sliders(dims, space)
        self._workspace.update(
            subject=subject if self._scene.subject is None else state.subject,
            point=point,
            axis=state.axis if axis is None else axis,
        )
        if axis is None or dims.order[-2] > dims.order[-1]:
            self._heard(MOVED)  # the marks and the plot are for upright planes

    def _user_turned(self) -> None:
        """napari centres a turned view on every layer, also on the user's hidden ones."""
        if not self._ours:
            self._fit_to_view()

    def _layer_changed(self, event: Any) -> None:
        if event.type in MARKED:
            self.marks.update()
        if event.type == "visible":
            self._mark()
        elif event.type == "contrast_limits" and not self._ours:
            self._pointer.mark(moved=False)

    def _inserted(self, event: Any) -> None:
        """Make way for a layer that the user adds, unless it is a duplicate of ours."""
        layer = event.value
        if self._ours or isinstance(layer.data, ViewArray) or PLACEHOLDER in layer.metadata:
            return
        if isinstance(layer, Image) and self._showing:
            self._step_aside()
            self._framing.frame_layer(layer)
        elif self._viewer_settings.taken:
            self._step_aside(under=self._sliced is not None)
        self._mark()

    def _removed(self, event: Any) -> None:
        if self._ours:
            return
        self._layers.forget(event.value)
        if self._viewer_settings.taken and not self._layers:
            self._step_aside()
        self._heard(MOVED)

    def _step_aside(self, under: bool = False) -> None:
        """With `under`, the first panel stays, for the user to draw on."""
        with self._changing():
            self._layers.hide(keep_first=under)
            self._viewer_settings.give_back(lambda layer: under and isinstance(layer, Image))
            if not under and self._viewer.dims.ndim > 3:  # the name is not of what is shown
                self._viewer.dims.set_axis_label(self._viewer.dims.ndim - 4, "volume")
        self._workspace.update(covered=True, wide=False)
        self._fit_to_view()


def warm_up() -> None:
    """napari loads these for its first layer, which would stall the window for a second."""
    import pint
    import scipy.ndimage
    import scipy.spatial.transform  # noqa: F401

    pint.get_application_registry().parse_expression("mm")
