"""`regress` beside nilearn, and how well the statistics do on 60 real heads."""

import tempfile
import warnings
from pathlib import Path

import nibabel
import numpy as np
from common import Rows, seconds, sixty_heads
from nilearn.mass_univariate import permuted_ols
from scipy.ndimage import distance_transform_edt
from sklearn.metrics import average_precision_score

import g3dpca_napari as g3d
from g3dpca_napari.core.ranks import first_ranks
from g3dpca_napari.parallel import CORES

PERMUTATIONS, SHUFFLES = 2000, 200
RADII, GAINS, HOLE = (5, 10), (0.6, 1.4), 25  # mm, and what a lesion multiplies a scan by


def rows(data: Path) -> Rows:
    warnings.simplefilter("ignore", UserWarning)
    for name, region in (("whole heads", None), ("their brains", data / "heads-labels")):
        cohort = g3d.load_cohort(sixty_heads(data), align="deformable", region=region)
        cohort = cohort.with_table(data / "heads.csv")
        yield from _prediction(name, cohort)
    yield from _regression(cohort)
    yield from _deviation(data)


def _shuffled(cohort: g3d.Cohort, seed: int) -> g3d.Cohort:
    table = cohort.table
    return cohort.with_rows(table.assign(Age=np.random.default_rng(seed).permutation(table.Age)))


def _prediction(name: str, cohort: g3d.Cohort) -> Rows:
    ranks = first_ranks(cohort.shape, cohort.spacing)
    found = g3d.predict(cohort, "Age", ranks=ranks).attrs
    beside = f"Guessing: {found['guessing']:.1f}"
    yield f"Error of age from {name}, years", beside, found["error"], "at most 8"
    errors = [
        g3d.predict(_shuffled(cohort, n), "Age", ranks=ranks).attrs["error"] for n in range(3)
    ]
    yield "The same with shuffled ages", beside, float(np.mean(errors)), "no better"


def _regression(cohort: g3d.Cohort) -> Rows:
    def ours(cohort: g3d.Cohort = cohort, permutations: int = PERMUTATIONS):
        return g3d.regress(cohort, "Age", adjust=["Sex"], permutations=permutations)

    effect, table, theirs = ours(), cohort.table, {}
    voxels = np.array([each[effect.tested] for each in cohort])
    age, sex = table[["Age"]].to_numpy(), (table[["Sex"]] == table.Sex[0]).to_numpy(float)
    taken = seconds(
        lambda: theirs.update(permuted_ols(age, voxels, sex, n_perm=PERMUTATIONS, n_jobs=CORES))
    )
    own, beside = seconds(ours, repeats=5), "nilearn's `permuted_ols`"
    yield f"`regress` on {voxels.shape[1]:,} voxels, in {own:.2f} s", beside, taken / own, "30×"
    yield (
        "Greatest difference of t",
        beside,
        np.abs(theirs["t"] - effect.t[effect.tested]).max(),
        "",
    )
    found = [ours(_shuffled(cohort, n), 199).passing.any() for n in range(SHUFFLES)]
    yield f"Of {SHUFFLES} shuffles of age, % that pass any voxel", "", 100 * np.mean(found), "5"


def _deviation(data: Path) -> Rows:
    """Every other head trains a model for the rest. Lesions go into those that have labels."""
    labels, paths = data / "heads-labels", sixty_heads(data)

    def model_of(training: list[Path]) -> g3d.Model:
        masks = [labels / each.name for each in training if (labels / each.name).exists()]
        cohort = g3d.load_cohort(training, align="deformable", region=masks)
        return g3d.fit(cohort, (10, 10, 10), norm=True)

    def alarms(model: g3d.Model, unseen: list[Path]) -> float:
        return 100 * float(np.mean(g3d.apply(model, unseen, tempfile.mkdtemp()).p <= 0.1))

    halves = [(model_of(paths[n::2]), paths[1 - n :: 2]) for n in (0, 1)]
    rate = np.mean([alarms(*each) for each in halves])
    yield "Of 60 unseen healthy heads, % with p ≤ 0.1", "", rate, "10"
    earlier = alarms(model_of(paths[27:]), paths[:27])  # three of the rest have masks
    yield "The same for people scanned earlier, and younger, than the model's", "", earlier, ""

    cases = [
        (model, path) for model, own in halves for path in own if (labels / path.name).exists()
    ]
    random, results = np.random.default_rng(0), []
    for n, (model, path) in enumerate(cases):
        results.append(_painted(model, path, labels, random, random.uniform(*RADII), GAINS[n % 2]))
    each = np.mean([average_precision_score(lesion, z) for lesion, z in results])
    yield "Average precision for painted spheres, mean over scans", "", each, "at least 0.65"
    pooled = average_precision_score(*map(np.concatenate, zip(*results, strict=True)))
    yield "The same, with one threshold for all scans", "", pooled, ""
    hole, z = _painted(model, path, labels, random, HOLE, 0)
    yield (
        "Of a 50 mm hole, % that is coloured",
        "",
        100 * np.mean(z[hole] > model.norm.usual_peak),
        "",
    )


def _painted(
    model: g3d.Model,
    path: Path,
    labels: Path,
    random: np.random.Generator,
    radius: float,
    gain: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Within the raw scan's brain: where the sphere is, and the size of the deviation."""
    image, brain = nibabel.load(path), nibabel.load(labels / path.name).get_fdata() > 0
    spacing = image.header.get_zooms()
    centre = random.choice(np.argwhere(distance_transform_edt(brain, spacing) > radius))
    offsets = (np.moveaxis(np.indices(brain.shape), 0, -1) - centre) * spacing
    sphere = np.linalg.norm(offsets, axis=-1) <= radius
    painted = (image.get_fdata() * np.where(sphere, gain, 1)).astype(np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        nibabel.Nifti1Image(painted, image.affine).to_filename(new := Path(scratch, "new.nii"))
        g3d.apply(model, new, Path(scratch, "out"))
        z = nibabel.load(Path(scratch, "out", "new_deviation.nii.gz")).get_fdata()
    return sphere[brain], np.abs(z[brain])
