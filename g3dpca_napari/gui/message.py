"""Errors and confirmations, in the dock and in plain words."""

from typing import Any

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QPlainTextEdit

from ..export.palette import DISTINCT
from .panel import Panel
from .widgets import button, reveal, row

LINE_WIDTH = 310  # in a dock at its narrowest
MOST_LINES = 4  # a longer message scrolls
NOTICE_MS, LETTER_MS = 5000, 80  # time to read it. An error stays.


class Message(Panel):
    topics = frozenset({"error", "notice"})

    def build(self) -> Any:
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.text.setToolTip("What happened. You can select and copy this text.")
        dismiss = button(
            "×", "Dismiss this message.", lambda: self.workspace.update(error="", notice="")
        )
        dismiss.native.setFixedWidth(22)
        self.expiry = QTimer(self.text, singleShot=True)
        self.expiry.timeout.connect(self._expire)
        return row(self.text, dismiss, grow=self.text)

    def refresh(self, topics: frozenset[str]) -> None:
        error, notice = self.state.error, self.state.notice
        colour, metrics = DISTINCT[4 if error else 0], self.text.fontMetrics()
        wrapped = metrics.boundingRect(
            0, 0, LINE_WIDTH, 0, Qt.TextFlag.TextWordWrap, error or notice
        )
        lines = min(MOST_LINES, round(wrapped.height() / metrics.lineSpacing()))
        self.text.setPlainText(error or notice)
        self.text.setStyleSheet(f"QPlainTextEdit {{ border-left: 4px solid {colour}; padding: 0 }}")
        self.text.setFixedHeight(lines * metrics.lineSpacing() + 14)
        reveal(self.body, error or notice)
        self.expiry.start(NOTICE_MS + LETTER_MS * len(notice)) if notice else self.expiry.stop()

    def _expire(self) -> None:
        if self.text.underMouse():
            self.expiry.start(NOTICE_MS)
        else:
            self.workspace.update(notice="")
