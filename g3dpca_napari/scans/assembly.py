"""Choose a cohort's subjects among the prepared scans, and account for every other file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .cohort import Cohort
from .find.listing import Listing, Row
from .notes import EXCLUDED
from .options import AVERAGE, LoadOptions
from .prepare.flags import Code, in_words
from .prepare.pipeline import Prepared
from .prepare.stages import Reference
from .prepare.unreadable import listed
from .register.frame import FAR_SHORT
from .subjects import Record, Subject, Template, subjects_of

MEAN = "the model's mean"
SHOWN_BY = 16  # scans, whose mean is sharp enough to show the average
OTHER_KIND = "of another kind than the one chosen"


def assemble(
    listing: Listing,
    chosen: Mapping[Row, Row],
    prepared: Prepared,
    options: LoadOptions,
    model: Reference | None,
) -> Cohort:
    """`chosen` maps the listing's rows of the chosen kind to the same under their final names."""
    scans, every = prepared.evidence.scans, subjects_of(prepared)
    wanted = {row.scan for row in chosen.values() if row.name not in options.exclude}
    subjects = {scan.name: each for scan, each in zip(scans, every, strict=True) if scan in wanted}
    names = tuple(
        name for name, each in subjects.items() if not each.excluding_flags or options.keeps(name)
    )
    skipped = {row.name: row.skipped for row in chosen.values() if row.unreadable} | prepared.errors
    skipped = {name: message for name, message in skipped.items() if name not in options.exclude}
    if not names and not (model and subjects):  # a model's own verdict is worth seeing
        reasons = [f"{name}: {in_words(each.excluding_flags)}" for name, each in subjects.items()]
        raise listed("No scan is left to include.", [*reasons, *skipped.values()])

    others = [
        _record_of(chosen.get(row, row), row in chosen, skipped)
        for row in listing.rows
        if row not in chosen or chosen[row].name not in subjects
    ]
    table = None
    if listing.columns is not None:
        lines = {row.name: row.line for row in chosen.values()}
        table = listing.columns.loc[[lines[name] for name in subjects]].set_axis(list(subjects))
    template = Template(MEAN, (), model.mean) if model else _template(prepared, every, options)
    preparation = prepared.decisions.preparation
    return Cohort(
        subjects,
        names or tuple(subjects),
        preparation,
        template,
        tuple(others),
        skipped,
        options,
        table,
    )


def _template(prepared: Prepared, subjects: Sequence[Subject], options: LoadOptions) -> Template:
    evidence = prepared.evidence
    fitting, chosen = evidence.alignment.fitting, evidence.template
    own = subjects[fitting[0] if chosen is None else chosen]
    is_short = np.less(
        evidence.alignment.grid.shape, np.multiply(own.placement.grid.shape, 1 - FAR_SHORT)
    )
    cut = bool(is_short.any()) and options.shape is None and options.region is None
    shown = tuple(subjects[n] for n in fitting[:SHOWN_BY])
    average = Template(AVERAGE, shown, typical=evidence.scans[fitting[0]].name, cut=cut)
    if chosen is None:
        return average
    is_odd = any(each.code in (Code.MISALIGNED, Code.OUTLINE) for each in own.flags)
    return replace(average, name=evidence.scans[chosen].name, subjects=(own,), is_odd=is_odd)


def _record_of(row: Row, is_chosen: bool, skipped: Mapping[str, str]) -> Record:
    """For a file that has no prepared volume."""
    scan = row.scan
    record = (
        Record(row.name, scan.shape, scan.spacing, person=scan.person) if scan else Record(row.name)
    )
    if is_chosen and row.name in skipped:
        return replace(record, status=f"Skipped. {skipped[row.name]}", reason="unreadable")
    if is_chosen:
        return replace(record, status="Left out.", reason=EXCLUDED, excluded=True)
    if scan or row.unreadable:
        record = replace(record, name=f"{row.name} ({row.kind or 'unnamed'})")
        return replace(record, status=f"Passed over: {OTHER_KIND}.", reason=OTHER_KIND)
    return replace(record, status=f"Passed over: {row.skipped.rstrip('.')}.", reason=row.reason)
