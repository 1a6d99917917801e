"""Looking at a scan over the template, and drawing the region to model on it."""

from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..core.preview import slice_of
from ..export.overlay import outline_colours
from ..progress import Progress, Steps
from ..scans import AVERAGE, Record, Volume
from .scene import View, Voxel
from .tool import Tool

SQUARES = 8
MOST_TILES = 120
DIMMED = 0.3

Box = tuple[tuple[int, int], ...]  # the first and last voxel along each axis


class Inspection(Tool):
    topic = "inspection"
    outline = False  # or else a checkerboard

    def forget(self) -> None:
        self.name: str | None = None
        self.box: Box | None = None

    @property
    def drawing(self) -> bool:
        scene = self.workspace.state.scene
        return self.showing and scene is not None and scene.drag is not None

    @property
    def inspecting(self) -> bool:
        scene = self.workspace.state.scene
        return self.showing and scene is not None and scene.scans is not None

    def show_scan(self, name: str | None = None, outline: bool | None = None) -> None:
        self.name = name or self.name
        self.outline = self.outline if outline is None else outline
        if (cohort := self.workspace.state.cohort) and (chosen := self.name):
            scan = View.of("Scan", lambda _: cohort.prepared(chosen))
            template = View.of("Template", lambda _: cohort.prepared(cohort.template))

            def checkered(*where: int) -> np.ndarray:
                own = scan.slice(*where)
                return np.where(_squares(own.shape), template.slice(*where), own)

            status = next((each.status for each in cohort.records if each.name == chosen), "")
            both = View("Checkerboard", checkered)
            self.show(
                f"{chosen} over the template. {status}".strip(),
                scan,
                replace(scan, name="Outline", outline=template) if self.outline else both,
                template,
                subject=chosen,
                scans=cohort,
                python=f"scan = cohort.prepared({chosen!r})\n"
                "template = cohort.prepared(cohort.template)",
            )
        self.announce()

    def show_sheet(self) -> None:
        """Every scan's current slice under the template's outline, the poorest match first."""
        state, space = self.workspace.state, self.workspace.space
        if (cohort := state.cohort) is None or space is None:
            return
        records = [each for each in cohort.records if each.available]
        shown = sorted(records, key=lambda each: each.match or 0)[:MOST_TILES]

        def plane(name: str) -> np.ndarray:
            return np.array(slice_of(cohort.prepared(name), state.axis, state.index))

        def steps() -> Steps[np.ndarray]:
            from ..export.picture import Frame, Tile, contact_sheet

            edges, tiles = outline_colours(plane(cohort.template)), []
            for done, record in enumerate(shown):
                yield Progress("Drawing every scan", done, len(shown))
                tiles.append(
                    Tile(_title(record), plane(record.name), space.display.scan, over=edges)
                )
            return contact_sheet(
                tiles, Frame(space.spacing, space.oriented, space.anatomy), state.axis
            )

        which = (
            "Every scan"
            if len(shown) == len(records)
            else f"{len(shown)} of {len(records):,} scans"
        )
        caption = f"{which} under the template's outline, the poorest match first. Scroll to zoom."
        self.workspace.jobs.start(
            self.topic, steps(), lambda sheet: self.show(caption, picture=sheet), "Drawing"
        )

    def _heard(self, topics: frozenset[str]) -> None:
        super()._heard(topics)
        if "axis" in topics and self.showing and self.workspace.scene.picture is not None:
            self.show_sheet()

    def draw_box(self, box: Box | None = None) -> None:
        """Show the template with all but the box dimmed. A drag sets two of the box's axes."""
        if (loaded := self.workspace.state.loaded) is None:
            return
        cohort, floor = loaded.cohort, loaded.display.scan[0]
        box = self.box = box or self.box or tuple((n // 4, 3 * n // 4) for n in cohort.shape)

        def one_slice(_: int, axis: int, index: int) -> np.ndarray:
            plane = slice_of(cohort.prepared(cohort.template), axis, index)
            dimmed = floor + DIMMED * (plane - floor)
            if box[axis][0] <= index <= box[axis][1]:
                inside = tuple(slice(a, b + 1) for n, (a, b) in enumerate(box) if n != axis)
                dimmed[inside] = plane[inside]
            return dimmed

        caption = "Drag a box on the template, then set its depth in another plane."
        self.show(caption, View("Region", one_slice), subject=cohort.template, drag=self._dragged)
        self.announce()

    def _dragged(self, start: Voxel, end: Voxel) -> None:
        state = self.workspace.state
        if self.box and state.shape:
            corners = np.clip(np.sort([start, end], axis=0).round(), 0, np.subtract(state.shape, 1))
            box = [(int(first), int(last)) for first, last in corners.T]
            first, last = self.box[state.axis]
            box[state.axis] = min(first, state.index), max(last, state.index)
            self.draw_box(tuple(box))

    def use_box(self) -> None:
        if self.box and (cohort := self.workspace.state.cohort) is not None:
            corners = (cohort.affine[:3] @ [*self.box, (1, 1)]).T
            if self._frame_may_change:
                own = cohort.including([cohort.typical]).placements[0].transform(corners)
                self.workspace.reload(region={cohort.typical: own.round(3).tolist()})
            else:
                self.use_region(corners.round(3).tolist())

    def use_mask(self, path: Path) -> None:
        """It lies on the template; but no file lies on an average, so it is then a subject's."""
        if self._frame_may_change:
            self.workspace.reload(region=[path])
        else:
            self.use_region(path)

    def use_painting(self, masks: dict[int, np.ndarray]) -> None:
        """Masks on the cohort's grid, by subject. Each is tied to its own scan."""
        if (cohort := self.workspace.state.cohort) is None:
            return
        if not masks:
            self.workspace.update(error="Nothing is painted. Add a Labels layer, and paint on it.")
            return
        names, grid = cohort.names, cohort.preparation.grid
        own = {n: cohort.placements[n].transform.moved(grid).affine for n in masks}
        self.workspace.reload(region={names[n]: Volume(masks[n], own[n], names[n]) for n in masks})

    def use_region(self, region: Any) -> None:
        """A region lies on one template, so that is named with it."""
        if loaded := self.workspace.state.loaded:
            chosen = loaded.request.options.template
            self.workspace.reload(
                region=region, template=loaded.cohort.template if chosen is None else chosen
            )

    @property
    def _frame_may_change(self) -> bool:
        """Leaving a scan out can give an average another frame, so a region is tied to a scan."""
        cohort = self.workspace.state.cohort
        return cohort is not None and cohort.template == AVERAGE and cohort.aligned

    def grid_estimate(self, spacing: Any) -> tuple[tuple[int, ...], int] | None:
        """The shape and bytes of the cohort at this spacing, from what is known before loading."""
        state = self.workspace.state
        if state.request is None or state.request.listing is None:
            return None
        listing, kind = state.request.listing, state.request.options.kind
        scans = [scan for scan in listing.scans if kind not in listing.kinds or kind == scan.kind]
        if not scans:
            return None
        loaded = state.loaded if state.loaded and state.loaded.request is state.request else None
        grid = loaded.cohort if loaded else scans[0]
        extent = np.multiply(grid.shape, grid.spacing)
        own = scans[0].spacing if state.request.options.spacing else grid.spacing
        shape = tuple(np.maximum(1, (extent / (spacing or own)).round()).astype(int).tolist())
        return shape, 4 * prod(shape) * len(scans)


def _squares(shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = (np.arange(length) * SQUARES // length for length in shape)
    return (rows[:, None] + columns) % 2 == 1


def _title(record: Record) -> str:
    name = record.name if len(record.name) <= 18 else f"{record.name[:10]}…{record.name[-7:]}"
    return name if record.match is None else f"{name}\nmatch {record.match:.2f}"
