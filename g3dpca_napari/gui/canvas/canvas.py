"""Has the workspace's scene drawn and marked, and tells the workspace what the user does to it."""

from typing import Any

from napari.layers import Image
from qtpy.QtWidgets import QOpenGLWidget, QWidget

from ...workspace.workspace import COMPARED, Workspace
from ..layers import AFFINE
from .drawing import CAUGHT_UP, Drawing
from .marks import Marks
from .navigation import read_sliders
from .orientation import side_letters
from .pointer import Pointer, Shown
from .view_array import ViewArray

DRAWN = COMPARED | {"loaded", "model", "pending", "scene", "covered"}
MOVED = frozenset({"subject", "axis", "point", CAUGHT_UP})
MARKED = ("visible", "name", "removed", "reordered", "contrast_limits", "colormap", "gamma")
PLACEHOLDER = "g3dpca placeholder"


class Canvas:
    def __init__(self, viewer: Any, workspace: Workspace, window: QWidget) -> None:
        self._viewer, self._workspace = viewer, workspace
        self.widget = window.findChild(QOpenGLWidget)
        self.drawing = Drawing(viewer, workspace, self.widget)
        ours = self.drawing.layers
        self.marks = Marks(viewer, self.widget, lambda: [e for e in viewer.layers if e in ours])
        self._pointer = Pointer(viewer, workspace, ours, self.marks, self._slices)
        workspace.changed.connect(self._heard, priority=2)
        viewer.events.theme.connect(lambda: self.drawing.follow_layout_soon())
        viewer.canvas.events.size.connect(lambda: self.drawing.follow_layout_soon())
        viewer.layers.events.inserted.connect(self._inserted)
        viewer.layers.events.removed.connect(self._removed)
        viewer.layers.events.connect(self._layer_changed)
        viewer.dims.events.point.connect(self._user_moved)
        viewer.dims.events.order.connect(self._user_moved)
        viewer.dims.events.order.connect(self._user_turned)
        viewer.dims.events.ndisplay.connect(
            lambda event: self.drawing.layers.colour_for(event.value)
        )
        for event in (
            viewer.dims.events.ndisplay,
            viewer.dims.events.order,
            viewer.scene.camera.events.orientation,
        ):
            event.connect(self._mark)

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """Each panel's contrast, which the user may have changed."""
        return self.drawing.layers.limits

    def users_layers(self) -> list[Any]:
        return self.drawing.layers.users()

    def _slices(self) -> Shown | None:
        space, dims = self.drawing.sliced, self._viewer.dims
        if space is None or not self.drawing.showing or dims.ndisplay != 2:
            return None
        is_current = space.shape == self._workspace.state.shape
        across = dims.ndim - 1 - dims.order[-3] if dims.ndim > 2 else None
        is_upright = across == self._workspace.state.axis and dims.order[-2] < dims.order[-1]
        return (self.drawing.scene, space) if is_current and is_upright else None

    # From the workspace to the viewer

    def _heard(self, topics: frozenset[str]) -> None:
        if topics & DRAWN and not self._workspace.state.covered:
            self.drawing.update()
        if self.drawing.is_behind:
            return
        if topics & (MOVED | DRAWN - {"ranks"}):
            self.drawing.move()
            self._mark()
        elif "crosshair" in topics:
            self._mark()
        elif topics & {"ranks", "threshold"}:
            self._pointer.mark(moved=False)
        if topics & {"loaded", "scene", "wide", "covered"}:
            self.drawing.follow_layout_soon()

    def _mark(self) -> None:
        """The letters are there only if every image on the canvas knows its sides."""
        if self.drawing.is_ours or self.drawing.is_behind:
            return
        space = self.drawing.sliced

        def knows_sides(layer: Any) -> bool:
            if isinstance(layer.data, ViewArray):
                return bool(layer.scale[-1] < 0 and (space or layer not in self.drawing.layers))
            return AFFINE in layer.metadata

        images = [each for each in self._viewer.layers if each.visible and isinstance(each, Image)]
        known = images and all(map(knows_sides, images))
        self.drawing.settings.mark_sides(side_letters(self._viewer) if known else "")
        self._pointer.mark()

    # From the viewer to the workspace

    def _user_moved(self) -> None:
        dims, state, space = self._viewer.dims, self._workspace.state, self.drawing.sliced
        if self.drawing.is_ours or space is None or dims.ndim < 4 or not self.drawing.showing:
            return
        subject, point, axis = read_sliders(dims, space)
        self._workspace.update(
            subject=subject if self.drawing.scene.subject is None else state.subject,
            point=point,
            axis=state.axis if axis is None else axis,
        )
        if axis is None or dims.order[-2] > dims.order[-1]:
            self._heard(MOVED)  # the marks and the plot are for upright planes

    def _user_turned(self) -> None:
        """napari centres a turned view on every layer, also on the user's hidden ones."""
        if not self.drawing.is_ours:
            self.drawing.fit_to_view()

    def _layer_changed(self, event: Any) -> None:
        if event.type in MARKED:
            self.marks.update()
        if event.type == "visible":
            self._mark()
        elif event.type == "contrast_limits" and not self.drawing.is_ours:
            self._pointer.mark(moved=False)

    def _inserted(self, event: Any) -> None:
        """Make way for a layer that the user adds, unless it is a duplicate of ours."""
        layer = event.value
        if (
            self.drawing.is_ours
            or isinstance(layer.data, ViewArray)
            or PLACEHOLDER in layer.metadata
        ):
            return
        if isinstance(layer, Image) and self.drawing.showing:
            self._step_aside()
            self.drawing.framing.frame_layer(layer)
        elif self.drawing.settings.taken:
            self._step_aside(under=self.drawing.sliced is not None)
        self._mark()

    def _removed(self, event: Any) -> None:
        if self.drawing.is_ours:
            return
        self.drawing.layers.forget(event.value)
        if self.drawing.settings.taken and not (self.drawing.layers or self.drawing.is_behind):
            self._step_aside()
        self._heard(MOVED)

    def _step_aside(self, under: bool = False) -> None:
        """With `under`, the first panel stays, for the user to draw on."""
        with self.drawing.changing():
            self.drawing.layers.hide(keep_first=under)
            self.drawing.settings.give_back(lambda layer: under and isinstance(layer, Image))
            if not under and self._viewer.dims.ndim > 3:  # the name is not of what is shown
                self._viewer.dims.set_axis_label(self._viewer.dims.ndim - 4, "volume")
        self._workspace.update(covered=True, wide=False)
        self.drawing.fit_to_view()


def warm_up() -> None:
    """A first layer and a first table need these, and would stall the window for a second."""
    import pandas  # noqa: F401
    import pint
    import scipy.ndimage
    import scipy.spatial.transform  # noqa: F401

    pint.get_application_registry().parse_expression("mm")
