"""The secondary tools. A new tab is one `Panel` in one file, listed here."""

from .experiment import ExperimentTab
from .explore import ExploreTab
from .learn import LearnTab
from .model import ModelTab
from .scans import ScansTab
from .statistics import StatisticsTab

TABS = (ScansTab, ExperimentTab, LearnTab, ExploreTab, StatisticsTab, ModelTab)
