"""Every scan that was found, and what became of it."""

from typing import TYPE_CHECKING

from ..model.tables import times

if TYPE_CHECKING:
    from ..scans.cohort import Cohort

COLUMNS = ("Scan", "Match", "Status", "Size", "Spacing (mm)", "NaN or infinite")


def scan_rows(cohort: "Cohort") -> list[tuple[str, ...]]:
    return [
        (
            record.name,
            "" if record.match is None else f"{record.match:.2f}",
            record.status,
            times(record.shape or ()),
            times(record.spacing or ()),
            f"{record.nonfinite:,}" if record.available else "",
        )
        for record in cohort.records
    ]
