"""Eighteen synthetic T1-weighted heads, in register. The last has a tumour."""

# Or `inspect.signature` would need the names that are imported only for type checking.
from __future__ import annotations

from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from ..parallel import map_in_threads
from ..progress import Progress, Steps, finish
from ..scans import Volume
from .anatomy import ORIGIN, SHAPE, SPACING, Anatomy, X, Y, Z, inside, paint, plan

if TYPE_CHECKING:
    import pandas as pd

COUNT = 18
YEARS = 20, 80
TUMOUR_CENTRE = (30.0, 20.0, 15.0)  # RAS mm, in the right frontal lobe
TUMOUR_RADIUS = 16.0

_FLUID, _GREY, _WHITE = 0.12, 0.46, 0.76
_WAVES = 20  # that add up to the pattern of folds
_WAVENUMBER = 0.23  # radians a mm, which puts sulci about 15 mm apart


def synthetic_heads(seed: int = 0) -> list[Volume]:
    """Make eighteen synthetic heads on one grid. The last has a tumour.

    Args:
        seed: The same seed gives the same heads.

    Returns:
        Volumes for `load_cohort`.

    Example:
        >>> g3d.synthetic_heads()[-1].name
        'synthetic-18'
    """
    return finish(make_heads(seed))


def synthetic_people(seed: int = 0) -> pd.DataFrame:
    """The table of the synthetic heads. With age, their ventricles and sulci widen.

    Args:
        seed: That of `synthetic_heads`.

    Returns:
        A row a head, with its `name`, its `age` in years, and a `coin` toss that nothing follows.

    Example:
        >>> list(g3d.synthetic_people())
        ['name', 'age', 'coin']
    """
    import pandas as pd

    tosses = np.random.default_rng(seed).permutation(["heads", "tails"] * (COUNT // 2))
    names = [_name(number) for number in range(1, COUNT + 1)]
    return pd.DataFrame({"name": names, "age": _years(seed), "coin": tosses})


@cache
def _years(seed: int) -> tuple[float, ...]:
    own = np.random.default_rng(seed).spawn(COUNT + 1)[1:]
    return tuple(round(float(np.interp(_traits(rng)[2], (0, 1), YEARS)), 1) for rng in own)


def _name(number: int) -> str:
    return f"synthetic-{number:02d}"


def _traits(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    """One person's phases of the folds, lumps, and age from 0 to 1."""
    return rng.normal(0, 0.55, _WAVES), _smooth_noise(rng, 12), float(rng.uniform())


def make_heads(seed: int = 0) -> Steps[list[Volume]]:
    """`synthetic_heads`, with progress."""
    stage = "Making synthetic heads"
    yield Progress(stage, 0, COUNT)
    shared, *own = np.random.default_rng(seed).spawn(COUNT + 1)
    anatomy = plan()
    make = partial(_head, anatomy, _fold_waves(anatomy, shared))
    heads = []
    for head in map_in_threads(lambda job: make(*job), enumerate(own, start=1)):
        heads.append(head)
        yield Progress(stage, len(heads), COUNT)
    return heads


def _fold_waves(anatomy: Anatomy, rng: np.random.Generator) -> np.ndarray:
    """Sines and cosines at the cerebrum's voxels. Sulci lie where a sum of them is zero."""
    brain = _brain(anatomy)
    points = np.stack([np.broadcast_to(a, brain.shape)[brain] for a in (X, Y + 18, Z - 10)])
    # Moving each point halfway to the surface makes sulci run inwards from it.
    points *= 1 + 0.5 * anatomy.cerebrum[brain] / (np.linalg.norm(points, axis=0) + 8)
    directions = rng.normal(size=(_WAVES, 3))
    directions *= _WAVENUMBER / np.linalg.norm(directions, axis=1, keepdims=True)
    directions *= rng.uniform(0.8, 1.25, (_WAVES, 1))
    angles = directions.astype(np.float32) @ points
    angles += rng.uniform(0, 2 * np.pi, (_WAVES, 1)).astype(np.float32)
    return np.concatenate([np.sin(angles), np.cos(angles)])


def _brain(anatomy: Anatomy) -> np.ndarray:
    return anatomy.cerebrum > -1


def _head(anatomy: Anatomy, waves: np.ndarray, number: int, rng: np.random.Generator) -> Volume:
    image = anatomy.surround.copy()
    brain = _brain(anatomy)
    cerebrum = image[brain]
    paint(cerebrum, inside(anatomy.cerebrum[brain]), _cerebrum(anatomy, waves, brain, rng))
    image[brain] = cerebrum
    if number == COUNT:
        _add_tumour(image, rng)
    image = _stretched(image, rng)
    image *= 1 + 0.04 * _smooth_noise(rng, 70)  # the bias field
    image += 0.014 * rng.standard_normal(image.shape, np.float32)
    affine = np.diag([*SPACING, 1.0])
    affine[:3, 3] = ORIGIN
    return Volume(np.abs(image, out=image).T, affine, _name(number))


def _cerebrum(
    anatomy: Anatomy, waves: np.ndarray, brain: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """One person's cortex, white matter, nuclei and ventricles, at the voxels of `brain`."""
    shift, lumps, age = _traits(rng)
    weights = np.concatenate([np.cos(shift), np.sin(shift)]) / np.sqrt(_WAVES / 2)
    folds = weights.astype(np.float32) @ waves
    lumps = lumps[brain]

    depth = anatomy.cerebrum[brain]
    midline = anatomy.midline[brain]
    below_sulci = np.minimum(depth, 1.5 * midline + 7) - 17 - 3.5 * lumps
    below_sulci = np.maximum(below_sulci, anatomy.core[brain] + 5).clip(0)
    sulci = np.sqrt((5.0 * folds) ** 2 + below_sulci**2)
    fissures = np.minimum(
        midline + 0.35 * abs(folds) - 0.5, abs(anatomy.insula[brain] + 1.2 * folds)
    )
    # The distance from the brain's folded surface, with the crowns of the gyri rounded off.
    pial = -1.2 * np.log(np.exp(-np.minimum(sulci, fissures) / 1.2) + np.exp(-depth / 1.2))
    pial -= 0.1 + 0.6 * age

    values = _WHITE - anatomy.nuclei[brain] + 0.006 * lumps
    paint(values, inside(3.0 - pial, 1.5), _GREY)
    paint(values, inside(-pial, 1.5), _FLUID)
    paint(values, inside(anatomy.ventricles[brain] + 2.6 * age - 0.6 + 0.5 * lumps), _FLUID)
    return values


def _add_tumour(image: np.ndarray, rng: np.random.Generator) -> None:
    """A bright, lobed mass with a darker core, in a halo of swelling."""
    x, y, z = TUMOUR_CENTRE
    depth = TUMOUR_RADIUS - np.sqrt((X - x) ** 2 + (Y - y) ** 2 + (Z - z) ** 2)
    depth += 1.3 * _smooth_noise(rng, 7)
    paint(image, 0.8 * inside(depth + 4, 4), np.minimum(image, 0.36))
    paint(image, inside(depth, 2), 1.0 + 0.025 * _smooth_noise(rng, 4))
    paint(image, inside(depth - 10, 5), 0.62)


def _stretched(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give the head its own proportions, by stretching each axis smoothly and unevenly."""
    matrices = []
    for size in image.shape:
        grid = np.arange(size)
        turns = np.pi * np.outer(grid / (size - 1), [2, 3, 4])
        source = grid + np.sin(turns) @ rng.normal(0, 0.004 * size, 3)
        matrices.append(np.exp(-0.5 * ((source[:, None] - grid) / 0.42) ** 2))
    return _along_axes([m / m.sum(axis=1, keepdims=True) for m in matrices], image)


def _smooth_noise(rng: np.random.Generator, width: float) -> np.ndarray:
    """A field of unit variance whose bumps are about `width` mm across."""
    matrices = []
    for axis in (Z.ravel(), Y.ravel(), X.ravel()):
        knots = np.arange(axis[0] - width, axis[-1] + 2 * width, width)
        bumps = np.exp(-(((axis[:, None] - knots) / width) ** 2))
        matrices.append(bumps / np.linalg.norm(bumps, axis=1, keepdims=True))
    return _along_axes(matrices, rng.standard_normal([m.shape[1] for m in matrices], np.float32))


def _along_axes(matrices: list[np.ndarray], array: np.ndarray) -> np.ndarray:
    # Weights too small to matter would become subnormal numbers, which are very slow.
    z, y, x = (np.where(m > 1e-6, m, 0).astype(np.float32) for m in matrices)
    planes = y @ (array @ x.T)
    return (z @ planes.reshape(len(planes), -1)).reshape(SHAPE[::-1])
