"""What the user asked to load, and the steps that load it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..export.display import Display, display_of
from ..model.model import Model
from ..progress import Steps
from ..scans import AmbiguousVolume, Listing, LoadOptions, Volume, discover, load_steps
from ..wording import times
from .jobs import in_one_step

if TYPE_CHECKING:
    import pandas as pd

    from ..scans import Cohort


@dataclass(frozen=True)
class Sample:
    """Scans that the plugin supplies."""

    title: str
    python: str  # the expression that gives them in a script
    steps: Callable[[], Steps[Any]]
    last_held_out: bool = False
    options: LoadOptions = field(default_factory=LoadOptions)
    credit: str = ""
    people: Callable[[], pd.DataFrame] | None = None  # their table, with each one's `name`


def synthetic_sample(heads: Callable[[], list[Volume]] | None = None) -> Sample:
    """`heads` gives them where the caller has made them already, or has begun to."""
    from ..samples.synthetic import make_heads, synthetic_people

    in_register = LoadOptions(align="none", normalize="none")
    steps = partial(in_one_step, heads, "Making synthetic heads") if heads else make_heads
    python = "g3d.synthetic_heads()"
    return Sample("synthetic head", python, steps, True, in_register, people=synthetic_people)


def public_sample() -> Sample:
    from ..samples.download import CREDIT, download_brains

    return Sample("public brain", "g3d.public_brains()", download_brains, credit=CREDIT)


@dataclass(frozen=True, eq=False)
class Opened:
    """A model from a file."""

    model: Model
    path: Path


@dataclass(frozen=True, eq=False)
class Request:
    source: Any  # whatever `load_cohort` takes, or a Sample
    options: LoadOptions = field(default_factory=LoadOptions)
    like: Opened | None = None  # whose preparation the scans get
    listing: Listing | None = None  # once the source has been searched
    volumes_each: int = 1  # how many volumes there are to pick from in each file


@dataclass(frozen=True, eq=False)
class Loaded:
    request: Request
    cohort: Cohort
    display: Display
    prepared_with: LoadOptions  # those of `request` follow the ticks as well

    @property
    def is_stale(self) -> bool:
        """Whether scans that were ticked out since still shape the template and the grid."""
        ticked_out = self.request.options.exclude != self.prepared_with.exclude
        return ticked_out and self.request.like is None


def search_steps(request: Request) -> Steps[Request]:
    """Find the scans, and preselect the likeliest kind and volume where there is a choice."""
    source, options = request.source, replace(request.options, skip_bad=True)
    if isinstance(source, Sample):
        source = yield from source.steps()
    listing = yield from discover(source, index=options.index, voxel_size=options.voxel_size)
    if options.kind is None and len(listing.kinds) > 1:
        preparation = request.like.model.preparation if request.like else None
        own = preparation.kind if preparation else None
        options = replace(options, kind=own if own in listing.kinds else next(iter(listing.kinds)))
    request = replace(request, options=options, listing=listing)
    try:
        kinds = {scan.kind for scan in listing.of_kind(options.kind)}
    except AmbiguousVolume as ambiguous:
        first = replace(request, options=replace(options, index=0), volumes_each=ambiguous.count)
        return (yield from search_steps(first))
    if options.kind and len(kinds) == 1:  # in the listing's own spelling: T1w, and not t1
        return replace(request, options=replace(options, kind=kinds.pop()))
    return request


def prepare_steps(request: Request) -> Steps[Loaded]:
    model = request.like.model if request.like else None
    reference = model.reference if model and model.preparation else None
    cohort = yield from load_steps(request.listing, request.options, reference)
    if model and model.shape != cohort.shape:
        raise InputError(
            f"This model was fitted on bare arrays of {times(model.shape)}, so it cannot prepare "
            f"scans of {times(cohort.shape)}. Fit it on a cohort instead."
        )
    return Loaded(request, cohort, display_of(cohort), request.options)


def search_and_prepare(request: Request) -> Steps[Loaded]:
    return (yield from prepare_steps((yield from search_steps(request))))


def with_tick(loaded: Loaded, name: str, included: bool) -> Loaded:
    """The same prepared scans, with one more or one fewer, and options that would load them."""
    cohort = loaded.cohort
    names = set(cohort.names) | {name} if included else set(cohort.names) - {name}
    available = {record.name for record in cohort.records if record.available}
    options = replace(
        loaded.request.options,
        exclude={*loaded.prepared_with.exclude, *(available - names - set(cohort.flagged))},
        keep_flagged=names & set(cohort.flagged),
    )
    if cohort.template in available:  # or a reload could choose another
        options = replace(options, template=cohort.template)
    return replace(
        loaded, request=replace(loaded.request, options=options), cohort=cohort.including(names)
    )
