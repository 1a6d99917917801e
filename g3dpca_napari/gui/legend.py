"""A legend as a line of text, which costs a small plot none of its room."""

import html
from collections.abc import Mapping

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel


class Legend(QLabel):
    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)

    def list(self, colours: Mapping[str, str], *more: str) -> None:
        entries = (
            f'<span style="color: {colour}">●</span>&nbsp;{html.escape(name)}'
            for name, colour in colours.items()
        )
        self.setText("&nbsp; ".join([*entries, *more]))
