"""What to warn of, once a cohort is loaded."""

import warnings
from collections import defaultdict

from ..wording import some_of
from .assembly import OTHER_KIND
from .cohort import Cohort
from .find.listing import BY_TABLE
from .notes import EXCLUDED, account, odd_template
from .prepare.flags import Code

# An unusual or short scan is no surprise in a study, and has its note without a warning.
_QUIET = (Code.UNUSUAL, Code.PARTIAL)


def warnings_about(cohort: Cohort, *, keywords: bool = True) -> list[str]:
    """Lines on what was left out without being asked, or is in doubt.

    `keywords` is whether the reader can act on advice that names one of `load_cohort`'s.
    """
    kept = set(cohort.names)
    lines = [
        f"{name} was left out. {why}" for name, why in cohort.flagged.items() if name not in kept
    ]
    if lines and keywords:
        lines.append("Use keep_flagged to keep flagged scans.")
    if cohort.better_template:
        lines.append(odd_template(cohort.template, cohort.better_template))
    lines += [f"Skipped: {message}" for message in cohort.skipped.values()]

    alike = defaultdict(list)
    for record in cohort.records:
        is_asked_for = record.reason in (EXCLUDED, OTHER_KIND, BY_TABLE)
        if not (record.available or is_asked_for or record.name in cohort.skipped):
            alike[record.status].append(record.name)
    if lines or alike:
        lines.insert(0, account(cohort.persons, cohort.records))
    for name, subject in zip(cohort.names, cohort.subjects, strict=True):
        notes = [str(f) for f in subject.flags if not f.leaves_out and f.code not in _QUIET]
        if remark := " ".join([*subject.remarks, *notes]):
            alike[remark].append(name)
    if len(kinds := sorted({each.kind for each in cohort.subjects} - {""})) > 1:
        lines.append(f"The scans are of several kinds: {some_of(kinds)}.")
    return lines + [f"{some_of(names)}: {remark}" for remark, names in alike.items()]


def warn_about(cohort: Cohort) -> None:
    """Give those lines as one warning, at the call of the public function that calls this."""
    if lines := warnings_about(cohort):
        warnings.warn("\n".join(lines), stacklevel=3)
