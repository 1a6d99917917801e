"""Saving the model, and applying it to scans."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..model.file import save_model
from ..progress import Steps
from .jobs import in_one_step
from .tool import Tool

if TYPE_CHECKING:
    import pandas as pd


class Outputs(Tool):
    topic = "outputs"
    depends_on = frozenset()

    def forget(self) -> None:
        self.results: pd.DataFrame | None = None
        self.clash = ""  # says which files exist, while the user is asked about replacing them
        self._replace: Callable[[], None] = lambda: None

    def save_model(self, path: Path) -> None:
        if model := self.workspace.state.model:
            steps = in_one_step(lambda: save_model(model, path), "Saving the model")
            self.workspace.save(path, steps, warning=model.privacy_warning)

    def apply(self, source: Any, out: Path, space: str) -> None:
        """Write results for raw scans, or with no source, for the loaded cohort."""
        model, cohort = self.workspace.state.model, self.workspace.state.cohort
        if model is None or (source is None and cohort is None):
            return

        def steps(overwrite: bool) -> Steps["tuple[pd.DataFrame, list[str]] | str"]:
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

        def deliver(result: "tuple[pd.DataFrame, list[str]] | str") -> None:
            if isinstance(result, str):
                self.clash, self._replace = result, lambda: start(overwrite=True)
            else:
                self.results, passed_over = result
                notice = " ".join([_outcome(self.results, out), *passed_over])
                self.workspace.update(notice=notice, error="")
            self.announce()

        start(overwrite=False)

    def answer_clash(self, replace: bool) -> None:
        start = self._replace
        self.forget()
        self.announce()
        if replace:
            start()


def _outcome(results: "pd.DataFrame", out: Path) -> str:
    failed, flagged = (
        int(results[each].fillna("").astype(bool).sum()) for each in ("error", "flag")
    )
    doubts = f" {flagged} flagged, {failed} failed: see the Model tab." if failed or flagged else ""
    written = results["rmse"].count()
    return f"Wrote results for {written} of {len(results)} scans to {out.name}.{doubts}"
