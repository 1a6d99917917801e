"""The first tour: why PCA fails on a handful of scans, and G3D-PCA does not."""

from functools import partial
from math import prod

from ...core.baselines import DCT, MEAN, PCA, Training
from ...core.pca import subject_gram
from ...core.ranks import first_ranks
from ...core.tensor import Ranks
from ...model.model import Model
from ...progress import Steps
from ...wording import figure, memory, share, times
from ..models import fitted_steps
from ..parts import Parts
from ..scene import Scene
from ..state import Fitted, State
from ..workspace import Workspace
from .course import Course, Material, Stop

STOPS = (
    Stop(
        "Why not plain PCA?",
        "Each of these {count} scans has {voxels} voxels. PCA's covariance matrix would fill "
        "{covariance}. Its usual shortcut fits in memory, but {training} scans give it only "
        "{pca_count} bases.",
        "Can {pca_count} numbers describe someone new?",
        shows="mean",
    ),
    Stop(
        "PCA meets a stranger",
        "{name} was kept out of training. PCA's best attempt has an error of {pca}. "
        "The plain mean has {mean}.",
        "What did PCA lose, and what did it keep?",
        shows="baseline alone",
        baseline="PCA",
    ),
    Stop(
        "Keep the volume a volume",
        "G3D-PCA learns one small basis for each axis. Every line of voxels is a sample, so "
        "the left–right basis learns from {fibres} samples and not from {training}.",
        "Why do more samples allow more bases?",
        shows="unfoldings",
    ),
    Stop(
        "A few bases an axis",
        "Ranks of {few_ranks} keep {few_count} coefficients, for an error of {few}.",
        "Drag one rank slider. Which way does the picture sharpen?",
        few=True,
    ),
    Stop(
        "The paper's result",
        "At {ranks} the error is {ours}, against PCA's {pca}. Neither model has seen this scan.",
        "What is in ours that is missing from PCA's?",
        baseline="PCA",
    ),
    Stop(
        "Read the residual",
        "The residual is the original minus the reconstruction. It holds fine detail and noise. "
        "Anything large is reconstructed, a lesion included.",
        "Does a small residual mean a healthy scan?",
    ),
    Stop(
        "Learning, or just counting?",
        "The DCT is a fixed basis of waves that has learned nothing. At the same ranks its error "
        "is {dct}, against our {ours} and PCA's {pca}.",
        "How much of the gain came from learning?",
        baseline="DCT",
    ),
    Stop(
        "What did that cost in coefficients?",
        "PCA spends {pca_count} numbers on a scan. G3D-PCA spent {our_count}, which is {share} of "
        "the voxels.",
        "When is that a price worth paying?",
        baseline="PCA",
    ),
)


def _material(state: State) -> Steps[Material]:
    cohort = state.cohort
    assert cohort is not None
    subject = next((i for i, n in enumerate(cohort.names) if n in state.held_out), state.subject)
    ranks, name = first_ranks(cohort.shape, cohort.spacing), cohort.names[subject]
    model, fitted = yield from fitted_steps(cohort, ranks, frozenset([name]), subject)
    assert fitted.training is not None
    given = Training(fitted.training, (yield from subject_gram(fitted.training)))
    fitted.for_baselines = given
    training, voxels = fitted.training.subjects, model.mean.size
    few = tuple(max(1, rank // 4) for rank in ranks)
    ours = fitted.cores.ready(subject)
    assert ours is not None
    errors = {
        "ours": ours.rmse(ranks),
        "few": ours.rmse(few),
        **{each.name.lower(): each.rmse(given, [ranks], subject)[0] for each in (DCT, PCA, MEAN)},
    }
    counts = {
        "count": len(cohort),
        "training": len(training),
        "voxels": voxels,
        "fibres": len(training) * voxels // model.shape[0],
        "pca_count": PCA.coefficients(given, ranks),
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
    return Material(numbers, partial(_show, model, fitted, subject, few))


def _show(
    model: Model, fitted: Fitted, subject: int, few: Ranks, workspace: Workspace, stop: Stop
) -> None:
    assert workspace.state.cohort is not None
    workspace.update(
        model=model,
        fitted=fitted,
        scene=None if stop.shows == "comparison" else workspace.state.scene,
        held_out=frozenset([workspace.state.cohort.names[subject]]),
        subject=subject,
        ranks=few if stop.few else model.ranks,
        baseline=stop.baseline,
    )
    assert workspace.comparison is not None
    match stop.shows:
        case "mean":
            workspace.tool(Parts).show_mean()
        case "unfoldings":
            workspace.tool(Parts).show_unfoldings()
        case "baseline alone":
            original, _, other, *_ = workspace.comparison.views
            caption = f"{other.name}'s reconstruction of a scan, and what it misses."
            views = original, other, original.minus(other, "Difference")
            workspace.show(Scene(views, caption, python="difference = original - baseline"))


METHOD = Course(STOPS, _material, suits=lambda _: True, sample_options={})
