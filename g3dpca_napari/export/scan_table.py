"""Every file that was found, and what became of it."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..model.tables import write_csv
from ..wording import census, counted, times

if TYPE_CHECKING:
    import pandas as pd

    from ..scans import Cohort, Listing

COLUMNS = ("Scan", "Match", "Status", "Person", "Size", "Spacing (mm)", "NaN or infinite")
FOUND = ("Scan", "Kind", "Person", "Skipped")


def found_rows(listing: Listing) -> list[tuple[str, ...]]:
    return [(r.name, r.kind, r.scan.person if r.scan else "", r.skipped) for r in listing.rows]


def scan_rows(cohort: Cohort) -> list[tuple[str, ...]]:
    return [
        (
            record.name,
            "" if record.match is None else f"{record.match:.2f}",
            record.status,
            record.person,
            times(record.shape or ()),
            times(record.spacing or ()),
            f"{record.nonfinite:,}" if record.available else "",
        )
        for record in cohort.records
    ]


def listing_summary(listing: Listing) -> str:
    persons = [scan.person or scan.name for scan in listing.scans]
    kinds = ", ".join(f"{kind or 'unnamed'} ({count:,})" for kind, count in listing.kinds.items())
    reasons = Counter(row.reason for row in listing.rows if row.skipped)
    text = f"Found {census(persons)}{f': {kinds}' if any(listing.kinds) else ''}."
    if reasons:
        why = ", ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common())
        text += f" Skipped, {counted(reasons.total(), 'file')}: {why}."
    return text


def save_scan_table(table: pd.DataFrame, path: Path) -> None:
    """With paths relative to the file where they can be, so that both can move together."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path.name} must end in .csv, to be known for a table of scans.")
    folder = path.expanduser().absolute().parent

    def relative(scan: Any) -> str:
        if not isinstance(scan, str):
            raise InputError("Layers and samples have no files, so their table cannot be saved.")
        with suppress(ValueError):  # on another drive
            return Path(os.path.relpath(scan, folder)).as_posix()
        return scan

    write_csv(table.assign(scan=table["scan"].map(relative)), path)
