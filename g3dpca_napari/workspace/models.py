"""Putting a model to work on the loaded cohort, by fitting it or from a file."""

from typing import TYPE_CHECKING, Any

from ..core.stack import as_stack
from ..core.tensor import Ranks
from ..errors import InputError
from ..model.fitting import fit_steps
from ..model.model import Model
from ..progress import Progress, Steps
from .cores import Cores
from .sources import Opened
from .state import Fitted

if TYPE_CHECKING:
    from ..scans import Cohort


def training_subjects(cohort: "Cohort", held_out: frozenset[str]) -> tuple[int, ...]:
    """All but the named subjects and every other scan of the same people."""
    pairs = list(zip(cohort.names, cohort.persons, strict=True))
    people = {person for name, person in pairs if name in held_out}
    subjects = tuple(i for i, (_, person) in enumerate(pairs) if person not in people)
    if held_out and len(subjects) < 2:
        raise InputError(
            f"Holding out {', '.join(sorted(held_out))} leaves {len(subjects)} of other people's "
            "scans to train on, and a model needs 2. Add scans."
        )
    return subjects


def fitted_steps(
    cohort: "Cohort", ranks: Ranks, held_out: frozenset[str], shown: int
) -> Steps[tuple[Model, Fitted]]:
    stack, subjects = as_stack(cohort), training_subjects(cohort, held_out)
    fit = yield from fit_steps(stack, ranks, cohort, subjects)
    yield Progress("Reconstructing")
    cores = Cores(cohort, fit.model)
    cores.keep(shown, cores.compute(shown))
    return fit.model, Fitted(cores, fit.model.rmse, fit.start, fit.errors)


def opened_on(opened: Opened, cohort: "Cohort") -> dict[str, Any]:
    """The fields of the state that show an opened model on scans prepared for it."""
    model = opened.model
    fitted = Fitted(Cores(cohort, model), model.rmse, start=None)
    return {
        "model": model,
        "opened": opened,
        "fitted": fitted,
        "ranks": model.ranks,
        "held_out": frozenset(),
    }
