"""A tab's few pages, one shown at a time, under a row of buttons."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .widgets import column, reveal, row, toggle


class Pages:
    """`pages` maps each title to its tooltip and its widget."""

    def __init__(self, pages: Mapping[str, tuple[str, Any]], turned: Callable[[], object]) -> None:
        self._pages, self._turned = {title: page for title, (_, page) in pages.items()}, turned
        self.buttons = {
            title: toggle(title, tooltip, partial(self._press, title))
            for title, (tooltip, _) in pages.items()
        }
        self.bar = row(*self.buttons.values())
        self.body = column(self.bar, *self._pages.values())
        for place in range(1, len(pages) + 1):
            self.body.native.layout().setStretch(place, 1)
        self.turn_to(next(iter(pages)))

    def turn_to(self, title: str) -> None:
        self.current = title
        for name, page in sorted(self._pages.items(), key=lambda item: item[0] == title):
            reveal(page, name == title)
            self.buttons[name].native.setChecked(name == title)

    def _press(self, title: str) -> None:
        self.turn_to(title)
        self._turned()
