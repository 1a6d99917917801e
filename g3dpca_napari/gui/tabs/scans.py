"""The Scans tab."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDoubleSpinBox
from superqt import QRangeSlider

from ...export.scan_table import COLUMNS, FOUND, found_rows, scan_rows
from ...scans import AVERAGE, Listing, clear_cache
from ...wording import memory, times
from ...workspace.inspection import Inspection
from ...workspace.jobs import in_one_step
from ...workspace.scan_table import ScanTable
from ...workspace.sources import Sample
from ...workspace.state import AXIS_NAMES
from .. import dialogs
from ..canvas.painting import painted_masks
from ..pages import Pages
from ..panel import Panel
from ..scan_table import open_scan_table
from ..table import Table
from ..widgets import STRETCH, Choice, button, column, enable, label, reveal, row, tip
from .people import PeoplePage

OVERLAYS = ("Checkerboard", "Outline")
EMPTY = "Once a folder is loaded, every scan in it is listed here."


class ScansTab(Panel):
    """Which scans were found, and how they were prepared."""

    title = "Scans"
    topics = frozenset(
        {"loaded", "request", "opened", "scene", Inspection.topic, *PeoplePage.topics}
    )

    def build(self) -> Any:
        self.inspection = self.workspace.tool(Inspection)
        self.people = PeoplePage(self.attachment)
        self.workspace.tool(ScanTable)  # which from now on follows the searches
        self.pages = Pages(
            {
                "List": ("Every scan found, with its match and status.", self._list()),
                "People": ("Pair the scans with a table about the people.", self.people.body),
                "Grid": ("What was done to the scans, and the size of a voxel.", self._grid()),
                "Region": ("Model one organ only.", self._region()),
            },
            lambda: self.refresh(self.topics),
        )
        self.correct = button(
            "Correct…",
            "Open the table of scans, to correct kinds and people, and to save it.",
            lambda: open_scan_table(self.attachment),
        )
        self.pages.bar.append(self.correct)
        self.sheet = button(
            "See all",
            "Every scan under the template's outline, the poorest match first.",
            self.inspection.show_sheet,
        )
        self.pages.bar.append(self.sheet)
        return self.pages.body

    def _list(self) -> Any:
        self.table = Table(
            "Tick a scan to include it. Click one to see it over the template.",
            chosen=lambda place: self._if_available(place, self.inspection.show_scan),
            ticked=lambda place, on: self._if_available(place, self.workspace.tick, on),
        )
        self.overlay = Choice(
            "How to show a scan over the template.",
            lambda text: self.inspection.show_scan(outline=text == OVERLAYS[1]),
            OVERLAYS,
        )
        self.make_template = button(
            "Make it the template",
            "Register all scans to the one on the canvas instead.",
            lambda: self.workspace.reload(template=self.inspection.name, region=None),
        )
        self.better = button(
            "Use a better template",
            "The template is unlike the other scans. Register to a typical one instead.",
            lambda: self.workspace.reload(template=self._better_template, region=None),
        )
        self.average = button(
            "Use the average",
            "Register all scans to their own average again.",
            lambda: self.workspace.reload(template=None, region=None),
        )
        self.again = button(
            "Prepare again without them",
            "The scans that you ticked out still shape the template, the grid and the fill.",
            self.workspace.reload,
        )
        self.advice = label(EMPTY, wrap=True)
        self.actions = row(self.overlay, self.make_template, self.average)
        return column(
            self.advice, self.better, self.table, self.again, self.actions, grow=self.table
        )

    def _grid(self) -> Any:
        self.notes, self.estimate = label(wrap=True), label(wrap=True)
        self.spacing = _millimetres("Resample to cubic voxels of this size.", "as the template")
        self.spacing.valueChanged.connect(lambda _: self._estimate())
        self.voxel_size = [_millimetres("A voxel's size in files that state none.") for _ in "xyz"]
        self.unstated = row(label("In the files"), *self.voxel_size)
        self.reload = button("Load", "Load the scans again on this grid.", self._reload)
        clear = button(
            "Clear the cache",
            "Prepared scans are kept on this computer so that they open quickly. Delete them.",
            self._clear_cache,
        )
        return column(
            row(label("Voxel size"), self.spacing, self.reload, grow=self.spacing),
            self.unstated,
            self.estimate,
            self.notes,
            STRETCH,
            clear,
        )

    def _region(self) -> Any:
        reload = self.workspace.reload
        self.ranges = [QRangeSlider(Qt.Orientation.Horizontal) for _ in AXIS_NAMES]
        names, self.extents = [label(name) for name in AXIS_NAMES], [label() for _ in AXIS_NAMES]
        for control, name in zip(self.ranges, names, strict=True):
            name.native.setMinimumWidth(70)
            control.setToolTip(tip(f"The box's {name.value.lower()} extent."))
            control.valueChanged.connect(self._move_box)
        self.draw = button("Draw a box", "Drag a box on the template.", self.inspection.draw_box)
        self.mask = button(
            "Mask…", "Choose one mask, named after the scan that it lies on.", self._mask
        )
        self.masks = button(
            "Masks…", "Choose a folder of the subjects' own masks or labels.", self._masks
        )
        self.painted = button(
            "Use what I painted",
            "Add a Labels layer, paint the organ on one or more subjects, and then press this.",
            self._painted,
        )
        self.whole = button("Whole scan", "Model everything again.", lambda: reload(region=None))
        self.use = button(
            "Use this box", "Align on the box and cut to it.", self.inspection.use_box
        )
        self.box = column(
            *(
                row(*parts, grow=parts[1])
                for parts in zip(names, self.ranges, self.extents, strict=True)
            ),
            self.use,
        )
        self.region_advice = label(
            "To model one organ, draw a box, give masks or paint it. Scans are then aligned on "
            "it, the grid is cut to it, and all outside a mask is background.",
            wrap=True,
        )
        return column(
            row(self.draw, self.mask, self.masks),
            row(self.painted, self.whole),
            self.region_advice,
            self.box,
            STRETCH,
        )

    def refresh(self, topics: frozenset[str]) -> None:
        state, cohort, inspection = self.state, self.state.cohort, self.inspection
        request, own = state.request, state.loaded and not state.opened
        if self._found:
            self.table.fill(FOUND, found_rows(self._found))
        else:
            records = cohort.records if cohort else ()
            ticks = [each.included if each.available or each.excluded else None for each in records]
            self.table.fill(COLUMNS, scan_rows(cohort) if cohort else [], ticks)
        self.people.refresh(topics)
        enable(self.correct, request and request.listing)
        enable(self.sheet, cohort)
        reveal(self.again, state.loaded and state.loaded.is_stale and not self._found)
        reveal(self.average, own and cohort and cohort.template != AVERAGE)
        self.advice.value = self._advice()
        reveal(self.advice, self.advice.value)
        reveal(self.better, self._better_template and own)
        reveal(self.actions, inspection.inspecting)
        enable(self.make_template, own and cohort and inspection.name != cohort.template)

        source = request.source if request else None
        credit = [source.credit] if isinstance(source, Sample) else []
        self.notes.value = " ".join([*cohort.notes, *credit]) if cohort else EMPTY
        reveal(self.unstated, cohort and not cohort.oriented)
        enable(self.reload, request and not state.opened)
        if request and "request" in topics:
            self.spacing.setValue(_three(request.options.spacing, 0)[0])
            for box, mm in zip(self.voxel_size, _three(request.options.voxel_size, 1), strict=True):
                box.setValue(mm)
        self._estimate()

        enable(self.draw, own)
        enable(self.mask, own)
        enable(self.masks, own)
        enable(self.painted, own)
        enable(self.whole, own and request and request.options.region is not None)
        reveal(self.box, inspection.drawing)
        reveal(self.region_advice, not inspection.drawing)
        if inspection.box and state.shape:
            for control, extent, sides, length in zip(
                self.ranges, self.extents, inspection.box, state.shape, strict=True
            ):
                extent.value = "{} to {}".format(*sides)
                extent.native.setMinimumWidth(70)
                control.blockSignals(True)
                control.setRange(0, length - 1)
                control.setValue(sides)
                control.blockSignals(False)

    @property
    def _found(self) -> Listing | None:
        """What a search has found, until those scans are loaded."""
        request, loaded = self.state.request, self.state.loaded
        is_loaded = loaded and request and request.source is loaded.request.source
        return request.listing if request and not is_loaded else None

    def _advice(self) -> str:
        if self._found:
            return ""
        if (cohort := self.state.cohort) is None:
            return EMPTY
        _, _, on_the_grid, *_ = cohort.notes
        odd = f"{cohort.template} is unlike the other scans." if cohort.better_template else ""
        return f"{on_the_grid if cohort.cut else ''} {odd}".strip()

    @property
    def _better_template(self) -> str | None:
        return self.state.cohort.better_template if self.state.cohort else None

    def _if_available(self, place: int, action: Any, *arguments: Any) -> None:
        if (cohort := self.state.cohort) is not None and not self._found:
            record = cohort.records[place]
            if record.available or (record.excluded and arguments):
                action(record.name, *arguments)
            else:
                self.workspace.update(notice=f"{record.name}: {record.status}", error="")

    def _estimate(self) -> None:
        estimate = self.inspection.grid_estimate(self.spacing.value() or None)
        reveal(self.estimate, estimate)
        if estimate:
            self.estimate.value = (
                f"That is {times(estimate[0])} voxels, {memory(estimate[1])} in all."
            )

    def _reload(self) -> None:
        sizes = tuple(box.value() for box in self.voxel_size)
        self.workspace.reload(
            spacing=self.spacing.value() or None, voxel_size=None if sizes == (1, 1, 1) else sizes
        )

    def _move_box(self) -> None:
        self.inspection.draw_box(tuple(tuple(control.value()) for control in self.ranges))

    def _mask(self) -> None:
        if path := dialogs.file(self.body.native, "Choose a mask", ""):
            self.inspection.use_mask(path)

    def _painted(self) -> None:
        if space := self.workspace.space:
            layers = self.attachment.canvas.users_layers()
            self.inspection.use_painting(painted_masks(layers, space, self.state.subject))

    def _masks(self) -> None:
        if folder := dialogs.folder(self.body.native, "Choose a folder of the subjects' masks"):
            self.workspace.reload(region=folder)

    def _clear_cache(self) -> None:
        def clear() -> str:
            return f"Cleared {memory(clear_cache())} of prepared scans."

        workspace = self.workspace
        steps = in_one_step(clear, "Clearing the cache")
        workspace.jobs.start("cache", steps, lambda text: workspace.update(notice=text, error=""))


def _three(lengths: Any, default: float) -> tuple[float, ...]:
    return lengths or (default,) * 3


def _millimetres(tooltip: str, zero: str = "") -> QDoubleSpinBox:
    box = QDoubleSpinBox(
        suffix=" mm", decimals=3, maximum=50, singleStep=0.5, specialValueText=zero
    )
    box.setMinimum(0 if zero else 0.001)
    box.setValue(0 if zero else 1)
    box.setToolTip(tip(tooltip))
    box.setStyleSheet("min-width: 40px")
    return box
