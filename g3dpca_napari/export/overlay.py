"""Colour over grey: a signed map beyond a threshold, and the template's outline."""

import numpy as np

from .palette import DIFFERENCE, OUTLINE

OUTLINE_SHARE = 0.08  # of a slice's voxels, those where the template changes fastest


def signed_colours(plane: np.ndarray, limits: tuple[float, float], threshold: float) -> np.ndarray:
    """RGBA as a difference's own panel shows it, and clear where it is within `threshold`."""
    stops, colours = np.linspace(*limits, len(DIFFERENCE)), np.array([*map(_rgb, DIFFERENCE)])
    channels = [np.interp(np.nan_to_num(plane), stops, each) for each in colours.T]
    return np.dstack([*channels, 255 * (np.abs(plane) > threshold)]).round().astype(np.uint8)


def grey_colours(plane: np.ndarray, limits: tuple[float, float], where: np.ndarray) -> np.ndarray:
    """RGBA as a scan's own panel shows it, and clear elsewhere than `where`."""
    grey = np.interp(plane, limits, (0, 255))
    return np.dstack([grey, grey, grey, 255 * where]).round().astype(np.uint8)


def outline_colours(template: np.ndarray) -> np.ndarray:
    """RGBA that is clear but for the edges in this slice."""
    from scipy.ndimage import gaussian_gradient_magnitude, gaussian_laplace

    width = max(1, max(template.shape) / 150)
    slope, inside = (
        gaussian_gradient_magnitude(template, width),
        gaussian_laplace(template, width) < 0,
    )
    crossing = (inside != np.roll(inside, 1, 0)) | (inside != np.roll(inside, 1, 1))
    edges = crossing & (slope > np.quantile(slope, 1 - 2 * OUTLINE_SHARE))
    return edges[..., None] * np.array([*_rgb(OUTLINE), 255], np.uint8)


def _rgb(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))
