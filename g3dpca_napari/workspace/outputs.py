"""Saving the model, and applying it to scans."""

from collections.abc import Callable
from math import sqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.tensor import energy
from ..model.archive import write_archive
from ..model.model import Model
from ..progress import Steps
from ..scans import Listing, LoadOptions, discover, load_steps
from ..wording import figure
from .jobs import in_one_step
from .maps import deviation_view
from .scene import Scene, View
from .tool import Tool

if TYPE_CHECKING:
    import pandas as pd


class Outputs(Tool):
    topic = "outputs"
    depends_on = frozenset()

    def forget(self) -> None:
        self.results: pd.DataFrame | None = None
        self.clash = ""  # says which files exist, while the user is asked about replacing them
        self._applied: tuple[Model, Any] | None = None  # and to what
        self._replace: Callable[[], None] = lambda: None

    def save_model(self, path: Path) -> None:
        if model := self.workspace.state.model:
            steps = in_one_step(lambda: write_archive(model.arrays(), path), "Saving the model")
            self.workspace.save(path, steps, warning=model.privacy_warning)

    def apply(self, source: Any, out: Path, space: str) -> None:
        """Write results for raw scans, or with no source, for the loaded cohort."""
        model, cohort = self.workspace.state.model, self.workspace.state.cohort
        if model is None or (source is None and cohort is None):
            return

        def steps(overwrite: bool) -> Steps[tuple[pd.DataFrame, list[str]] | str]:
            from ..model.apply import apply_steps, export_steps
            from ..model.outputs import OutputExists

            chosen: dict[str, Any] = {"space": space, "overwrite": overwrite}
            try:
                if source is None and cohort is not None:
                    return (yield from export_steps(model, cohort, out, **chosen)), []
                return (yield from apply_steps(model, source, out, **chosen))
            except OutputExists:
                return f"{out.name} already holds results with these names."

        def start(overwrite: bool) -> None:
            self.forget()
            self.workspace.jobs.start(f"apply {out}", steps(overwrite), deliver, "Applying")
            self.announce()

        def deliver(result: tuple[pd.DataFrame, list[str]] | str) -> None:
            if isinstance(result, str):
                self.clash, self._replace = result, lambda: start(overwrite=True)
            else:
                self.results, passed_over = result
                self._applied = model, source
                notice = " ".join([_outcome(self.results, out), *passed_over])
                self.workspace.update(notice=notice, error="")
            self.announce()

        start(overwrite=False)

    def show_result(self, place: int) -> None:
        """Put that scan on the canvas, and leave the loaded ones as they are."""
        state = self.workspace.state
        if self.results is None or self._applied is None:
            return
        (model, source), row = self._applied, self.results.iloc[place]
        name = row["volume"]
        if model is not state.model:
            self.workspace.update(notice="These results are of an earlier model.", error="")
        elif reason := row["error"] or row["skipped"]:
            self.workspace.update(notice=f"{name}: {reason}", error="")
        elif source is not None:
            steps = _scene_steps(model, source, name)
            self.workspace.jobs.start(self.topic, steps, self._show, "Reading the scan")
        elif state.cohort and name in state.cohort.names:
            self.workspace.show(subject=state.cohort.names.index(name), ranks=model.ranks)

    def _show(self, shown: tuple[Scene, dict[str, Any]]) -> None:
        if self._applied and self._applied[0] is self.workspace.state.model:
            self.workspace.show(shown[0], **shown[1])

    def answer_clash(self, replace: bool) -> None:
        start = self._replace
        self.forget()
        self.announce()
        if replace:
            start()


def _scene_steps(model: Model, source: Any, name: str) -> Steps[tuple[Scene, dict[str, Any]]]:
    from ..model.apply import kind_for

    listing = yield from discover(source)
    rows = listing.chosen(kind_for(listing, None, model.reference)).values()
    one = Listing.given([row for row in rows if row.name == name])
    cohort = yield from load_steps(one, LoadOptions(keep_flagged=True), model.reference)
    volume = cohort[0]
    rebuilt = model.reconstruct(volume)
    views = View.of("Original", lambda _: volume), View.of("Reconstruction", lambda _: rebuilt)
    rmse = figure(sqrt(energy(volume - rebuilt) / volume.size))
    python = (
        f"scans = model.prepare({[str(each) for each in cohort.files]}, keep_flagged=True)\n"
        "residual = scans[0] - model.reconstruct(scans[0])"
    )
    words = [f"{name} has an RMSE of {rmse}{', with shape left out' * cohort.deformable}."]
    panels, fields = [*views, views[0].minus(views[1], "Residual")], {}
    if model.norm:
        found = model.deviation(volume, cohort.covered(0))
        panels.append(deviation_view(model.norm, lambda _: found.z, views[0]))
        words.append(str(found))
        python += "\ndeviation = model.deviation(scans[0], scans.covered(0)).z"
        fields["point"] = model.grid.voxel_at(found.position)
    caption = " ".join([*words, cohort.flagged.get(name, "")]).strip()
    return Scene(tuple(panels), caption, subject=name, scans=cohort, python=python), fields


def _outcome(results: pd.DataFrame, out: Path) -> str:
    failed, flagged = (
        int(results[each].fillna("").astype(bool).sum()) for each in ("error", "flag")
    )
    problems = (
        f" {flagged} flagged, {failed} failed: see the Model tab." if failed or flagged else ""
    )
    written = results["rmse"].count()
    return f"Wrote results for {written} of {len(results)} scans to {out.name}.{problems}"
