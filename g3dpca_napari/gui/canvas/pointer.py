"""The mouse on our panels: a click sets the crosshair, and a tool may take the drag."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...workspace.coverage import filled_in
from ...workspace.overlays import overlays
from ...workspace.probe import probe
from ...workspace.scene import Scene, Space
from ...workspace.workspace import Workspace
from .layer_set import LayerSet
from .marks import Marks
from .navigation import voxel_at
from .orientation import indices_at, to_world

CLICK = 4  # pixels; a press that moves further is a drag

Shown = tuple[Scene, Space]


class Pointer:
    """`shown` gives what our panels show, while they are flat slices."""

    def __init__(
        self,
        viewer: Any,
        workspace: Workspace,
        layers: LayerSet,
        marks: Marks,
        shown: Callable[[], Shown | None],
    ) -> None:
        self._viewer, self._workspace, self._marks, self._shown = viewer, workspace, marks, shown
        self._layers = layers
        viewer.mouse_drag_callbacks.append(self._pressed)
        viewer.mouse_move_callbacks.append(self._hovered)

    def mark(self, moved: bool = True) -> None:
        """Bring the marks up to date. Unless something `moved`, only the values have changed."""
        state, shown = self._workspace.state, self._shown()
        if shown is None:
            self._marks.overlay([])
            self._marks.hatch(None)
            self._marks.cross(None)
            self._marks.read_out("")
            return
        scene, space = shown
        across = [n for n in range(3) if n != state.axis]
        spacing = tuple(space.spacing[n] for n in across)
        turned = np.s_[::-1, ::-1] if space.oriented else np.s_[:, :]
        colours = overlays(state, scene, self._layers.limits).items()
        self._marks.overlay(
            [(self._layers.of_view(n), each[turned]) for n, each in colours], spacing
        )
        if moved:
            filled = filled_in(state, scene, space)
            self._marks.hatch(None if filled is None else filled[turned], spacing)
            place = to_world(space, 0, state.point)[:0:-1]
            self._marks.cross(tuple(place[across]) if state.crosshair else None)
        self._read_crosshair(scene, space)

    def _read_crosshair(self, scene: Scene, space: Space) -> None:
        state = self._workspace.state
        self._marks.read_out(probe(state, scene, space, state.point) if state.crosshair else "")

    def _hovered(self, _: Any, event: Any) -> None:
        if (shown := self._shown()) and len(event.position) >= 4:
            scene, space = shown
            voxel = voxel_at(event.position, space)[1]
            if np.abs(indices_at(event.position, space)[:0:-1] - voxel).max() <= 0.5:
                self._marks.read_out(probe(self._workspace.state, scene, space, voxel))
            else:
                self._read_crosshair(scene, space)

    def _pressed(self, _: Any, event: Any) -> Iterator[None]:
        if (shown := self._shown()) is None or self._workspace.state.covered:
            return
        scene, space = shown
        position, pixel, dragged = event.position, np.array(event.pos), False
        yield
        while event.type == "mouse_move":
            if scene.drag:
                scene.drag(
                    *(tuple(indices_at(at, space)[:0:-1]) for at in (position, event.position))
                )
            dragged = dragged or bool(scene.drag) or np.abs(event.pos - pixel).max() > CLICK
            yield
        if not dragged and not scene.drag:
            if event.button == 1:
                self._workspace.update(point=voxel_at(position, space)[1], crosshair=True)
            else:
                self._workspace.update(crosshair=False)
