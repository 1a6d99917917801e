"""One self-contained page on a cohort, with its tables and figures as files on request."""

import base64
import os
from collections.abc import Sequence
from importlib.metadata import version
from math import prod, sqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..core.algorithm import sweep_from
from ..core.baselines import G3D_PCA, PCA
from ..core.basis import Basis
from ..core.passes import start_without, starting_scatters, subtract_mean
from ..core.pca import subject_gram
from ..core.preview import reconstruct_slice
from ..core.stack import as_stack
from ..core.tensor import single
from ..files import require_no_input, require_own_sort, written_whole
from ..model.experiment import method_sizes, summary
from ..model.tables import times, write_csv
from ..progress import Progress, Steps, finish
from ..scans import checked_cohort
from ..wording import counted
from .display import Display, display_of
from .figures import Row, error_plot, learning_plot, montage, rendered
from .scan_table import COLUMNS, scan_rows
from .study import Study, readable_sizes, readable_summary, study_steps
from .words import figure

if TYPE_CHECKING:
    from ..scans import Cohort

PathLike = str | os.PathLike[str]
LIBRARIES = ("g3dpca-napari", "numpy", "scipy", "nibabel", "SimpleITK", "dcm2niix")
PAPER_SLICES = (7 / 26, 13 / 26, 17 / 26)


def report(
    cohort: "Cohort",
    path: PathLike,
    *,
    ranks: Sequence[int] | None = None,
    files: PathLike | None = None,
) -> None:
    """Run the paper's experiment and write it up. The page contains pictures of the scans.

    `files` is a folder for the tables as CSV and the figures as PNG and SVG.
    """
    claim_report(checked_cohort(cohort), path, files)
    finish(report_steps(finish(study_steps(cohort, ranks)), path, files))


def claim_report(cohort: "Cohort", path: PathLike, files: PathLike | None) -> None:
    """Refuse to replace a scan or a user's table."""
    require_no_input([Path(path).expanduser()], cohort.files)
    require_own_sort(path, "a report", b"<!doctype html>", ".html")
    if files is not None:
        require_own_sort(Path(files, "scans.csv"), "a report's table", ",".join(COLUMNS).encode())


def report_steps(study: Study, path: PathLike, files: PathLike | None = None) -> Steps[None]:
    cohort = study.cohort
    claim_report(cohort, path, files)
    display = display_of(cohort)
    shown = len(cohort) - 1
    rows, titles = yield from _reconstructions(study, shown)
    drawings = {
        "registered": lambda: _registered(cohort, display),
        "reconstructions": lambda: montage(rows, titles, cohort.spacing, display, cohort.oriented),
        "leave-one-out": lambda: error_plot(study.table, cohort.unit),
        "learning-curve": lambda: learning_plot(study.curve, cohort.unit),
    }
    figures: dict[str, Figure] = {}
    pictures = {}
    for name, draw in drawings.items():
        yield Progress("Drawing figures", len(figures), len(drawings))
        figures[name] = draw()
        pictures[name] = rendered(figures[name], "png")
    if files is not None:
        yield from _write_files(study, figures, pictures, Path(files))
    page = _page(study, shown, pictures)
    with written_whole(path) as stream:
        stream.write(page.encode(errors="replace"))


def _registered(cohort: "Cohort", display: Display) -> Figure:
    subjects = np.unique(np.linspace(0, len(cohort) - 1, 3).astype(int)).tolist()
    indices = _slices(cohort)
    rows = [(_wrapped(cohort.names[i]), [cohort[i][:, :, z] for z in indices]) for i in subjects]
    return montage(rows, [f"Slice {z}" for z in indices], cohort.spacing, display, cohort.oriented)


def _wrapped(name: str) -> str:
    return "\n".join(name[start : start + 22] for start in range(0, len(name), 22))


