"""Volumes as napari layers, and layers as scans."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image
from nibabel.affines import from_matvec, voxel_sizes

from ..export.display import display_of
from ..scans import Scan, Volume
from .canvas.view_array import ViewArray

AFFINE = "g3dpca affine"  # in the metadata of a layer whose left and right are known


def layer_of(volumes: Sequence[Volume], name: str) -> tuple[np.ndarray, dict[str, Any], str]:
    """One layer with axes (volume,) z, y, x.

    napari's rows run down the screen, so every axis is reversed. That gives the radiological view.
    """
    first, arrays = volumes[0], [volume.data for volume in volumes]
    stacked = np.stack([each.T for each in arrays]) if len(arrays) > 1 else first.data.T
    spacing = np.linalg.norm(first.affine[:3, :3], axis=0)
    middle = (np.array(first.data.shape) - 1) / 2
    centre = first.affine[:3] @ [*middle, 1]
    corner = (-centre if first.oriented else centre) - middle * spacing
    extra = stacked.ndim - 3
    options = {
        "name": name,
        "scale": (*[1] * extra, *spacing[::-1]),
        "translate": (*[0] * extra, *corner[::-1]),
        "units": (*["pixel"] * extra, "mm", "mm", "mm"),
        "contrast_limits": display_of(arrays).scan,
        "rgb": False,
        "metadata": {AFFINE: first.affine} if first.oriented else {},
    }
    return stacked[..., ::-1, ::-1, ::-1] if first.oriented else stacked, options, "image"


def scans_in(layers: Iterable[Any]) -> list[Scan]:
    """Each grey 3-D layer, and each volume of a 4-D one."""
    scans = []
    for layer in layers:
        grey = isinstance(layer, Image) and not layer.rgb and not isinstance(layer.data, ViewArray)
        if not grey or layer.ndim not in (3, 4):
            continue
        data = layer.data[0] if layer.multiscale else layer.data
        affine, oriented = _affine(layer), AFFINE in layer.metadata
        spacing = tuple(np.linalg.norm(affine[:3, :3], axis=0).tolist())
        for index in np.ndindex(data.shape[:-3]):
            name = " ".join([layer.name, *map(str, index)])
            read = partial(_volume, data, index, affine, name, oriented)
            scans.append(Scan(name, read, tuple(data.shape[:-4:-1]), spacing))
    return scans


def to_world(layer: Any) -> np.ndarray:
    """From a layer's last three axes to napari's, both as x, y, z, by all that places the layer."""
    steps = np.vstack([np.zeros(layer.ndim), np.eye(layer.ndim)[:-4:-1]])
    origin, *ends = (np.array(layer.data_to_world(step))[:-4:-1] for step in steps)
    return from_matvec(np.transpose(ends) - origin[:, None], origin)


def _affine(layer: Any) -> np.ndarray:
    mm = [(1 * unit).m_as("mm") if (1 * unit).check("[length]") else 1 for unit in layer.units[-3:]]
    placed = np.diag([*mm[::-1], 1]) @ to_world(layer)
    if AFFINE not in layer.metadata:
        return placed
    affine = layer.metadata[AFFINE].copy()
    affine[:3, :3] *= voxel_sizes(placed) / voxel_sizes(affine)
    return affine


def _volume(data: Any, index: tuple[int, ...], affine: np.ndarray, name: str, flip: bool) -> Volume:
    stored = np.asarray(data[index] if index else data).T
    values = np.array(np.flip(stored) if flip else stored, np.float32, order="F")
    bad = ~np.isfinite(values)
    values[bad] = 0
    return Volume(values, affine, name, oriented=flip, nonfinite=int(bad.sum()))
