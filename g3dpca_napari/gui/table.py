"""A table of text that sorts, with an optional tick a row, and columns that can be edited."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt
from qtpy.QtWidgets import QAbstractItemView, QTableView

from .widgets import tip

Role = Qt.ItemDataRole
Rows = Sequence[Sequence[str]]
GAP = 6  # pixels after a column's longest text
WIDEST_COLUMN = 1200  # a name or a status is whole, and the table scrolls


class _Cells(QAbstractTableModel):
    def __init__(
        self,
        ticked: Callable[[int, bool], object],
        edited: Callable[[QModelIndex, str], object],
        editable: Collection[int],
    ) -> None:
        super().__init__()
        self.header: Sequence[str] = ()
        self.rows: Rows = ()
        self.ticks: Sequence[bool | None] = ()
        self.order: list[int] = []  # the row at each place on screen
        self._sorted_by = -1, False
        self._ticked, self._edited, self._editable = ticked, edited, editable

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        self._sorted_by = column, order == Qt.SortOrder.DescendingOrder
        self.put_in_order()
        self.endResetModel()

    def put_in_order(self) -> None:
        column, descending = self._sorted_by
        self.order = list(range(len(self.rows)))
        if 0 <= column < len(self.header):
            self.order.sort(key=lambda row: _by_value(self.rows[row][column]), reverse=descending)

    def row_of(self, index: QModelIndex) -> int:
        return self.order[index.row()]

    def rowCount(self, parent: Any = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.header)

    def headerData(self, section: int, orientation: Any, role: Any = Role.DisplayRole) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        return self.header[section] if across and role == Role.DisplayRole else None

    def _tick(self, index: QModelIndex) -> bool | None:
        return self.ticks[self.row_of(index)] if self.ticks and index.column() == 0 else None

    def data(self, index: QModelIndex, role: Any = Role.DisplayRole) -> Any:
        text = self.rows[self.row_of(index)][index.column()]
        if role == Role.CheckStateRole and (tick := self._tick(index)) is not None:
            return Qt.CheckState.Checked if tick else Qt.CheckState.Unchecked
        if role == Role.ToolTipRole:
            return tip(text)
        return text if role in (Role.DisplayRole, Role.EditRole) else None

    def flags(self, index: QModelIndex) -> Any:
        flags = super().flags(index)
        if index.column() in self._editable:
            return flags | Qt.ItemFlag.ItemIsEditable
        return flags if self._tick(index) is None else flags | Qt.ItemFlag.ItemIsUserCheckable

    def setData(self, index: QModelIndex, value: Any, role: Any = Role.EditRole) -> bool:
        if index.column() in self._editable:
            self._edited(index, value)
        else:
            self._ticked(self.row_of(index), not self._tick(index))
        return True


def _by_value(text: str) -> list[Any]:
    """Numbers in a text count as numbers: sub-2 before sub-10, and 9e-05 before 0.01."""
    parts = re.split(r"((?:^-)?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?)", text.casefold())
    return [float(part.replace(",", "")) if n % 2 else part for n, part in enumerate(parts)]


class Table(QTableView):
    """`chosen` hears of a row that is clicked or reached by the arrow keys.

    `edited` hears of the selected rows, the column and its new text.
    """

    def __init__(
        self,
        tooltip: str,
        chosen: Callable[[int], object] = lambda _: None,
        ticked: Callable[[int, bool], object] = lambda *_: None,
        edited: Callable[[list[int], int, str], object] = lambda *_: None,
        editable: Collection[int] = (),
    ) -> None:
        super().__init__()
        self._cells, self._ticking = _Cells(self._tick, self._edit, editable), False
        self._chosen, self._ticked, self._edited = chosen, ticked, edited
        self.setModel(self._cells)
        self.setToolTip(tip(tooltip))
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setShowGrid(False)
        self.setStyleSheet("QTableView::indicator:unchecked { border: 1px solid gray }")
        self.setMinimumHeight(72)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.horizontalHeader().setResizeContentsPrecision(50)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.horizontalHeader().sortIndicatorChanged.connect(self._fit_columns)

    def sizeHint(self) -> QSize:
        return QSize(200, self.minimumHeight())

    def fill(self, header: Sequence[str], rows: Rows, ticks: Sequence[bool | None] = ()) -> None:
        cells = self._cells
        if (header, rows, ticks) == (cells.header, cells.rows, cells.ticks):
            return
        if header == cells.header and len(rows) == len(cells.rows):  # keep the selection
            cells.rows, cells.ticks = rows, ticks
            cells.put_in_order()
            self.viewport().update()
        else:
            cells.beginResetModel()
            cells.header, cells.rows, cells.ticks = header, rows, ticks
            cells.put_in_order()
            cells.endResetModel()
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Qt would keep room for the sorting arrow in every column, and not only the sorted one."""
        header = self.horizontalHeader()
        for place in range(header.count()):
            header.setSortIndicatorShown(place == header.sortIndicatorSection())
            width = max(header.sectionSizeHint(place), self.sizeHintForColumn(place))
            self.setColumnWidth(place, min(width + GAP, WIDEST_COLUMN))
        header.setSortIndicatorShown(True)

    def fill_from(self, frame: Any) -> None:
        self.fill(list(frame.columns), frame.to_numpy().tolist())

    def _tick(self, row: int, ticked: bool) -> None:
        self._ticking = True
        self._ticked(row, ticked)

    def _edit(self, index: QModelIndex, text: str) -> None:
        cells = [
            index,
            *(each for each in self.selectedIndexes() if each.column() == index.column()),
        ]
        self._edited(sorted(set(map(self._cells.row_of, cells))), index.column(), text)

    def mouseReleaseEvent(self, event: Any) -> None:
        self._ticking = False
        super().mouseReleaseEvent(event)
        if not self._ticking and (index := self.indexAt(event.pos())).isValid():
            self._chosen(self._cells.row_of(index))

    def keyPressEvent(self, event: Any) -> None:
        before = self.currentIndex().row()
        super().keyPressEvent(event)
        entered = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if (row := self.currentIndex().row()) >= 0 and (entered or row != before):
            self._chosen(self._cells.order[row])
        event.accept()  # or napari would take the key for one of its own shortcuts
