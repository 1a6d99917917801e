"""Where a scan's array holds a filler, because the scanner measured nothing there."""

import numpy as np

from ..core.tensor import Box

AIR, NEAR_AIR = -1000.0, 100
BELOW_AIR = -1500.0  # scanners pad with -2000, -2048 or -3024, and no tissue comes near
APART = 0.1  # of the range of measured values: a declared filler any nearer is one of them
LEAST_CUT = 0.15  # of the widest cross-section: a smaller flat end may be the anatomy's own
OVER_BEFORE, OVER_GROWTH = 1.5, 2  # a cut's leap, over the area before it and the growth after it
RIM_FILLED = 0.25  # of a round field of view's rim: with more tissue, it cuts through the body


def declared_padding(
    data: np.ndarray, values: np.ndarray, declared: float | None, is_ct: bool
) -> np.ndarray | None:
    """The voxels whose value means "not measured". `values` is a sample of `data`."""
    if is_ct and values.min() <= BELOW_AIR < values.max():
        return data <= BELOW_AIR
    if declared is None or not 0 < np.count_nonzero(values == declared) < values.size:
        return None
    # Some scanners declare the value of plain air or background, which is no gap in the scan.
    measured = values[values != declared]
    apart = np.abs(measured - declared).min() > APART * np.ptp(measured)
    is_air = abs(declared - AIR) < NEAR_AIR if is_ct else declared == 0
    return data == declared if apart and not is_air else None


def apparent_padding(data: np.ndarray, filler: float, tissue: float) -> np.ndarray | None:
    """The voxels of `filler` beyond a flat or round cut through the body.

    They look like empty space, so the cut would pass for the outline of a smaller body.
    """
    box, circle = uncut_box(data, filler), _round_view(data, filler, tissue)
    if data[box].shape == data.shape and circle is None:
        return None
    within = np.zeros(data.shape, bool, order="F")
    within[box] = True if circle is None else circle[box[:2]][..., None]
    return ~within & (data == filler)


def uncut_box(data: np.ndarray, filler: float) -> Box:
    """The planes between flat cuts, along each axis."""
    box = []
    for axis, length in enumerate(data.shape):
        planes = np.moveaxis(data, axis, 0)
        down, across = (max(1, size // 48) for size in planes.shape[1:])
        areas = np.count_nonzero(planes[:, ::down, ::across] != filler, axis=(1, 2))
        box.append(slice(_before_cut(areas), length - _before_cut(areas[::-1])))
    return tuple(box)


def _before_cut(areas: np.ndarray) -> int:
    """How many planes lie before a cut: the area leaps there, where a round end keeps growing."""
    before = np.maximum.accumulate(areas)[:-3]
    leap, growth = areas[1:-2] - before, areas[3:] - areas[1:-2]
    least = np.maximum(OVER_BEFORE * before, OVER_GROWTH * np.abs(growth))
    cuts = (leap > LEAST_CUT * areas.max()) & (leap > least)
    return int(np.flatnonzero(cuts)[-1]) + 1 if cuts.any() else 0


def _round_view(data: np.ndarray, filler: float, tissue: float) -> np.ndarray | None:
    """The circle that fills each slice, if there is only filler beyond it and tissue at its rim."""
    x, y = (np.linspace(-1, 1, size) for size in data.shape[:2])
    radius, pixel = np.hypot(x[:, None], y), 2 / min(data.shape[:2])
    planes = data[..., :: max(1, data.shape[2] // 16)]
    corners = planes[radius > 1 + 2 * pixel]
    rim = planes[(radius < 1 - pixel) & (radius > 1 - 2 * pixel)]
    if (
        corners.size
        and rim.size
        and (corners == filler).all()
        and np.mean(rim > tissue) > RIM_FILLED
    ):
        return radius < 1 - pixel
    return None
