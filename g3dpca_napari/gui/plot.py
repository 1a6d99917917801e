"""A still pyqtgraph plot in napari's colours."""

from collections.abc import Callable
from typing import Any

import pyqtgraph as pg
from napari.utils.theme import get_theme
from qtpy.QtCore import QSize

from .widgets import tip


class Plot(pg.PlotWidget):
    def __init__(self, viewer: Any, tooltip: str, height: int = 110) -> None:
        super().__init__(background=None, enableMenu=False)
        self._viewer = viewer
        self.setToolTip(tip(tooltip))
        self.setMinimumHeight(height)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setStyleSheet("background: transparent")
        font = self.font()
        font.setPointSize(8)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickFont=font, maxTickLevel=1, maxTextLevel=1)
        self.follow_theme()

    def sizeHint(self) -> QSize:
        return QSize(200, self.minimumHeight())

    @property
    def ink(self) -> str:
        return str(get_theme(self._viewer.theme).text.as_hex())

    def follow_theme(self) -> None:
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(self.ink)
            self.getAxis(side).setTextPen(self.ink)

    def name_axes(self, bottom: str, left: str) -> None:
        for side, text in (("bottom", bottom), ("left", left)):
            self.setLabel(side, text, color=self.ink, **{"font-size": "8pt"})

    def subjects(self, chosen: Callable[[int], object], cohort: Callable[[], Any]) -> Any:
        """Dots whose data are subjects, which are named on hover and chosen by a click."""
        dots = pg.ScatterPlotItem(hoverable=True, tip=lambda data, **_: tip(cohort().names[data]))
        dots.sigClicked.connect(lambda _, points, *__: chosen(int(points[0].data())))
        self.addItem(dots)
        return dots

    def curve(self, x: Any, y: Any, colour: str, symbol: str | None = "o", **options: Any) -> Any:
        options.setdefault("pen", pg.mkPen(colour, width=1.5))
        marks = {"symbol": symbol, "symbolSize": 6, "symbolBrush": colour, "symbolPen": None}
        return self.plot(x, y, antialias=True, **(marks if symbol else {}), **options)
