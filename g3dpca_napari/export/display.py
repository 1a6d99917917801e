"""The grey levels and the zoom at which the canvas and the report show a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

if TYPE_CHECKING:
    from ..model.model import Model

PLANES = {"Axial": 2, "Coronal": 1, "Sagittal": 0}  # and the axis across each
SAMPLED_SUBJECTS = 8
SAMPLED_VOXELS = 100_000
VISIBLE = 0.1  # of the grey scale; anything darker passes for background
ROOM = 1.1  # around the anatomy, for the subjects that were not sampled
LEAST_FILLED = 0.5
HEADROOM = 1.15  # above bright tissue, which so keeps its texture
RESIDUAL = 0.25  # of the contrast of a model's mean
FAINT = 12  # times a model's RMSE: the most that its residual's scale may be
HATCHING_LEGEND = "Hatched: not scanned, and filled in from the average"

_limits: WeakKeyDictionary[Model, tuple[float, float]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Display:
    scan: tuple[float, float]
    difference: tuple[float, float]  # from how subjects differ
    extremes: tuple[float, float]
    filled: tuple[float, ...]  # the share of each axis, about its middle, that holds the anatomy


def display_of(volumes: Sequence[np.ndarray]) -> Display:
    picked = [volumes[i] for i in range(0, len(volumes), -(-len(volumes) // SAMPLED_SUBJECTS))]
    step = max(1, round((picked[0].size / SAMPLED_VOXELS) ** (1 / 3)))
    samples = np.array([volume[::step, ::step, ::step] for volume in picked], np.float64)
    low = float(np.percentile(samples, 0.1))
    least, greatest = (
        min(float(each.min()) for each in picked),
        max(float(each.max()) for each in picked),
    )
    high = min(greatest, low + HEADROOM * (_bright(samples) - low)) if greatest > low else low + 1
    spread = float(np.percentile(samples.std(axis=0), 99))
    limit = float(f"{spread or (high - low) / 4:.1g}")
    places = step * np.argwhere(samples.max(axis=0) > low + VISIBLE * (high - low))
    return Display(
        (low, high), (-limit, limit), (least, greatest), _filled(places, picked[0].shape, step)
    )


def residual_limits(model: Model) -> tuple[float, float]:
    """From the mean, so that a refit at other ranks seldom moves them."""
    if model not in _limits:
        step = max(1, round((model.mean.size / SAMPLED_VOXELS) ** (1 / 3)))
        samples = model.mean[::step, ::step, ::step]
        contrast = RESIDUAL * (_bright(samples) - float(np.percentile(samples, 0.1)))
        limits = [each for each in (contrast, FAINT * model.rmse) if each > 1e-4 * contrast]
        limit = float(f"{min(limits, default=1):.1g}")
        _limits[model] = -limit, limit
    return _limits[model]


def _bright(samples: np.ndarray) -> float:
    """Judged on tissue alone, however much empty space surrounds it."""
    tissue = samples[samples > samples.mean(dtype=np.float64)]
    return float(np.percentile(tissue, 99.5) if tissue.size else samples.max())


def _filled(places: np.ndarray, shape: tuple[int, ...], step: int) -> tuple[float, ...]:
    reach = np.abs(places - np.subtract(shape, 1) / 2).max(axis=0, initial=0) + step
    return tuple(np.clip(2 * ROOM * reach / shape, LEAST_FILLED, 1).tolist())
