"""Prepare every scan, and make the decisions that need the whole cohort.

Each scan is placed once on a guess at those decisions, so it is read once. Only the scans for
which the guess was wrong, or whose alignment looks poor, are read again.
"""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..errors import InputError
from ..progress import Steps
from . import flags
from .alignment import Standing, Target
from .coverage import REAL_PART, shared_grid
from .grid import Box, Grid
from .intensity import needs_scaling, unit_of
from .job import Job, bad_scans
from .placing import Aim, Image, Placed, Plan, Task, try_to_place
from .preparation import Preparation
from .region import Region
from .scan import Scan
from .sketch import Sketch
from .store import Prepared, Store
from .template import challenge, grid_for
from .volume import Volume
from .waiting import called, mapped

WITNESSES = 6
MEAN = "the model's mean"


@dataclass(frozen=True, eq=False)
class Batch:
    """Every scan that could be prepared, whichever of them are then included."""

    placed: dict[str, Placed]  # with the template, even if it is not one of the scans
    errors: dict[str, str]
    preparation: Preparation  # its surroundings are the template's own, and stay in this object
    template: str
    flagged: dict[str, str]
    copies: dict[str, str]  # a duplicate's name to the name of its original
    better_template: str | None = None
    replaced_template: str | None = None
    uncut: Grid | None = None  # the grid before it was cut to what the scans share


def prepare(job: Job, templates: Sequence[Scan]) -> Steps[Batch]:
    """Prepare the scans on the first of `templates` that will do."""
    options = job.options
    template, plan, region = yield from _first_pass(job, templates)
    odd, better, replaced = {}, None, None
    # A region lies on the template that it was drawn on, so no other would do.
    if options.align != "none" and region is None:
        others = job.subjects(template.name)
        whole = options.shape is None
        verdict = yield from challenge(job.placed[template.name], others, job.mapper, whole=whole)
        if verdict and options.template is None:
            replaced, rival = template.name, [scan for scan in job.scans if scan.name == verdict[0]]
            template, plan, region = yield from _first_pass(job, rival)
        elif verdict:
            better, odd[template.name] = verdict

    plan = yield from _second_pass(job, plan, template)
    copies = job.copies(template.name)
    flagged = odd | _flags(job, template, copies)
    sound = {name: each for name, each in job.placed.items() if name not in flagged}
    grid = plan.grid
    if options.shape is None:
        grid = yield from _cut_to_shared(job, plan, list(sound.values()))

    home = job.placed[template.name].placement.grid
    partial_view = region is not None or options.shape is not None or grid is not plan.grid
    scans = [scan for scan in job.scans if scan.name in job.placed] or [template]
    intensities = [job.placed[scan.name].intensity for scan in scans]
    matches = [each.placement.match for name, each in sound.items() if name != template.name]
    preparation = Preparation(
        grid=grid,
        registered=plan.register,
        scaled=plan.scaled,
        oriented=all(each.placement.oriented for each in job.placed.values()),
        unit="" if plan.scaled else unit_of(scans, intensities),
        kind=statistics.mode(scan.kind for scan in scans),
        region=region,
        home=home,
        surroundings=plan.aim.whole.coarse if partial_view and plan.register else None,
        typical_match=statistics.median(matches) if matches else 0.0,
    )
    return Batch(
        placed=job.finished(thumbnails=preparation.surroundings is not None),
        errors=job.errors,
        preparation=preparation,
        template=template.name,
        flagged=flagged,
        copies=copies,
        better_template=better,
        replaced_template=replaced,
        uncut=None if grid is plan.grid else plan.grid,
    )


def prepare_like(job: Job, preparation: Preparation, reference: np.ndarray) -> Steps[Batch]:
    """Prepare the scans as a model's own were."""
    plan = yield from called("Reading the model", plan_like, preparation, reference)
    plan = yield from called("Reading the model", job.start, plan)
    yield from job.place("Preparing scans", plan, [Task(scan) for scan in job.scans])
    copies = job.copies(MEAN)
    return Batch(
        placed=job.finished(thumbnails=False),
        errors=job.errors,
        preparation=preparation,
        template=MEAN,
        flagged=flags.beside_model(job.placed, preparation) | flags.redundant(copies, job.placed),
        copies=copies,
    )


def plan_like(preparation: Preparation, reference: np.ndarray) -> Plan:
    """The plan that prepares any scan as a model's own were. `reference` is the model's mean."""
    grid, region = preparation.grid, preparation.region
    if np.shape(reference) != grid.shape:
        raise InputError(
            f"The mean has shape {np.shape(reference)}, and its preparation has {grid.shape}."
        )
    mean = Image.of(Volume(reference, grid.affine, MEAN), preparation.unit)
    target = Target(region.sketch(mean.data, grid, mean.background) if region else mean.sketch())
    surroundings = preparation.surroundings
    return Plan(
        grid=grid,
        aim=Aim(Target(surroundings), target) if surroundings else Aim(target),
        register=preparation.registered,
        homes=(grid, preparation.home or grid),
        scaled=preparation.scaled,
        expected_match=preparation.typical_match - 0.03,
    )


def _first_pass(job: Job, templates: Sequence[Scan]) -> Steps[tuple[Scan, Plan, Region | None]]:
    template, image = yield from _read_template(job, templates)
    plan, region = yield from called("Reading the template", _plan, job, template, image)
    plan = yield from called("Reading the template", job.start, plan)
    task = Task(template, is_template=True, witness=True)
    result = yield from called("Reading the template", try_to_place, plan, task, image)
    if isinstance(result, str):
        raise InputError(result)
    job.record(template.name, result)
    del image

    rest = [scan for scan in job.scans if scan is not template and scan.name not in job.errors]
    tasks = [Task(scan, witness=number < WITNESSES) for number, scan in enumerate(rest)]
    yield from job.place("Preparing scans", plan, tasks)
    return template, plan, region


