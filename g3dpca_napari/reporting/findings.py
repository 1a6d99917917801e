"""The modes and statistics that a report can take, with their figures and tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..analysis.effect import Effect, expected
from ..analysis.modes import Modes
from ..core.preview import slice_of
from ..errors import InputError
from ..export.display import PLANES, Display
from ..export.figures import prediction_plot
from ..export.overlay import grey_colours
from ..export.picture import Frame, Plane, Tile, panel_figure
from ..model.model import Model
from ..model.norm import Deviation
from ..progress import finish
from ..scans import Cohort
from ..wording import figure, share

MOST_DEVIATIONS, MOST_MODES = 5, 3  # that are drawn


@dataclass(frozen=True, eq=False)
class Findings:
    effect: Effect | None = None
    predictions: pd.DataFrame | None = None
    modes: Modes | None = None
    deviations: Mapping[str, Deviation] = field(default_factory=dict)  # by the scan's name

    def check(self, cohort: Cohort) -> None:
        """Refuse what the report would misdescribe."""
        makers: dict[str, Any] = {"effect": (Effect, "regress"), "modes": (Modes, "modes")}
        for name, (kind, maker) in makers.items():
            found = getattr(self, name)
            if found is not None and not isinstance(found, kind):
                raise InputError(f"{name} must come from g3d.{maker}.")
            if found and not found.cohort.grid.same_as(cohort.grid):
                raise InputError(f"{name} is of scans on another grid than this cohort's.")
        guesses = self.predictions
        if guesses is not None and "sentence" not in getattr(guesses, "attrs", ()):
            raise InputError("predictions must come from g3d.predict.")
        for name, found in self.deviations.items():
            if not isinstance(found, Deviation) or found.z.shape != cohort.prepared(name).shape:
                raise InputError(f"The deviation of {name} must be one on this cohort's grid.")

    def drawings(self, cohort: Cohort, display: Display) -> dict[str, Callable[[], Figure]]:
        drawn: dict[str, Callable[[], Figure]] = {}
        if self.effect:
            drawn["effect"] = partial(_effect, self.effect, cohort, display)
        if self.predictions is not None:
            drawn["prediction"] = partial(prediction_plot, self.predictions)
        if self.modes:
            drawn["modes"] = partial(_modes, self.modes, display)
        for number, (name, found) in enumerate(list(self.deviations.items())[:MOST_DEVIATIONS], 1):
            drawn[f"deviation-{number}"] = partial(_deviation, name, found, cohort, display)
        return drawn

    def tables(self) -> dict[str, pd.DataFrame]:
        rows = [(name, each.peak, each.p, *each.position) for name, each in self.deviations.items()]
        deviations = pd.DataFrame(rows, columns=["volume", "peak", "p", "x", "y", "z"])
        tables = {
            "clusters": self.effect.clusters if self.effect else None,
            "predictions": self.predictions,
            "scores": self.modes.scores.reset_index() if self.modes else None,
            "deviations": deviations if rows else None,
        }
        return {name: table for name, table in tables.items() if table is not None}


def deviations_of(model: Model, cohort: Cohort, subjects: Sequence[int]) -> dict[str, Deviation]:
    return {cohort.names[i]: model.deviation(cohort[i], cohort.covered(i)) for i in subjects}


def _frame(cohort: Cohort, display: Display) -> Frame:
    return Frame(cohort.spacing, cohort.oriented, tuple(cohort.grid.extent * display.filled))


def _through(
    point: Sequence[int], tiles: Callable[[int, int], list[Tile]], cohort: Cohort, display: Display
) -> Figure:
    planes = [
        Plane(axis, name if cohort.oriented else "", tiles(axis, point[axis]))
        for name, axis in PLANES.items()
    ]
    return panel_figure(planes, _frame(cohort, display), "", "")


def _over(title: str, values: np.ndarray, scan: Tile, threshold: float, limit: float) -> Tile:
    grey = grey_colours(scan.values, scan.limits, np.abs(values) <= threshold)
    return Tile(title, values, (-limit, limit), difference=True, over=grey)


def _effect(effect: Effect, cohort: Cohort, display: Display) -> Figure:
    values, t, morph = effect.values, effect.passing_t, effect.morph
    if effect.of_volume_change:
        morph = finish(expected(cohort.including(effect.cohort.names), effect.people, values))
    ends = values.min(), values.max()
    names = effect.group_names or [figure(each, 3) for each in ends]
    chance = "\n(possibly chance)" * effect.may_be_chance

    def tiles(*plane: int) -> list[Tile]:
        scans = [
            Tile(
                f"Expected at {name}{chance}",
                morph.slice(end - values.mean(), *plane),
                display.scan,
            )
            for name, end in zip(names, ends, strict=True)
        ]
        mean = Tile("", slice_of(morph.base, *plane), display.scan)
        return [*scans, _over("t", slice_of(t, *plane), mean, 0, effect.colour_limit)]

    return _through(effect.peak_of(0), tiles, cohort, display)


def _modes(modes: Modes, display: Display) -> Figure:
    middle, planes = modes.cohort.grid.shape[2] // 2, []
    for mode, part in enumerate(modes.variance[:MOST_MODES]):
        morph = modes.morph(mode)
        titles = {"−2 SD": -2, "Mean": 0, "+2 SD": 2}
        tiles = [
            Tile(name, morph.slice(sd, 2, middle), display.scan) for name, sd in titles.items()
        ]
        planes.append(Plane(2, f"Mode {mode + 1}: {share(part, 1)}", tiles))
    return panel_figure(planes, _frame(modes.cohort, display), "", "")


def _deviation(name: str, found: Deviation, cohort: Cohort, display: Display) -> Figure:
    def tiles(*plane: int) -> list[Tile]:
        scan, usual = (
            Tile(name, slice_of(cohort.prepared(name), *plane), display.scan),
            found.usual_peak,
        )
        return [scan, _over("z", slice_of(found.z, *plane), scan, usual, 2 * usual)]

    return _through(cohort.grid.voxel_at(found.position), tiles, cohort, display)
