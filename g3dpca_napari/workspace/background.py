"""What follows a fit in the background: subjects' cores, the table of errors and PCA."""

from collections.abc import Callable
from functools import partial

from ..core.baselines import Training
from ..core.passes import Centred
from ..core.pca import SubjectGram, subject_gram
from ..core.ranks import ErrorTable, error_table
from ..core.tensor import Factors, Ranks
from ..model.norm import Deviation
from ..progress import Steps
from .comparison import Comparison
from .cores import fetch_next
from .jobs import Jobs, in_one_step
from .state import State

LANES = ("core", "table", "gram", "deviation")


def fill_in(
    jobs: Jobs, state: State, comparison: Comparison, announce: Callable[..., None]
) -> None:
    """Start whichever jobs the comparison still lacks. Each announces its lane when it is done."""
    fitted, training = comparison.fitted, comparison.fitted.training
    fetch_next(jobs, fitted.cores, state.subject, partial(announce, "core"))
    _fetch_deviation(jobs, state, comparison, announce)
    if training is None:
        return

    def take_table(result: tuple[ErrorTable, list[Ranks]]) -> None:
        fitted.table, fitted.path = result
        announce("table")

    def take_gram(gram: SubjectGram) -> None:
        fitted.for_baselines = Training(training, gram)
        announce("gram", "core")

    if fitted is state.fitted and not (fitted.table or jobs.busy("table")):
        jobs.start("table", _table_steps(training, fitted.cores.basis.bases), take_table)
    if comparison.baseline and not (fitted.for_baselines or jobs.busy("gram")):
        jobs.start("gram", subject_gram(training), take_gram, "The baselines")


def _fetch_deviation(
    jobs: Jobs, state: State, comparison: Comparison, announce: Callable[..., None]
) -> None:
    """Not of a training scan, which would look more usual than it is."""
    fitted, cohort, model, subject = comparison.fitted, state.cohort, state.model, state.subject
    if not (comparison.norm and cohort and model) or fitted.has_seen(subject):
        return

    def take(found: Deviation) -> None:
        fitted.deviation = subject, found
        announce("deviation")

    if not (comparison.deviation(subject) or jobs.busy("deviation")):
        steps = in_one_step(lambda: model.deviation(cohort[subject], cohort.covered(subject)))
        jobs.start("deviation", steps, take)


def _table_steps(training: Centred, bases: Factors) -> Steps[tuple[ErrorTable, list[Ranks]]]:
    table = yield from error_table(training, bases)
    return table, table.path()
