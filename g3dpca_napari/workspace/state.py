"""One frozen record of what is loaded, fitted and selected."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..core.baselines import Training
from ..core.passes import Centred, Start
from ..core.ranks import first_ranks
from ..core.tensor import Ranks
from ..model.model import Model
from .cores import Cores
from .scene import Scene, View
from .sources import Loaded, Opened, Request, Sample

if TYPE_CHECKING:
    from ..core.ranks import ErrorTable
    from ..model.norm import Deviation, Norm
    from ..scans import Cohort

AXIS_NAMES = ("Left–right", "Back–front", "Foot–head")


@dataclass(eq=False)
class Fitted:
    """A basis at work on the loaded cohort."""

    cores: Cores
    rmse: float  # over the training set, at the basis's own ranks
    start: Start | None  # None for an opened model
    errors: Mapping[int, float] = field(default_factory=dict)  # by subject, at those ranks
    label: str = ""  # what it is, if not the user's own model
    python: str = ""  # and then the lines that give `reconstruction` of `original`
    # These follow from the rest, and arrive from the background.
    table: ErrorTable | None = None
    path: list[Ranks] = field(default_factory=list)
    for_baselines: Training | None = None
    deviation: tuple[int, Deviation] | None = None  # of the subject that was last shown

    @cached_property
    def original(self) -> View:
        """One view for all ranks, so that its layer is not redrawn as they move."""
        return View.of("Original", self.cores.volumes.__getitem__)

    @property
    def ranks(self) -> Ranks:
        return self.cores.basis.ranks

    @property
    def norm(self) -> Norm | None:
        return self.cores.basis.norm if isinstance(self.cores.basis, Model) else None

    def has_seen(self, subject: int) -> bool:
        return self.training is not None and subject in self.training.subjects

    @property
    def training(self) -> Centred | None:
        return self.start.centred if self.start else None


@dataclass(frozen=True, eq=False)
class State:
    request: Request | None = None  # the one being loaded, or else the loaded one
    loaded: Loaded | None = None
    model: Model | None = None  # fitted or opened
    opened: Opened | None = None  # where it came from, if from a file
    fitted: Fitted | None = None  # that model on the loaded cohort
    lesson_fit: Fitted | None = None  # a lesson's step, shown in its place
    pending: bool = False  # a fit that follows a load is on the way
    ranks: Ranks = (1, 1, 1)
    held_out: frozenset[str] = frozenset()  # names that a fit leaves out
    subject: int = 0
    axis: int = 2  # the one that slices are taken across
    point: tuple[int, ...] = (0, 0, 0)  # the current slice along each axis
    crosshair: bool = False  # whether `point` is marked
    threshold: float | None = None  # beyond which a signed map lies over the anatomy, if it does
    baseline: str | None = None
    volume_change: bool = False  # whether it is a panel, where the scans were warped
    norm: bool = False  # whether fits learn what is usual, and the deviation is a panel
    scene: Scene | None = None  # shown in place of the comparison
    covered: bool = False  # the user's own layers have the canvas
    wide: bool = False  # napari's own panels are folded away
    tab: str = "Scans"
    error: str = ""
    notice: str = ""

    @property
    def cohort(self) -> Cohort | None:
        return self.loaded.cohort if self.loaded else None

    @property
    def shown(self) -> Fitted | None:
        return self.lesson_fit or self.fitted

    @property
    def shown_ranks(self) -> Ranks:
        return self.lesson_fit.ranks if self.lesson_fit else self.ranks

    @property
    def index(self) -> int:
        """The slice on screen."""
        return self.point[self.axis]

    @property
    def shape(self) -> tuple[int, ...] | None:
        grid = self.loaded.cohort if self.loaded else self.model
        return None if grid is None else tuple(grid.shape)

    def on_loading(self, loaded: Loaded) -> dict[str, Any]:
        """The fields that change with the cohort. The user's place is kept where it still fits."""
        cohort, source = loaded.cohort, loaded.request.source
        names = cohort.names
        fields: dict[str, Any] = {"request": loaded.request, "loaded": loaded}
        fields |= {"model": None, "opened": None, "fitted": None}
        if self.loaded and self.loaded.request.source is source:
            name = self.loaded.cohort.names[self.subject]
            fields["subject"] = names.index(name) if name in names else 0
            fields["held_out"] = self.held_out & set(names)
        elif isinstance(source, Sample) and source.last_held_out:
            fields |= {"subject": len(names) - 1, "held_out": frozenset(names[-1:])}
        else:
            fields |= {"subject": 0, "held_out": frozenset()}
        if not (self.loaded and self.loaded.request.source is source):
            fields["norm"] = False
        if self.loaded and self.loaded.cohort.scaled != cohort.scaled:
            fields["threshold"] = None  # it was in other units
        if self.shape != cohort.shape:
            fields["ranks"] = first_ranks(cohort.shape, cohort.spacing)
            fields["point"] = tuple(length // 2 for length in cohort.shape)
        return fields
