"""The bridge to SimpleITK, which is imported on first use."""

from typing import Any

import numpy as np

from .grid import Grid


def image_of(data: np.ndarray, grid: Grid | None = None) -> Any:
    """A SimpleITK image of `data`, placed on `grid`, or else with its indices as coordinates."""
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(data.T)
    if grid is not None:
        image.SetSpacing(grid.spacing.tolist())
        image.SetDirection(grid.direction.ravel().tolist())
        image.SetOrigin(grid.affine[:3, 3].tolist())
    return image


def array_of(image: Any) -> np.ndarray:
    import SimpleITK as sitk

    return sitk.GetArrayFromImage(image).T


def single_threaded(process: Any) -> Any:
    """Scans already run side by side, and one thread always sums in the same order."""
    process.SetGlobalWarningDisplay(False)  # a start that leads nowhere is no news for the terminal
    process.SetNumberOfThreads(1)
    process.SetNumberOfWorkUnits(1)
    return process