def _read_template(job: Job, templates: Sequence[Scan]) -> Steps[tuple[Scan, Image]]:
    """The first of `templates` that can be read and shows something."""
    faults = []
    for scan in templates:
        try:
            image = yield from called("Reading the template", Image.read, scan)
        except InputError as error:
            job.errors[scan.name] = str(error)
            faults.append(str(error))
            continue
        if not image.intensity.blank:
            return scan, image
        faults.append(f"{scan.name} is blank: every voxel has the same value.")
    raise bad_scans([*job.problems.values(), *faults], "There is no scan to use as the template:")


def _plan(job: Job, template: Scan, image: Image) -> tuple[Plan, Region | None]:
    options = job.options
    sketch = image.sketch()
    region = None if options.region is None else Region.on(image.grid, options.region)
    part = Target(region.sketch(image.data, image.grid, image.background)) if region else None
    guess = needs_scaling(job.scans, [image.intensity])
    plan = Plan(
        grid=grid_for(image, sketch, region, options),
        aim=Aim(Target(sketch), part),
        register=options.align != "none",
        homes=(image.grid,) if options.align == "auto" else (),
        scaled=guess if options.normalize == "auto" else options.normalize == "robust",
    )
    return plan, region


def _second_pass(job: Job, plan: Plan, template: Scan) -> Steps[Plan]:
    """Settle position and intensity for the cohort, and redo the scans that this changes."""
    subjects = job.subjects(template.name)
    in_place = sum(each.standing is Standing.IN_PLACE for each in subjects.values())
    homes = plan.homes if 2 * in_place >= len(subjects) else ()
    scaled = plan.scaled
    if job.options.normalize == "auto":
        intensities = [each.intensity for each in job.placed.values()]
        scaled = needs_scaling(job.scans, intensities, in_one_space=bool(homes))

    retried = _worth_retrying(subjects, bool(homes)) if plan.register else set()
    unsettled = set()
    if plan.register and not homes:
        unsettled = {
            name
            for name, each in job.placed.items()
            if each.standing is not Standing.OFF and not each.intensity.blank
        } - {template.name}
    redone = job.placed if scaled != plan.scaled else retried | unsettled
    tasks = [
        Task(scan, is_template=scan is template, thorough=scan.name in retried)
        for scan in dict.fromkeys([template, *job.scans])
        if scan.name in redone
    ]
    plan = replace(plan, homes=homes, scaled=scaled)
    yield from job.place("Improving alignments", plan, tasks)
    return plan


def _worth_retrying(subjects: Mapping[str, Placed], aligned: bool) -> set[str]:
    """Scans to try from other starts. In an `aligned` cohort, only a failure is worth moving."""
    matches = {name: each.placement.match for name, each in subjects.items()}
    retried = set()
    for name, each in subjects.items():
        stays = aligned and each.standing is not Standing.OFF
        doubted = flags.is_far_below if stays else flags.deserves_retry
        if doubted(matches[name], flags.rest(matches, name)):
            retried.add(name)
    return retried


def _flags(job: Job, template: Scan, copies: Mapping[str, str]) -> dict[str, str]:
    """Each doubtful scan's most telling fault."""
    subjects = job.subjects(template.name)
    poor = {}
    is_pair_of_frames = template.frame and len(subjects) < 2  # neither is the odd one
    if job.options.align != "none" and not is_pair_of_frames:
        # Repeat scans of the template's person match it better than anyone else can.
        repeats = {
            scan.name for scan in job.scans if scan.person and scan.person == template.person
        }
        matches = {name: each.placement.match for name, each in subjects.items()}
        poor = flags.poor_matches(matches, repeats)
    sound = {
        name: each
        for name, each in job.placed.items()
        if name == template.name or (name in subjects and name not in poor)
    }
    return flags.short_scans(sound) | poor | flags.redundant(copies, job.placed)


def _cut_to_shared(job: Job, plan: Plan, sound: Sequence[Placed]) -> Steps[Grid]:
    """Cut every volume to the box that the sound scans share, if they miss a real part."""
    if all(each.placement.coverage >= 1 - REAL_PART for each in sound):
        return plan.grid
    sketch = plan.aim.last.fine
    covered = (_unpacked(each.covered, sketch) for each in sound)
    grid = yield from called("Cutting the grid", shared_grid, plan.grid, sketch, covered)
    box = plan.grid.box_of(grid)
    if box is None or grid.shape == plan.grid.shape:
        return plan.grid
    volumes = [each.volume for each in job.placed.values()]
    names = iter(list(job.placed))

    def record(volume: Prepared) -> None:
        name = next(names)
        job.record(name, replace(job.placed[name], volume=volume))

    yield from mapped(
        "Cutting the grid", job.mapper, partial(_cut, plan.store, box), volumes, record
    )
    return grid


def _unpacked(bits: np.ndarray | None, sketch: Sketch) -> np.ndarray:
    assert bits is not None
    return np.unpackbits(bits, count=sketch.data.size).view(bool).reshape(sketch.grid.shape)


def _cut(store: Store, box: Box, volume: Prepared) -> Prepared:
    return store.put(np.array(np.asarray(volume)[box], order="F"))
