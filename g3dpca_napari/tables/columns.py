"""Columns of text as numbers or as groups."""

from collections import Counter

import pandas as pd

from ..errors import InputError

MISSING = r"|n/a|na|nan|null|<na>|#n/a|#.+[!?]"  # the last are a spreadsheet's errors
NO_VALUE = r"[-–—.?]+"
THOUSANDS = r"(?<=\d)(\s|'|,(?=[\d,]+\.)|\.(?=[\d.]+,))(?=\d{3})"
MOSTLY = 2 / 3


def typed(table: pd.DataFrame, title: str) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The table, and for each column of numbers the stray cells that are now missing."""
    columns, strays = {}, {}
    for name, cells in table.items():
        is_text = pd.api.types.is_object_dtype(cells) or pd.api.types.is_string_dtype(cells)
        columns[name], lost = _typed(cells, title) if is_text else (cells, [])
        if lost:
            strays[str(name)] = lost
    return pd.DataFrame(columns, index=table.index), strays


def _typed(cells: pd.Series, title: str) -> tuple[pd.Series, list[str]]:
    present = cells.dropna().astype(str).str.strip()
    present = present[~present.str.fullmatch(MISSING, case=False)]
    digits = present.str.replace(THOUSANDS, "", regex=True).str.replace(",", ".")
    numbers = pd.to_numeric(digits.str.replace("−", "-"), errors="coerce").astype(float)
    numbers = numbers.where(numbers.abs() < float("inf"))
    values = present[~present.str.fullmatch(NO_VALUE)]
    # "89+" and "<5" are numbers too, though none that can be used.
    bounds = values.str.fullmatch(r"[<>≤≥]=?\s*[\d.,]+|[\d.,]+\s*\+")
    if numbers.count() + bounds.sum() < MOSTLY * len(values) or (
        len(values) and not numbers.count()
    ):
        spellings = {text.casefold(): text for text, _ in reversed(Counter(values).most_common())}
        return values.str.casefold().map(spellings).reindex(cells.index), []
    doubtful = present[present.str.fullmatch(r"[1-9]\d{0,2},\d{3}")]
    if len(doubtful) and len(doubtful) == present.str.contains(",").sum():
        raise InputError(
            f"In {title}, {doubtful.iloc[0]} under {cells.name} could hold a decimal comma or a "
            "thousands separator. Save it with a decimal point and no separator."
        )
    return numbers.reindex(cells.index), present[numbers.isna()].tolist()
