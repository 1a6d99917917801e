"""What the user painted on our first panel, as masks on the cohort's grid."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from napari.layers import Labels
from nibabel.affines import from_matvec

from ...scans import Grid, resample
from ...workspace.scene import Space
from ..layers import to_world
from .orientation import placement_of


def painted_masks(layers: Iterable[Any], space: Space, shown: int) -> dict[int, np.ndarray]:
    """By subject, from the topmost Labels layer. A 3-D one is the shown subject's."""
    layer = next(
        (e for e in list(layers)[::-1] if isinstance(e, Labels) and e.ndim in (3, 4)), None
    )
    if layer is None:
        return {}
    place = placement_of(space)
    ours = Grid(space.shape, from_matvec(np.diag(place["scale"][:0:-1]), place["translate"][:0:-1]))
    volumes = (
        {shown: layer.data} if layer.ndim == 3 else dict(enumerate(layer.data[: len(space.names)]))
    )
    painted = {n: np.asarray(each).T > 0 for n, each in volumes.items() if np.any(each)}
    return {
        n: resample(mask, Grid(mask.shape, to_world(layer)), ours, nearest=True) > 0
        for n, mask in painted.items()
    }
