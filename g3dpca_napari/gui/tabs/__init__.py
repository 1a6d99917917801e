"""The secondary tools. A new tab is one `Panel` in one file, listed here."""

from .experiment import ExperimentTab
from .explore import ExploreTab
from .learn import LearnTab
from .model import ModelTab
from .scans import ScansTab

TABS = (ScansTab, ExperimentTab, LearnTab, ExploreTab, ModelTab)
