"""The Statistics tab."""

from typing import Any

from ..pages import Pages
from ..panel import Panel
from .effect import EffectPage
from .prediction import PredictionPage
from .unusual import UnusualPage

PAGES: dict[str, tuple[str, type[Panel]]] = {
    "Effect": ("What changes with a column, such as age or diagnosis?", EffectPage),
    "Prediction": ("Can the coefficients predict a column?", PredictionPage),
    "Unusual": ("Is a scan unlike the training scans, and where?", UnusualPage),
}


class StatisticsTab(Panel):
    """What changes with a column, whether it can be predicted, and which scans are unusual."""

    title = "Statistics"
    topics = frozenset().union(*(page.topics for _, page in PAGES.values()))

    def build(self) -> Any:
        self.parts: dict[str, Any] = {
            title: page(self.attachment) for title, (_, page) in PAGES.items()
        }
        self.pages = Pages(
            {title: (PAGES[title][0], page.body) for title, page in self.parts.items()},
            lambda: self.refresh(self.topics),
        )
        return self.pages.body

    def refresh(self, topics: frozenset[str]) -> None:
        if topics & (page := self.parts[self.pages.current]).topics:
            page.refresh(topics)
