"""Panels of slices as a figure for a paper, and every subject on one sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil, floor, log10, sqrt
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from .display import HATCHING_LEGEND
from .palette import DIFFERENCE

PANEL_INCHES, TILE_INCHES = 2.2, 1.4
TITLE = 0.26  # of a tile's width, for two lines
LETTERS_AN_INCH = 13
SIGNED = LinearSegmentedColormap.from_list("difference", DIFFERENCE)
SIDES = {2: "RL", 1: "RL", 0: "AP"}  # left and right on the page, by the axis across the slice


@dataclass(frozen=True, eq=False)
class Tile:
    title: str
    values: np.ndarray  # a slice, with its axes in the volume's order
    limits: tuple[float, float]
    difference: bool = False
    over: np.ndarray | None = None  # RGBA


@dataclass(frozen=True, eq=False)
class Plane:
    axis: int  # the one across it
    label: str
    tiles: Sequence[Tile]
    filled: np.ndarray | None = None  # what was not scanned


@dataclass(frozen=True)
class Frame:
    spacing: tuple[float, ...]
    oriented: bool
    millimetres: tuple[float, ...]  # how much to show of each axis, about its middle

    def size(self, axis: int) -> np.ndarray:
        return np.delete(self.millimetres, axis)


def panel_figure(planes: Sequence[Plane], frame: Frame, title: str, unit: str) -> Figure:
    """A row a plane and a column a panel."""
    columns = len(planes[0].tiles)
    sizes = [frame.size(each.axis) for each in planes]
    heights = [min(max(float(height / width), 0.3), 2) for width, height in sizes]
    inches = max(4.5, PANEL_INCHES * columns + 1.2), PANEL_INCHES * sum(heights) + 0.9
    figure = Figure(inches, layout="compressed")
    grid = figure.subplots(len(planes), columns, squeeze=False, height_ratios=heights)
    for row, plane in zip(grid, planes, strict=True):
        for axes, tile in zip(row, plane.tiles, strict=True):
            _draw(axes, tile, frame, plane.axis, plane.filled)
            _mark_sides(axes, frame, plane.axis)
        row[0].set_ylabel(plane.label, size=8)
        if frame.oriented or set(frame.spacing) != {1}:  # or else no voxel size was stated
            _scale_bar(row[0], frame.size(plane.axis)[0])
    for axes, tile in zip(grid[0], planes[0].tiles, strict=True):
        axes.set_title(tile.title, size=9, parse_math=False)
        if tile.difference:
            bar = figure.colorbar(axes.images[0], ax=grid, aspect=20 * len(planes), pad=0.02)
            bar.set_label(f"{tile.title} ({unit})" if unit else tile.title, size=8)
            bar.ax.tick_params(labelsize=7)
    if any(plane.filled is not None for plane in planes):
        figure.supxlabel(HATCHING_LEGEND, size=7)
    lines = fill(title, int(LETTERS_AN_INCH * inches[0]))  # matplotlib's wrap would parse a $
    figure.suptitle(lines, size=9, parse_math=False)
    return figure


def drawn_figure(pixels: np.ndarray) -> Figure:
    figure = Figure((pixels.shape[1] / 130, pixels.shape[0] / 130))
    figure.add_axes((0, 0, 1, 1)).imshow(pixels)
    figure.axes[0].set_axis_off()
    return figure


def contact_sheet(tiles: Sequence[Tile], frame: Frame, axis: int) -> np.ndarray:
    """RGB, a little wider than high, to be read like a page."""
    width, height = frame.size(axis)
    tall = float(np.clip(height / width, 0.4, 2)) + TITLE
    columns = min(len(tiles), ceil(sqrt(1.3 * tall * len(tiles))))
    rows = ceil(len(tiles) / columns)
    figure = Figure((TILE_INCHES * columns, TILE_INCHES * tall * rows), facecolor="black")
    for place, tile in enumerate(tiles):
        row, column = divmod(place, columns)
        box = (column + 0.01) / columns, 1 - (row + 1) / rows, 0.98 / columns
        axes = figure.add_axes((*box, (1 - TITLE / tall) / rows))
        _draw(axes, tile, frame, axis)
        axes.set_axis_off()
        axes.text(0.5, 1.02, tile.title, size=8, **_on(axes), ha="center", parse_math=False)
    _mark_sides(figure.axes[0], frame, axis)
    return pixels_of(figure)


def pixels_of(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def upright(plane: np.ndarray, oriented: bool) -> np.ndarray:
    """A slice as rows of pixels from the top, with the sides of `SIDES`."""
    return (plane[::-1, ::-1] if oriented else plane).swapaxes(0, 1)


def _draw(
    axes: Axes, tile: Tile, frame: Frame, axis: int, filled: np.ndarray | None = None
) -> None:
    """As the canvas has it, in millimetres from the slice's middle."""
    turned = partial(upright, oriented=frame.oriented)
    x, y = np.delete(frame.spacing, axis) * tile.values.shape / 2
    place: dict[str, Any] = {"extent": (-x, x, -y, y), "origin": "upper"}
    colours, (low, high) = SIGNED if tile.difference else "gray", tile.limits
    axes.imshow(turned(tile.values), colours, vmin=low, vmax=high, interpolation="none", **place)
    if tile.over is not None:
        axes.imshow(turned(tile.over), interpolation="antialiased", **place)
    if filled is not None and min(filled.shape) > 1:
        hatching = axes.contourf(
            turned(filled), [0.5, 2], colors="#00000070", hatches=["xxx"], **place
        )
        hatching.set_linewidth(0)
    x, y = frame.size(axis) / 2
    axes.set(xticks=[], yticks=[], xlim=(-x, x), ylim=(-y, y))


def _on(axes: Axes) -> dict[str, Any]:
    return {"transform": axes.transAxes, "color": "white"}


def _mark_sides(axes: Axes, frame: Frame, axis: int) -> None:
    behind = {"facecolor": "black", "alpha": 0.6, "pad": 1, "linewidth": 0}
    for x, letter in zip((0.04, 0.96), SIDES[axis] if frame.oriented else "", strict=False):
        axes.text(x, 0.5, letter, size=8, ha="center", va="center", bbox=behind, **_on(axes))


def _scale_bar(axes: Axes, width: float) -> None:
    from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

    power = 10.0 ** floor(log10(width / 4))
    length = max(n * power for n in (1, 2, 5) if n * power <= width / 4 or n == 1)
    look = {"color": "white", "fontproperties": {"size": 7}, "label_top": True, "sep": 2}
    bar = AnchoredSizeBar(axes.transData, length, f"{length:g} mm", "lower left", **look)
    bar.patch.set(facecolor="black", alpha=0.6, linewidth=0)
    axes.add_artist(bar)
