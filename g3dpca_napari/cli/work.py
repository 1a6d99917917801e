"""What `list`, `fit` and `apply` do. None of it needs a display."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..core.inputs import as_stack
from ..core.ranks import best_ranks_steps, first_ranks
from ..files import require_no_input
from ..model.archive import write_archive
from ..model.file import load_model
from ..model.fitting import fit_steps
from ..scans import Cohort, LoadOptions, Work, discover, load_steps, table_of, warnings_about
from ..wording import counted, figure, p_value, times
from .terminal import plain, say, with_progress


def loaded(source: list[str], options: dict[str, Any], output: Path, mapper: Any = None) -> Cohort:
    cohort = with_progress(load_steps(source, LoadOptions(**options), work=Work(mapper)))
    require_no_input([output], cohort.files)
    for line in dict.fromkeys([*cohort.notes, *warnings_about(cohort)]):
        say(line)
    return cohort


def list_scans(source: list[str], output: Path | None, index: int | None) -> None:
    from ..export.scan_table import listing_summary, save_scan_table

    listing = with_progress(discover(source, index=index))
    table = table_of(listing)
    if output:
        save_scan_table(table, output)
    else:
        print(
            table.astype(object)
            .fillna("")
            .map(lambda cell: plain(str(cell)))
            .to_string(index=False, justify="left")
        )
    say(listing_summary(listing) + (f" Saved {output}." if output else ""))


def fit_and_save(
    source: list[str],
    options: dict[str, Any],
    output: Path,
    ranks: Any,
    goals: tuple[int | None, float | None, float | None],
    norm: bool,
    scheduler: str | None,
) -> None:
    with ExitStack() as connections:
        if scheduler is None:
            stack = as_stack(cohort := loaded(source, options, output))
        else:
            from .scheduler import connected

            cluster = connections.enter_context(connected(scheduler))
            stack = cluster.stack(cohort := loaded(source, options, output, cluster.map))
        if any(each is not None for each in goals):
            ranks = with_progress(best_ranks_steps(stack, *goals))
        ranks = ranks or first_ranks(cohort.shape, cohort.spacing)
        model = with_progress(fit_steps(stack, ranks, cohort, norm=norm)).model
    write_archive(model.arrays(), output)
    if model.privacy_warning:
        say(model.privacy_warning)
    error = f"{figure(model.rmse)} {cohort.unit}".strip()
    error += ", which leaves out the shape" * cohort.deformable
    size = f"ranks {times(model.ranks)}, {counted(model.coefficients, 'coefficient')} a scan"
    print(plain(f"Saved {output}: {counted(len(cohort), 'scan')}, {size}, training RMSE {error}."))


def apply_and_list(model: Path, source: list[str], output: Path, **options: Any) -> bool:
    """Whether every scan could be processed."""
    from ..model.apply import apply_steps

    table, passed_over = with_progress(apply_steps(load_model(model), source, output, **options))
    for line in passed_over:
        say(line)
    for row in table.itertuples():
        if row.error:
            say(f"Error: {row.error}")
        elif row.skipped:
            say(f"{row.volume}: passed over. {row.skipped}")
        else:
            flag = f" Flagged: {row.flag}" if row.flag else ""
            peak = f" Peak |z| {row.peak:.1f}, {p_value(row.p)}." if "peak" in table else ""
            print(plain(f"{row.volume}: RMSE {figure(row.rmse)}.{peak}{flag}"))
    return not any(table["error"])
