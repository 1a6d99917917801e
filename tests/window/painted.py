"""Scans whose right, front and top are brighter, and what the canvas really paints of them."""

import nibabel as nib
import numpy as np
from qtpy.QtGui import QImage

from g3dpca_napari.gui.attachment import attached_to

SHAPE, SPACING = (24, 28, 20), (6, 6, 8)
TITLES = 48  # pixels


def save_marked(folder, count=6):
    """In any slice, the brightest quarter is the one towards the subject's right, front and top."""
    steps = sum(
        np.arange(n).reshape([-1] + [1] * (2 - axis)) >= n // 2 for axis, n in enumerate(SHAPE)
    )
    for number in range(1, count + 1):
        values = 0.4 + 0.2 * steps + np.random.default_rng(number).normal(0, 0.01, SHAPE)
        stored = nib.Nifti1Image(values[::-1].astype("f4"), np.diag([-SPACING[0], *SPACING[1:], 1]))
        stored.to_filename(folder / f"sub-{number}.nii")
    return folder


def grabbed(window):
    image = attached_to(window.viewer).canvas.widget.grab().toImage()
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    bits = image.constBits().asstring(image.width() * image.height() * 4)
    return (
        np.frombuffer(bits, np.uint8).reshape(image.height(), image.width(), 4)[..., :3].astype(int)
    )


def grey_panels(viewer):
    """The box of each grey picture within its panel, and whether its left and top are brighter."""
    pixels = viewer.screenshot(flash=False)[..., :3].astype(int)
    shown = [layer for layer in viewer.layers if layer.visible]
    columns = viewer.canvas.grid.actual_shape(viewer.layers)[1]
    found = []
    for place, panel in enumerate(np.array_split(pixels, columns, axis=1)):
        if shown[place].colormap.name != "gray":
            continue
        grey = np.where(np.ptp(panel, axis=2) < 3, panel[..., 0], 0)[TITLES:]
        rows, across = (np.flatnonzero((grey > 20).sum(axis=axis) > 30) for axis in (1, 0))
        assert rows.size and across.size, f"panel {place} is black"
        picture = grey[rows[0] : rows[-1], across[0] : across[-1]]
        left, right = (each.mean() for each in np.array_split(picture, 2, axis=1))
        top, bottom = (each.mean() for each in np.array_split(picture, 2))
        found.append(((rows[0], rows[-1], across[0], across[-1]), left > right, top > bottom))
    return found


def assert_marks_lie_as_the_letters_say(viewer):
    letter, panels = viewer.canvas.overlays["g3dpca_left"].text, grey_panels(viewer)
    assert letter in "RLAPSI" and panels
    for box, left_is_bright, top_is_bright in panels:
        assert left_is_bright == (letter in "RAS") and top_is_bright
        np.testing.assert_allclose(box, panels[0][0], atol=3)
