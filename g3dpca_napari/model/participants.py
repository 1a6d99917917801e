"""A table about the subjects, such as BIDS's participants.tsv, matched to their names."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..errors import InputError

MAX_BYTES = 20_000_000
MISSING = r"|n/a|na|nan|null|#n/a|#.+[!?]"  # the last are a spreadsheet's errors
THOUSANDS = r"(?<=\d)(\s|,(?=[\d,]+\.)|\.(?=[\d.]+,))(?=\d{3})"
Key = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Participants:
    table: pd.DataFrame  # a row a subject, in the cohort's order; columns are numbers or text
    unmatched_subjects: tuple[str, ...]
    unmatched_rows: tuple[str, ...]


def read_participants(path: str | os.PathLike[str], names: Sequence[str]) -> Participants:
    file = Path(path)
    table = _cells(file)
    matches = {column: _rows_by_subject(table[column], names) for column in table}
    column = max(matches, key=lambda each: _strength(matches[each], table[each]))
    rows = matches[column]
    if not any(rows):
        raise InputError(
            f"No column of {file.name} names these subjects, such as {names[0]}. "
            "Add a column with their names."
        )
    for name, found in zip(names, rows, strict=True):
        if len(found) > 1:
            raise InputError(f"{file.name} has {len(found)} different rows for {name}. Keep one.")
    used = [found[0] if found else -1 for found in rows]
    values = table.drop(columns=column).reindex(used).reset_index(drop=True)
    if values.columns.empty:
        raise InputError(f"{file.name} has only the subjects' names. Add a column about them.")
    return Participants(
        pd.DataFrame({each: _typed(values[each], file) for each in values}),
        tuple(name for name, found in zip(names, rows, strict=True) if not found),
        tuple(table[column].drop(index=used, errors="ignore")),
    )


def _cells(file: Path) -> pd.DataFrame:
    """Text cells under their header, without empty rows or a title above."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file.name} is larger than the {MAX_BYTES // 10**6} MB of a table.")
        text = file.read_text(encoding="utf-8-sig")
        readings = [list(csv.reader(io.StringIO(text), delimiter=each)) for each in "\t;,"]
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(
            f"Could not read {file.name} ({error}). Save it as CSV or TSV in UTF-8."
        ) from error
    lines = max(readings, key=lambda reading: sum(len(line) > 1 for line in reading))
    lines = [[cell.strip() for cell in line] for line in lines if "".join(line).strip()]
    filled = [sum(map(bool, line)) for line in lines]
    top = next((n for n, count in enumerate(filled) if count >= max(2, max(filled) - 1)), 0)
    if len(lines) < top + 2:
        raise InputError(f"{file.name} needs a header and a row for each subject.")
    header = lines[top]
    kept = {name: header.index(name) for name in header if name}
    cells = pd.DataFrame(lines[top + 1 :]).reindex(columns=list(kept.values())).fillna("")
    return cells.set_axis(list(kept), axis=1).drop_duplicates()


def _key(text: str) -> Key:
    """Words and numbers, so that `SUB-01`, `sub_1` and `sub01` are one."""
    parts = re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", text).casefold())
    return tuple(part.lstrip("0") or "0" for part in parts)


def _rows_by_subject(cells: pd.Series, names: Sequence[str]) -> list[list[int]]:
    """For each name, the rows that give the longest start of it, with or without its first word."""
    rows: dict[Key, list[int]] = {}
    for row, cell in cells.items():
        rows.setdefault(_key(re.sub(r"(?i)\.(nii|nii\.gz|nrrd|mha|mgz)$", "", cell)), []).append(
            row
        )

    def lookup(key: Key) -> list[int]:
        skips = (0, 1) if key and key[0].isalpha() else (0,)
        parts = (key[skip:end] for skip in skips for end in range(len(key), skip, -1))
        return next((rows[part] for part in parts if part in rows), [])

    return [lookup(_key(name)) for name in names]


def _strength(rows: list[list[int]], cells: pd.Series) -> tuple[bool, int]:
    """Names beat bare numbers, which a row count or an age can match by chance."""
    matched = {found[0] for found in rows if found}
    return any(not cells[row].isdigit() for row in matched), len(matched)


def _typed(cells: pd.Series, file: Path) -> pd.Series:
    """Numbers where every cell is one; otherwise groups, whatever their letter case."""
    present = cells.dropna()
    present = present[~present.str.fullmatch(MISSING, case=False)]
    digits = present.str.replace(THOUSANDS, "", regex=True).str.replace(",", ".")
    numbers = pd.to_numeric(digits, errors="coerce")
    if numbers.notna().all():
        doubtful = present[present.str.fullmatch(r"[1-9]\d{0,2},\d{3}")]
        if len(doubtful) and len(doubtful) == present.str.contains(",").sum():
            raise InputError(
                f"In {file.name}, {doubtful.iloc[0]} under {cells.name} could hold a decimal "
                "comma or a thousands separator. Save it with a decimal point and no separator."
            )
        return numbers.astype(float).reindex(cells.index)
    spellings = {text.casefold(): text for text, _ in reversed(Counter(present).most_common())}
    return present.str.casefold().map(spellings).reindex(cells.index)
