"""A CSV, TSV or Excel file as text cells under their header."""

import csv
import io
import os
import re
import shlex
from pathlib import Path

import pandas as pd

from ..errors import InputError

MAX_BYTES = 20_000_000
ROW_NAMES = "row names"  # the column that pandas and R leave without a heading


def read_cells(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Without empty rows, a title above the header, or notes in the margin."""
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file.name} is larger than the {MAX_BYTES // 10**6} MB of a table.")
        lines = _sheet(file) if file.suffix.lower() in (".xlsx", ".xlsm", ".xls") else _text(file)
    except InputError:
        raise
    except Exception as error:  # each reader has its own errors for damaged files
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Could not read {file.name} ({cause}). Give a table as CSV, TSV or Excel."
        ) from error
    lines = [[_unescaped(cell) for cell in line] for line in lines if "".join(line).strip()]
    filled = [sum(map(bool, line)) for line in lines]
    # A header lacks at most the heading of the rows' names, and a title is a cell or two.
    usual = sorted(filled)[len(filled) // 2] if filled else 0
    top = next(
        (
            n
            for n, line in enumerate(lines)
            if filled[n] >= usual - 1 and (filled[n] > 1 or usual == 1 or not line[0])
        ),
        0,
    )
    if len(lines) < top + 2:
        raise InputError(f"{file.name} needs a header and a row for each subject.")
    header, body = lines[top], lines[top + 1 :]
    if all(len(line) == len(header) + 1 and line[-1] for line in body):  # as R writes row names
        header = ["", *header]
    if not header[0] and any(line[0] for line in body):
        header = [ROW_NAMES, *header[1:]]
    kept = {name: header.index(name) for name in header if name}
    rows = [[line[n] if n < len(line) else "" for n in kept.values()] for line in body]
    return pd.DataFrame(rows, columns=list(kept), dtype=object)


def _sheet(file: Path) -> list[list[str]]:
    sheet = pd.read_excel(file, header=None, dtype=str, keep_default_na=False)
    return sheet.fillna("").to_numpy().tolist()


def _text(file: Path) -> list[list[str]]:
    from charset_normalizer import from_path

    # The three in which Excel saves text.
    decoded = from_path(file, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None:
        raise ValueError("it is not text in UTF-8")
    text = re.sub(r"\Asep=.\r?\n", "", str(decoded).removeprefix("\ufeff"))
    readings = [list(csv.reader(io.StringIO(text, newline=""), delimiter=each)) for each in "\t;,"]
    lines = max(readings, key=lambda reading: sum(len(line) > 1 for line in reading))
    if lines and max(map(len, lines)) == 1 and " " in "".join(lines[0]).strip():
        return [shlex.split(line.replace("'", r"\'")) for line in text.splitlines()]
    return lines


def _unescaped(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from taking text for a formula, and is no part of it."""
    return re.sub(r"^'(?=[-=+@])", "", cell.strip())
