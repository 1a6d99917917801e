"""The words beside the pictures."""

from dataclasses import dataclass
from math import prod

from ..wording import census, counted, figure, share, times
from .comparison import Comparison
from .sources import Sample
from .state import State

TRAINING_STATUS = {True: "held out", False: "in training set", None: "training set unknown"}


@dataclass(frozen=True)
class Readout:
    headline: str  # its first number is the shown subject's RMSE
    details: str = ""
    caption: str = ""  # where there are no numbers: what is shown, or what to do next


def readout(state: State, comparison: Comparison | None) -> Readout:
    if state.covered:
        return Readout("RMSE –", caption="The canvas is showing your own layers.")
    if state.scene:
        return Readout("RMSE –", caption=state.scene.caption)
    if state.cohort is None:
        waiting = (
            "Choose scans for this model." if state.model else "Once scans are loaded, press Fit."
        )
        return Readout("RMSE –", caption=waiting)
    if comparison is None:
        return Readout("RMSE –", caption="" if state.pending else "Set the ranks and press Fit.")
    rmse = f"{figure(comparison.rmse(state.subject))} {state.cohort.unit}".strip()
    headline = [f"RMSE {rmse}", TRAINING_STATUS[comparison.held_out(state.subject)]]
    slice_rmse = comparison.slice_rmse(state.subject, state.axis, state.index)
    details = [f"this slice {figure(slice_rmse)}"]
    if comparison.fitted.training or not comparison.preview:
        details.append(f"training {figure(comparison.training_rmse)}")
    if comparison.preview:
        headline.append("preview")
    if comparison.fitted.label:
        details.append(comparison.fitted.label)
    if state.cohort.deformable:
        details.append("shape left out")
    return Readout(" · ".join(headline), " · ".join(details))


def baseline_summary(state: State, comparison: Comparison | None) -> str:
    """Both errors with both counts, since either alone would mislead."""
    if comparison is None or (other := comparison.baseline_result(state.subject)) is None:
        return ""
    ours, theirs = figure(comparison.rmse(state.subject)), figure(other.rmse)
    lines = [
        f"G3D-PCA: {ours} with {counted(prod(comparison.ranks), 'coefficient')}",
        f"{other.name}: {theirs} with {counted(other.coefficients, 'coefficient')}",
    ]
    if other.memorised:
        lines.append(f"{other.name} is exact only because it has seen this scan.")
    return "\n".join(lines)


def core_size(state: State) -> str:
    if state.shape is None:
        return ""
    count = prod(state.ranks)
    return f"{counted(count, 'coefficient')} a scan ({share(count, prod(state.shape))})"


def variance_kept(state: State) -> str:
    table = state.fitted.table if state.fitted else None
    return f"Variance kept: {share(table.kept(state.ranks), 1) if table else '–'}"


def cohort_summary(state: State) -> str:
    if state.loaded is None:
        return "Choose a folder of scans, or try the sample."
    cohort, source = state.loaded.cohort, state.loaded.request.source
    noun = source.title if isinstance(source, Sample) else f"{cohort.kind} scan".strip()
    parts = [census(cohort.persons, noun), times(cohort.shape)]
    if others := len(cohort.records) - len(cohort):
        parts.insert(1, f"{others:,} not loaded")
    return ", ".join(parts)
