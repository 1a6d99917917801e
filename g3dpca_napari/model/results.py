"""One prepared scan's results: its row of the table, its core and its volumes."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..scans import (
    Code,
    Grid,
    Placement,
    Preparation,
    Subject,
    blamed_on_scan,
    resample,
    stop_if_abandoned,
    subsample,
)
from .doubts import doubts_on, match_to
from .model import Model
from .outputs import CORES, TABLE, claim, write_like_scan, write_volume

PARTS = {
    "scan": ("reconstruction", "residual"),
    "model": ("reconstruction", "residual", "prepared"),
}
# Who is who does not matter here, and the model has its own measure of what is unusual.
UNSAID = (Code.REPEAT, Code.LIKENESS, Code.UNUSUAL)


@dataclass(frozen=True)
class Row:
    """One scan's line in the table."""

    volume: str
    rmse: float = math.nan  # on the model's grid and in its units
    match: float = math.nan  # correlation with the model's mean
    intensity_factor: float = math.nan  # the scan's numbers over the model's
    size_factor: float = math.nan  # the scan's lengths over the model's
    flag: str = ""
    error: str = ""
    skipped: str = ""  # why it was not meant to be processed


Result = tuple[Row, np.ndarray | None]  # with the scan's core


@dataclass(frozen=True, eq=False)
class Writer:
    """Reconstructs prepared volumes and writes the results."""

    model: Model
    preparation: Preparation
    out: str | os.PathLike[str]
    space: str
    stems: Mapping[str, str]

    @property
    def folder(self) -> Path:
        return Path(self.out).expanduser()

    def claim(self, inputs: Iterable[Path], overwrite: bool) -> None:
        volumes = [self._path(name, part) for name in self.stems for part in PARTS[self.space]]
        claim(self.folder, [*volumes, self.folder / TABLE, self.folder / CORES], inputs, overwrite)

    def write(self, name: str, volume: np.ndarray, subject: Subject) -> Result:
        placement = subject.placement
        core = self.model.transform(volume)
        reconstruction = self.model.inverse_transform(core)
        residual = volume - reconstruction
        parts = {"reconstruction": reconstruction, "residual": residual, "prepared": volume}
        for part in PARTS[self.space]:
            self._write_part(name, part, parts[part], placement)

        rmse = math.sqrt(np.square(residual).mean(dtype=np.float64))
        match = match_to(volume, self.model.mean)
        flags = [str(each) for each in subject.flags if each.code not in UNSAID]
        flag = " ".join(
            [*flags, *subject.remarks, *doubts_on(self.model, rmse, match, self._spread)]
        )
        return Row(name, rmse, match, placement.scale, placement.size, flag), core

    @cached_property
    def _spread(self) -> float:
        return float(subsample(self.model.mean).std())

    def _path(self, name: str, part: str) -> Path:
        return self.folder / f"{self.stems[name]}_{part}.nii.gz"

    def _write_part(self, name: str, part: str, data: np.ndarray, placement: Placement) -> None:
        stop_if_abandoned()
        grid = self.preparation.grid
        if self.space == "model":
            write_volume(self._path(name, part), data, grid.affine, self.preparation.oriented)
            return
        fill = 0.0 if part == "residual" else placement.background
        with blamed_on_scan(name):
            on_scan = _on_scan(data, grid, placement, fill)
        write_like_scan(self._path(name, part), on_scan, placement)


def _on_scan(data: np.ndarray, grid: Grid, placement: Placement, fill: float) -> np.ndarray:
    """A volume on the model's grid, back on the scan's own grid and in its units."""
    back = placement.transform.inverse
    in_units = data * np.float32(placement.scale)
    # It holds no finer detail than the scan that it came from, so nothing needs smoothing away.
    return resample(in_units, grid, placement.grid, back, fill=fill, smooth=False)
