"""The dock: three steps and the tabs. It only assembles panels and passes changes on."""

from functools import partial
from typing import Any

from magicgui.widgets import Container
from qtpy.QtWidgets import QFrame, QScrollArea, QSizePolicy, QTabWidget

from .attachment import attached_to
from .message import Message
from .panel import Panel
from .plot import Plot
from .steps.compare import CompareStep
from .steps.ranks import RanksStep
from .steps.scans import ScansStep
from .tabs import TABS

WIDTH = 384
TABS_HEIGHT = 250  # for which a small window grows, if the screen has the room
ABOVE_TABS = 660  # the steps, a message, and the bars of the window and the desktop


class Dock(Container):
    def __init__(self, napari_viewer: Any) -> None:
        attachment = attached_to(napari_viewer)
        steps = [step(attachment) for step in (ScansStep, RanksStep, CompareStep, Message)]
        super().__init__(widgets=[step.body for step in steps], labels=False)
        self.workspace, self._attachment = attachment.workspace, attachment
        self.panels: dict[type, Any] = {type(step): step for step in steps}
        self.rank_x, self.rank_y, self.rank_z = self.panels[RanksStep].sliders
        self.fit, self.rmse = self.panels[RanksStep].fit, self.panels[CompareStep].rmse
        self.tabs = self._tabs()
        layout = self.native.layout()
        layout.setContentsMargins(6, 8, 6, 2)
        layout.setSpacing(7)
        layout.insertWidget(len(steps) - 1, self.tabs, 1)  # a message comes last, and moves nothing
        self.native.setMinimumWidth(WIDTH)
        self.workspace.changed.connect(self._heard)
        attachment.viewer.events.theme.connect(self._follow_theme)
        self.native.destroyed.connect(partial(_let_go, self.panels))
        self._heard(frozenset({"tab"}).union(*(step.topics for step in steps)))

    def _tabs(self) -> QTabWidget:
        tabs = QTabWidget()
        tabs.tabBar().setStyleSheet("QTabBar::tab { padding: 3px 3px; margin: 0 }")  # so all fit
        tabs.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        room = self._attachment.window.screen().availableGeometry().height() - ABOVE_TABS
        tabs.setMinimumHeight(max(0, min(TABS_HEIGHT, room)))
        for index, tab in enumerate(TABS):
            page = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
            tabs.addTab(page, tab.title)
            tabs.setTabToolTip(index, tab.__doc__)
        tabs.currentChanged.connect(partial(_open_tab, self.workspace))
        return tabs

    def _heard(self, topics: frozenset[str]) -> None:
        current = self.workspace.state.tab
        if self.panels and "tab" in topics:
            self._show_tab([tab.title for tab in TABS].index(current))
        for panel in self.panels.values():
            if panel.title == current and "tab" in topics:
                panel.refresh(panel.topics)
            elif panel.title in ("", current) and topics & panel.topics:
                panel.refresh(topics)

    def _show_tab(self, index: int) -> None:
        """A tab is built when it is first opened, which keeps the start quick."""
        tab, page = TABS[index], self.tabs.widget(index)
        if tab not in self.panels:
            self.panels[tab] = tab(self._attachment)
            page.setWidget(self.panels[tab].body.native)
            page.widget().layout().setContentsMargins(2, 4, 2, 0)
        self.tabs.setCurrentIndex(index)

    def _follow_theme(self) -> None:
        for plot in self.native.findChildren(Plot) if self.panels else ():
            plot.follow_theme()
        self._heard(frozenset({"theme", "tab"}))


def _open_tab(workspace: Any, index: int) -> None:
    workspace.update(tab=TABS[index].title)


def _let_go(panels: dict[type, Panel], *_: object) -> None:
    """Changes keep coming after Qt has destroyed the widgets, and must find no panel to tell."""
    panels.clear()
