"""The Scans tab's page for a table about the people."""

from typing import Any

from ...workspace.groups import Groups
from .. import dialogs
from ..panel import Panel
from ..table import Table
from ..widgets import Choice, button, column, enable, label, reveal, row

TABLES = "Tables (*.tsv *.csv *.xlsx *.xls *.txt)"
ABSENT = "Open a table with a row for each person, such as participants.tsv."
WHERE = "A table is opened under Scans, People."
CHOOSE = "More than one column could name the subjects. Choose which does."


class TablePrompt(Panel):
    """What a page that needs a table shows while there is none."""

    def build(self) -> Any:
        self.groups = groups = self.workspace.tool(Groups)
        self.open = button("Open a table…", "A CSV, TSV or Excel file.", self._open)
        self.offer = button(
            "Use it",
            "This table lies beside the scans.",
            lambda: groups.open(groups.offered) if groups.offered else None,
        )
        self.id_column = Choice(
            "The column that names the subjects.",
            lambda text: groups.open(groups.path, text) if groups.path else None,
        )
        self.id_column.setPlaceholderText("Choose a column")
        self.advice = label(wrap=True)
        return column(row(self.offer, self.open, self.id_column), self.advice)

    def refresh(self, topics: frozenset[str]) -> None:
        reveal(self.body, not self.groups.columns)
        self.show_choices()

    def show_choices(self) -> None:
        groups = self.groups
        enable(self.open, self.state.cohort)
        reveal(self.offer, groups.offered and groups.offered != groups.path)
        if groups.offered:
            self.offer.text = f"Use {groups.offered.name.replace('&', '&&')}"
        columns = groups.id_columns
        reveal(self.id_column, columns)
        self.id_column.offer_text(columns, groups.id_column or "", -1)
        has_table = groups.pairing or groups.table is not None
        self.advice.value = groups.mismatch if has_table else CHOOSE if columns else ABSENT
        reveal(self.advice, self.advice.value)

    def _open(self) -> None:
        if path := dialogs.file(self.body.native, "Open a table", TABLES):
            self.groups.open(path)


class PeoplePage(TablePrompt):
    topics = frozenset({"loaded", Groups.topic})

    def build(self) -> Any:
        self.table = Table("Each subject, and the row that it was paired with.")
        return column(super().build(), self.table, grow=self.table)

    def refresh(self, topics: frozenset[str]) -> None:
        self.show_choices()
        cohort, pairing = self.state.cohort, self.groups.pairing
        table = pairing.table if pairing else self.groups.table
        if cohort is None or table is None:
            self.table.fill((), [])
            return
        cells = table.map(lambda each: f"{each:g}" if isinstance(each, float) else str(each))
        cells = cells.where(table.notna(), "").to_numpy().tolist()
        rows = [(name, *own) for name, own in zip(cohort.names, cells, strict=True)]
        self.table.fill(("Scan", *map(str, table.columns)), rows)