def _slices(cohort: "Cohort") -> list[int]:
    """The paper's three slices, at the same shares of the extent that the subject fills."""
    volume = cohort[0]
    filled = np.flatnonzero(volume.max(axis=(0, 1)) > volume.mean())
    first, last = filled[[0, -1]] if filled.size else (0, volume.shape[2] - 1)
    return sorted({round(first + share * (last - first)) for share in PAPER_SLICES})


def _reconstructions(study: Study, shown: int) -> Steps[tuple[list[Row], list[str]]]:
    """The held-out subject's slices, and below them a row for each model that never saw it."""
    cohort, stack = study.cohort, as_stack(study.cohort)
    training = tuple(i for i, each in enumerate(cohort.persons) if each != cohort.persons[shown])
    indices = _slices(cohort)
    scores = study.table[study.table["volume"] == cohort.names[shown]]

    def label(method: str, count: int, rmse: float) -> str:
        return f"{method}\n{counted(count, 'coefficient')}\nRMSE {figure(rmse, 3)}"

    centred = yield from subtract_mean(stack)
    gram = yield from subject_gram(centred)
    blend = PCA.blend(gram, shown, training)
    blended = np.tensordot(blend.weights, [volume[:, :, indices] for volume in cohort], 1)
    pca = label(PCA.name, len(training) - 1, sqrt(blend.squared_error / stack.voxels))
    rows: list[Row] = [
        ("Original", [cohort[shown][:, :, z] for z in indices]),
        (pca, list(np.moveaxis(blended, 2, 0))),
    ]
    ours = scores[scores["method"] == G3D_PCA].sort_values("coefficients")
    held_out = sorted(set(range(len(cohort))) - set(training))
    start = yield from start_without((yield from starting_scatters(centred)), held_out)
    for ranks, rmse in zip(ours["ranks"], ours["rmse"], strict=True):
        estimate = yield from sweep_from(start, ranks)
        basis = Basis(start.centred.mean, single(estimate.factors), ranks)
        planes = [reconstruct_slice(basis, cohort[shown], 2, z) for z in indices]
        rows.append((label(f"{G3D_PCA} {times(ranks)}", prod(ranks), rmse), planes))
    return rows, [f"Slice {z}" for z in indices]


def _scans(cohort: "Cohort") -> pd.DataFrame:
    """Unreadable files are only counted, since their names and messages can hold folders."""
    rows = [
        row for row, each in zip(scan_rows(cohort), cohort.records, strict=True) if each.available
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(Person=table["Person"].factorize()[0] + 1)  # a key can hold folders too


def _page(study: Study, shown: int, pictures: dict[str, bytes]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"times": times, "figure": figure}
    cohort, rows = study.cohort, summary(study.table)
    context: dict[str, Any] = {
        "cohort": cohort,
        "people": len(set(cohort.persons)),
        "shown": cohort.names[shown],
        "rank_sets": study.rank_sets,
        "pca": rows[rows["method"] == PCA.name].iloc[0],
        "ours": rows[rows["method"] == G3D_PCA].iloc[0],
        "curve_people": study.curve["volume"].nunique(),
        "scans": _scans(cohort),
        "sizes": readable_sizes(cohort.shape, len(cohort) - 1),
        "summary": readable_summary(study.table),
        "pictures": {name: base64.b64encode(png).decode() for name, png in pictures.items()},
        "versions": {name: version(name) for name in LIBRARIES},
    }
    return environment.get_template("report.html").render(context)


def _write_files(
    study: Study, figures: dict[str, Figure], pictures: dict[str, bytes], folder: Path
) -> Steps[None]:
    tables: dict[str, pd.DataFrame] = {
        "scans": _scans(study.cohort),
        "table-1": method_sizes(study.cohort.shape, len(study.cohort) - 1),
        "leave-one-out": study.table,
        "leave-one-out-summary": summary(study.table),
        "learning-curve": study.curve,
    }
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    for done, (name, drawn) in enumerate(figures.items()):
        yield Progress("Saving figures", done, len(figures))
        for kind, content in (("png", pictures[name]), ("svg", rendered(drawn, "svg"))):
            with written_whole(folder / f"{name}.{kind}") as stream:
                stream.write(content)
