"""The guided tour: it sets the real controls at each stop, and gives the user's state back."""

from dataclasses import dataclass, replace
from math import prod, sqrt
from typing import TYPE_CHECKING, Any

from ..core.baselines import DCT, MEAN, PCA
from ..core.basis import Basis
from ..core.pca import subject_gram
from ..core.preview import CompleteCore
from ..core.ranks import first_ranks
from ..core.tensor import Ranks
from ..export.words import figure, memory, share
from ..model.model import Model
from ..model.tables import times
from ..progress import Steps
from .models import fitted_steps
from .parts import Parts
from .sources import synthetic_sample
from .state import Fitted, State
from .tool import Tool
from .tour_stops import STOPS, Stop
from .workspace import FIT, LOAD

if TYPE_CHECKING:
    from ..scans import Cohort

GIVEN_BACK = (
    *("model", "opened", "fitted", "staged", "ranks", "held_out", "subject", "axis", "point"),
    *("baseline", "scene", "covered", "wide"),
)


@dataclass(frozen=True, eq=False)
class Material:
    model: Model
    fitted: Fitted
    subject: int
    few: Ranks
    numbers: dict[str, str]


def material_steps(cohort: "Cohort", subject: int) -> Steps[Material]:
    ranks, name = first_ranks(cohort.shape, cohort.spacing), cohort.names[subject]
    model, fitted = yield from fitted_steps(cohort, ranks, frozenset([name]), subject)
    assert fitted.training is not None
    fitted.gram = gram = yield from subject_gram(fitted.training)
    training, voxels = fitted.training.subjects, model.mean.size
    few = tuple(max(1, rank // 4) for rank in ranks)
    ours = fitted.cores.ready(subject)
    assert ours is not None
    waves = CompleteCore(Basis(model.mean, DCT.bases(model.shape), ranks), cohort[subject])
    errors = {
        "ours": ours.rmse(ranks),
        "few": ours.rmse(few),
        "dct": waves.rmse(ranks),
        "pca": sqrt(PCA.blend(gram, subject, training).squared_error / voxels),
        "mean": sqrt(MEAN.blend(gram, subject, training).squared_error / voxels),
    }
    counts = {
        "count": len(cohort),
        "training": len(training),
        "voxels": voxels,
        "fibres": len(training) * voxels // model.shape[0],
        "pca_count": PCA.coefficients(len(training)),
        "few_count": prod(few),
        "our_count": prod(ranks),
    }
    numbers = {
        **{key: f"{figure(error, 3)} {cohort.unit}".strip() for key, error in errors.items()},
        **{key: f"{count:,}" for key, count in counts.items()},
        "name": name,
        "ranks": times(ranks),
        "few_ranks": times(few),
        "share": share(prod(ranks), voxels),
        "covariance": memory(4 * voxels**2),
    }
    return Material(model, fitted, subject, few, numbers)


class Tour(Tool):
    topic = "tour"
    _awaiting_sample = False

    def forget(self) -> None:
        self.position = 0
        self._material: Material | None = None
        self._before: State | None = None

    @property
    def stop(self) -> Stop | None:
        """The current stop with its numbers filled in, or None outside a tour."""
        if self._material is None:
            return None
        stop, numbers = STOPS[self.position], self._material.numbers
        return replace(
            stop, text=stop.text.format_map(numbers), question=stop.question.format_map(numbers)
        )

    def start(self) -> None:
        workspace, state = self.workspace, self.workspace.state
        if state.cohort is None:
            workspace.load(synthetic_sample())
            self._awaiting_sample = True
        elif self._material is None:
            held_out = [i for i, name in enumerate(state.cohort.names) if name in state.held_out]
            steps = material_steps(state.cohort, held_out[0] if held_out else state.subject)
            workspace.jobs.start(self.topic, steps, self._begin, "Preparing the tour")

    def move(self, by: int) -> None:
        if self.position + by >= len(STOPS):
            self.end()
        elif self._material:
            self.position = max(0, self.position + by)
            self._set_up(self._material)

    def end(self) -> None:
        before = self._before
        self.forget()
        if before:
            self.workspace.jobs.drop(FIT, Parts.topic)
            self.workspace.update(**{field: getattr(before, field) for field in GIVEN_BACK})
        self.announce()

    def _heard(self, topics: frozenset[str]) -> None:
        if "loaded" in topics and self._before:
            self.workspace.update(wide=self._before.wide)
        super()._heard(topics)
        if self._awaiting_sample and "jobs" in topics and not self.workspace.jobs.busy(LOAD, FIT):
            self._awaiting_sample = False
            if self.workspace.state.loaded:
                self.start()

    def _begin(self, material: Material) -> None:
        self._material, self._before = material, self.workspace.state
        middle = tuple(length // 2 for length in material.model.shape)
        self._set_up(material, axis=2, point=middle, wide=True)

    def _set_up(self, material: Material, **more: Any) -> None:
        workspace, stop = self.workspace, STOPS[self.position]
        parts, model = workspace.tool(Parts), material.model
        workspace.jobs.drop(FIT, Parts.topic)
        workspace.update(
            model=model,
            opened=None,
            fitted=material.fitted,
            staged=None,
            scene=None if stop.shows == "comparison" else workspace.state.scene,
            covered=False,
            pending=False,
            held_out=frozenset([material.numbers["name"]]),
            subject=material.subject,
            ranks=material.few if stop.few else model.ranks,
            baseline=stop.baseline,
            **more,
        )
        assert workspace.comparison is not None
        match stop.shows:
            case "mean":
                parts.show_mean()
            case "unfoldings":
                parts.show_unfoldings()
            case "rival alone":
                original, _, rival, _ = workspace.comparison.views
                caption = f"{rival.name}'s reconstruction of a scan, and what it misses."
                views = original, rival, original.minus(rival, "Difference")
                self.show(caption, *views, python="difference = original - baseline")
        self.announce()
