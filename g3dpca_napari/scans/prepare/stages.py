"""Each slow stage with what it is cached by."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...progress import Steps
from ..displacement import Displacement
from ..grid import Grid
from ..intensity import Intensity, survey
from ..memory import bytes_of, threads_for
from ..options import LoadOptions
from ..register import template as templates
from ..register.agreement import Agreement
from ..register.downsampled import Downsampled, downsampled_grid
from ..register.members import Alignment, Member, Registration
from ..register.repeats import Repeat, find_repeats
from ..scan import Scan
from ..storage.cache import Cache
from ..storage.store import Store, open_store
from ..transform import Transform
from ..volume import Volume
from ..waiting import Mapper, called, mapped
from . import quality
from .decide import Decisions, Evidence
from .deform import STAGE, Deformed, Deformer
from .measure import COPY_BYTES, Measurement
from .measure import measure as measure_one
from .preparation import Preparation
from .region import Region
from .regional import Regional, on_region
from .resample import Resampled, Task, resample_all
from .unreadable import read_error_of

DEFORMING_COPIES = 6  # times those of resampling
_CLASSES = (
    *(Grid, Transform, Intensity, Downsampled, Member, Measurement),
    *(Agreement, Registration, Alignment, Region, Regional, Resampled, Displacement, Deformed),
)


@dataclass(frozen=True, eq=False)
class Reference:
    """A model, as new scans are prepared for it."""

    preparation: Preparation
    mean: np.ndarray

    @cached_property
    def copy(self) -> Downsampled:
        """The mean, in its own numbers."""
        told = survey(Volume(self.mean, self.preparation.affine, ""), self.preparation.unit)[2]
        background = told.background if told.surrounded else None
        return Downsampled.of(self.mean, self.preparation.grid, background, None)


@dataclass(frozen=True)
class Work:
    """Where the work is done and kept."""

    mapper: Mapper | None = None  # by default, as many threads as memory has room for
    keeps: bool = True  # results in the cache, for later loads

    @property
    def cache(self) -> Cache:
        return Cache(_CLASSES, self.keeps)

    def over(self, *shapes: tuple[int, ...]) -> Mapper:
        """A map for work on volumes of these shapes."""
        return self.mapper or threads_for(shapes)


def measure(scans: Sequence[Scan], work: Work) -> Steps[dict[Scan, Measurement | str]]:
    def make(store: Store) -> Steps[list[Measurement | str]]:
        mapper = work.over(*(scan.shape for scan in scans))
        return mapped("Reading scans", mapper, partial(measure_one, store), scans)

    def still_fail(results: Sequence[Measurement | str]) -> bool:
        """A read may have failed for a passing reason, such as a network drive being away."""
        return all(
            read_error_of(s) == r for s, r in zip(scans, results, strict=True) if isinstance(r, str)
        )

    size = sum(min(bytes_of(scan.shape), COPY_BYTES) for scan in scans)
    results = yield from work.cache.cached(["measure", scans], size, make, still_fail)
    return dict(zip(scans, results, strict=True))


def align(
    measured: Mapping[Scan, Measurement],
    template: Scan | None,
    outside: Collection[Scan],
    options: LoadOptions,
    work: Work,
) -> Steps[Evidence]:
    scans, measurements = list(measured), list(measured.values())
    redundant = quality.redundant(scans, measurements)
    # In the order of their voxels, so that the names of the files decide nothing.
    order = sorted(range(len(scans)), key=lambda n: (measurements[n].digest, n in redundant))
    contributes = [n not in redundant and scans[n] not in outside for n in order]
    members = [
        replace(measurements[n].member, contributes=v)
        for n, v in zip(order, contributes, strict=True)
    ]
    chosen = scans.index(template) if template else None
    seed = None if chosen is None else order.index(chosen)
    mode = templates.effective_mode(members, "auto" if options.deforms else options.align)

    def make(_: Store) -> Steps[tuple[Alignment, Sequence[Repeat]]]:
        mapper = work.over()
        found = yield from templates.align(
            members, None if seed is None else members[seed], mode, mapper
        )
        placed = [(members[n], found.registrations[n].transform) for n in sorted(found.fitting)]
        return found, (yield from find_repeats(downsampled_grid(found.grid), placed, mapper))

    inputs = ["align", _contents([measurements[n] for n in order]), contributes, seed, mode]
    found, repeats = yield from work.cache.remembered(inputs, make)
    contributors = [order[n] for n in sorted(found.fitting)]
    alignment = replace(
        found,
        registrations=tuple(found.registrations[place] for place in np.argsort(order)),
        fitting=tuple(order[n] for n in found.fitting),
    )
    repeats = [(contributors[a], contributors[b], score) for a, b, score in repeats]
    return Evidence(scans, measurements, alignment, repeats, chosen)


def align_to_model(
    measured: Mapping[Scan, Measurement], model: Reference, work: Work
) -> Steps[Evidence]:
    scans, measurements, own = list(measured), list(measured.values()), model.preparation
    members = [each.member for each in measurements]
    like = Alignment((), own.usual, own.grid, own.shared_grid)

    def make(_: Store) -> Steps[tuple[Alignment, Sequence[Repeat]]]:
        image = own.surroundings or (yield from called("Reading the model", lambda: model.copy))
        image = image.standardised()
        found = yield from templates.align_like(members, image, like, own.registered, work.over())
        placed = [(members[n], found.registrations[n].transform) for n in found.fitting]
        repeats = yield from find_repeats(image.grid, placed, work.over())
        return found, [(found.fitting[a], found.fitting[b], score) for a, b, score in repeats]

    inputs = ["align to a model", _contents(measurements), own, model.mean]
    return Evidence(scans, measurements, *(yield from work.cache.remembered(inputs, make)))


def align_on_region(
    evidence: Evidence, given: Any, model: Reference | None, work: Work
) -> Steps[Evidence]:
    scans, alignment = evidence.scans, evidence.alignment
    pairs = zip(evidence.measurements, alignment.registrations, strict=True)
    placed = [(each.member, found.transform) for each, found in pairs]
    template: Any = evidence.template
    if model:
        own = model.preparation
        given, template = own.region, own.neighbourhood and own.neighbourhood.standardised()
    elif isinstance(given, dict):
        given = {n: given[scans[n].name] for n in alignment.fitting if scans[n].name in given}
        if given and all(isinstance(each, tuple) for each in given.values()):
            corners = np.mean([placed[n][1].inverse(box) for n, box in given.items()], axis=0)
            given = Region.on(alignment.grid, tuple(corners))
    else:
        grid = alignment.grid if template is None else placed[template][0].grid
        given = yield from called("Reading the region", Region.on, grid, given)

    mapper = work.over(*(scan.shape for scan in scans))
    make = partial(on_region, scans, placed, given, alignment, template, mapper)
    inputs = [
        "region",
        scans,
        alignment,
        [*given.items()] if isinstance(given, dict) else given,
        template,
    ]
    found: Regional = yield from work.cache.cached(inputs, 2 * COPY_BYTES * len(scans), make)
    fits = [
        replace(r.agreement, coverage=c)
        for r, c in zip(alignment.registrations, found.coverages, strict=True)
    ]
    usual = alignment.usual
    if not model:
        usual = replace(
            usual, coverage=Agreement.usual(fits[n] for n in alignment.fitting).coverage
        )
    near, transforms = zip(*found.placed, strict=True)
    alignment = replace(
        alignment,
        registrations=tuple(map(Registration, transforms, fits, strict=True)),
        usual=usual,
    )
    region = Region(np.asarray(found.region.mask), found.region.grid)
    return replace(
        evidence, alignment=alignment, region=region, before_region=evidence.alignment, near=near
    )


def deform(
    evidence: Evidence, decisions: Decisions, model: Reference | None, work: Work
) -> Steps[Sequence[Deformed]]:
    preparation, template = decisions.preparation, evidence.template
    tasks, contributors = _tasks(evidence, ()), _contributors(evidence, decisions)
    shape = preparation.working_grid.shape
    mapper = work.over((DEFORMING_COPIES, *shape), *(scan.shape for scan in evidence.scans))

    def make(store: Store) -> Steps[Sequence[Deformed]]:
        scratch, lease = yield from called(
            STAGE, open_store, None, 3 * bytes_of(shape) * len(tasks)
        )
        try:
            deformer = Deformer(preparation, mapper, scratch)
            images = yield from deformer.images(tasks)
            found: list[Any]
            if model:
                target = yield from called("Reading the model", deformer.image_of, model.mean)
                found = yield from deformer.to_template(images, target)
            elif template is None:
                found = yield from deformer.to_average(images, contributors, decisions.persons)
            else:
                others = [*images[:template], *images[template + 1 :]]
                found = [*(yield from deformer.to_template(others, images[template]))]
                found.insert(template, None)
            return tuple((yield from deformer.finished([*zip(images, found, strict=True)], store)))
        finally:
            if lease:
                lease.release()

    inputs = [
        "deform",
        evidence.scans,
        [each.transform for each in tasks],
        replace(preparation, kind=""),
        model or [template, contributors, [*map(decisions.persons.index, decisions.persons)]],
    ]
    size = len(tasks) * bytes_of(shape) * (3 if preparation.masked else 1) // 2
    return (yield from work.cache.cached(inputs, size, make))


def _tasks(evidence: Evidence, deformed: Sequence[Deformed]) -> list[Task]:
    alignment = evidence.alignment
    transforms = [each.transform for each in alignment.registrations]
    members = [each.member for each in evidence.measurements]
    earlier = [each.transform for each in (evidence.before_region or alignment).registrations]
    whole = zip(members, earlier, strict=True)
    near = [*zip(evidence.near or members, transforms, strict=True)]
    for n, each in enumerate(deformed):
        transforms[n] = replace(transforms[n], displacement=each.displacement)
    return list(
        map(Task, evidence.scans, evidence.measurements, transforms, whole, near, strict=True)
    )


def _contributors(evidence: Evidence, decisions: Decisions) -> list[int]:
    sound = set(decisions.sound)
    return [n for n in evidence.alignment.fitting if n in sound] or decisions.sound


def resample(
    evidence: Evidence,
    decisions: Decisions,
    deformed: Sequence[Deformed],
    model: Reference | None,
    options: LoadOptions,
    work: Work,
) -> Steps[Sequence[Resampled]]:
    preparation, alignment = decisions.preparation, evidence.alignment
    tasks, contributors = _tasks(evidence, deformed), _contributors(evidence, decisions)
    overview = None
    if model and preparation.surroundings:
        overview = preparation.surroundings.grid
    elif not model and (preparation.region or options.shape):
        overview = downsampled_grid(alignment.grid)

    def make(store: Store) -> Steps[Sequence[Resampled]]:
        mapper = work.over(preparation.shape, *(scan.shape for scan in evidence.scans))
        average: Any = [tasks[n] for n in contributors]
        if model:
            average = preparation.neighbourhood or (
                yield from called("Reading the model", lambda: model.copy)
            )
        return (yield from resample_all(tasks, preparation, average, overview, mapper, store))

    inputs = [
        "resample",
        evidence.scans,
        [(each.transform, each.whole[1]) for each in tasks],
        replace(preparation, kind=""),
        overview,
        model or contributors,
    ]
    size = len(tasks) * (
        bytes_of(preparation.shape) * 33 // 32 + (2 * COPY_BYTES if overview else 0)
    )
    return (yield from work.cache.cached(inputs, size, make))


def _contents(measurements: Sequence[Measurement]) -> list[object]:
    return [
        (each.digest, each.intensity, each.member.grid, each.member.view) for each in measurements
    ]
