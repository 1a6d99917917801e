"""Small builders, so that every control has a tooltip and users' text is never taken for markup."""

import html
from collections.abc import Callable, Sequence
from typing import Any

from magicgui.widgets import CheckBox, Container, Label, PushButton, Slider
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QSizePolicy, QSlider, QWidget

STRETCH = None


def tip(text: str) -> str:
    """A tooltip that wraps, and that shows its text as it is."""
    return f"<qt>{html.escape(text)}</qt>"


def native(widget: Any) -> QWidget:
    return getattr(widget, "native", widget)


def enable(widget: Any, enabled: object) -> None:
    native(widget).setEnabled(bool(enabled))


def reveal(widget: Any, visible: object) -> None:
    native(widget).setVisible(bool(visible))


def put(widget: Any, value: Any, **limits: Any) -> None:
    """Show a value from the workspace without reporting it back as the user's."""
    with widget.changed.blocked():
        for name, limit in limits.items():
            if getattr(widget, name) != limit:
                setattr(widget, name, limit)
        if widget.value != value:
            widget.value = value


def label(text: str = "", *, wrap: bool = False, style: str = "", name: str = "") -> Label:
    widget = Label(value=text, name=name)
    widget.native.setTextFormat(Qt.TextFormat.PlainText)
    widget.native.setStyleSheet(style)
    if wrap:
        widget.native.setWordWrap(True)
        widget.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def line(style: str = "", name: str = "") -> Label:
    """One line that takes the room there is, so a changing text never moves the layout."""
    widget = label(" ", style=style, name=name)
    widget.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return widget


def heading(text: str) -> Label:
    return label(text, style="font-weight: bold")


def button(text: str, tooltip: str, action: Callable[[], object], name: str = "") -> PushButton:
    widget = PushButton(text=text, tooltip=tip(tooltip), name=name)
    widget.changed.connect(lambda: action())
    return widget


def toggle(text: str, tooltip: str, action: Callable[[], object]) -> PushButton:
    """A button that stays down while its panel says so."""
    widget = button(text, tooltip, action)
    widget.native.setCheckable(True)
    return widget


def checkbox(text: str, tooltip: str, action: Callable[[bool], object]) -> CheckBox:
    widget = CheckBox(text=text, tooltip=tip(tooltip))
    widget.changed.connect(action)
    return widget


def slider(tooltip: str, action: Callable[[], object], kind: type = Slider, **options: Any) -> Any:
    widget = kind(**options)
    widget.changed.connect(lambda: action())
    for part in (
        *widget.native.findChildren(QSlider),
        *widget.native.findChildren(QAbstractSpinBox),
    ):
        part.setToolTip(tip(tooltip))
    widget.native.findChild(QAbstractSpinBox).setKeyboardTracking(False)
    return widget


class Choice(QComboBox):
    """A list of texts. Unlike magicgui's, napari does not reset it whenever layers change."""

    def __init__(
        self, tooltip: str, action: Callable[[str], object], items: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self.setToolTip(tip(tooltip))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(4)
        self.addItems(items)
        self.textActivated.connect(action)

    def offer(self, items: Sequence[str], current: int) -> None:
        if [self.itemText(n) for n in range(self.count())] != list(items):
            self.clear()
            self.addItems(items)
        self.setCurrentIndex(current)

    def offer_text(self, items: Sequence[str], current: str, otherwise: int = 0) -> None:
        self.offer(items, items.index(current) if current in items else otherwise)


def _box(direction: str, parts: Sequence[Any], grow: Any, spacing: int) -> Container:
    """magicgui widgets stay reachable by name; Qt's own and stretches go between them."""
    widgets = [part for part in parts if hasattr(part, "native")]
    container = Container(widgets=widgets, layout=direction, labels=False)
    layout = container.native.layout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for place, part in enumerate(parts):
        if part is STRETCH:
            layout.insertStretch(place, 1)
        elif not hasattr(part, "native"):
            layout.insertWidget(place, part)
    if grow is not None:
        layout.setStretchFactor(native(grow), 1)
    return container


def row(*parts: Any, grow: Any = None) -> Container:
    return _box("horizontal", parts, grow, 4)


def column(*parts: Any, grow: Any = None, spacing: int = 4) -> Container:
    return _box("vertical", parts, grow, spacing)
