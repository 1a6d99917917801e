"""A slow change of panels, made a step at a time behind a still of the canvas."""

from collections.abc import Callable

from qtpy.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QLabel, QOpenGLWidget

BREAK_MS = 6  # between slow steps on the window's thread, in which it hears the user

Step = Callable[[], object]


class Transition(QObject):
    """`next_step` is asked again after each break, so it can follow whatever happened in it."""

    def __init__(self, canvas: QOpenGLWidget, next_step: Callable[[], Step | None]) -> None:
        super().__init__(canvas)
        self._canvas, self._ask, self.active = canvas, next_step, False
        self._queued: list[Step] = []
        self._still = QLabel(canvas, alignment=Qt.AlignmentFlag.AlignTop)
        self._still.setStyleSheet("background: black; padding: 0; margin: 0")
        self._still.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self._still.hide()
        self._timer = QTimer(self, singleShot=True, interval=BREAK_MS)
        self._timer.timeout.connect(self._advance)
        self._paint = QTimer(self, singleShot=True, interval=BREAK_MS)
        self._paint.timeout.connect(self._paint_window)
        self._holds_paint = False
        canvas.installEventFilter(self)

    def start(self) -> None:
        """Outside an event loop, as in a script, every step is taken at once."""
        if not self.thread().loopLevel():
            self._timer.stop()
            self.active = True
            while step := self._next_step():
                step()
            self._end()
        elif not self.active:
            self._still.setPixmap(self._canvas.grab() if self._canvas.isVisible() else QPixmap())
            self._still.setGeometry(self._canvas.rect())
            self._still.raise_()
            self._still.show()
            self.active = True
            self._break()

    def then(self, *steps: Step) -> None:
        """Take these before asking for more."""
        self._queued += steps

    def _next_step(self) -> Step | None:
        return self._queued.pop(0) if self._queued else self._ask()

    def draw_unseen(self) -> None:
        if self._canvas.isVisible():
            self._canvas.grabFramebuffer()

    def _advance(self) -> None:
        finished = True  # also after a fault, or the still would stay for good
        try:
            if step := self._next_step():
                step()
                finished = False
        finally:
            self._end() if finished else self._break()

    def _break(self) -> None:
        """Without a GPU, painting the window is slow too, so that waits for its own turn."""
        self._canvas.window().installEventFilter(self)
        self._paint.start()

    def _paint_window(self) -> None:
        window = self._canvas.window()
        window.removeEventFilter(self)
        if self._holds_paint:
            self._holds_paint = False
            QCoreApplication.sendEvent(window, QEvent(QEvent.Type.UpdateRequest))
        if self.active:
            self._timer.start()

    def _end(self) -> None:
        self.active = False
        self._still.hide()
        self._still.clear()
        self._canvas.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is not self._canvas:
            self._holds_paint |= (is_paint := event.type() == QEvent.Type.UpdateRequest)
            return is_paint
        if event.type() == QEvent.Type.Resize:
            self._still.resize(event.size())
        return event.type() == QEvent.Type.Paint and self.active
