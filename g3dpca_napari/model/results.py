"""One prepared scan's results: its row of the table, its core and its volumes."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.tensor import energy, slabs
from ..scans import (
    Code,
    Placement,
    Preparation,
    Subject,
    Transform,
    blamed_on_scan,
    resample,
    stop_if_abandoned,
    subsample,
    unpacked,
)
from .model import Model
from .outliers import match_to, outlier_flags
from .outputs import CORES, TABLE, claim, write_like_scan, write_volume

PARTS = {
    "scan": ("reconstruction", "residual"),
    "model": ("reconstruction", "residual", "prepared"),
}
ROUNDING = 1 / 64  # of the RMSE, as the coarsest step in a file. That adds 0.001 % to the RMSE.
SLAB_VOXELS = 400_000  # which stay in the processor's cache from one operation to the next
# Who is who does not matter here, and the model has its own measure of what is unusual.
UNSAID = (Code.REPEAT, Code.LIKENESS, Code.UNUSUAL)


@dataclass(frozen=True)
class ResultRow:
    """One scan's line in the table."""

    volume: str
    rmse: float = math.nan  # on the model's grid and in its units
    match: float = math.nan  # correlation with the model's mean
    intensity_factor: float = math.nan  # the scan's numbers over the model's
    size_factor: float = math.nan  # the scan's lengths over the model's
    flag: str = ""
    error: str = ""
    skipped: str = ""  # why it was not meant to be processed
    scan_rmse: float = math.nan  # of the residual's file on the scan's grid, where that is modelled
    # From a model with a norm. The peak's place is in the RAS mm of the files that are written.
    peak: float = math.nan
    p: float = math.nan
    peak_x: float = math.nan
    peak_y: float = math.nan
    peak_z: float = math.nan


NORM_COLUMNS = ["peak", "p", "peak_x", "peak_y", "peak_z"]

Result = tuple[ResultRow, np.ndarray | None]  # with the scan's core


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
        parts = [*PARTS[self.space], *["deviation"] * bool(self.model.norm)]
        volumes = [self._path(name, part) for name in self.stems for part in parts]
        claim(self.folder, [*volumes, self.folder / TABLE, self.folder / CORES], inputs, overwrite)

    def write(self, name: str, volume: np.ndarray, subject: Subject) -> Result:
        placement, grid = subject.placement, self.preparation.grid
        core = self.model.transform(volume)
        reconstruction = self.model.inverse_transform(core)
        squares = sum(energy(a - b) for a, b in _slabs(volume, reconstruction))
        rmse, scan_rmse = math.sqrt(squares / volume.size), math.nan
        back = placement.transform.inverse if self.space == "scan" else None
        if back:
            with blamed_on_scan(name):
                scan_rmse = self._write_on_scan(name, reconstruction, placement, back, rmse)
        else:
            volumes = reconstruction, volume - reconstruction, volume
            for part, data in zip(PARTS["model"], volumes, strict=True):
                stop_if_abandoned()
                write_volume(self._path(name, part), data, grid.affine, self.preparation.oriented)

        match = match_to(volume, self.model.mean)
        flags = [str(each) for each in subject.flags if each.code not in UNSAID]
        flag = " ".join(
            [*flags, *subject.remarks, *outlier_flags(self.model, rmse, match, self._spread)]
        )
        row = ResultRow(
            name, rmse, match, placement.scale, placement.size, flag, scan_rmse=scan_rmse
        )
        if self.model.norm:
            row = replace(row, **self._write_deviation(name, volume, subject, back))
        return row, core

    def _write_deviation(
        self, name: str, volume: np.ndarray, subject: Subject, back: Transform | None
    ) -> dict[str, Any]:
        placement, grid, path = (
            subject.placement,
            self.preparation.grid,
            self._path(name, "deviation"),
        )
        found = self.model.deviation(volume, unpacked(subject.resampled.covered, grid.shape))
        position = found.position
        stop_if_abandoned()
        if back:
            z = resample(found.z, grid, placement.grid, back, smooth=False)
            whole, step = _in_steps(z, ROUNDING)
            write_like_scan(path, whole, placement, step)
            position = tuple(placement.transform(position).tolist())
        else:
            write_volume(path, found.z, grid.affine, self.preparation.oriented)
        return dict(zip(NORM_COLUMNS, (found.peak, found.p, *position), strict=True))

    @cached_property
    def _spread(self) -> float:
        return float(subsample(self.model.mean).std())

    def _path(self, name: str, part: str) -> Path:
        return self.folder / f"{self.stems[name]}_{part}.nii.gz"

    def _write_on_scan(
        self,
        name: str,
        reconstruction: np.ndarray,
        placement: Placement,
        back: Transform,
        rmse: float,
    ) -> float:
        """The residual is taken on the scan's own grid, where nothing has smoothed it.

        `reconstruction` is overwritten, to spare a copy.
        """
        grid, own = self.preparation.grid, placement.grid
        in_units = np.multiply(reconstruction, np.float32(placement.scale), out=reconstruction)
        # It holds no finer detail than the scan that it came from, so nothing needs smoothing away.
        modelled, fill = np.empty(own.shape, bool, order="F"), placement.background
        rebuilt = resample(in_units, grid, own, back, fill=fill, smooth=False, within=modelled)
        if (region := self.preparation.region) and self.preparation.masked:
            modelled &= resample(region.mask, region.grid, own, back, smooth=False) >= 0.5
        raw, padding = placement.raw()
        if padding is not None:
            modelled &= ~padding
        coarsest = ROUNDING * rmse * placement.scale
        whole, step = _in_steps(rebuilt, coarsest)
        stop_if_abandoned()
        write_like_scan(self._path(name, "reconstruction"), whole, placement, step)
        residual, squares = rebuilt, 0.0
        for slab, written, scanned, counts in _slabs(residual, whole, raw, modelled):
            np.multiply(written, np.float32(step or 1), out=slab)
            np.subtract(scanned, slab, out=slab)
            slab *= counts
            squares += energy(slab)
        whole, step = _in_steps(residual, coarsest)
        stop_if_abandoned()
        write_like_scan(self._path(name, "residual"), whole, placement, step)
        return math.sqrt(squares / max(1, int(np.count_nonzero(modelled))))


def _in_steps(data: np.ndarray, coarsest: float) -> tuple[np.ndarray, float | None]:
    """As 16-bit numbers of some step, if that is fine enough. It more than halves the file."""
    if not coarsest > 0:
        return data, None
    step = 2.0 ** math.floor(math.log2(coarsest))  # so that whole numbers stay exact
    whole = np.empty_like(data, np.int16)
    for slab, own in _slabs(whole, data):
        scaled = own * np.float32(1 / step)
        if not max(scaled.max(), -scaled.min()) <= np.iinfo(np.int16).max:
            return data, None
        slab[:] = np.rint(scaled, out=scaled)
    return whole, step


def _slabs(*volumes: np.ndarray) -> Iterator[list[np.ndarray]]:
    """The same few planes of each volume in turn."""
    for slab in slabs(volumes[0].shape, SLAB_VOXELS, axis=2):
        yield [each[slab] for each in volumes]
