"""Three planes side by side, as a looping GIF."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageDraw

from ..files import require_own_sort, written_whole
from .picture import SIDES, upright

HEIGHT, TITLE, FRAME_MS = 320, 26, 90  # pixels, and milliseconds


def save_animation(
    path: str | os.PathLike[str],
    frames: Iterable[tuple[str, Sequence[np.ndarray]]],
    spacing: Sequence[float],
    oriented: bool,
    limits: tuple[float, float],
) -> None:
    """Each frame is a title, and a slice across each axis in turn."""
    require_own_sort(path, "an animation", b"GIF8", ".gif")
    first, *rest = (_frame(title, planes, spacing, oriented, limits) for title, planes in frames)
    with written_whole(path) as stream:
        first.save(stream, "GIF", save_all=True, append_images=rest, duration=FRAME_MS, loop=0)


def _frame(
    title: str,
    planes: Sequence[np.ndarray],
    spacing: Sequence[float],
    oriented: bool,
    limits: tuple[float, float],
) -> Image.Image:
    extents = [np.delete(spacing, axis) * plane.shape for axis, plane in enumerate(planes)]
    sizes = np.ceil(np.multiply(extents, HEIGHT / np.max(extents))).astype(int).tolist()
    frame = Image.new("L", (sum(width for width, _ in sizes), HEIGHT + TITLE))
    pen, left = ImageDraw.Draw(frame), 0
    for axis in (2, 1, 0):
        (width, height), grey = sizes[axis], np.interp(planes[axis], limits, (0, 255))
        tile = Image.fromarray(upright(grey, oriented).astype(np.uint8))
        frame.paste(tile.resize((width, height)), (left, TITLE + (HEIGHT - height) // 2))
        for x, letter in zip((8, width - 8), SIDES[axis] if oriented else "", strict=False):
            pen.text((left + x, TITLE + HEIGHT // 2), letter, 255, anchor="mm", font_size=13)
        left += width
    pen.text((8, 5), title, 255, font_size=16)
    return frame
