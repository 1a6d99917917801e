"""The paper's Figures 1 and 2, drawn from a real subject."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.basis import Basis
from ..wording import times
from .figures import draw_slice
from .picture import SIGNED, pixels_of

SLICES_SHOWN = 6


def _sheet() -> Figure:
    return Figure((8, 5.6), dpi=130, facecolor="black", layout="constrained")


def _label(axes: Axes, title: str) -> None:
    axes.set_title(title, color="white", size=13)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_color("grey")


def unfoldings(volume: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """A volume as three matrices, each with a few of its blocks of columns."""
    figure = _sheet()
    for axis, axes in enumerate(figure.subplots(3)):
        blocks = np.moveaxis(volume, axis, 0)
        picked = np.unique(np.linspace(0.25, 0.75, SLICES_SHOWN) * blocks.shape[2] // 1).astype(int)
        matrix = np.hstack([blocks[::-1, :, index] for index in picked])
        axes.imshow(matrix, "gray", aspect="auto", vmin=limits[0], vmax=limits[1])
        rows = len(blocks)
        _label(
            axes,
            f"Along {'xyz'[axis]}: {rows} rows × {volume.size // rows:,} columns "
            f"({matrix.shape[1]:,} shown)",
        )
    return pixels_of(figure)


def expansion(
    basis: Basis, volume: np.ndarray, spacing: Sequence[float], limits: tuple[float, float]
) -> np.ndarray:
    """The core, U, V and W, and the volume that they expand into."""
    figure = _sheet()
    panels = figure.subplot_mosaic("UUVVWW;BBBAAA", height_ratios=[1, 1.3])
    core = basis.transform(volume)
    for name, factor in zip("UVW", basis.factors, strict=True):
        _signed(panels[name], factor, 99)
        _label(panels[name], f"{name}: {times(factor.shape)}, shared")
    _signed(panels["B"], core[:, :, 0], 95)
    _label(panels["B"], f"This subject's core: {times(core.shape)}\n(its first layer)")
    middle = basis.inverse_transform(core)[:, :, volume.shape[2] // 2]
    draw_slice(panels["A"], middle, spacing, vmin=limits[0], vmax=limits[1])
    _label(panels["A"], f"Core × U × V × W + mean: {times(volume.shape)}\n(its middle slice)")
    return pixels_of(figure)


def _signed(axes: Axes, matrix: np.ndarray, percentile: float) -> None:
    limit = float(np.percentile(np.abs(matrix), percentile)) or 1
    axes.imshow(matrix, SIGNED, aspect="auto", vmin=-limit, vmax=limit, interpolation="nearest")
