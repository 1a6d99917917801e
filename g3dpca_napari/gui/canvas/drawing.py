"""Brings napari's layers, sliders and camera into line with the workspace's scene."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QOpenGLWidget

from ...workspace.scene import Scene, Space
from ...workspace.workspace import Workspace
from .framing import Framing
from .layer_set import LayerSet
from .navigation import make_room_for_names, set_sliders, sliders_set_once
from .transition import BREAK_MS, Step, Transition
from .viewer_settings import ViewerSettings

CAUGHT_UP = "caught up"  # announced once the layers hold a scene that they were behind on
LAYOUT_MS = 100  # by when Qt has given new sliders their width


class Drawing:
    def __init__(self, viewer: Any, workspace: Workspace, widget: QOpenGLWidget) -> None:
        self._viewer, self._workspace, self._widget = viewer, workspace, widget
        self.settings, self.layers = ViewerSettings(viewer), LayerSet(viewer)
        self.framing = Framing(viewer)
        self.scene = Scene(())
        self._space: Space | None = None
        self.is_ours = False  # whether the viewer's events are the echo of our own changes
        self.is_behind = False  # whether the layers do not yet hold the workspace's scene
        self._transition = Transition(widget, self._next_step)
        self._laid_out = QTimer(widget, singleShot=True, interval=LAYOUT_MS)
        self._laid_out.timeout.connect(
            lambda: self.follow_layout_soon() if self.is_changing else self._follow_layout()
        )
        self._next_letter = QTimer(widget, singleShot=True, interval=BREAK_MS)
        self._next_letter.timeout.connect(self.draw_letters_early)

    @property
    def is_changing(self) -> bool:
        """Whether new panels have yet to appear."""
        return self._transition.active

    @property
    def sliced(self) -> Space | None:
        """The space of the views, if any of our layers shows one."""
        return self._space if self.layers and self.scene.views and not self.is_behind else None

    @property
    def showing(self) -> bool:
        return self.settings.taken or any(layer.visible for layer in self.layers)

    @contextmanager
    def changing(self) -> Iterator[None]:
        before, self.is_ours = self.is_ours, True
        try:
            yield
        finally:
            self.is_ours = before

    def update(self) -> None:
        """Show the scene now if that is quick, or else a step at a time."""
        self.is_behind = self.is_behind or bool(self._preparation())
        if not self.is_behind:
            self._draw()
        if self.is_behind or self.layers.unwanted:
            self._transition.start()

    def follow_layout_soon(self) -> None:
        self._laid_out.start()

    def draw_letters_early(self) -> None:
        """While the window is idle, so that a first result need not wait for them."""
        if step := self.settings.lettering(self._transition.draw_unseen):
            step()
            self._next_letter.start()

    def fit_to_view(self) -> None:
        if self._space and self.layers and self.showing and not self.is_behind:
            self.framing.frame(self._space)

    def move(self) -> None:
        state, space = self._workspace.state, self.sliced
        if space and self.showing and space.shape == state.shape:
            with self.changing():
                if self._set_sliders(self.scene, space):
                    self.fit_to_view()

    def _set_sliders(self, scene: Scene, space: Space) -> bool:
        state, dims = self._workspace.state, self._viewer.dims
        if scene.picture is not None:
            return set_sliders(dims, space, 0, (0, 0, 0), 2)
        return set_sliders(dims, space, scene.index_of(state.subject), state.point, state.axis)

    def _wanted(self) -> tuple[Scene, Space | None]:
        scene, space = self._workspace.scene, self._workspace.space
        if space and scene.subject is not None:
            space = space.of_one(scene.subject)
        if space and scene.picture is not None:
            space = space.of_picture(scene.picture)
        return scene, space if scene.views or scene.picture is not None else None

    def _next_step(self) -> Step | None:
        if self.is_behind:
            step = self._preparation()
            return partial(self._prepare, step) if step else self._catch_up
        return self._remove if self.layers.unwanted else None

    def _preparation(self) -> Step | None:
        """The next slow thing that napari must do before the scene can be shown."""
        (scene, space), settings = self._wanted(), self.settings
        if space is None or self._workspace.state.covered:
            return None
        if not settings.taken:
            return partial(settings.take, self.layers.users())
        if not self._viewer.layers and self._viewer.dims.ndim < 4:  # part of a first layer's cost
            return partial(setattr, self._viewer.dims, "ndim", 4)
        step = self.layers.preparation(scene, space, afresh=self.is_behind)
        return step or settings.lettering(self._transition.draw_unseen)

    def _prepare(self, step: Step) -> None:
        dims, (scene, space) = self._viewer.dims, self._wanted()
        panels = self._viewer.canvas.grid.actual_shape(self._viewer.layers)
        with self.changing(), sliders_set_once(dims):
            step()
            if space and dims.ndim >= 4:  # napari has stretched the sliders over every layer
                self._set_sliders(scene, space)
        if panels < self._viewer.canvas.grid.actual_shape(self._viewer.layers):
            self._transition.then(self._transition.draw_unseen)  # which halves the last drawing

    def _catch_up(self) -> None:
        self.is_behind = False
        # napari's first frame of new panels is zoomed far in.
        self._transition.then(self._follow_layout, self._transition.draw_unseen)
        cursor = self._viewer.cursor  # or napari's status bar would still tell of a blank layer
        self._transition.then(lambda: cursor.events.position(value=cursor.position))
        if self._workspace.state.covered:  # the user's own layer came in between
            self.scene, self._space = Scene(()), None
        else:
            self._draw(afresh=True)
        self._workspace.announce(CAUGHT_UP)

    def _remove(self) -> None:
        with self.changing(), sliders_set_once(self._viewer.dims):
            self.layers.remove_unwanted()
            self.move()

    def _follow_layout(self) -> None:
        self._laid_out.stop()
        untouched = self.framing.untouched
        if self.sliced and self.settings.taken:
            with self.changing():
                make_room_for_names(self._viewer, self._widget.window())
        if untouched:
            self.fit_to_view()

    def _draw(self, afresh: bool = False) -> None:
        viewer, layers = self._viewer, self.layers
        self.scene, self._space = scene, space = self._wanted()
        with self.changing():
            if space is None:
                layers.clear()
                self.settings.give_back()
                return
            if scene.picture is not None:
                layers.show_picture(scene.picture)
                viewer.dims.ndisplay = 2
                self._set_sliders(scene, space)
                self.fit_to_view()
            elif layers.holds(scene.views) and not afresh:
                layers.repaint(scene.views, space)
            else:
                with sliders_set_once(viewer.dims):
                    layers.arrange(scene.views, space)
                    layers.colour_for(viewer.dims.ndisplay)
                    self.move()
                self.fit_to_view()
            if viewer.scene.camera.mouse_pan != (scene.drag is None):
                viewer.scene.camera.mouse_pan = scene.drag is None
