"""The stages in order. A cohort, `Model.prepare` and `apply` all come this way.

    Find      paths and headers          -> the table of scans (in `find`, before this)
    Measure   one scan's voxels          -> a downsampled copy, and a summary
    Align     the copies                 -> a transform for each, and its fit
    Decide    summaries and transforms   -> the grid, the intensity rule, persons and flags
    Deform    the placed scans           -> a displacement for each, where that is chosen
    Resample  a scan and the decisions   -> its volume

Each slow stage is cached by what goes into it, so a later choice repeats no earlier stage.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...progress import Steps
from ..memory import check_room
from ..options import LoadOptions
from ..scan import Scan
from . import stages
from .decide import Decisions, Evidence, decide
from .deform import Deformed
from .resample import Resampled
from .stages import Reference, Work
from .unreadable import Unreadable, listed


@dataclass(frozen=True, eq=False)
class Inputs:
    scans: Sequence[Scan]
    options: LoadOptions
    # The scans to try as the template, which need not be among `scans`. With none, and no model,
    # the template is the average.
    templates: Sequence[Scan] = ()
    model: Reference | None = None
    region: Any = None  # a box or mask on the template, or the subjects' own by their names


@dataclass(frozen=True, eq=False)
class Prepared:
    """Every scan that could be read, and last a template that is not one of them."""

    evidence: Evidence
    decisions: Decisions
    deformed: Sequence[Deformed]  # empty unless the alignment is deformable
    volumes: Sequence[Resampled]
    errors: dict[str, str]  # why each of the others could not be read


def prepare(inputs: Inputs, work: Work) -> Steps[Prepared]:
    options, model = inputs.options, inputs.model
    outside = [each for each in inputs.templates if each not in inputs.scans]
    scans = [*inputs.scans, *outside]

    results = yield from stages.measure(scans, work)
    errors = {scan.name: each for scan, each in results.items() if isinstance(each, str)}
    measured = {scan: each for scan, each in results.items() if not isinstance(each, str)}
    if errors and not (options.skip_bad and measured):
        raise Unreadable(errors, others=bool(measured))
    usable = [
        s for s in inputs.templates if s in measured and measured[s].intensity.resembles != "blank"
    ]
    if inputs.templates and not usable:
        reasons = [errors.get(s.name, f"{s.name} is blank.") for s in inputs.templates]
        raise listed("There is no scan to use as the template:", reasons)

    if model:
        evidence = yield from stages.align_to_model(measured, model, work)
    else:
        evidence = yield from stages.align(
            measured, next(iter(usable), None), outside, options, work
        )
    if inputs.region is not None or (model and model.preparation.neighbourhood):
        evidence = yield from stages.align_on_region(evidence, inputs.region, model, work)

    decisions = decide(evidence, options, model.preparation if model else None)
    check_room(decisions.preparation.shape)

    deformed: Sequence[Deformed] = ()
    if decisions.preparation.deformable:
        deformed = yield from stages.deform(evidence, decisions, model, work)

    volumes = yield from stages.resample(evidence, decisions, deformed, model, options, work)
    return Prepared(evidence, decisions, deformed, volumes, errors)
