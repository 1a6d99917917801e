"""Apply a model to raw scans, or export a loaded cohort, through one implementation."""

# Or `inspect.signature` would need the names that are imported only for type checking.
from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import fields, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..progress import Progress, Steps, finish, reported_as
from ..scans import (
    Cohort,
    Listing,
    LoadOptions,
    Unreadable,
    Work,
    at_one_time,
    called,
    discover,
    kind_for,
    load_steps,
    mapped,
    threads_for,
)
from ..wording import counted, some_of, times
from .file import load_model
from .model import Model, checked_model
from .outputs import CORES, TABLE, CoreFile, stems_for
from .results import NORM_COLUMNS, PARTS, Result, ResultRow, Writer
from .tables import write_csv

if TYPE_CHECKING:
    import pandas as pd

Keep = Callable[[Result], None]


def apply(
    model: Model | str | os.PathLike[str],
    source: Any,
    out: str | os.PathLike[str],
    *,
    space: str = "scan",
    overwrite: bool = False,
    kind: str | None = None,
    index: int | None = None,
    voxel_size: float | tuple[float, ...] | None = None,
) -> pd.DataFrame:
    """Prepare raw scans as the model's own were, and write their reconstructions and residuals.

    `out` also gets the returned table as results.csv, and each row's core in cores.npy. Every
    scan has a row. One that is not of the chosen kind has only its reason, under `skipped`.

    Args:
        model: A model that was fitted on a cohort, or its file.
        source: A folder, a file, a glob, a list of paths or Volumes, or a table of scans.
        out: The folder to write to.
        space: "scan" writes on each scan's own grid and in its units. "model" writes on the
            model's grid and in its units, and adds the prepared scan.
        overwrite: Replace earlier results.
        kind: The contrast to take where there are several. By default, the model's.
        index: Which volume to take from files that hold several.
        voxel_size: The size of a voxel in mm, for files that state none.

    Returns:
        The table, with each scan's `rmse` and any `flag`. A model with a norm also writes each
        scan's deviation, and adds its `peak`, the peak's place and `p`.

    Example:
        >>> table = g3d.apply(model, g3d.synthetic_heads()[:2], "results")
        >>> list(table.volume)
        ['synthetic-01', 'synthetic-02']
    """
    model = checked_model(load_model(model) if isinstance(model, str | os.PathLike) else model)
    chosen = {"kind": kind, "index": index, "voxel_size": voxel_size}
    table, passed_over = finish(
        apply_steps(model, source, out, space=space, overwrite=overwrite, **chosen)
    )
    lines = passed_over + [
        f"{row.volume}: {row.error or row.flag}"
        for row in table.itertuples()
        if row.error or row.flag
    ]
    if lines:
        warnings.warn("\n".join(lines), stacklevel=2)
    return table


def apply_steps(
    model: Model,
    source: Any,
    out: str | os.PathLike[str],
    *,
    space: str = "scan",
    overwrite: bool = False,
    **choices: Any,
) -> Steps[tuple[pd.DataFrame, list[str]]]:
    """`apply` with progress, and with no warning. Also gives lines on what was passed over."""
    reference = model.reference
    _check_space(space)
    options = LoadOptions(**choices)
    listing = yield from discover(source, index=options.index, voxel_size=options.voxel_size)
    chosen = listing.chosen(kind_for(listing, options.kind, reference))
    rows, preparation = list(chosen.values()), reference.preparation
    writer = Writer(model, preparation, out, space, stems_for(r.name for r in rows if r.scan))
    inputs = [path for scan in listing.scans for path in scan.files]
    yield from called("Checking the folder", writer.claim, inputs, overwrite)

    def results_of(part: Listing) -> Steps[list[Result]]:
        everything = LoadOptions(keep_flagged=True, skip_bad=True)
        try:
            cohort = yield from load_steps(part, everything, reference, Work(keeps=False))
            results, errors = (yield from _written(writer, cohort)), cohort.skipped
        except Unreadable as error:
            results, errors = [], dict(error.errors)
        by_name = {row.volume: (row, core) for row, core in results}
        return [
            by_name.get(r.name) or (ResultRow(r.name, error=errors[r.name]), None)
            for r in part.rows
        ]

    def every_result(keep: Keep) -> Steps[None]:
        # A few at a time, so that any number of scans fits in memory.
        step = min(map(at_one_time, [preparation.shape, *(r.scan.shape for r in rows if r.scan)]))
        for first in range(0, len(rows), step):
            progress = Progress("Applying the model", first, len(rows))
            part = Listing.given([_read_once(each) for each in rows[first : first + step]])
            for result in (yield from reported_as(progress, results_of(part))):
                keep(result)
        for row in listing.rows:
            if (row.scan or row.unreadable) and row not in chosen:
                why = f"It is of another kind: {row.kind or 'unnamed'}."
                keep((ResultRow(row.name, skipped=why), None))

    table = yield from _tabled(writer, every_result)
    return table, _passed_over(listing)


def _read_once(row: Any) -> Any:
    """Measuring, resampling and the residual all need the scan's voxels."""
    return replace(row, scan=replace(row.scan, read=cache(row.scan.read))) if row.scan else row


def export_steps(
    model: Model,
    cohort: Cohort,
    out: str | os.PathLike[str],
    *,
    space: str = "scan",
    overwrite: bool = False,
) -> Steps[pd.DataFrame]:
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
    return (yield from _tabled(writer, partial(_written, writer, cohort)))


def _written(
    writer: Writer, cohort: Cohort, then: Callable[[Result], Any] = lambda each: each
) -> Steps[list[Any]]:
    names, subjects = cohort.names, cohort.subjects

    def write(index: int) -> Result:
        return writer.write(names[index], cohort[index], subjects[index])

    mapper = threads_for([cohort.shape, *(each.grid.shape for each in cohort.placements)])
    return mapped("Writing results", mapper, write, range(len(cohort)), then)


def _tabled(writer: Writer, produce: Callable[[Keep], Steps[Any]]) -> Steps[pd.DataFrame]:
    """Write the cores and the table of the results that `produce` hands over."""
    rows = []
    with closing(CoreFile(writer.folder / CORES, writer.model.ranks)) as cores:

        def keep(result: Result) -> None:
            rows.append(result[0])
            cores.append(result[1])

        yield from produce(keep)
        return (yield from called("Writing the table", _write_table, rows, cores, writer))


def _passed_over(listing: Listing) -> list[str]:
    """Files that are no scans, and so have no row."""
    names = defaultdict(list)
    for row in listing.rows:
        if not (row.scan or row.unreadable):
            names[row.skipped].append(row.name)
    return [
        f"Passed over {counted(len(own), 'file')}, as {why}: {some_of(own)}."
        for why, own in names.items()
    ]


def _write_table(rows: Sequence[ResultRow], cores: CoreFile, writer: Writer) -> pd.DataFrame:
    import pandas as pd

    table = pd.DataFrame(rows, columns=[each.name for each in fields(ResultRow)])
    table, path = (
        table if writer.model.norm else table.drop(columns=NORM_COLUMNS),
        writer.folder / TABLE,
    )
    cores.write_with(path, partial(write_csv, table, path))
    return table


def _check_space(space: str) -> None:
    if space not in list(PARTS):
        raise InputError(f"space is {space!r}, and must be one of {', '.join(PARTS)}.")
