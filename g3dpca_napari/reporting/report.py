"""One self-contained page on a cohort, with its tables and figures as files on request."""

import base64
import os
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from ..analysis.clusters import readable_clusters
from ..analysis.effect import Effect
from ..analysis.modes import Modes
from ..core.baselines import G3D_PCA, PCA
from ..export.display import display_of
from ..export.figures import error_plot, learning_plot, rendered
from ..export.scan_table import COLUMNS, scan_rows
from ..files import require_no_input, require_own_sort, written_whole
from ..model.experiment import method_sizes
from ..model.norm import Deviation
from ..model.tables import write_csv
from ..progress import Progress, Steps, finish
from ..scans import Cohort, checked_cohort
from ..wording import figure, times
from .command import command_for
from .examples import median_subject, reconstructions, registered
from .findings import Findings
from .study import Study, readable_sizes, readable_summary, study_steps

PathLike = str | os.PathLike[str]
LIBRARIES = ("g3dpca-napari", "numpy", "scipy", "nibabel", "SimpleITK", "dcm2niix")
MOST_CLUSTERS = 15


def report(
    cohort: Cohort,
    path: PathLike,
    *,
    ranks: Sequence[int] | None = None,
    files: PathLike | None = None,
    effect: Effect | None = None,
    predictions: pd.DataFrame | None = None,
    modes: Modes | None = None,
    deviations: Mapping[str, Deviation] | None = None,
) -> None:
    """Run the paper's experiment, and write it up with any findings as one HTML page.

    The page contains pictures of the scans. Over 30 people are held out in 20 groups.

    Args:
        cohort: The scans.
        path: The file to write.
        ranks: Tried beside the paper's three sizes.
        files: A folder for the tables as CSV and the figures as PNG and SVG.
        effect: From `regress`.
        predictions: From `predict`.
        modes: From `modes`.
        deviations: From `Model.deviation`, by the name of one of the cohort's scans.

    Example:
        >>> g3d.report(cohort, "report.html", effect=g3d.regress(cohort, "age"))
        >>> "What changes with age" in open("report.html", encoding="utf-8").read()
        True
    """
    findings = Findings(effect, predictions, modes, deviations or {})
    claim_report(checked_cohort(cohort), path, files)
    findings.check(cohort)
    finish(report_steps(finish(study_steps(cohort, ranks)), findings, path, files))


def claim_report(cohort: Cohort, path: PathLike, files: PathLike | None) -> None:
    """Refuse to replace a scan or a user's table."""
    require_no_input([Path(path).expanduser()], cohort.files)
    require_own_sort(path, "a report", b"<!doctype html>", ".html")
    if files is not None:
        require_own_sort(Path(files, "scans.csv"), "a report's table", ",".join(COLUMNS).encode())


def report_steps(
    study: Study, findings: Findings, path: PathLike, files: PathLike | None = None
) -> Steps[None]:
    cohort = study.cohort
    claim_report(cohort, path, files)
    display = display_of(cohort)
    example = yield from reconstructions(study, median_subject(study), display)
    drawings = {
        "registered": lambda: registered(cohort, display),
        "reconstructions": lambda: example,
        "leave-one-out": lambda: error_plot(study.table, cohort.unit),
        "learning-curve": lambda: learning_plot(study.curve, cohort.unit),
        **findings.drawings(cohort, display),
    }
    figures: dict[str, Figure] = {}
    pictures = {}
    for name, draw in drawings.items():
        yield Progress("Drawing figures", len(figures), len(drawings))
        figures[name] = draw()
        pictures[name] = rendered(figures[name], "png")
    if files is not None:
        yield from _write_files(study, findings, figures, pictures, Path(files))
    page = _page(study, findings, pictures)
    with written_whole(path) as stream:
        stream.write(page.encode(errors="replace"))


def _scans(cohort: Cohort) -> pd.DataFrame:
    """Unreadable files are only counted, since their names and messages can hold folders."""
    rows = [
        row for row, each in zip(scan_rows(cohort), cohort.records, strict=True) if each.available
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(Person=table["Person"].factorize()[0] + 1)  # a key can hold folders too


def _page(study: Study, findings: Findings, pictures: dict[str, bytes]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"times": times, "figure": figure}
    cohort, rows = study.cohort, study.summary
    context: dict[str, Any] = {
        "cohort": cohort,
        "people": len(set(cohort.persons)),
        "shown": median_subject(study),
        "study": study,
        **vars(findings),
        "clusters": findings.effect and readable_clusters(findings.effect.clusters[:MOST_CLUSTERS]),
        "command": command_for(study, findings),
        "rank_sets": study.rank_sets,
        "pca": rows[rows["method"] == PCA.name].iloc[0],
        "ours": rows[rows["method"] == G3D_PCA].iloc[0],
        "curve_people": study.curve["volume"].nunique(),
        "scans": _scans(cohort),
        "sizes": readable_sizes(cohort.shape, len(cohort) - 1),
        "summary": readable_summary(study),
        "pictures": {name: base64.b64encode(png).decode() for name, png in pictures.items()},
        "versions": {name: version(name) for name in LIBRARIES},
    }
    return environment.get_template("report.html").render(context)


def _write_files(
    study: Study,
    findings: Findings,
    figures: dict[str, Figure],
    pictures: dict[str, bytes],
    folder: Path,
) -> Steps[None]:
    tables: dict[str, pd.DataFrame] = {
        "scans": _scans(study.cohort),
        "table-1": method_sizes(study.cohort.shape, len(study.cohort) - 1),
        "leave-one-out": study.table,
        "leave-one-out-summary": study.summary,
        "learning-curve": study.curve,
        **findings.tables(),
    }
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    for done, (name, drawn) in enumerate(figures.items()):
        yield Progress("Saving figures", done, len(figures))
        for kind, content in (("png", pictures[name]), ("svg", rendered(drawn, "svg"))):
            with written_whole(folder / f"{name}.{kind}") as stream:
                stream.write(content)
