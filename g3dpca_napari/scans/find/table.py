"""The table of scans as the user sees it, and loading one as it stands."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.inputs import is_instance_from
from ...errors import InputError
from ...progress import Steps
from ...tables import SUFFIXES
from ..formats.canonical import VoxelSize
from ..scan import Scan
from ..volume import Volume
from ..waiting import called
from .clues import gather
from .entries import read_entries
from .entry import Entry
from .listing import Listing, Row
from .names import short_names
from .rows import rows_of, rows_of_kind
from .screening import without_false_ct
from .search import Search, absolute
from .vocabulary import contrast_of, words

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("scan", "name", "kind", "person", "skipped", "series", "index")


def is_table(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in SUFFIXES
    return is_instance_from(source, "pandas", "DataFrame")


def table_of(listing: Listing) -> pd.DataFrame:
    """`series` and `index` are there only if a row needs them."""
    import pandas as pd

    def cells(row: Row) -> tuple[Any, ...]:
        person = row.scan.person if row.scan else ""
        source = str(row.path) if row.path else row.scan
        return source, row.name, row.kind, person, row.skipped, row.series or None, row.index

    table = pd.DataFrame(map(cells, listing.rows), columns=list(COLUMNS)).astype({"index": "Int64"})
    table = table.drop(columns=[each for each in COLUMNS[-2:] if table[each].isna().all()])
    if listing.columns is None:
        return table
    return table.join(
        listing.columns.loc[[row.line for row in listing.rows]].reset_index(drop=True)
    )


def listing_of_table(source: Any, index: int | None, voxel_size: VoxelSize) -> Steps[Listing]:
    """What a row leaves empty comes from its file, as it would without a table."""
    lines, columns = yield from called("Reading the table", _lines, source)
    on_disk = [line for line in lines if not line["skipped"] and isinstance(line["scan"], Path)]
    entries = yield from _entries(on_disk)
    sound = list(dict.fromkeys(each for each in entries if each.header))
    clues = dict(
        zip(
            sound,
            (yield from without_false_ct((yield from called("Sorting scans", gather, sound)))),
            strict=True,
        )
    )
    names, times = dict(zip(sound, short_names(sound), strict=True)), Counter(entries)
    waiting, rows = iter(entries), []
    for number, line in enumerate(lines):
        given = line["scan"]
        if line["skipped"]:
            path = given if isinstance(given, Path) else None
            found = [
                Row(path.name if path else "", path, skipped=line["skipped"], series=line["series"])
            ]
        elif not isinstance(given, Path):
            scan = given if isinstance(given, Scan) else Scan.of(given)
            found = [Row(scan.name, scan=scan, kind=scan.kind)]
        else:
            entry = next(waiting)
            picked = line["index"] if line["index"] is not None or entry.count < 2 else index
            if error := entry.error or entry.index_error(picked):
                found = [Row(given.name, given, skipped=str(error), unreadable=True)]
            else:
                own = clues[entry]
                kind, is_frame = (
                    own.contrast.name if own.contrast else "",
                    times[entry] > 1 < entry.count,
                )
                if len(entries) == 1 and picked is None:
                    found = rows_of_kind(kind, [own], None, voxel_size)
                else:
                    found = rows_of(kind, [(own, picked, names[entry])], voxel_size, is_frame)
        rows += [_as_stated(replace(row, line=number), line) for row in found]
    if not any(row.scan or row.unreadable for row in rows):
        raise InputError("The table has no row that is not skipped. Empty `skipped` for some.")
    return Listing.given(rows, columns)


def _as_stated(row: Row, line: dict[str, Any]) -> Row:
    kind, scan = line["kind"] or row.kind, row.scan
    if scan and kind != row.kind:  # a contrast that the user corrected no longer tells its unit
        guessed = scan.unit == "HU" or not scan.unit
        scan = replace(scan, kind=kind, **(_numbers_of(kind) if guessed else {}))
    if scan and line["person"]:
        scan = replace(scan, person=line["person"], stated=True)
    return replace(row, kind=kind, scan=scan).renamed(line["name"] or row.name)


def _numbers_of(kind: str) -> dict[str, Any]:
    contrast = contrast_of(words(kind)[:1])
    return (
        {"unit": contrast.unit, "calibrated": contrast.calibrated}
        if contrast
        else {"unit": "", "calibrated": None}
    )


def _lines(source: Any) -> tuple[list[dict[str, Any]], pd.DataFrame | None]:
    """Each row's own cells, and the table's other columns."""
    import pandas as pd

    from ...tables.cells import read_cells
    from ...tables.columns import typed

    is_file = not isinstance(source, pd.DataFrame)
    title, folder = (
        (Path(source).name, absolute(source).parent) if is_file else ("The table", Path())
    )
    table = (read_cells(source) if is_file else source).reset_index(drop=True)
    table = table.rename(
        columns=lambda each: str(each).lower() if str(each).lower() in COLUMNS else each
    )
    if "scan" not in table:
        raise InputError(
            f"{title} has no column called scan, with each scan's path. For a table about the "
            "people, load the scans first, and then use with_table."
        )
    lines = []
    for number, cells in enumerate(
        table.reindex(columns=list(COLUMNS)).to_dict("records"), start=1
    ):
        line: dict[str, Any] = {name: _text(cell) for name, cell in cells.items()}
        if isinstance(cells["scan"], Scan | Volume):
            line["scan"] = cells["scan"]
        elif line["scan"]:  # a table that was saved on Windows still opens elsewhere
            line["scan"] = absolute(folder / Path(line["scan"].replace("\\", "/")).expanduser())
        elif not line["skipped"]:
            raise InputError(f"{title} has no path under scan in row {number}.")
        if line["index"] and not line["index"].isdecimal():
            raise InputError(
                f"{title} has {line['index']!r} under index. Give a whole number from 0."
            )
        lines.append(line | {"index": int(line["index"]) if line["index"] else None})
    others = table.drop(columns=list(COLUMNS), errors="ignore")
    return lines, None if others.columns.empty else typed(others, title)[0]


def _text(cell: Any) -> str:
    import pandas as pd

    if pd.isna(cell) or cell is False:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _entries(lines: list[dict[str, Any]]) -> Steps[list[Entry]]:
    """The file or DICOM series of each line."""
    by_path: dict[Path, list[Entry]] = {}
    for path in dict.fromkeys(line["scan"] for line in lines):
        search = Search()
        yield from search.add([path])
        found = yield from read_entries(search.files)
        own = [each for each in found if each.path == path] or found
        by_path[path] = [each for each in own if not each.flat] or own
    entries = []
    for line in lines:
        path, series = line["scan"], line["series"]
        found = [each for each in by_path[path] if not series or each.number in (series, "")]
        advice = "Give one file or series a row, with its number under series if it needs one."
        error = InputError(f"{path} holds {len(found) or 'no'} scans. {advice}")
        entries.append(found[0] if len(found) == 1 else Entry(path, error=error))
    return entries
