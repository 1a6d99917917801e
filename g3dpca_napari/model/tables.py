"""Tables as CSV that a spreadsheet opens as it should."""

import os
from typing import TYPE_CHECKING, Any

from ..files import written_whole

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def times(numbers: Any) -> str:
    """Ranks or a shape as people write them: 50×50×15."""
    return "×".join(
        f"{number:.3g}" if isinstance(number, float) else str(number) for number in numbers
    )


def write_csv(table: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    # The byte-order mark is how Excel learns that the file is UTF-8.
    with written_whole(path) as stream:
        safe = table.map(_as_text).rename(columns=_as_text)
        safe.to_csv(stream, index=False, encoding="utf-8-sig", errors="replace")


def _as_text(cell: Any) -> Any:
    if isinstance(cell, tuple):
        return times(cell)
    if isinstance(cell, str) and (cell.startswith(FORMULA_STARTS) or cell.lstrip()[:1] == "="):
        return f"'{cell}"
    return cell
