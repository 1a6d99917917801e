"""The command that makes a report again. Paths can name people, so capitals stand for them."""

import shlex
from typing import Any

from ..scans import AVERAGE, LoadOptions
from .findings import Findings
from .study import Study

AS_GIVEN = ("align", "normalize", "kind", "index", "shape", "spacing", "voxel_size")


def command_for(study: Study, findings: Findings) -> str:
    cohort, usual = study.cohort, LoadOptions()
    options, known = cohort.options, [each.name for each in cohort.records if each.available]
    words: list[Any] = ["g3dpca", "report", "SCANS", "-o", "report.html"]
    for name in AS_GIVEN:
        if (value := getattr(options, name)) != getattr(usual, name):
            joined = name in ("spacing", "voxel_size")
            parts = [_joined(value)] if joined else value if name == "shape" else [value]
            words += [f"--{name.replace('_', '-')}", *parts]
    if options.template is not None:
        words += ["--template", cohort.template if cohort.template in (AVERAGE, *known) else "FILE"]
    if options.region is not None:
        is_box = isinstance(options.region, tuple)
        words += [f"--region={_joined(sum(options.region, ())) if is_box else 'REGION'}"]
    left_out = {*options.exclude, *(set(known) - set(cohort.names) - set(cohort.flagged))}
    words += [f"--exclude={name}" for name in sorted(left_out)]
    words += ["--keep-flagged"] * any(name in cohort.flagged for name in cohort.names)
    words += ["--skip-bad"] * bool(cohort.skipped)
    words += ["--ranks", *study.rank_sets[0], *_finding_words(findings)]
    return shlex.join(map(str, words))


def _finding_words(findings: Findings) -> list[Any]:
    effect, guesses, words = findings.effect, findings.predictions, list[Any]()
    if effect or guesses is not None:
        words += ["--table", "TABLE"]
    if effect:
        question = effect.question
        words += ["--column", question.column, *(f"--adjust={each}" for each in question.adjust)]
        words += ["--groups", *effect.group_names] if question.groups else []
        words += ["--test-ranks", *question.ranks] if question.ranks else []
        words += ["--volume-change"] * effect.of_volume_change
        words += ["--permutations", question.permutations, "--seed", question.seed]
    if guesses is not None:
        words += ["--predict", guesses.attrs["column"], "--predict-ranks", *guesses.attrs["ranks"]]
    if findings.modes:
        words += ["--modes", *findings.modes.ranks]
    return [*words, *(f"--unusual={name}" for name in findings.deviations)]


def _joined(numbers: Any) -> str:
    return ",".join(f"{each:g}" for each in (numbers if isinstance(numbers, tuple) else [numbers]))
