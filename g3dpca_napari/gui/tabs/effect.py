"""The Statistics tab's page for what changes with a column."""

from typing import Any

from magicgui.widgets import FloatSlider
from qtpy.QtWidgets import QMenu

from ...wording import group_name
from ...workspace.groups import Groups
from ...workspace.regression import Regression
from .. import dialogs
from ..panel import Panel
from ..table import Table
from ..widgets import STRETCH, Choice, button, column, enable, label, put, reveal, row, slider
from .people import TablePrompt

# Whether each is of volume change, and whether at the ranks.
TESTED = {
    "Appearance, at the ranks": (False, True),
    "Appearance, every voxel": (False, False),
    "Volume change, at the ranks": (True, True),
    "Volume change, every voxel": (True, False),
}
STEPS = 100  # of the slider


class EffectPage(Panel):
    topics = frozenset({"loaded", "slide", Groups.topic, Regression.topic})

    def build(self) -> Any:
        self.groups, self.regression = self.workspace.tool(Groups), self.workspace.tool(Regression)
        self.prompt = TablePrompt(self.attachment)
        self.column = Choice("The measure, or the groups, to test.", self.groups.choose)
        self.adjusting: set[str] = set()
        self.adjust = button(
            "Adjust for", "Columns whose effects are taken out first.", lambda: None
        )
        self.menu = QMenu(self.adjust.native)
        self.menu.triggered.connect(self._tick)
        self.adjust.native.setMenu(self.menu)
        self.pair = [Choice(f"The {which} group.", lambda _: None) for which in ("first", "second")]
        self.choices = row(self.pair[0], label("against"), self.pair[1])
        self.tested = Choice(
            "Low ranks add power as smoothing does, and blur as it does. Choose before you look: "
            "trying several is not corrected for.",
            lambda _: None,
        )
        self.test = button("Test", "Regress every voxel on the column, and permute.", self._test)
        self.save = button("Save…", "The maps as NIfTI, and the clusters as CSV.", self._save)
        self.value = slider(
            "The expected scan at this value of the column.",
            self._slide,
            FloatSlider,
            readout=False,
            max=1,
            step=1 / STEPS,
        )
        self.place = label()
        self.place.native.setFixedWidth(120)
        self.clusters = Table(
            "The voxels that pass, as touching sets. Click one to go to its peak.",
            self.regression.go_to_cluster,
        )
        self.clusters.setMinimumHeight(48)
        self.sliding = row(self.place, self.value, grow=self.value)
        self.question = column(
            row(self.column, self.adjust, grow=self.column),
            self.choices,
            row(self.tested, self.test, self.save, grow=self.tested),
            spacing=2,
        )
        body = column(
            self.prompt.body, self.question, self.sliding, self.clusters, STRETCH, spacing=2
        )
        body.native.layout().setStretchFactor(self.clusters, 100)
        return body

    def refresh(self, topics: frozenset[str]) -> None:
        effect, cohort, groups = self.regression.effect, self.state.cohort, self.groups
        if effect:
            low, high = effect.values.min(), effect.values.max()
            put(self.value, float((self.regression.value - low) / (high - low)))
            self.place.value = f"{effect.question.column}: {self.regression.place}"
        if topics == {"slide"}:
            return
        self.prompt.refresh(topics)
        reveal(self.question, groups.columns)
        reveal(self.sliding, effect)
        reveal(self.clusters, effect and len(effect.clusters))
        enable(self.save, effect)
        self.column.offer_text(groups.columns, groups.column)
        kinds = list(TESTED)[: 4 if cohort and cohort.deformable else 2]
        self.tested.offer_text(kinds, self.tested.currentText())
        if effect and Regression.topic in topics:
            self._show_result(effect)
        self._list_adjustments()
        names = list(self._groups)
        for default, choice in enumerate(self.pair):
            choice.offer_text(names, choice.currentText(), default)
        reveal(self.choices, names)

    def _show_result(self, effect: Any) -> None:
        from ...analysis.clusters import readable_clusters

        self.clusters.fill_from(readable_clusters(effect.clusters))
        self.adjusting = set(effect.question.adjust)
        kind = effect.of_volume_change, bool(effect.question.ranks)
        self.tested.setCurrentIndex(list(TESTED.values()).index(kind))

    @property
    def _groups(self) -> dict[str, Any]:
        """By name, where there are more than two to choose from."""
        if not self.groups.column or (table := self.groups.table) is None:
            return {}
        from ...analysis.people import groups_of

        found = groups_of(table[self.groups.column]) or []
        return {group_name(each): each for each in found} if len(found) > 2 else {}

    @property
    def _adjust(self) -> tuple[str, ...]:
        others = self.adjusting - {self.groups.column}
        return tuple(each for each in self.groups.columns if each in others)

    def _list_adjustments(self) -> None:
        self.menu.clear()
        for name in self.groups.columns:
            if name != self.groups.column:
                action = self.menu.addAction(name.replace("&", "&&"))
                action.setData(name)
                action.setCheckable(True)
                action.setChecked(name in self.adjusting)
        self._name_adjustments()

    def _name_adjustments(self) -> None:
        chosen = self._adjust
        words = chosen[0][:14] if len(chosen) == 1 else f"{len(chosen)} columns"
        self.adjust.text = f"Adjust for {words.replace('&', '&&') if chosen else 'nothing'}  "

    def _tick(self, action: Any) -> None:
        self.adjusting ^= {action.data()}
        self._name_adjustments()

    def _test(self) -> None:
        from ...analysis.effect import Question

        volume_change, at_ranks = TESTED[self.tested.currentText()]
        known = self._groups
        pair = tuple(known[each.currentText()] for each in self.pair) if known else ()
        ranks = self.state.ranks if at_ranks else None
        self.regression.test(Question(self.groups.column, self._adjust, pair, ranks), volume_change)

    def _slide(self) -> None:
        if effect := self.regression.effect:
            low, high = float(effect.values.min()), float(effect.values.max())
            self.regression.slide(low + round(self.value.value, 2) * (high - low))

    def _save(self) -> None:
        folder, overwrite = dialogs.results_folder(self.body.native, "Choose a folder for the maps")
        if folder:
            self.regression.save(folder, overwrite)
