"""The table of scans: a row for everything that a search found."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from .. import limits
from ..scan import Scan
from .names import distinct
from .vocabulary import MR, contrast_of, words

if TYPE_CHECKING:
    import pandas as pd

EVERY_KIND = "all"
BY_TABLE = "skipped in the table"


class AmbiguousVolume(InputError):
    """Files hold several volumes, and nothing says which. `count` is the fewest that any has."""

    def __init__(self, message: str, count: int) -> None:
        super().__init__(message, count)
        self.count = count

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True, eq=False)
class Row:
    """A scan, or else a file that is `skipped`."""

    name: str
    path: Path | None = None  # of the file, or of a DICOM series' folder
    scan: Scan | None = None
    kind: str = ""
    skipped: str = ""
    unreadable: bool = False  # and `skipped` is the whole message
    series: str = ""  # picks out a series that shares its folder
    index: int | None = None  # picks out a volume
    volumes: int = 1  # to choose from, where nothing has
    line: int | None = None  # in the user's table

    @property
    def reason(self) -> str:
        """Why it is skipped, in a few words that hold no path and none of the user's text."""
        return "unreadable" if self.unreadable else self.skipped if self.line is None else BY_TABLE

    def renamed(self, name: str) -> Row:
        return replace(self, name=name, scan=self.scan and replace(self.scan, name=name))


@dataclass(frozen=True, eq=False)
class Listing:
    rows: tuple[Row, ...]
    kinds: dict[str, int]  # with their counts, likeliest first
    as_given: bool = False  # the user listed the scans one by one, so no kind has to be chosen
    columns: pd.DataFrame | None = None  # the others of the user's table, by `line`

    @classmethod
    def given(cls, rows: list[Row], columns: pd.DataFrame | None = None) -> Listing:
        kinds = Counter(row.kind for row in rows if row.scan)
        return cls(tuple(rows), dict(kinds.most_common()), True, columns)

    @cached_property
    def scans(self) -> tuple[Scan, ...]:
        """Of every kind."""
        return tuple(row.scan for row in self.rows if row.scan)

    @cached_property
    def problems(self) -> dict[str, str]:
        return {row.name: row.skipped for row in self.rows if row.unreadable}

    def chosen(self, kind: str | None) -> dict[Row, Row]:
        """The readable and unreadable rows of one kind, each with a name that no other has.

        None will do if there is only one kind, and "all" mixes them.
        """
        kinds = self._kinds_called(kind)
        rows = [row for row in self.rows if row.scan and row.kind in kinds]
        if len(rows) > limits.MAX_SCANS:
            raise InputError(
                f"There are {len(rows):,} scans, and the limit of a cohort is "
                f"{limits.MAX_SCANS:,}. Choose fewer."
            )
        if open_ := [row for row in rows if row.volumes > 1]:
            fewest = min(row.volumes for row in open_)
            raise AmbiguousVolume(
                f"{open_[0].path} and the others of its kind hold {fewest} or more volumes each. "
                f"Choose one with `index`, from 0 to {fewest - 1}.",
                fewest,
            )
        # A damaged file counts against a kind, unless its name shows it to be of another.
        contrasts = {name.partition(" ")[0] for name in kinds}
        is_open = len(kinds) == len(self.kinds) or contrasts & {"", MR.name}
        wanted = set(rows) | {
            row
            for row in self.rows
            if row.unreadable and (is_open or row.kind in ("", *kinds, *contrasts))
        }
        rows = [row for row in self.rows if row in wanted]
        return dict(
            zip(
                rows,
                map(Row.renamed, rows, distinct(row.name for row in rows), strict=True),
                strict=True,
            )
        )

    def of_kind(self, kind: str | None) -> tuple[Scan, ...]:
        return tuple(row.scan for row in self.chosen(kind).values() if row.scan)

    def _kinds_called(self, kind: str | None) -> list[str]:
        listed = ", ".join(f"{name or 'unnamed'} ({n})" for name, n in self.kinds.items())
        choose = f'Choose one, as in kind="{next(iter(self.kinds), "")}".'
        if kind is None and len(self.kinds) > 1 and not self.as_given:
            raise InputError(
                f"These scans are of several kinds: {listed}. {choose} If they are visits and "
                f'not kinds, choose "{EVERY_KIND}".'
            )
        if kind is None or kind.lower() == EVERY_KIND or not self.kinds:
            return list(self.kinds)
        # "T1" and "mprage" are other words for "T1w".
        synonym = contrast_of(words(kind)) if len(words(kind)) == 1 else None
        for wanted in (kind, synonym.name if synonym else kind):
            if found := [name for name in self.kinds if name.lower() == wanted.lower()]:
                return found
        raise InputError(
            f'No scan is of kind "{kind}". These are: {listed}. '
            + (choose if len(self.kinds) > 1 else "Leave `kind` out.")
        )
