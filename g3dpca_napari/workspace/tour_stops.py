"""What the guided tour says and shows. Each `{name}` is a number measured on the loaded scans."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Stop:
    title: str
    text: str
    question: str
    shows: Literal["mean", "rival alone", "unfoldings", "comparison"] = "comparison"
    baseline: str | None = None
    few: bool = False  # at low ranks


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
        shows="rival alone",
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
