"""Apply a model to raw scans, or export a loaded cohort, through one implementation."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..progress import Steps, finish
from ..scans import flags
from ..scans.alignment import match_to
from ..scans.batch import plan_like
from ..scans.cohort import Cohort
from ..scans.grid import Grid
from ..scans.intensity import subsample
from ..scans.loading import find_scans, threads_for
from ..scans.options import LoadOptions
from ..scans.placing import Placement, Plan, Task, blamed_on_scan, try_to_place
from ..scans.preparation import Preparation
from ..scans.resampling import resample
from ..scans.scan import Scan
from ..scans.vocabulary import MR
from ..scans.waiting import Mapper, called, mapped
from .doubts import doubts_on
from .model import Model
from .outputs import CORES, TABLE, CoreFile, claim, stems_for, write_like_scan, write_volume
from .outputs import OutputExists as OutputExists
from .tables import times, write_csv

if TYPE_CHECKING:
    import pandas as pd

PARTS = {
    "scan": ("reconstruction", "residual"),
    "model": ("reconstruction", "residual", "prepared"),
}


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


Result = tuple[Row, np.ndarray | None]  # with the scan's core


def apply(
    model: Model,
    source: Any,
    out: str | os.PathLike[str],
    *,
    space: str = "scan",
    overwrite: bool = False,
    kind: str | None = None,
    index: int | None = None,
    voxel_size: float | tuple[float, ...] | None = None,
) -> "pd.DataFrame":
    """Prepare raw scans as the model's own were, and write their reconstructions and residuals.

    `out` also gets the returned table as results.csv, and each row's core in cores.npy.

    Args:
        model: A model that was fitted on a cohort.
        source: A folder, a file, a glob, or a list of paths or Volumes.
        out: The folder to write to.
        space: "scan" writes on each scan's own grid and in its units. "model" writes on the
            model's grid and in its units, and adds the prepared scan.
        overwrite: Replace earlier results.
        kind: The contrast to take where there are several. By default, the model's.
        index: Which volume to take from files that hold several.
        voxel_size: The size of a voxel in mm, for files that state none.
    """
    chosen = {"kind": kind, "index": index, "voxel_size": voxel_size}
    table = finish(apply_steps(model, source, out, space=space, overwrite=overwrite, **chosen))
    doubts = [
        f"{row.volume}: {row.error or row.flag}"
        for row in table.itertuples()
        if row.error or row.flag
    ]
    if doubts:
        warnings.warn("\n".join(doubts), stacklevel=2)
    return table


def apply_steps(
    model: Model,
    source: Any,
    out: str | os.PathLike[str],
    *,
    space: str = "scan",
    overwrite: bool = False,
    kind: Any = None,
    index: Any = None,
    voxel_size: Any = None,
) -> Steps["pd.DataFrame"]:
    """`apply` with progress, and with no warning."""
    preparation = model.preparation
    if preparation is None:
        raise InputError(
            "This model was fitted on bare arrays, so it cannot prepare raw scans. Fit it on a "
            "cohort from load_cohort, or call its reconstruct on arrays."
        )
    _check_space(space)
    options = LoadOptions(kind=kind, index=index, voxel_size=voxel_size)
    listing, scans = yield from find_scans(source, options, preparation.kind)
    writer = Writer(model, preparation, out, space, stems_for(scan.name for scan in scans))
    inputs = [path for scan in listing.scans for path in scan.files]
    yield from called("Checking the folder", writer.claim, inputs, overwrite)
    plan = yield from called("Reading the model", plan_like, preparation, model.mean)
    mapper = threads_for([preparation.shape, *(scan.shape for scan in scans)])
    work = partial(_apply_to, writer, plan)
    return (yield from _run("Applying the model", writer, mapper, work, scans, listing.problems))


def export_steps(
    model: Model,
    cohort: Cohort,
    out: str | os.PathLike[str],
    *,
    space: str = "scan",
    overwrite: bool = False,
) -> Steps["pd.DataFrame"]:
    """Write for a loaded cohort what `apply` writes for raw scans."""
    _check_space(space)
    preparation = cohort.preparation
    on_grid = model.preparation is None or model.preparation.grid.same_as(preparation.grid)
    if cohort.shape != model.mean.shape or not on_grid:
        raise InputError(
            f"The scans are on a grid of {times(cohort.shape)} that is not the model's "
            f"({times(model.mean.shape)}). Fit again, or apply the model to the raw scans."
        )
    writer = Writer(model, preparation, out, space, stems_for(cohort.names))
    yield from called("Checking the folder", writer.claim, cohort.files, overwrite)
    names, flagged = cohort.names, cohort.flagged

    def work(index: int) -> Result:
        name = names[index]
        return writer.write(name, cohort[index], cohort.placements[index], flagged.get(name, ""))

    mapper = threads_for([cohort.shape, *(each.grid.shape for each in cohort.placements)])
    return (yield from _run("Writing results", writer, mapper, work, range(len(cohort)), {}))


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

    def write(self, name: str, volume: np.ndarray, placement: Placement, flag: str) -> Result:
        core = self.model.transform(volume)
        reconstruction = self.model.inverse_transform(core)
        residual = volume - reconstruction
        parts = {"reconstruction": reconstruction, "residual": residual, "prepared": volume}
        for part in PARTS[self.space]:
            self._write_part(name, part, parts[part], placement)

        rmse = math.sqrt(np.square(residual).mean(dtype=np.float64))
        match = match_to(volume, self.model.mean)
        doubts = " ".join([flag, *doubts_on(self.model, rmse, match, self._spread)]).strip()
        return Row(name, rmse, match, placement.scale, placement.size, doubts), core

    @cached_property
    def _spread(self) -> float:
        return float(subsample(self.model.mean).std())

    def _path(self, name: str, part: str) -> Path:
        return self.folder / f"{self.stems[name]}_{part}.nii.gz"

    def _write_part(self, name: str, part: str, data: np.ndarray, placement: Placement) -> None:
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
    back = np.linalg.inv(placement.transform)
    in_units = data * np.float32(placement.scale)
    # It holds no finer detail than the scan that it came from, so nothing needs smoothing away.
    return resample(in_units, grid, placement.grid, back, fill=fill, smooth=False)


def _apply_to(writer: Writer, plan: Plan, scan: Scan) -> Result:
    placed = try_to_place(plan, Task(scan))
    if isinstance(placed, str):
        return Row(scan.name, error=placed), None
    alone = {scan.name: placed}
    flagged = flags.beside_model(alone, writer.preparation) | flags.redundant({}, alone)
    flag = flagged.get(scan.name, "")
    own, usual = (kind.partition(" ")[0] for kind in (scan.kind, writer.preparation.kind))
    if own != usual and not {own, usual} & {"", MR.name}:
        flag = f"It is a {own} scan, and the model is of {usual} scans. {flag}"
    return writer.write(scan.name, np.asarray(placed.volume), placed.placement, flag.strip())


def _run(
    stage: str,
    writer: Writer,
    mapper: Mapper,
    work: Callable[[Any], Result],
    items: Sequence[Any],
    problems: Mapping[str, str],
) -> Steps["pd.DataFrame"]:
    """Write every item's volumes, and then the cores and the table."""
    with closing(CoreFile(writer.folder / CORES, writer.model.ranks)) as cores:

        def set_aside(result: Result) -> Row:
            cores.append(result[1])
            return result[0]

        rows = yield from mapped(stage, mapper, work, items, set_aside)
        rows += [set_aside((Row(name, error=fault), None)) for name, fault in problems.items()]
        yield from called("Writing the table", cores.write)
    return (yield from called("Writing the table", _write_table, rows, writer.folder / TABLE))


def _write_table(rows: Sequence[Row], path: Path) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(rows, columns=[each.name for each in fields(Row)])
    write_csv(table, path)
    return table


def _check_space(space: str) -> None:
    if space not in list(PARTS):
        raise InputError(f"space is {space!r}, and must be one of {', '.join(PARTS)}.")
