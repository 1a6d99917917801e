"""Tables as CSV that a spreadsheet opens as it should."""

import os
from typing import TYPE_CHECKING, Any

from ..files import written_whole
from ..wording import group_name, times

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    # The byte-order mark is how Excel learns that the file is UTF-8.
    with written_whole(path) as stream:
        safe = table.map(_as_text).rename(columns=_as_text)
        safe.to_csv(stream, index=False, encoding="utf-8-sig", errors="replace")


def confusion(guesses: pd.DataFrame) -> pd.DataFrame:
    """The scans of each observed group, a row each, that were given each group."""
    import pandas as pd

    observed, predicted = (guesses[each].map(group_name) for each in ("observed", "predicted"))
    groups = sorted({*observed, *predicted})
    return pd.crosstab(observed, predicted).reindex(index=groups, columns=groups, fill_value=0)


def _as_text(cell: Any) -> Any:
    if isinstance(cell, tuple):
        return times(cell)
    if isinstance(cell, str) and (cell.startswith(FORMULA_STARTS) or cell.lstrip()[:1] == "="):
        return f"'{cell}"
    return cell
