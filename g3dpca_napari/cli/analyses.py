"""What `modes`, `regress`, `predict` and `report` do."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..analysis.effect import Effect, Question, regress_steps
from ..analysis.modes import Modes, modes_steps
from ..analysis.prediction import predict_steps
from ..core.inputs import as_stack
from ..core.ranks import checked_ranks, first_ranks
from ..core.stack import training_subjects
from ..errors import InputError
from ..files import require_no_input
from ..model.fitting import fit_steps
from ..model.tables import write_csv
from ..scans import Cohort
from ..wording import group_name, share, some_of
from .terminal import plain, say, with_progress
from .work import loaded

if TYPE_CHECKING:
    import pandas as pd

    from ..reporting.findings import Findings


def with_table(
    source: list[str],
    options: dict[str, Any],
    output: Path,
    table: Path | None,
    id_column: str | None,
) -> Cohort:
    if table is None:
        return loaded(source, options, output)
    if not table.is_file():  # now, and not after the slow work
        raise InputError(f"There is no table at {table}.")
    require_no_input([output], [table])
    cohort = loaded(source, options, output)
    with warnings.catch_warnings(record=True) as caught:
        cohort = cohort.with_table(table, id_column)
    for warning in caught:
        say(str(warning.message))
    return cohort


def save_modes(
    source: list[str],
    options: dict[str, Any],
    output: Path,
    ranks: Any,
    count: int,
    overwrite: bool,
) -> None:
    modes = _modes(loaded(source, options, output), ranks)
    with_progress(modes.save_steps(output, range(count), overwrite))
    shares = ", ".join(share(each, 1) for each in modes.variance[:3])
    print(plain(f"Saved {output}. The first modes have {shares} of the variance."))


def save_effect(cohort: Cohort, question: dict[str, Any], output: Path, overwrite: bool) -> None:
    effect = _effect(cohort, **question)
    print(plain(effect.sentence))
    with_progress(effect.save_steps(output, overwrite))
    say(f"Saved {output}.")


def save_predictions(cohort: Cohort, column: str, ranks: Any, output: Path) -> None:
    guesses = _predictions(cohort, column, ranks)
    print(plain(guesses.attrs["sentence"]))
    write_csv(guesses, output)
    say(f"Saved {output}.")


def findings_on(
    cohort: Cohort,
    question: dict[str, Any],
    predicted: str | None,
    ranks: Any,
    mode_ranks: Any,
    unusual: list[str],
) -> Findings:
    from ..reporting.findings import Findings, deviations_of

    if unknown := [name for name in unusual if name not in cohort.names]:
        raise InputError(f"No loaded scan is called {some_of(unknown)}.")
    deviations = {}
    if unusual:
        stack = as_stack(cohort)
        training = training_subjects(stack.names, stack.persons, unusual)
        model = with_progress(fit_steps(stack, (1, 1, 1), cohort, training, norm=True)).model
        deviations = deviations_of(model, cohort, [cohort.names.index(each) for each in unusual])
    return Findings(
        _effect(cohort, **question) if question["column"] else None,
        _predictions(cohort, predicted, ranks) if predicted else None,
        _modes(cohort, mode_ranks) if mode_ranks else None,
        deviations,
    )


def write_report(
    cohort: Cohort, findings: Findings, output: Path, ranks: Any, files: Path | None
) -> None:
    from ..reporting.report import claim_report, report_steps
    from ..reporting.study import study_steps

    claim_report(cohort, output, files)
    say("The report contains pictures of scans and their names. Share it only as you would them.")
    with_progress(report_steps(with_progress(study_steps(cohort, ranks)), findings, output, files))
    print(plain(f"Saved {output}."))


def _modes(cohort: Cohort, ranks: Any) -> Modes:
    ranks = ranks or first_ranks(cohort.shape, cohort.spacing)
    model = with_progress(fit_steps(as_stack(cohort), ranks, None)).model
    return with_progress(modes_steps(model, cohort))


def _predictions(cohort: Cohort, column: str, ranks: Any) -> pd.DataFrame:
    ranks = ranks or first_ranks(cohort.shape, cohort.spacing)
    return with_progress(predict_steps(cohort, column, ranks))


def _effect(
    cohort: Cohort,
    column: str,
    adjust: Any,
    groups: Any,
    ranks: Any,
    volume_change: bool,
    **counts: int,
) -> Effect:
    by_name = {group_name(each): each for each in cohort.table.get(column, ())}
    groups = tuple(by_name.get(each, each) for each in groups or ())
    ranks = ranks and checked_ranks(ranks, cohort.shape)
    tested = with_progress(cohort.volume_change_steps()) if volume_change else cohort
    question = Question(column, tuple(adjust or ()), groups, ranks, **counts)
    return with_progress(regress_steps(tested, question))
