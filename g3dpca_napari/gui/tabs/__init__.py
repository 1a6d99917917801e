"""The secondary tools. A new tab is one `Panel` in one file, listed here."""

from .compare import CompareTab
from .explore import ExploreTab
from .learn import LearnTab
from .model import ModelTab
from .scans import ScansTab

TABS = (ScansTab, CompareTab, LearnTab, ExploreTab, ModelTab)
