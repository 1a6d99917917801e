"""A viewer's one workspace, with its canvas and its workers. They outlive any dock."""

import atexit
from functools import partial
from typing import Any

from qtpy.QtCore import QCoreApplication, QEvent, QObject, Qt
from qtpy.QtWidgets import QDockWidget, QMainWindow

from ..workspace.jobs import in_one_step
from ..workspace.workspace import Workspace
from .canvas.canvas import Canvas, warm_up
from .jobs import Runner, wait_for_workers

_attachments: dict[int, Attachment] = {}


class Attachment(QObject):
    def __init__(self, viewer: Any) -> None:
        self.window: QMainWindow = viewer.window.main_menu.window()
        super().__init__(self.window)
        self.viewer, self.workspace = viewer, Workspace()
        self.canvas = Canvas(viewer, self.workspace, self.window)
        self._runner = Runner(self.workspace.jobs, self.canvas.drawing, self)
        self.workspace.jobs.start(
            "warm up", in_one_step(warm_up), lambda _: self.canvas.drawing.draw_letters_early()
        )
        self._folded: list[QDockWidget] = []
        self._tool_docks: dict[type, tuple[QDockWidget, Any]] = {}
        self._detach = partial(_detach, id(viewer))
        self.workspace.changed.connect(self._heard)
        self.window.installEventFilter(self)
        self.window.destroyed.connect(self._detach)
        QCoreApplication.instance().aboutToQuit.connect(self._stop_jobs)

    def tool_dock(self, kind: type, title: str) -> Any:
        """Show the one panel of this kind, in a dock of its own below the canvas."""
        if kind not in self._tool_docks:
            panel, areas = kind(self), Qt.DockWidgetArea
            # Under the side docks too, it would push the window off a small screen.
            self.window.setCorner(Qt.Corner.BottomLeftCorner, areas.LeftDockWidgetArea)
            self.window.setCorner(Qt.Corner.BottomRightCorner, areas.RightDockWidgetArea)
            holder = self.viewer.window.add_dock_widget(panel.body, name=title, area="bottom")
            self._tool_docks[kind] = holder, panel
            holder.destroyed.connect(partial(_forget, self._tool_docks, kind))
            panel.refresh(panel.topics)
            height = [self.window.height() // 3]
            holder.show()
            self.window.resizeDocks([holder], height, Qt.Orientation.Vertical)
        holder, panel = self._tool_docks[kind]
        holder.show()
        return panel

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # A close by the user may yet be refused in a dialog; `destroyed` follows if it is not.
        if event.type() == QEvent.Type.Close and not event.spontaneous():
            self._detach()
        return False

    def _stop_jobs(self) -> None:
        self.workspace.jobs.drop()

    def _heard(self, topics: frozenset[str]) -> None:
        for _, panel in list(self._tool_docks.values()):
            if topics & panel.topics:
                panel.refresh(topics)
        if "wide" not in topics:
            return
        wide = self.workspace.state.wide
        if wide:
            self._folded = [
                dock
                for dock in self.window.findChildren(QDockWidget)
                if self.window.dockWidgetArea(dock) == Qt.DockWidgetArea.LeftDockWidgetArea
                and not dock.isHidden()
                and "G3D-PCA" not in dock.windowTitle()
            ]
        for dock in self._folded:
            dock.setVisible(not wide)


def _forget(docks: dict[type, Any], kind: type, *_: object) -> None:
    docks.pop(kind, None)


def attached_to(viewer: Any) -> Attachment:
    viewer = getattr(viewer, "__wrapped__", viewer)  # plugins are handed a proxy
    if id(viewer) not in _attachments:
        _attachments[id(viewer)] = Attachment(viewer)
    return _attachments[id(viewer)]


def _detach(key: int, *_: object) -> None:
    if attachment := _attachments.pop(key, None):
        attachment.workspace.close()


@atexit.register
def _stop_all() -> None:
    """Python must not tear itself down beneath a running worker."""
    for key in list(_attachments):
        _detach(key)
    wait_for_workers()
