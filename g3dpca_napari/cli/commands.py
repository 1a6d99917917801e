"""The subcommands and their arguments."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .options import asking, loading, three_numbers

app = typer.Typer(
    help="Learn an appearance model from a handful of medical scans, with Generalized 3D-PCA.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help starts three times as fast
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

SOURCE_HELP = "A folder of scans, files, a quoted pattern, or a table of scans."
Source = Annotated[list[str], typer.Argument(help=SOURCE_HELP, metavar="SOURCE")]
AnySource = Annotated[list[str] | None, typer.Argument(help=SOURCE_HELP, metavar="SOURCE")]
Three = tuple[str, str, str] | None
Ranks = Annotated[
    Three,
    typer.Option(
        metavar="X Y Z",
        help="Bases an axis. By default, the paper's middle size.",
        callback=three_numbers,
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")]
Table = Annotated[
    Path | None, typer.Option(help="A CSV, TSV or Excel file with a row for each person.")
]
IdColumn = Annotated[
    str | None, typer.Option(help="The table's column that names them, where several could.")
]
Options = dict[str, Any]


def _output(text: str) -> Any:
    return typer.Option("-o", "--output", help=text)


def _ranks(text: str, *flag: str) -> Any:
    return typer.Option(*flag, metavar="X Y Z", help=text, callback=three_numbers)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("g3dpca-napari"))
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
@loading()
def view(options: Options, source: AnySource = None) -> None:
    """Open the viewer, on scans or on saved work."""
    from .window import open_window

    open_window(source or None, options, fit=False)


@app.command()
@loading()
def demo(options: Options, source: AnySource = None) -> None:
    """Open the viewer already fitted, on SOURCE or the sample."""
    from .window import open_window

    open_window(source or None, options, fit=True)


@app.command("list")
@loading("index")
def list_scans(
    options: Options,
    source: Source,
    output: Annotated[
        Path | None, _output("A .csv file to write, to correct and then load.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Show the table of scans: each one's kind and person, and what is skipped."""
    if output:
        _claim(output, overwrite)
    from .work import list_scans

    list_scans(source, output, **options)


@app.command()
@loading()
def fit(
    options: Options,
    source: Source,
    output: Annotated[Path, _output("The .g3dpca file to write.")],
    ranks: Ranks = None,
    coefficients: Annotated[
        int | None, typer.Option(help="Choose the best ranks within this many coefficients.")
    ] = None,
    rmse: Annotated[
        float | None, typer.Option(help="Choose the smallest core that reaches this error.")
    ] = None,
    variance: Annotated[
        float | None, typer.Option(help="Choose the smallest core that keeps this share, as 0.95.")
    ] = None,
    norm: Annotated[
        bool, typer.Option("--norm", help="Also learn what is usual, so that apply maps deviation.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Prepare and fit on this Dask cluster.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit a model to scans and save it."""
    if sum(each is not None for each in (ranks, coefficients, rmse, variance)) > 1:
        raise InputError("Give only one of --ranks, --coefficients, --rmse and --variance.")
    _claim(output, overwrite)
    from .work import fit_and_save

    fit_and_save(source, options, output, ranks, (coefficients, rmse, variance), norm, scheduler)


@app.command()
@loading("kind", "index", "voxel_size")
def apply(
    options: Options,
    model: Annotated[Path, typer.Argument(help="A .g3dpca file.")],
    source: Source,
    output: Annotated[Path, _output("The folder to write to.")],
    space: Annotated[
        str, typer.Option(metavar="scan|model", help="Write on each scan's grid, or the model's.")
    ] = "scan",
    overwrite: Overwrite = False,
) -> None:
    """Reconstruct raw scans with a saved model."""
    from .work import apply_and_list

    if not apply_and_list(model, source, output, space=space, overwrite=overwrite, **options):
        raise typer.Exit(1)


@app.command()
@loading()
def modes(
    options: Options,
    source: Source,
    output: Annotated[Path, _output("The folder to write to.")],
    ranks: Ranks = None,
    count: Annotated[int, typer.Option(help="How many modes to draw.", min=0)] = 3,
    overwrite: Overwrite = False,
) -> None:
    """Save the mean, the modes of variation as volumes and animations, and the scores."""
    from .analyses import save_modes

    save_modes(source, options, output, ranks, count, overwrite)


@app.command()
@loading()
@asking
def regress(
    options: Options,
    question: Options,
    source: Source,
    column: Annotated[str, typer.Option(help="The measure, or the groups, to test.")],
    output: Annotated[Path, _output("The folder to write to.")],
    ranks: Annotated[
        Three, _ranks("Test the reconstructions at these ranks. By default, the voxels.")
    ] = None,
    table: Table = None,
    id_column: IdColumn = None,
    overwrite: Overwrite = False,
) -> None:
    """Test where the scans change with a column of a table, and save the maps."""
    from .analyses import save_effect, with_table

    cohort = with_table(source, options, output, table, id_column)
    save_effect(cohort, question | {"column": column, "ranks": ranks}, output, overwrite)


@app.command()
@loading()
def predict(
    options: Options,
    source: Source,
    column: Annotated[str, typer.Option(help="The measure, or the groups, to predict.")],
    output: Annotated[Path, _output("The .csv file to write.")],
    ranks: Ranks = None,
    table: Table = None,
    id_column: IdColumn = None,
    overwrite: Overwrite = False,
) -> None:
    """Predict a column from the coefficients, leaving out one person at a time."""
    _claim(output, overwrite)
    from .analyses import save_predictions, with_table

    save_predictions(with_table(source, options, output, table, id_column), column, ranks, output)


@app.command()
@loading()
@asking
def report(
    options: Options,
    question: Options,
    source: Source,
    output: Annotated[Path, _output("The .html file to write.")],
    ranks: Ranks = None,
    files: Annotated[
        Path | None,
        typer.Option(help="A folder for the tables as CSV, and figures as PNG and SVG."),
    ] = None,
    table: Table = None,
    id_column: IdColumn = None,
    column: Annotated[str | None, typer.Option(help="Add a test of this column.")] = None,
    test_ranks: Annotated[Three, _ranks("Test reconstructions, and not voxels.")] = None,
    predict: Annotated[str | None, typer.Option(help="Add a prediction of this column.")] = None,
    predict_ranks: Annotated[Three, _ranks("Predict at other ranks than --ranks.")] = None,
    modes: Annotated[Three, _ranks("Add the modes of variation at these ranks.")] = None,
    unusual: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Add this scan's deviation from the rest. Repeatable."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the paper's experiment, and any findings, as one page with pictures of the scans."""
    _claim(output, overwrite)
    if files and files.is_dir() and any(files.iterdir()) and not overwrite:
        raise InputError(f"{files} is not empty. Choose another folder, or add --overwrite.")
    from .analyses import findings_on, with_table, write_report

    cohort = with_table(source, options, output, table, id_column)
    question |= {"column": column, "ranks": test_ranks}
    findings = findings_on(cohort, question, predict, predict_ranks or ranks, modes, unusual or [])
    write_report(cohort, findings, output, ranks, files)


@app.command("clear-cache")
def clear_cache() -> None:
    """Delete the prepared scans that make loading quick."""
    from ..scans import clear_cache
    from ..wording import memory

    print(f"Cleared {memory(clear_cache())} of prepared scans.")


def _claim(output: Path, overwrite: bool) -> None:
    """Refuse now, and not after the slow work."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give the name of a file.")
    if output.exists() and not overwrite:
        raise InputError(f"{output} exists. Choose another name, or add --overwrite.")
