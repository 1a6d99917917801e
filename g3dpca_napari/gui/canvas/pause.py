"""A short pause in the painting of napari's canvas, which keeps its last picture meanwhile."""

from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtWidgets import QOpenGLWidget

BREAK_MS = 10  # between slow steps on the window's thread, in which it hears the user


class PaintPause(QObject):
    """Half-changed panels are then never painted, and painting the new ones is a step of its own.

    It holds back paint events. Disabling the widget's updates would leave screenshots blank.
    """

    def __init__(self, canvas: QOpenGLWidget) -> None:
        super().__init__(canvas)
        self._canvas, self._has_new_panels = canvas, False
        self._timer = QTimer(self, singleShot=True, interval=BREAK_MS)
        self._timer.timeout.connect(self._end)
        canvas.installEventFilter(self)

    @property
    def active(self) -> bool:
        return self._timer.isActive()

    def start(self, new_panels: bool = False) -> None:
        self._has_new_panels |= new_panels
        self._timer.start()

    def _end(self) -> None:
        if self._has_new_panels and self._canvas.isVisible():
            self._has_new_panels = False
            self._canvas.grabFramebuffer()  # unseen, as their first frame is zoomed far in
        self._canvas.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        return event.type() == QEvent.Type.Paint and self.active
