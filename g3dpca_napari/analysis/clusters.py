"""The connected parts of a thresholded map."""

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from scipy import ndimage

from ..scans import Grid
from ..wording import figure

COLUMNS = ["voxels", "mm3", "peak_t", "p", "x", "y", "z"]


def clusters_of(t: np.ndarray, p: np.ndarray, grid: Grid) -> pd.DataFrame:
    """`t` is 0 where nothing passes. Voxels that touch by a face, edge or corner are connected."""
    rows = []
    for sign in (1, -1):
        labels, _ = ndimage.label(sign * t > 0, np.ones((3, 3, 3)))
        for number, box in enumerate(ndimage.find_objects(labels), 1):
            own = np.where(labels[box] == number, np.abs(t[box]), 0)
            peak = tuple(
                np.add(np.unravel_index(own.argmax(), own.shape), [each.start for each in box])
            )
            size = np.count_nonzero(own)
            place = apply_affine(grid.affine, peak)
            rows.append((size, size * grid.spacing.prod(), t[peak], p[peak], *place))
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.sort_values("voxels", ascending=False, kind="stable", ignore_index=True)


def readable_clusters(clusters: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            f"{each.voxels:,.0f}",
            f"{each.mm3:,.0f}",
            f"{each.peak_t:.1f}",
            figure(each.p, 2),
            f"{each.x:z.0f}, {each.y:z.0f}, {each.z:z.0f}",
        )
        for each in clusters.itertuples()
    ]
    return pd.DataFrame(rows, columns=["Voxels", "mm³", "Peak t", "p", "At, RAS mm"])
