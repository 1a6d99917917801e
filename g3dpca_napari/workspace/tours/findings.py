"""The second tour: from alignment to a finding, on the synthetic heads and their ages."""

import numpy as np

from ...analysis.modes import modes_steps
from ...analysis.morph import in_own_shape
from ...core.ranks import first_ranks
from ...progress import Progress, Steps
from ...samples.synthetic import synthetic_people
from ...scans import Cohort
from ...wording import figure, p_value, share
from ..explore import Explore
from ..models import fitted_steps
from ..regression import Regression, finding_steps
from ..scene import Scene, View
from ..sources import Request, Sample
from ..state import State
from ..warping import Warping
from ..workspace import Workspace
from .course import Course, Material, Stop

STOPS = (
    Stop(
        "Why align?",
        "A voxel must mean the same place in everyone. Before warping, these {count} heads differ "
        "from their mean by {before}, and after it by {after}.",
        "Which mean is sharper, and where?",
        shows="means",
    ),
    Stop(
        "Where the shape went",
        "Warping takes the shape out of each scan, and keeps it as a field. Its volume change "
        "shows where this head is larger or smaller than the template.",
        "Why is an RMSE after warping not comparable with one before?",
        shows="warping",
    ),
    Stop(
        "Modes of variation",
        "The first mode moves shape and intensity together, and has {first_mode} of the variance.",
        "Does a mode have to mean anything?",
        shows="mode",
    ),
    Stop(
        "What changes with age?",
        "Each voxel is regressed on age, and shuffled ages tell what chance gives. "
        "{age_voxels} voxels pass, and the overall {age_p}.",
        "Why correct for the whole map?",
        shows="age",
    ),
    Stop(
        "A coin toss",
        "Two random groups differ too, so a bare difference proves nothing. The same test passes "
        "{coin_voxels} voxels, and the overall {coin_p}.",
        "What would twenty coin tosses find?",
        shows="coin",
    ),
    Stop(
        "What the residual cannot show",
        "The model reconstructs this tumour, so the residual hides it. The deviation from the "
        "other heads reaches {peak}, with {peak_p}.",
        "Does unlike these scans mean diseased?",
    ),
)


def _material(state: State) -> Steps[Material]:
    from ...analysis.effect import Question

    assert state.cohort is not None
    cohort = state.cohort.with_table(synthetic_people())
    last, ranks = len(cohort) - 1, first_ranks(cohort.shape, cohort.spacing)
    held_out = frozenset(cohort.names[last:])
    model, fitted = yield from fitted_steps(state.cohort, ranks, held_out, last, norm=True)
    modes = yield from modes_steps(model, cohort, range(last))
    found = model.deviation(cohort[last], cohort.covered(last))
    fitted.deviation = last, found
    means, spreads = yield from _before_and_after(cohort)
    numbers = {"count": str(len(cohort)), "first_mode": share(modes.variance[0], 1), **spreads}
    numbers |= {"peak": f"|z| = {found.peak:.0f}", "peak_p": p_value(found.p)}
    findings = {}
    for column in ("age", "coin"):
        findings[column] = yield from finding_steps(cohort, Question(column, ranks=ranks), False)
        effect = findings[column].effect
        numbers[f"{column}_voxels"] = f"{effect.passing.sum():,}"
        numbers[f"{column}_p"] = p_value(effect.p_overall)

    def show(workspace: Workspace, stop: Stop) -> None:
        workspace.update(model=model, fitted=fitted, held_out=held_out, ranks=ranks, baseline=None)
        match stop.shows:
            case "means":
                caption = "The mean of all the heads, before and after warping."
                workspace.show(Scene(means, caption, subject="mean"))
            case "warping":
                workspace.update(subject=0)
                workspace.tool(Warping).show_subject(before=True)
            case "mode":
                workspace.tool(Explore).take(modes)
                workspace.tool(Explore).walk(0, 3)
            case "comparison":
                workspace.show(subject=last, norm=True, point=cohort.grid.voxel_at(found.position))
            case column:
                workspace.tool(Regression).take(findings[column])

    return Material(numbers, show)


def _before_and_after(cohort: Cohort) -> Steps[tuple[tuple[View, ...], dict[str, str]]]:
    """The two means, and the root mean square about each."""
    grid, count = cohort.grid, len(cohort)
    totals, squares = np.zeros((2, *grid.shape[::-1])), np.zeros(2)
    for subject, volume in enumerate(cohort):
        yield Progress("Taking the means", subject, count)
        both = np.stack([in_own_shape(volume.T, grid, cohort.field(subject), grid), volume.T])
        totals += both
        squares += np.square(both).mean(axis=(1, 2, 3))
    before, after = means = (totals / count).astype(np.float32)
    spreads = np.sqrt(squares / count - np.square(means).mean(axis=(1, 2, 3), dtype=float))
    views = View.of("Mean before", lambda _: before.T), View.of("Mean after", lambda _: after.T)
    return (
        (*views, views[1].minus(views[0], "Difference")),
        {"before": figure(spreads[0], 2), "after": figure(spreads[1], 2)},
    )


def _is_the_warped_sample(request: Request) -> bool:
    is_sample = isinstance(request.source, Sample) and request.source.people is not None
    return is_sample and request.options.deforms and not (request.options.exclude or request.like)


FINDINGS = Course(STOPS, _material, _is_the_warped_sample, {"align": "deformable", "spacing": 2.2})
