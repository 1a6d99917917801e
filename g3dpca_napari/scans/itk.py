"""The bridge to SimpleITK, which is imported on first use."""

from typing import Any

import numpy as np


def image_of(data: np.ndarray) -> Any:
    """A SimpleITK image of `data`, with its indices as coordinates."""
    import SimpleITK as sitk

    return sitk.GetImageFromArray(data.T)


def array_of(image: Any) -> np.ndarray:
    import SimpleITK as sitk

    return sitk.GetArrayFromImage(image).T


def single_threaded(process: Any) -> Any:
    """Scans already run side by side, and one thread always sums in the same order."""
    process.SetNumberOfThreads(1)
    process.SetNumberOfWorkUnits(1)
    return process
