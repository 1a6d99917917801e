"""What the canvas shows: named views side by side, each computed a slice at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ..core.preview import slice_of
from ..export.display import Display, display_of, residual_limits
from ..model.model import Model
from .sources import Loaded

if TYPE_CHECKING:
    from ..analysis.morph import Morph
    from ..scans import Cohort

Slicer = Callable[[int, int, int], np.ndarray]  # subject, axis, index
Voxel = tuple[float, ...]


@dataclass(frozen=True, eq=False)
class View:
    """A picture of every subject, with axes x, y, z. It never changes once made."""

    name: str
    slice: Slicer
    volume: Callable[[int], np.ndarray] | None = None  # where that beats stacking slices
    difference: bool = False  # signed, and so shown in two colours
    limits: tuple[float, float] | None = None  # where the cohort's grey levels do not suit
    awaited: bool = False  # blank, and keeping the place of a result that is on its way
    outline: View | None = None  # whose edges are drawn over it
    anatomy: View | None = None  # which shows wherever this signed map is within `threshold`
    threshold: float = 0

    @property
    def title(self) -> str:
        return f"{self.name}…" if self.awaited else self.name

    @classmethod
    def of(cls, name: str, volume: Callable[[int], np.ndarray]) -> View:
        return cls(
            name, lambda subject, axis, index: slice_of(volume(subject), axis, index), volume
        )

    @classmethod
    def blank(cls, name: str, shape: tuple[int, ...], difference: bool = False) -> View:
        nothing = np.broadcast_to(np.float32(np.nan), shape)
        return replace(cls.of(name, lambda _: nothing), difference=difference, awaited=True)

    @classmethod
    def of_morph(cls, name: str, morph: Morph, amount: float) -> View:
        return cls(
            name, lambda _, *plane: morph.slice(amount, *plane), lambda _: morph.volume(amount)
        ).remembered()

    def over(self, anatomy: View, threshold: float, limit: float) -> View:
        limits = -limit, limit
        return replace(self, difference=True, limits=limits, anatomy=anatomy, threshold=threshold)

    def whole(self, subject: int, shape: tuple[int, ...]) -> np.ndarray:
        if self.volume:
            return self.volume(subject)
        return np.stack([self.slice(subject, 2, z).T for z in range(shape[2])]).T

    def remembered(self) -> View:
        """The residual and the readout want the same slice again, so keep the last."""
        return replace(self, slice=lru_cache(maxsize=2)(self.slice))

    def minus(self, other: View, name: str) -> View:
        mine, theirs = self.volume, other.volume
        return View(
            name,
            lambda *where: self.slice(*where) - other.slice(*where),
            (lambda subject: mine(subject) - theirs(subject)) if mine and theirs else None,
            difference=True,
        )


@dataclass(frozen=True, eq=False)
class Space:
    """The grid, subjects and display that a scene's views share."""

    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    oriented: bool
    names: Sequence[str]
    display: Display
    affine: np.ndarray

    @property
    def geometry(self) -> tuple[object, ...]:
        return self.shape, self.spacing, self.oriented, len(self.names)

    @property
    def anatomy(self) -> tuple[float, ...]:
        """The millimetres of each axis, about its middle, that are worth showing."""
        return tuple(np.multiply(self.shape, self.spacing) * self.display.filled)

    def of_one(self, name: str) -> Space:
        return replace(self, names=[name])

    def of_picture(self, pixels: np.ndarray) -> Space:
        whole = replace(self.display, filled=(1, 1, 1))
        return Space((*pixels.shape[1::-1], 1), (1, 1, 1), False, [""], whole, np.eye(4))

    def under(self, model: Model | None) -> Space:
        """The residual's scale is the model's, so that it means the same on any scans."""
        if model is None:
            return self
        return replace(self, display=replace(self.display, difference=residual_limits(model)))

    @classmethod
    def of_model(cls, model: Model) -> Space:
        grid = model.preparation
        affine = grid.affine if grid else np.eye(4)
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        oriented = bool(grid and grid.oriented)
        return cls(
            model.shape, tuple(spacing), oriented, ["mean"], display_of([model.mean]), affine
        )

    @classmethod
    def of(cls, loaded: Loaded) -> Space:
        cohort = loaded.cohort
        return cls(
            tuple(cohort.shape),
            cohort.spacing,
            cohort.oriented,
            cohort.names,
            loaded.display,
            cohort.affine,
        )


@dataclass(frozen=True, eq=False)
class Scene:
    views: tuple[View, ...]
    caption: str = ""  # says what is shown, where that is not the comparison
    owner: object = None  # the tool that asked for it
    subject: str | None = None  # its one subject's name, where it does not show the cohort's
    picture: np.ndarray | None = None  # a drawn figure in RGB, shown in place of views
    drag: Callable[[Voxel, Voxel], None] | None = None  # takes the place of panning
    scans: Cohort | None = None  # where its views show one of these, what that lacks is hatched
    python: str = ""  # the lines that give its views, from `cohort`, `training` and `model`

    def index_of(self, selected: int) -> int:
        """The subject to ask its views for, while this one of the cohort is selected."""
        return selected if self.subject is None else 0
