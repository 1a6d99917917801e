"""The subcommands and their arguments."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .options import loading, three_numbers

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
Ranks = Annotated[
    tuple[str, str, str] | None,
    typer.Option(
        metavar="X Y Z",
        help="Bases an axis. By default, the paper's middle size.",
        callback=three_numbers,
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")]
Options = dict[str, Any]


def _output(text: str) -> Any:
    return typer.Option("-o", "--output", help=text)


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

    fit_and_save(source, options, output, ranks, (coefficients, rmse, variance), scheduler)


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
def report(
    options: Options,
    source: Source,
    output: Annotated[Path, _output("The .html file to write.")],
    ranks: Ranks = None,
    files: Annotated[
        Path | None,
        typer.Option(help="A folder for the tables as CSV, and figures as PNG and SVG."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the paper's experiment on these scans as one page. It contains pictures of them."""
    _claim(output, overwrite)
    if files and files.is_dir() and any(files.iterdir()) and not overwrite:
        raise InputError(f"{files} is not empty. Choose another folder, or add --overwrite.")
    from .work import write_report

    write_report(source, options, output, ranks, files)


@app.command("clear-cache")
def clear_cache() -> None:
    """Delete the prepared scans that make loading quick."""
    from ..export.words import memory
    from ..scans import clear_cache

    print(f"Cleared {memory(clear_cache())} of prepared scans.")


def _claim(output: Path, overwrite: bool) -> None:
    """Refuse now, and not after the slow work."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give the name of a file.")
    if output.exists() and not overwrite:
        raise InputError(f"{output} exists. Choose another name, or add --overwrite.")
