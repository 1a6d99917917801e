"""The plan of a synthetic head, as distances in mm that are positive inside each part."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

SHAPE = (120, 144, 64)
SPACING = (1.5, 1.5, 2.6)
ORIGIN = (-89.25, -120.0, -69.2)  # the middle axial slice cuts the ventricles and deep nuclei

# Stored as (z, y, x), so that the transpose has x fastest like any scan that is read.
Z, Y, X = np.meshgrid(
    *[
        (ORIGIN[axis] + SPACING[axis] * np.arange(SHAPE[axis])).astype(np.float32)
        for axis in (2, 1, 0)
    ],
    indexing="ij",
    sparse=True,
)
Point = tuple[float, float, float]

# One lateral ventricle, from its frontal horn round to its temporal horn: x, y, z and radius.
_VENTRICLE = [
    (14, 26, 7, 3.0),
    (7, 17, 13, 4.6),
    (5, 2, 19, 5.0),
    (7.5, -16, 23, 5.4),
    (17, -33, 21, 5.0),
    (24, -44, 12, 5.4),
    (29, -37, 0, 2.6),
    (32, -18, -14, 1.0),
]
_OCCIPITAL_HORN = [(24, -44, 12, 5.0), (25, -56, 10, 3.0), (21, -70, 7, 0.8)]


@dataclass(frozen=True)
class Anatomy:
    """What all the heads share."""

    cerebrum: np.ndarray
    midline: np.ndarray  # distance from the cleft between the hemispheres
    insula: np.ndarray  # distance from the lateral fissure
    core: np.ndarray  # the deep part, which no sulcus enters
    ventricles: np.ndarray
    nuclei: np.ndarray  # how much darker than white matter
    surround: np.ndarray  # the brightness of everything but the cerebrum


def plan() -> Anatomy:
    """Lay out the parts."""
    cerebellum = ellipsoid((14, -60, -37), (37, 29, 23))
    stem = _blend(
        ellipsoid((0, -23, -30), (15, 14, 15)),
        ellipsoid((0, -25 + 0.3 * (Z + 15).clip(max=0), -45), (11, 9, 60)),
    )
    lobes = _blend(
        ellipsoid((0, -21, 14), (69, 82, 63)),
        ellipsoid((0, 18, 14), (54, 48, 46)),
        ellipsoid((10, -64, 6), (40, 37, 34)),
    )
    floor = np.interp(Y, [-100, -50, -20, 5, 25, 70], [-18, -14, -14, -14, -17, -8])
    lobes = -_blend(-lobes, floor.astype(np.float32) - Z)
    lobes = _blend(lobes, ellipsoid((41, -16, -14), (24, 42, 24)))
    cerebrum = np.minimum(lobes, -cerebellum - 1.5)

    callosum = ellipsoid((0, -9, 4), (1000, 42, 31))
    ventricles = reduce(
        np.maximum,
        [_tube(_VENTRICLE), _tube(_OCCIPITAL_HORN), ellipsoid((0, -11, 3), (1.2, 13, 10))],
    )
    nuclei = reduce(
        np.maximum,
        [
            0.20 * inside(ellipsoid((14, 11, 11), (6, 11, 11)), 2),  # caudate
            0.16 * inside(ellipsoid((26 - 0.22 * Y, -1, 6), (6, 16, 14)), 2),  # putamen
            0.12 * inside(ellipsoid((9, -18, 7), (12, 16, 12)), 3),  # thalamus
        ],
    )
    beyond = (np.hypot((Y + 4) / 24, (Z - 5) / 14) - 1).clip(0)
    insula = np.hypot(abs(X) - 42 + 0.008 * (Y + 4) ** 2, 18 * beyond)
    sylvian = np.hypot(0.8 * (Z - 5 + 0.55 * Y), (42 - abs(X)).clip(0) + (abs(Y + 6) - 26).clip(0))
    return Anatomy(
        cerebrum,
        midline=np.hypot(X, 2 * (callosum + 2).clip(0)),
        insula=np.minimum(insula, sylvian),
        core=ellipsoid((0, -12, 0), (30, 42, 30)),
        ventricles=ventricles,
        nuclei=nuclei,
        surround=_surround(lobes, cerebellum, stem),
    )


def ellipsoid(centre: tuple[float | np.ndarray, ...], radii: Point) -> np.ndarray:
    """Roughly the depth inside an ellipsoid and its mirror image across the midline."""
    offsets = [(axis - c) / r for axis, c, r in zip((abs(X), Y, Z), centre, radii, strict=True)]
    level = np.sqrt(sum(offset**2 for offset in offsets))
    slope = np.sqrt(sum((offset / r) ** 2 for offset, r in zip(offsets, radii, strict=True)))
    return np.asarray((1 - level) * (level + 1e-4) / (slope + 1e-4 / min(radii)))


def inside(depth: np.ndarray, edge: float = 1.5) -> np.ndarray:
    """The share of each voxel that lies inside, with an edge `edge` mm wide."""
    return (depth / edge + 0.5).clip(0, 1)


def paint(image: np.ndarray, share: np.ndarray, value: float | np.ndarray) -> None:
    """Cover `share` of each voxel of `image` with `value`."""
    image += share * (value - image)


def _blend(*parts: np.ndarray, fillet: float = 8) -> np.ndarray:
    """The union of parts, with rounded joins."""
    return reduce(
        lambda a, b: np.maximum(a, b) + (fillet - abs(a - b)).clip(0) ** 2 / (4 * fillet), parts
    )


def _tube(path: Sequence[tuple[float, ...]]) -> np.ndarray:
    knots = np.array(path, np.float32)
    along = np.linspace(0, len(knots) - 1, 5 * len(knots))
    balls = np.stack([np.interp(along, range(len(knots)), row) for row in knots.T], 1)
    depth = np.full(SHAPE[::-1], -10, np.float32)
    for x, y, z, radius in balls.tolist():
        planes, rows = (np.flatnonzero(abs(a - c) < 15) for a, c in ((Z, z), (Y, y)))
        box = np.s_[planes[0] : planes[-1] + 1, rows[0] : rows[-1] + 1]
        distance = np.sqrt((abs(X) - x) ** 2 + (Y[:, box[1]] - y) ** 2 + (Z[box[0]] - z) ** 2)
        depth[box] = np.maximum(depth[box], radius - distance)
    return depth


def _surround(lobes: np.ndarray, cerebellum: np.ndarray, stem: np.ndarray) -> np.ndarray:
    """Scalp, skull, face and hindbrain, as T1-weighted MRI shows them."""
    cavity = _blend(lobes, cerebellum, stem, fillet=12) + 1.5
    face = _blend(
        ellipsoid((0, 20, -38), (66, 60, 66)),
        ellipsoid((0, -38, -70), (62, 62, 70)),
        ellipsoid((0, 73, -56), (11, 16, 26)),
    )
    head = _blend(cavity + 12.5, face)
    fibres = np.sin(0.21 * abs(X) + 2 * np.sin(0.09 * Y)) * np.sin(0.17 * Y + 2 * np.sin(0.06 * Z))
    image = 0.34 + 0.2 * inside(fibres - 0.55, 0.6)  # muscle, marbled with fat
    paint(image, inside(6 - head, 2), 0.86)  # fat under the skin
    paint(image, inside(1.5 - head), 0.5)
    orbit = ellipsoid((28, 42, -29), (16, 23, 14))
    paint(image, inside(orbit + 2), 0.1)
    paint(image, inside(orbit), 0.85)
    paint(image, inside(ellipsoid((30, 53, -29), (11.5, 11.5, 11.5))), 0.16)  # eyes
    paint(image, inside(ellipsoid((5, 42, -48), (4.5, 34, 22))), 0.04)  # nasal air
    paint(image, inside(ellipsoid((26, 42, -60), (12, 16, 12))), 0.03)  # sinuses
    paint(image, inside(cavity + 6.5), 0.07)  # skull
    paint(image, inside(0.8 - abs(cavity + 3.5), 2), 0.36)  # its marrow
    paint(image, inside(cavity), 0.14)
    folia = np.sin(0.95 * np.sqrt((Y + 38) ** 2 + (1.5 * (Z + 34)) ** 2 + (0.45 * X) ** 2))
    paint(image, inside(cerebellum), 0.47 + 0.07 * folia)
    paint(image, inside(ellipsoid((14, -48, -35), (17, 19, 7)) + 1.5 * folia, 4), 0.72)
    paint(image, inside(stem), 0.72)
    paint(image, inside(ellipsoid((0, -42, -32), (6, 4, 10))), 0.14)  # fourth ventricle
    return image * inside(head)
