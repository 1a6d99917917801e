"""Step 1: choose scans."""

from typing import Any

from ...wording import memory, times
from ...workspace.inspection import Inspection
from ...workspace.readout import cohort_summary
from ...workspace.resume import open_source
from ...workspace.sources import synthetic_sample
from ...workspace.workspace import FIT, LOAD
from .. import dialogs
from ..layers import scans_in
from ..panel import Panel
from ..widgets import (
    STRETCH,
    Choice,
    button,
    column,
    enable,
    heading,
    line,
    reveal,
    row,
    tip,
)

POSITIONS = ("Position: registered", "Position: as stored", "Position: warped")
SCALED = "Intensity: scaled"


class ScansStep(Panel):
    topics = frozenset({"loaded", "request", "opened", "jobs"})

    def build(self) -> Any:
        reload = self.workspace.reload
        self.summary = line()
        self.kind = Choice(
            "This folder holds several kinds of scan. Choose one.", self._choose_kind
        )
        self.index = Choice(
            "Each file holds several volumes. Choose which to use.",
            lambda _: reload(index=self.index.currentIndex()),
        )
        self.aligned = Choice(
            "Registered scans were moved, turned and sized to match the template. "
            "Warped ones were then bent to it as well, for sharp pictures and statistics. "
            "Others lie where their files put them.",
            self._choose_position,
        )
        self.scaled = Choice(
            "Scaled scans were each divided by their own bright level. "
            "Others keep their files' numbers.",
            self._choose_intensity,
        )
        self.sample = button(
            "Sample",
            "Open 18 synthetic heads. The last has a tumour and is held out.",
            lambda: self.workspace.load(synthetic_sample()),
        )
        self.layers = button(
            "Layers", "Use the image layers that are open in napari.", self._layers
        )
        self.choices = row(self.kind, self.index)
        return column(
            row(
                heading("1  Scans"),
                STRETCH,
                button("Folder…", "Open every scan in a folder and its subfolders.", self._folder),
                button("Files…", "Open chosen scan files, or a table of scans.", self._files),
                self.layers,
                self.sample,
            ),
            self.summary,
            self.choices,
            row(self.aligned, self.scaled),
            spacing=2,
        )

    def refresh(self, topics: frozenset[str]) -> None:
        state, cohort = self.state, self.state.cohort
        jobs = self.workspace.jobs
        loading = jobs.busy(LOAD) or (jobs.busy(FIT) and not state.loaded)
        self.summary.value = self._loading() if loading else cohort_summary(state)
        self.summary.tooltip = tip(
            " ".join([f"{self.summary.value}.", *(cohort.notes if cohort else ())])
        )
        for box in (self.aligned, self.scaled):
            enable(box, cohort and not state.opened and not loading)
        if not loading or not self.aligned.count():
            unit = cohort.unit if cohort and not cohort.scaled else ""
            self.aligned.offer(POSITIONS, self._position)
            intensities = [SCALED, f"Intensity: {unit or 'as stored'}"]
            self.scaled.offer(intensities, int(bool(cohort and not cohort.scaled)))
        kinds, request = self._kinds, state.request
        volumes = request.volumes_each if request else 1
        if request and len(kinds) > 1:
            chosen = list(kinds).index(kind) if (kind := request.options.kind) in kinds else -1
            self.kind.offer([f"{name or 'other'} ({n})" for name, n in kinds.items()], chosen)
        if request and volumes > 1:
            self.index.offer([f"volume {n}" for n in range(volumes)], request.options.index or 0)
        reveal(self.kind, len(kinds) > 1)
        reveal(self.index, volumes > 1)
        reveal(self.choices, len(kinds) > 1 or volumes > 1)

    def _loading(self) -> str:
        request = self.state.request
        spacing = request.options.spacing if request else None
        estimate = self.workspace.tool(Inspection).grid_estimate(spacing)
        if estimate is None or (request and request.like):
            return "Loading…"
        return f"Loading about {times(estimate[0])} voxels, {memory(estimate[1])} in all…"

    @property
    def _kinds(self) -> dict[str, int]:
        request = self.state.request
        return dict(request.listing.kinds) if request and request.listing else {}

    def _choose_position(self, text: str) -> None:
        if (request := self.state.request) and text != POSITIONS[self._position]:
            registered = "similarity" if request.options.align == "auto" else "auto"
            self.workspace.reload(align=(registered, "none", "deformable")[POSITIONS.index(text)])

    @property
    def _position(self) -> int:
        cohort = self.state.cohort
        return 0 if cohort is None else 2 if cohort.deformable else int(not cohort.aligned)

    def _choose_intensity(self, text: str) -> None:
        if (cohort := self.state.cohort) and cohort.scaled != (text == SCALED):
            self.workspace.reload(normalize="none" if cohort.scaled else "robust")

    def _choose_kind(self, _: str) -> None:
        self.workspace.choose_kind(list(self._kinds)[self.kind.currentIndex()])

    def _folder(self) -> None:
        if folder := dialogs.folder(self.body.native, "Choose a folder of scans"):
            self.workspace.load(folder)

    def _files(self) -> None:
        if files := dialogs.files(self.body.native, "Choose scans"):
            open_source(self.workspace, files)

    def _layers(self) -> None:
        if scans := scans_in(self.attachment.canvas.users_layers()):
            self.workspace.load(scans)
        else:
            self.workspace.update(error="No 3-D image layer is open. Drop scans on napari first.")
