"""The Explore tab's page for what warping did."""

from functools import partial
from typing import Any

from ...workspace.warping import Warping
from ..panel import Panel
from ..widgets import STRETCH, checkbox, column, enable, label, put, row, toggle

ABOUT = "Warping takes each subject's shape out of its scan, and keeps it as a displacement."
UNWARPED = "Choose “Position: warped” in step 1 to model shape as well as appearance."


class ShapePage(Panel):
    topics = frozenset({"loaded", "scene", "volume_change"})

    def build(self) -> Any:
        self.warping = self.workspace.tool(Warping)
        self.switch = {
            before: toggle(
                f"{word} warping",
                "Show the subject beside the template and its volume change.",
                partial(self.warping.show_subject, before),
            )
            for before, word in ((True, "Before"), (False, "After"))
        }
        self.panel = checkbox(
            "Volume change as a panel of the comparison",
            "The logarithm of the subject's volume over the template's, at each place.",
            lambda on: self.workspace.show(volume_change=on),
        )
        self.about, self.controls = label(wrap=True), column(row(*self.switch.values()), self.panel)
        return column(self.controls, self.about, STRETCH)

    def refresh(self, topics: frozenset[str]) -> None:
        warped = self.state.cohort and self.state.cohort.deformable
        enable(self.controls, warped)
        self.about.value = ABOUT if warped else UNWARPED
        put(self.panel, self.state.volume_change)
        for before, each in self.switch.items():
            each.native.setChecked(self.warping.showing and self.warping.before == before)
