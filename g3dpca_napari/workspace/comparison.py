"""Original, reconstruction, residual and a baseline, with the numbers that describe them."""

from dataclasses import dataclass
from functools import cached_property, partial
from math import sqrt
from typing import TYPE_CHECKING

import numpy as np

from ..core.baselines import BASELINES, Baseline
from ..core.basis import Basis
from ..core.preview import reconstruct_slice
from ..core.tensor import Ranks, energy
from ..model.norm import Deviation
from .cores import Cores
from .maps import deviation_view, volume_change_view
from .scene import View
from .state import Fitted, State

if TYPE_CHECKING:
    from ..scans import Cohort


@dataclass(frozen=True)
class BaselineResult:
    """A baseline's result on one subject."""

    name: str
    rmse: float
    coefficients: int
    memorised: bool = False  # exact only because the subject trained it


class Comparison:
    """One fit at one set of ranks. A number is None while the background is still computing it."""

    def __init__(self, state: State, fitted: Fitted) -> None:
        self.fitted, self.ranks = fitted, state.shown_ranks
        self.baseline = BASELINES[state.baseline] if state.baseline and fitted.training else None
        self.original = fitted.original
        self.reconstruction = _projection("Reconstruction", fitted.cores, self.ranks)
        self.residual = self.original.minus(self.reconstruction, "Residual")
        self.norm = fitted.norm if state.norm else None
        warped = state.cohort if state.cohort and state.cohort.deformable else None
        self._maps = [volume_change_view(warped)] if warped and state.volume_change else []

    @property
    def preview(self) -> bool:
        return self.ranks != self.fitted.ranks

    @cached_property
    def views(self) -> tuple[View, ...]:
        other = [self._baseline_view(self.baseline)] if self.baseline else []
        maps = [deviation_view(self.norm, self._z, self.original)] if self.norm else []
        rest = *other, self.residual, *self._maps, *maps
        return self.original, self.reconstruction, *rest

    def deviation(self, subject: int) -> Deviation | None:
        known, found = self.fitted.deviation or (None, None)
        return found if self.norm and known == subject else None

    def _z(self, subject: int) -> np.ndarray:
        found = self.deviation(subject)
        return found.z if found else np.broadcast_to(np.float32(0), self.fitted.cores.basis.shape)

    def held_out(self, subject: int) -> bool | None:
        """None where the training set is unknown."""
        training = self.fitted.training
        return None if training is None else subject not in training.subjects

    def rmse(self, subject: int) -> float | None:
        if core := self.fitted.cores.ready(subject):
            return core.rmse(self.ranks)
        return None if self.preview else self.fitted.errors.get(subject)

    def slice_rmse(self, subject: int, axis: int, index: int) -> float:
        residual = self.residual.slice(subject, axis, index)
        return sqrt(energy(residual) / residual.size)

    def rmse_by_slice(self, subject: int, axis: int) -> np.ndarray | None:
        core = self.fitted.cores.ready(subject)
        return core.rmse_by_slice(self.ranks, axis) if core else None

    @property
    def training_rmse(self) -> float | None:
        if not self.preview:
            return self.fitted.rmse
        return self.fitted.table.rmse(self.ranks) if self.fitted.table else None

    def baseline_result(self, subject: int) -> BaselineResult | None:
        baseline, training = self.baseline, self.fitted.for_baselines
        if baseline is None or training is None:
            return None
        (rmse,) = baseline.rmse(training, [self.ranks], subject)
        memorised = not rmse and not baseline.has_ranks and self.fitted.has_seen(subject)
        return BaselineResult(
            baseline.name, rmse, baseline.coefficients(training, self.ranks), memorised
        )

    def _baseline_view(self, baseline: Baseline) -> View:
        title = baseline.name[0].upper() + baseline.name[1:]
        if training := self.fitted.for_baselines:
            return View(title, partial(baseline.slice, training, self.ranks)).remembered()
        return View.blank(title, self.fitted.cores.basis.shape)


def unfitted_views(cohort: Cohort, fitting: bool) -> tuple[View, ...]:
    """The scans alone. During a fit, blank panels keep the places of those to come."""
    original = View.of("Original", cohort.__getitem__)
    return original, *(awaited_views(tuple(cohort.shape))[1:] if fitting else ())


def awaited_views(shape: tuple[int, ...]) -> tuple[View, ...]:
    """A blank for each panel that every comparison has."""
    original, reconstruction = View.blank("Original", shape), View.blank("Reconstruction", shape)
    return original, reconstruction, View.blank("Residual", shape, difference=True)


def _projection(name: str, cores: Cores, ranks: Ranks) -> View:
    basis = Basis(cores.basis.mean, cores.basis.bases, ranks)

    def one_slice(subject: int, axis: int, index: int) -> np.ndarray:
        if core := cores.peek(subject):
            return core.slice(ranks, axis, index)
        return reconstruct_slice(basis, cores.volumes[subject], axis, index)

    return View(name, one_slice, lambda i: basis.reconstruct(cores.volumes[i])).remembered()
