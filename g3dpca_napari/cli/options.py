"""The options of `load_cohort` and `regress`, declared once for the subcommands that share them."""

import inspect
import re
from collections.abc import Callable
from functools import partial, wraps
from typing import Annotated, Any

import typer

from ..errors import InputError

Command = Callable[..., None]


def three_numbers(given: tuple[str, str, str] | None) -> tuple[int, ...] | None:
    """Such an option takes the next three words, whatever they are."""
    if given and not all(re.fullmatch(r"[-+]?\d+", each) for each in given):
        raise typer.BadParameter("it takes three whole numbers, one for each axis, as in 50 50 15.")
    return tuple(map(int, given)) if given else None


def _option(kind: Any, default: Any, text: str, *flag: str, **settings: Any) -> tuple[Any, Any]:
    return Annotated[kind, typer.Option(*flag, help=text, **settings)], default


LOADING = {
    "align": _option(
        str,
        "auto",
        "Register the scans, warp them too, or trust their headers.",
        metavar="auto|similarity|deformable|none",
    ),
    "normalize": _option(
        str, "auto", "Scale intensities, or keep them.", metavar="auto|robust|none"
    ),
    "template": _option(
        str | None, None, "The scan to register to: a name or a path. By default, their average."
    ),
    "shape": _option(
        tuple[str, str, str] | None,
        None,
        "A grid of this many voxels.",
        metavar="X Y Z",
        callback=three_numbers,
    ),
    "spacing": _option(
        str | None, None, "The grid's voxel size in mm: 2, or 1.25,1.25,4.", metavar="MM"
    ),
    "region": _option(
        str | None,
        None,
        "What to align on and cut to: a mask on the template, a folder of the subjects' own masks, "
        "or a box as two corners in mm.",
        metavar="PATH|X0,Y0,Z0,X1,Y1,Z1",
    ),
    "kind": _option(str | None, None, "The contrast to take, such as T1w."),
    "index": _option(int | None, None, "Which volume to take from 4-D files, from 0."),
    "voxel_size": _option(
        str | None, None, "The voxel size in mm of files that state none.", metavar="MM"
    ),
    "exclude": _option(list[str] | None, None, "Leave this scan out. Repeatable.", metavar="NAME"),
    "skip_bad": _option(bool, False, "Load the rest if some files cannot be read.", "--skip-bad"),
    "keep_flagged": _option(
        bool, False, "Keep blank, duplicate and badly aligned scans.", "--keep-flagged"
    ),
}


QUESTION = {
    "adjust": _option(
        list[str] | None, None, "Adjust for this column. Repeatable.", metavar="COLUMN"
    ),
    "groups": _option(
        tuple[str, str] | None, None, "Which two groups to compare.", metavar="FIRST SECOND"
    ),
    "volume_change": _option(
        bool, False, "Test volume change, and not appearance.", "--volume-change"
    ),
    "permutations": _option(int, 5000, "How many shuffles of the column to compare with."),
    "seed": _option(int, 0, "The seed of those shuffles."),
}


def loading(*names: str) -> Callable[[Command], Command]:
    """Give a command these options, by default all. It receives them as one dict, `options`."""
    return partial(_with_options, "options", {name: LOADING[name] for name in names or LOADING})


def asking(command: Command) -> Command:
    """Give a command the options of a regression, as one dict, `question`."""
    return _with_options("question", QUESTION, command)


def _with_options(group: str, declared: dict[str, tuple[Any, Any]], command: Command) -> Command:
    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: _parsed(name, arguments.pop(name)) for name in declared}
        command(**arguments, **{group: given})

    own = inspect.signature(command).parameters.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [each.replace(kind=keyword) for each in own if each.name != group]
    for name, (annotation, default) in declared.items():
        parameters.append(inspect.Parameter(name, keyword, default=default, annotation=annotation))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _parsed(name: str, value: Any) -> Any:
    if name == "region" and value and re.fullmatch(r"[-+\d.e ]+(,[-+\d.e ]+)+", value):
        try:
            x0, y0, z0, x1, y1, z1 = map(float, value.split(","))
        except ValueError:
            raise InputError(f"--region is {value!r}; a box is six numbers, in mm.") from None
        return (x0, y0, z0), (x1, y1, z1)
    if name not in ("spacing", "voxel_size") or value is None:
        return value
    try:
        return tuple(float(each) for each in value.replace("x", ",").split(","))
    except ValueError:
        option = name.replace("_", "-")
        raise InputError(f"--{option} is {value!r}; write it as 2 or as 1.25,1.25,4.") from None
