"""Pair the rows of a table about the subjects, such as BIDS's participants.tsv, with them."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..wording import counted, some_of
from .cells import ROW_NAMES, read_cells
from .columns import typed
from .identifiers import Reading, in_session, readings

_ID_COLUMN = re.compile(r"(?i)(^|[^a-z])(id|subject|participant|patient)($|[^a-z])")
_SESSION_COLUMN = re.compile(r"(?i)(ses|session|visit)([ _-]?id)?")


class AmbiguousColumn(InputError):
    """Two columns would pair the rows differently, and nothing says which."""

    def __init__(self, title: str, columns: tuple[str, ...]) -> None:
        super().__init__(title, columns)
        self.title, self.columns = title, columns

    def __str__(self) -> str:
        return (
            f"In {self.title}, {' and '.join(self.columns)} would pair the rows with the subjects "
            "differently. Choose the one that names them with id_column."
        )


@dataclass(frozen=True, eq=False)
class Pairing:
    table: pd.DataFrame  # a row a subject; columns are numbers or text
    id_column: str
    unmatched_subjects: tuple[str, ...]
    unmatched_rows: tuple[str, ...]
    strays: dict[str, list[str]]  # the cells of each column of numbers that held none

    def warnings(self, names: Collection[str]) -> list[str]:
        """Lines on those of these subjects that have no row, and on stray cells."""
        missing = [name for name in self.unmatched_subjects if name in names]
        lines = [f"The table has no row for {some_of(missing)}."] if missing else []
        for column, cells in self.strays.items():
            were = "is no number, and counts" if len(cells) == 1 else "are no numbers, and count"
            shown = some_of(sorted(set(cells)))
            lines.append(
                f"Under {column}, {counted(len(cells), 'value')} ({shown}) {were} as missing."
            )
        return lines


def paired(
    source: pd.DataFrame | str | os.PathLike[str],
    names: Sequence[str],
    persons: Sequence[str],
    id_column: str | None = None,
) -> Pairing:
    title = "the table" if isinstance(source, pd.DataFrame) else Path(source).name
    table = _with_row_names(source) if isinstance(source, pd.DataFrame) else read_cells(source)
    table = table.loc[~table.astype(str).duplicated()].reset_index(drop=True)
    texts = {
        str(name): cells.astype(object).where(cells.notna(), "").map(str).tolist()
        for name, cells in table.items()
    }
    table.columns = pd.Index(list(texts))
    if id_column is not None and id_column not in texts:
        raise InputError(
            f"id_column is {id_column!r}, and the columns of {title} are {', '.join(texts)}."
        )
    # Rows that a program numbered, and gave no heading, are only counted.
    columns = (
        [id_column]
        if id_column
        else [each for each in texts if each != ROW_NAMES or not _counts(texts[each])]
    )
    called = list(zip(names, persons, strict=True))
    found = [each for column in columns for each in readings(column, texts[column], called)]
    if session := next(filter(_SESSION_COLUMN.fullmatch, texts), None):
        found = [
            in_session(each, texts[session], names)
            for each in found
            if each.column != session or id_column
        ]
    # An age or a score can match a number or two by chance.
    least = 1 if id_column else min(len(table), len(set(persons))) / 2
    found = [each for each in found if each.matched >= (least if each.by_number else 1)]
    best = _best(found, names, persons, title)
    labelled = [each for each in columns if _ID_COLUMN.search(each) and each != session]
    if best.by_number and labelled and best.column not in labelled:
        raise AmbiguousColumn(title, (best.column, *labelled))
    rows = [own[0] if own else -1 for own in best.rows]
    own_rows = table.reindex(rows).reset_index(drop=True)
    values, strays = typed(own_rows.drop(columns=best.column), title)
    if values.columns.empty:
        raise InputError(f"{title} has only the subjects' names. Add a column about them.")
    values.insert(0, best.column, own_rows[best.column])
    used = set(rows)
    return Pairing(
        values,
        best.column,
        tuple(name for name, row in zip(names, rows, strict=True) if row < 0),
        tuple(cell for row, cell in enumerate(texts[best.column]) if row not in used),
        strays,
    )


def _with_row_names(table: pd.DataFrame) -> pd.DataFrame:
    if table.columns.has_duplicates:
        raise InputError("The table has two columns with one heading. Rename one.")
    if isinstance(table.index, pd.RangeIndex) and table.index.name is None:
        return table
    is_only_left_over = table.index.name is None and pd.api.types.is_integer_dtype(table.index)
    if is_only_left_over or set(table.index.names) & set(table.columns):
        return table
    return table.rename_axis([each or ROW_NAMES for each in table.index.names]).reset_index()


def _counts(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells))


def _best(
    found: list[Reading], names: Sequence[str], persons: Sequence[str], title: str
) -> Reading:
    """The reading that tells most subjects apart, if it is sound."""
    if not found:
        raise InputError(
            f"No column of {title} names these subjects, such as {names[0]}. Add a column with "
            "their names, or choose one with id_column."
        )
    # A column that names most people, however faultily, is not passed over for a count or an age.
    named = {r.column for r in found if not r.by_number and 2 * r.told_apart > len(set(persons))}
    found = [each for each in found if not named or each.column in named]
    faults = {each: _fault(each, names, persons, title) for each in found}
    best = max(found, key=lambda each: (each.told_apart, not faults[each], not each.by_number))
    if faults[best]:
        raise InputError(faults[best])
    rivals = [each.column for each in found if not faults[each] and each.contests(best)]
    if set(rivals) == {best.column}:
        raise InputError(
            f"The numbers under {best.column} in {title} fit more than one number in names "
            f"such as {names[0]}. Write more of each name in that column."
        )
    if rivals:
        raise AmbiguousColumn(title, tuple(dict.fromkeys([best.column, *rivals])))
    return best


def _fault(reading: Reading, names: Sequence[str], persons: Sequence[str], title: str) -> str:
    first: dict[int, int] = {}
    for subject, rows in enumerate(reading.rows):
        if len(rows) > 1:
            return (
                f"{title} has {len(rows)} different rows for {names[subject]} under "
                f"{reading.column}. Keep one, or tell them apart by a column called session."
            )
        if rows and persons[other := first.setdefault(rows[0], subject)] != persons[subject]:
            return (
                f"One row of {title} fits both {names[other]} and {names[subject]}, who are "
                f"different people. Write more of each name under {reading.column}; or if they are "
                "one person, say so in the table of scans."
            )
    return ""
