"""The report's figures. They use no pyplot, so any thread may draw them."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.baselines import G3D_PCA
from ..model.tables import confusion
from .display import Display
from .palette import DISTINCT, method_colour
from .picture import SIGNED, upright

Row = tuple[str, Sequence[np.ndarray]]  # a label, and a slice (x, y) for each column


def draw_slice(axes: Axes, plane: np.ndarray, spacing: Sequence[float], **style: object) -> None:
    """An axial slice as radiologists see it: the front up, the subject's right on the left."""
    aspect = spacing[1] / spacing[0]
    axes.imshow(upright(plane, oriented=True), aspect=aspect, **{"cmap": "gray", **style})  # type: ignore[arg-type]
    axes.set(xticks=[], yticks=[])


def montage(
    rows: Sequence[Row],
    titles: Sequence[str],
    spacing: Sequence[float],
    display: Display,
    oriented: bool,
    signed_rows: Sequence[str] = (),
) -> Figure:
    shape = rows[0][1][0].shape
    margins = [int(n * (1 - share) / 2) for n, share in zip(shape, display.filled, strict=False)]
    anatomy = tuple(slice(margin, n - margin) for n, margin in zip(shape, margins, strict=True))
    width, height = np.multiply(rows[0][1][0][anatomy].shape, spacing[:2])
    tall = 2 * float(np.clip(height / width, 0.4, 1.5))
    figure = Figure((2 * len(titles) + 1.9, tall * len(rows) + 0.35), layout="compressed")
    grid = figure.subplots(len(rows), len(titles), squeeze=False)
    for line, (label, planes) in zip(grid, rows, strict=True):
        signed = label in signed_rows
        low, high = display.difference if signed else display.scan
        for axes, plane in zip(line, planes, strict=True):
            colours = SIGNED if signed else "gray"
            draw_slice(axes, plane[anatomy], spacing, vmin=low, vmax=high, cmap=colours)
        line[0].set_ylabel(label, rotation=0, ha="right", va="center", size=9, parse_math=False)
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title, size=9, parse_math=False)
    for side, letter in ((0.04, "R"), (0.96, "L")) if oriented else ():
        first = grid[0, 0]
        first.text(side, 0.5, letter, transform=first.transAxes, color="white", ha="center")
    return figure


def _plot(x_label: str, unit: str) -> tuple[Figure, Axes]:
    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=f"Held-out RMSE {f'({unit})' if unit else ''}")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _spread(axes: Axes, table: pd.DataFrame, x: str) -> None:
    """For each method, the mean over subjects with a bar from the least to the greatest."""
    for method, rows in table.groupby("method", sort=False):
        errors = rows.groupby(x)["rmse"].agg(["mean", "min", "max"])
        reach = np.abs([errors["mean"] - errors["min"], errors["max"] - errors["mean"]])
        axes.errorbar(
            errors.index,
            errors["mean"],
            reach,
            label=method,
            color=method_colour(str(method)),
            marker="o" if method == G3D_PCA else "s",
            capsize=3,
        )
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)


def error_plot(table: pd.DataFrame, unit: str) -> Figure:
    figure, axes = _plot("Coefficients a scan", unit)
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)
    _spread(axes, table, "coefficients")
    axes.set_xlim(left=-0.5)
    return figure


def learning_plot(curve: pd.DataFrame, unit: str) -> Figure:
    figure, axes = _plot("Training scans", unit)
    _spread(axes, curve, "training")
    axes.set_xticks(curve["training"].unique())
    return figure


def prediction_plot(guesses: pd.DataFrame) -> Figure:
    """Predicted against observed: a dot a scan, or for groups a count a pair."""
    figure = Figure((4.4, 4.2), layout="constrained")
    axes, column = figure.subplots(), guesses.attrs["column"]
    if guesses.attrs["is_measure"]:
        axes.scatter(guesses["observed"], guesses["predicted"], 18, DISTINCT[0])
        axes.axline((guesses["observed"].mean(),) * 2, slope=1, color="grey", linewidth=1)
        axes.set_aspect("equal", "datalim")
    else:
        counts = confusion(guesses)
        axes.imshow(counts.T, "Blues", vmin=0, vmax=1.6 * counts.max(axis=None), origin="lower")
        for (x, y), count in np.ndenumerate(counts):
            axes.text(x, y, str(count), ha="center", va="center")
        for ticks in (axes.set_xticks, axes.set_yticks):
            ticks(range(len(counts)), list(counts), parse_math=False)
    axes.set_xlabel(f"Observed {column}", parse_math=False)
    axes.set_ylabel(f"Predicted {column}", parse_math=False)
    return figure


def rendered(figure: Figure, kind: str, dpi: int = 130) -> bytes:
    """The figure as "png", "svg" or "pdf"."""
    stream = io.BytesIO()
    figure.savefig(stream, format=kind, dpi=dpi, metadata={"Date": None} if kind == "svg" else {})
    return stream.getvalue()
