"""Putting a model to work on the loaded cohort, by fitting it or from a file."""

from typing import TYPE_CHECKING, Any

from ..core.inputs import as_stack
from ..core.stack import training_subjects
from ..core.tensor import Ranks
from ..model.fitting import fit_steps
from ..model.model import Model
from ..model.norm import LEAST_PEOPLE
from ..progress import Progress, Steps
from .cores import Cores
from .sources import Opened
from .state import Fitted

if TYPE_CHECKING:
    from ..scans import Cohort


def fitted_steps(
    cohort: Cohort, ranks: Ranks, held_out: frozenset[str], shown: int, norm: bool = False
) -> Steps[tuple[Model, Fitted]]:
    """The norm is learned only where there are enough people for it."""
    stack, subjects = as_stack(cohort), training_subjects(cohort.names, cohort.persons, held_out)
    norm = norm and len({stack.persons[each] for each in subjects}) >= LEAST_PEOPLE
    fit = yield from fit_steps(stack, ranks, cohort, subjects, norm)
    yield Progress("Reconstructing")
    cores = Cores(cohort, fit.model)
    cores.keep(shown, cores.compute(shown))
    return fit.model, Fitted(cores, fit.model.rmse, fit.start, fit.errors)


def opened_on(opened: Opened, cohort: Cohort) -> dict[str, Any]:
    """The fields of the state that show an opened model on scans prepared for it."""
    model = opened.model
    fitted = Fitted(Cores(cohort, model), model.rmse, start=None)
    return {
        "model": model,
        "opened": opened,
        "fitted": fitted,
        "ranks": model.ranks,
        "held_out": frozenset(),
        "norm": model.norm is not None,
    }
