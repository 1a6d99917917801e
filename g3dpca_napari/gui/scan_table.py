"""The table of scans, in a dock of its own: correct it, save it, and load it."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QAbstractItemView

from ..export.scan_table import listing_summary
from ..workspace.scan_table import ScanTable
from . import dialogs
from .attachment import Attachment
from .panel import Panel
from .table import Table
from .widgets import button, column, enable, label, row

TITLE = "G3D-PCA: table of scans"
HEADER = ("Scan", "Kind", "Person", "Skipped", "File")
EDITABLE = {1: "kind", 2: "person"}
ADVICE = "Select cells under Kind or Person and type. Scans of one person are held out together."


class ScanTablePanel(Panel):
    topics = frozenset({ScanTable.topic})

    def build(self) -> Any:
        self.tool = tool = self.workspace.tool(ScanTable)
        self.table = Table(
            "Everything that was found. Tick what should be loaded.",
            ticked=tool.tick,
            edited=lambda rows, place, text: tool.correct(rows, EDITABLE[place], text),
            editable=EDITABLE,
        )
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.setMinimumHeight(190)
        self.table.horizontalHeader().setMinimumSectionSize(90)  # room to type in
        self.summary = label(wrap=True)
        self.load = button("Load as corrected", "Load the scans as this table has them.", tool.load)
        self.save = button("Save…", "Save the table as CSV, which Files… opens again.", self._save)
        return column(
            self.table, row(self.summary, self.load, self.save, grow=self.summary), grow=self.table
        )

    def refresh(self, topics: frozenset[str]) -> None:
        table, request = self.tool.table, self.tool.request
        enable(self.load, self.tool.corrected is not None)
        enable(self.save, table is not None)
        if table is not None and request and request.listing:
            files = table["scan"].map(lambda each: each if isinstance(each, str) else "")
            cells = table[["name", "kind", "person", "skipped"]].assign(file=_shortened(files))
            self.table.fill(HEADER, cells.to_numpy().tolist(), (table["skipped"] == "").tolist())
            self.summary.value = f"{listing_summary(request.listing)} {ADVICE}"

    def _save(self) -> None:
        if path := dialogs.destination(self.body.native, "Save the table of scans", "scans.csv"):
            self.tool.save(path)


def _shortened(files: Collection[str]) -> list[str]:
    """Without the folder that all share, which would fill the column."""
    from ..scans import shared_folder

    shared = shared_folder(Path(each).parent for each in files if each)
    return [each and str(Path(*Path(each).parts[len(shared) :])) for each in files]


def open_scan_table(attachment: Attachment) -> ScanTablePanel:
    return attachment.tool_dock(ScanTablePanel, TITLE)
