"""The paper's seven-parameter registration: three shifts, three angles and one scale.

Each step regresses the scan's values on the template and on the template's derivatives by the
seven parameters (inverse-compositional Gauss-Newton). That maximises their correlation, and costs
one interpolation of a few thousand points, since the derivatives are the same for every scan.
"""

from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine

from ..transform import Transform
from .downsampled import Downsampled

SAMPLES, DRAWN = 12_000, 400_000
LEAST_SAMPLES = 60  # with fewer, seven parameters fit anything
MOST_STEPS = 40
LONGEST_STEP, SETTLED = 1.0, 0.004  # in voxels
SAME_WAY = 0.7  # the cosine between two steps, which is about 45°
OUTLIER = 2.5  # in standard deviations: a residual this large has half the weight
SIZE_RANGE = (0.5, 2.0)  # a registration that leaves it has run away


@dataclass(frozen=True, eq=False)
class Target:
    """An image to align to, with what every registration needs of it."""

    image: Downsampled
    points: np.ndarray  # in mm, on and beside the anatomy
    design: np.ndarray  # a column a point: 1, the image, and its seven derivatives
    radius: float

    @classmethod
    def of(cls, image: Downsampled) -> Target:
        from scipy.ndimage import binary_dilation

        grid, rng = image.grid, np.random.default_rng(0)
        # Off the voxels' centres, where interpolation would favour whole-voxel shifts. They are
        # drawn for the grid, so that two like images on it give all but the same points.
        drawn = rng.random((min(8 * image.data.size, DRAWN), 3)) * grid.shape
        near = binary_dilation(image.anatomy, iterations=2) & image.known
        indices = drawn[near[tuple(drawn.astype(int).T)]][: min(SAMPLES, near.sum())].T - 0.5
        values = _sampled(image.data, indices)
        halves = np.eye(3)[..., None] / 2
        slopes = [
            _sampled(image.data, indices + h) - _sampled(image.data, indices - h) for h in halves
        ]
        gradient = np.transpose(slopes) @ np.linalg.inv(grid.affine[:3, :3])
        points = apply_affine(grid.affine, indices.T)
        # In units of the anatomy's radius, every parameter moves it about equally far.
        arms = points - image.centre
        radius = float(np.sqrt(np.square(arms).sum() / max(1, len(arms)))) or image.voxel
        turning, growing = np.cross(arms, gradient) / radius, (arms * gradient).sum(1) / radius
        design = np.vstack([np.ones(len(points)), values, gradient.T, turning.T, growing])
        usable = np.isfinite(design).all(axis=0)
        return cls(image, points[usable], design[:, usable], radius)

    def seen_in(self, moving: Downsampled, transform: Transform) -> np.ndarray:
        """The scan's value at each point, and NaN where it has none."""
        to_indices = np.linalg.inv(moving.grid.affine) @ transform.matrix
        return _sampled(moving.data, to_indices[:3, :3] @ self.points.T + to_indices[:3, 3:])

    def merit(self, moving: Downsampled, transform: Transform) -> float:
        """Fisher's z of the correlation, less where little overlaps: a piece fits anywhere."""
        seen = self.seen_in(moving, transform)
        overlap = np.count_nonzero(~np.isnan(seen)) / max(1, len(seen))
        return float(np.arctanh(0.995 * correlation(self.design[1], seen)) * overlap**0.25)


def refine(target: Target, moving: Downsampled, start: Transform) -> Transform:
    """Climb from `start` to the best correlation nearby."""
    voxel, found = target.image.voxel, start
    moving = moving.coarser(voxel * start.size)
    step, stride = np.zeros(7), 1.0
    for _ in range(MOST_STEPS):
        earlier, step = step, _step(target.design, target.seen_in(moving, found))
        # Between different people the step falls short, so it lengthens while its direction holds.
        holds = step @ earlier > SAME_WAY * np.linalg.norm(step) * np.linalg.norm(earlier)
        stride = min(2 * stride, 4) if holds else (1 if step @ earlier >= 0 else min(1, stride) / 2)
        length = stride * float(np.linalg.norm(step)) / voxel
        if length < SETTLED:
            break
        taken = step * stride * min(1, LONGEST_STEP / length)
        size = np.exp(taken[6] / target.radius)
        change = Transform.of(taken[:3], taken[3:6] / target.radius, size)
        found = found @ change.about(target.image.centre).inverse
        if not SIZE_RANGE[0] < found.size < SIZE_RANGE[1]:
            return start
    return found


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's correlation where neither is NaN, and 0 if either is constant there."""
    both = ~(np.isnan(first) | np.isnan(second)).T
    if not both.any():
        return 0.0
    a, b = (each.T[both].astype(np.float64) for each in (first, second))
    a -= a.mean()
    b -= b.mean()
    spread = np.sqrt(np.square(a).sum()) * np.sqrt(np.square(b).sum())
    return float(np.clip((a * b).sum() / spread, -1, 1)) if spread else 0.0


def _step(design: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The move of the template, in mm by each parameter, that best explains what was `seen`."""
    known = ~np.isnan(seen)
    if np.count_nonzero(known) < LEAST_SAMPLES:
        return np.zeros(7)
    seen = np.where(known, seen, 0.0)
    # A lesion or metal fits nowhere, and should not pull.
    residual = known * (seen - _regressed(design[:2], seen, known) @ design[:2])
    spread = OUTLIER**2 * (residual @ residual) / np.count_nonzero(known) or 1
    _, gain, *moves = _regressed(design, seen, known / (1 + residual**2 / spread))
    return np.divide(moves, gain) if gain > 0 else np.zeros(7)


def _regressed(design: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = design * weights
    return np.linalg.lstsq(weighted @ design.T, weighted @ values, rcond=1e-12)[0]


def _sampled(data: np.ndarray, indices: np.ndarray) -> np.ndarray:
    from scipy.ndimage import map_coordinates

    return map_coordinates(data, indices, np.float64, order=1, cval=np.nan)
