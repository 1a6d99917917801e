"""A table about the people, and the column that subjects are coloured by and tested for."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..tables import SUFFIXES
from ..wording import some_of
from .jobs import in_one_step
from .sources import Sample
from .tool import Tool

if TYPE_CHECKING:
    import pandas as pd

    from ..scans import Cohort
    from ..tables.pairing import AmbiguousColumn, Pairing
    from .workspace import Workspace

MOST_NUMBERED_GROUPS = 5  # with more values than this, numbers are a measure and not a label
MOST_TRIED = 12  # tables beside the scans


class Groups(Tool):
    topic = "groups"
    table_topic = "people"  # announced when another table is opened
    depends_on = frozenset()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._follow(frozenset({"loaded"}))
        workspace.changed.connect(self._follow, priority=1)

    def forget(self) -> None:
        self.path: Path | None = None
        self.pairing: Pairing | None = None
        self.id_column: str | None = None  # as the user chose it
        self.id_columns: tuple[str, ...] = ()  # to choose from, where several would do
        self.offered: Path | None = None
        self._column = ""
        self._files: set[Path] = set()

    def open(
        self, path: Path, id_column: str | None = None, then: Callable[[], object] = lambda: None
    ) -> None:
        if (cohort := self.workspace.state.cohort) is None:
            return

        def read() -> Pairing | AmbiguousColumn:
            from ..tables.pairing import AmbiguousColumn, paired

            try:
                return paired(path, cohort.names, cohort.persons, id_column)
            except AmbiguousColumn as error:
                return error

        def take(result: Pairing | AmbiguousColumn) -> None:
            self.path, self.id_column = path, id_column
            if isinstance(result, InputError):
                self.pairing, self.id_columns = None, result.columns
            else:
                self.pairing, self.id_columns = result, self.id_columns if id_column else ()
            self.workspace.announce(self.topic, self.table_topic)
            then()

        self.workspace.jobs.start(self.topic, in_one_step(read), take, "Reading the table")
        self.workspace.update(error="")

    def choose(self, column: str) -> None:
        self._column = column
        self.announce()

    @property
    def column(self) -> str:
        columns = self.columns
        return self._column if self._column in columns else next(iter(columns), "")

    @property
    def cohort(self) -> Cohort | None:
        """The loaded one, with `table` as its own."""
        cohort, table = self.workspace.state.cohort, self.table
        return cohort if cohort is None or table is None else cohort.with_rows(table)

    @property
    def python(self) -> str:
        """The line that gives a script's cohort this table, if it needs one."""
        request = self.workspace.state.request
        if self.path and self.pairing:
            return f"cohort = cohort.with_table({str(self.path)!r}, {self.pairing.id_column!r})"
        if request and isinstance(request.source, Sample) and request.source.people:
            return "cohort = cohort.with_table(g3d.synthetic_people())"
        return ""

    @property
    def table(self) -> pd.DataFrame | None:
        """What is known of each subject: from the table of scans, and from the opened table."""
        if (loaded := self.workspace.state.loaded) is None:
            return None
        listing, source = loaded.request.listing, loaded.request.source
        own = loaded.cohort.table if listing and listing.columns is not None else None
        if isinstance(source, Sample) and source.people:
            own = source.people().set_index("name").loc[loaded.cohort.names].reset_index(drop=True)
        if self.pairing is None:
            return own
        opened = self.pairing.table.drop(columns=self.pairing.id_column)
        return (
            opened
            if own is None
            else own.drop(columns=opened.columns, errors="ignore").join(opened)
        )

    @property
    def columns(self) -> list[str]:
        return [] if (table := self.table) is None else list(table)

    @property
    def measure(self) -> np.ndarray | None:
        """Each subject's value, where the column is a measure such as age."""
        if (table := self.table) is None or self.column not in table:
            return None
        values = table[self.column]
        is_measure = values.dtype == float and values.nunique() > MOST_NUMBERED_GROUPS
        return values.to_numpy() if is_measure else None

    @property
    def groups(self) -> dict[str, list[int]]:
        """Subjects by label, or none for a measure."""
        if (table := self.table) is None or self.column not in table or self.measure is not None:
            return {}
        labels = table[self.column].dropna()
        if labels.dtype == float:
            labels = labels.map("{:g}".format)
        return {str(name): list(rows) for name, rows in labels.groupby(labels).groups.items()}

    @property
    def mismatch(self) -> str:
        if self.pairing is None:
            return ""
        lines = self.pairing.warnings(self.pairing.unmatched_subjects)
        if unused := self.pairing.unmatched_rows:
            lines.append(f"In the table but not loaded: {some_of(unused)}.")
        return " ".join(lines)

    def _outdate(self, topics: frozenset[str]) -> None:
        if "loaded" in topics:
            self.pairing = None

    def _follow(self, topics: frozenset[str]) -> None:
        """The table stays while the same scans are prepared again, or ticked in and out."""
        if "loaded" not in topics or (cohort := self.workspace.state.cohort) is None:
            return
        path, id_column, files = self.path, self.id_column, set(cohort.files)
        self.workspace.jobs.drop(self.topic)
        if not files & self._files:
            self.forget()
            self._look_beside(cohort)
        elif path:
            self.open(path, id_column)
        self._files = files
        self.announce()

    def _look_beside(self, cohort: Cohort) -> None:
        def take(path: Path | None) -> None:
            self.offered = path
            self.announce()

        if cohort.files:
            self.workspace.jobs.start(
                "table beside", in_one_step(lambda: _table_beside(cohort)), take
            )


def _table_beside(cohort: Cohort) -> Path | None:
    """The table, in the scans' folder or the two above it, that has rows for most of them."""
    with suppress(ValueError, OSError):
        folder = Path(os.path.commonpath([each.parent for each in cohort.files]))
        folders = [each for each in (folder, *folder.parents[:2]) if os.access(each, os.R_OK)]
        tables = [
            p for each in folders for p in sorted(each.iterdir()) if p.suffix.lower() in SUFFIXES
        ]
        # The scans' own table, and that of their results, name them all too.
        tables = [
            each for each in tables if each.name[0] not in ".~" and each.name != "results.csv"
        ]
        scores = {each: _rows_for(cohort, each) for each in tables[:MOST_TRIED]}
        best = max(scores, key=scores.__getitem__)
        return best if 2 * scores[best] >= len(cohort) else None
    return None


def _rows_for(cohort: Cohort, path: Path) -> int:
    from ..tables.pairing import AmbiguousColumn, paired

    try:
        pairing = paired(path, cohort.names, cohort.persons)
    except AmbiguousColumn:
        return len(cohort) // 2 + 1
    except InputError:
        return 0
    return 0 if "scan" in pairing.table else len(cohort) - len(pairing.unmatched_subjects)
