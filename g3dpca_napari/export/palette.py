"""Colours that colour-blind readers can tell apart, on a dark or a light ground."""

from ..core.baselines import BASELINES, G3D_PCA

# Okabe and Ito's set, without its yellow and black.
DISTINCT = ("#3d9be0", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#8c8c8c")
# Black at zero, like the background of a scan.
DIFFERENCE = ("#b5e2ff", "#2b83e0", "#000000", "#e0701b", "#ffe0a3")
OUTLINE = "#ff5a00"  # shows on black and on white


def method_colour(method: str) -> str:
    return DISTINCT[[G3D_PCA, *BASELINES].index(method) % len(DISTINCT)]
