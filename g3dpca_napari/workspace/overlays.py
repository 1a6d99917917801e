"""What lies in colour over a scene's slices, on the canvas and in figures alike."""

from collections.abc import Mapping

import numpy as np

from ..export.overlay import grey_colours, outline_colours, signed_colours
from .scene import Scene, View
from .state import State

Limits = Mapping[str, tuple[float, float]]  # each view's contrast on the canvas, by its name


def signed_map(scene: Scene) -> View | None:
    """The one that can lie over the first panel."""
    signed = (each for each in scene.views[1:] if each.difference)
    return next((each for each in signed if not (each.awaited or each.anatomy)), None)


def overlays(state: State, scene: Scene, limits: Limits) -> dict[str, np.ndarray]:
    """RGBA for the slice on screen, by the name of the view that it lies over."""
    where = scene.index_of(state.subject), state.axis, state.index
    found = {
        view.name: outline_colours(view.outline.slice(*where))
        for view in scene.views
        if view.outline
    }
    for view in scene.views:
        if view.anatomy and (greys := limits.get(scene.views[0].name)):
            within = np.abs(view.slice(*where)) <= view.threshold
            found[view.name] = grey_colours(view.anatomy.slice(*where), greys, within)
    if state.threshold is not None and (signed := signed_map(scene)) and signed.name in limits:
        colours = signed_colours(signed.slice(*where), limits[signed.name], state.threshold)
        found[scene.views[0].name] = colours
    return found
