"""Saving what the canvas shows: all panels as a figure, or one as NIfTI."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..export.display import PLANES
from ..files import written_whole
from ..wording import times
from .coverage import filled_in
from .jobs import in_one_step
from .overlays import Limits, overlays
from .probe import position
from .readout import readout
from .scene import Scene, Space, View
from .state import State
from .workspace import Workspace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PRINT_DPI = 300


def save_picture(workspace: Workspace, path: Path, limits: Limits, all_planes: bool) -> None:
    """The ending of `path` gives the format."""
    state, scene, space = workspace.state, workspace.scene, workspace.space
    if space is None:
        return
    title = _title(workspace)

    def write() -> None:
        from ..export.figures import rendered

        axes = list(PLANES.values()) if all_planes else [state.axis]
        figure = _figure([replace(state, axis=each) for each in axes], scene, space, limits, title)
        content = rendered(figure, path.suffix[1:].lower(), PRINT_DPI)
        with written_whole(path) as stream:
            stream.write(content)

    workspace.save(path, in_one_step(write, "Saving the picture"))


def save_panel(workspace: Workspace, view: View, path: Path) -> None:
    state, space = workspace.state, workspace.space
    subject = workspace.scene.index_of(state.subject)

    def write() -> None:
        assert space is not None
        write_panel(state, path, view.whole(subject, space.shape), space.affine, space.oriented)

    workspace.save(path, in_one_step(write, "Saving the panel"))


def write_panel(
    state: State, path: Path, volume: np.ndarray, affine: np.ndarray, oriented: bool
) -> None:
    from ..model.outputs import claim, write_volume

    claim(path.parent, [path], state.cohort.files if state.cohort else (), overwrite=True)
    write_volume(path, volume, affine, oriented)


def _title(workspace: Workspace) -> str:
    state, comparison = workspace.state, workspace.comparison
    if state.scene or state.cohort is None:
        return workspace.scene.caption
    parts = [state.cohort.names[state.subject]]
    if comparison:
        words = readout(replace(state, covered=False), comparison)
        parts += [f"ranks {times(state.shown_ranks)}", words.headline]
        parts += ["warped, so shape is left out"] * state.cohort.deformable
    return " · ".join(parts)


def _figure(states: list[State], scene: Scene, space: Space, limits: Limits, title: str) -> Figure:
    from ..export.picture import Frame, Plane, Tile, drawn_figure, panel_figure

    if scene.picture is not None:
        return drawn_figure(scene.picture)

    def plane(state: State) -> Plane:
        where = scene.index_of(state.subject), state.axis, state.index
        over = overlays(state, scene, limits)
        tiles = [
            Tile(v.name, v.slice(*where), limits[v.name], v.difference, over.get(v.name))
            for v in scene.views
            if v.name in limits and not v.awaited
        ]
        if space.oriented:
            name = next(name for name, axis in PLANES.items() if axis == state.axis)
            place = position(space, state.point).removesuffix(" mm").split(", ")[state.axis]
            label = f"{name}, {place} mm"
        else:
            label = f"{'xyz'[state.axis]} = {state.index}"
        return Plane(state.axis, label, tiles, filled_in(state, scene, space))

    unit = states[0].cohort.unit if states[0].cohort else ""
    frame = Frame(space.spacing, space.oriented, space.anatomy)
    return panel_figure([plane(each) for each in states], frame, title, unit)
