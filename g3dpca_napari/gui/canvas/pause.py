"""A short pause in the painting of napari's canvas, which keeps its last picture meanwhile."""

from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtWidgets import QWidget

BREAK_MS = 10  # between slow steps on the window's thread, in which it hears the user


class PaintPause(QObject):
    """Half-changed panels are then never painted, and painting the new ones is a step of its own.

    It holds back paint events. Disabling the widget's updates would leave screenshots blank.
    """

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._timer = QTimer(self, singleShot=True, interval=BREAK_MS)
        self._timer.timeout.connect(canvas.update)
        canvas.installEventFilter(self)

    @property
    def active(self) -> bool:
        return self._timer.isActive()

    def start(self) -> None:
        self._timer.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        return event.type() == QEvent.Type.Paint and self.active
