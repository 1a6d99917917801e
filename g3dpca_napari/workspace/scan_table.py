"""The table of scans, as the user corrects it."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..export.scan_table import save_scan_table
from ..scans import table_of
from .jobs import in_one_step
from .sources import Request
from .tool import Tool

if TYPE_CHECKING:
    import pandas as pd

    from .workspace import Workspace

BY_THE_USER = "left out by you"


class ScanTable(Tool):
    """It is of the latest search, even if loading that was cancelled or failed."""

    topic = "scan table"
    depends_on = frozenset()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._follow(frozenset({"request", "loaded"}))
        workspace.changed.connect(self._follow, priority=1)

    def forget(self) -> None:
        self.request: Request | None = None
        self.corrected: pd.DataFrame | None = None

    @property
    def table(self) -> pd.DataFrame | None:
        if self.corrected is not None or self.request is None or self.request.listing is None:
            return self.corrected
        listing, loaded = self.request.listing, self.workspace.state.loaded
        table = table_of(listing)
        if loaded and loaded.request.listing is listing:  # voxels may have joined people since
            persons = {each.name: each.person for each in loaded.cohort.records if each.available}
            chosen = listing.chosen(loaded.request.options.kind)
            for place, row in enumerate(listing.rows):
                if row in chosen and chosen[row].name in persons:
                    table.loc[place, "person"] = persons[chosen[row].name]
        return table

    def correct(self, rows: list[int], column: str, text: str) -> None:
        if (table := self.table) is not None:
            self.corrected = table.copy()
            self.corrected.loc[rows, column] = text.strip()
            self.announce()

    def tick(self, row: int, used: bool) -> None:
        self.correct([row], "skipped", "" if used else BY_THE_USER)

    def load(self) -> None:
        if self.request and (table := self.table) is not None:
            self.workspace.load_corrected(self.request, table)

    def save(self, path: Path) -> None:
        if (table := self.table) is not None:
            self.workspace.save(path, in_one_step(lambda: save_scan_table(table, path), "Saving"))

    def _follow(self, topics: frozenset[str]) -> None:
        state = self.workspace.state
        request = state.request
        if not (topics & {"request", "loaded"} and request and request.listing):
            return
        is_fallback = state.loaded and request is state.loaded.request and "loaded" not in topics
        if not is_fallback:
            if self.request is None or self.request.source is not request.source:
                self.corrected = None
            self.request = request
            self.announce()
