"""A 3-D array with its place in space."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Volume:
    """`data` is float32 with axes x, y, z in RAS order; `affine` maps its indices to RAS mm.

    Example:
        >>> import numpy as np
        >>> volume = g3d.Volume(np.ones((9, 9, 4), np.float32), np.diag([1, 1, 3, 1]), "mine")
        >>> volume.oriented
        True
    """

    data: np.ndarray
    affine: np.ndarray
    name: str
    oriented: bool = True  # False where the file says nothing of left and right
    nonfinite: int = 0  # voxels that were NaN or infinite, and are now 0
    padding: float | None = None  # the value that the scanner declares as "not measured"
    remarks: tuple[str, ...] = ()  # a sentence on each thing that reading had to guess or fill in
    unit: str = ""  # of its numbers, such as "HU"
    calibrated: bool | None = None  # whether those carry meaning; None where nothing tells
    kind: str = ""  # the contrast, such as "T1w" or "CT"
    person: str = ""  # a key that one person's scans share, and that holds no DICOM identity
