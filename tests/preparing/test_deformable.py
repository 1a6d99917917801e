"""Warping, on phantoms whose true deformation is known and on real scans with labels."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from multiprocessing import get_context

import nibabel as nib
import numpy as np
import pytest
from preparing.phantoms import (
    ageing_head,
    blob,
    centred,
    head_at,
    move,
    pearson,
    points_of,
    save,
    volume,
    with_data,
)
from scipy.ndimage import binary_erosion, map_coordinates

import g3dpca_napari as g3d
from g3dpca_napari.progress import finish
from g3dpca_napari.scans import LoadOptions, Work, load_steps, memory

SHAPE, VOXEL = (56, 68, 52), 3
AFFINE = centred(SHAPE, VOXEL)
POINTS = points_of(SHAPE, AFFINE)


def mottled(points):
    """A head with texture everywhere, or a shift within it could not be seen."""
    waves = np.random.default_rng(0).normal(0, 0.2, (8, 3))
    return head_at(points) * (1 + 0.12 * np.sin(points @ waves.T + np.arange(8)).sum(axis=-1) / 2)


def to_first(*images):
    scans = [volume(f"s{n}", each, AFFINE) for n, each in enumerate(images)]
    return g3d.load_cohort(scans, align="deformable", template=0, keep_flagged=True)


def jacobian(cohort, subject):
    """From the public displacement, by numpy alone."""
    voxels = np.tensordot(np.linalg.inv(cohort.affine[:3, :3]), cohort.displacement(subject), 1)
    slopes = np.array([np.gradient(part) for part in voxels])
    return np.linalg.det(np.eye(3) + np.moveaxis(slopes, (0, 1), (-2, -1)))


def dice(first, second):
    labels = np.intersect1d(first, second)[1:]
    pairs = ((first == each, second == each) for each in labels)
    return np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs])


def test_a_known_smooth_warp_is_recovered_to_under_a_voxel():
    def bent(points):
        return points + 5 * np.sin(points[..., [1, 2, 0]] / 22)

    cohort = to_first(mottled(POINTS), mottled(bent(POINTS)))
    grid = points_of(tuple(cohort.shape), cohort.affine)
    inside = blob(grid, (0, 0, 0), (44, 58, 38)) == 1
    found = np.stack([cohort.carry(1, volume("", POINTS[..., n], AFFINE)) for n in range(3)], -1)
    errors = np.linalg.norm(bent(found) - grid, axis=-1)[inside]
    assert errors.mean() < VOXEL / 3 and np.quantile(errors, 0.99) < VOXEL
    assert not cohort.displacement(0).any()


def test_a_ball_that_is_30_percent_larger_shows_as_that():
    def with_ball(radius):
        return 500 * blob(POINTS, (0, 0, 0), (62, 78, 56)) + sum(
            400 * blob(POINTS, centre, (size,) * 3)
            for centre, size in [((22, 10, 0), radius), ((-28, -30, 8), 12), ((-20, 40, -14), 9)]
        )

    cohort = to_first(with_ball(18), with_ball(18 * 1.3 ** (1 / 3)))
    ball = blob(points_of(tuple(cohort.shape), cohort.affine), (22, 10, 0), (18,) * 3) > 0.5
    change = cohort.volume_change[1]
    assert np.exp(change[ball]).mean() * cohort.placements[1].size ** 3 == pytest.approx(
        1.3, abs=0.06
    )
    assert pearson(change[ball], np.log(jacobian(cohort, 1))[ball]) > 0.9
    assert g3d.fit(cohort.volume_change, (4, 4, 4)).rmse > 0


@pytest.mark.parametrize("gain", [0, 2.5])
def test_a_lesion_does_not_tear_the_field(gain):
    lesion = blob(POINTS, (-10, 20, 5), (20, 20, 20))
    cohort = to_first(mottled(POINTS), mottled(POINTS) * (1 + (gain - 1) * lesion))
    assert jacobian(cohort, 1).min() > 0
    away = cohort.carry(1, volume("", blob(POINTS, (-10, 20, 5), (38,) * 3), AFFINE)) == 0
    assert np.linalg.norm(cohort.displacement(1), axis=0)[away & (cohort[0] > 0.3)].mean() < 1.5


def test_the_average_is_sharper_and_has_the_mean_shape(ageing, warped):
    placed = g3d.load_cohort(ageing / "scans")
    assert np.std(warped, axis=0).max() < 0.7 * np.std(placed, axis=0).max()
    fields = np.array([warped.displacement(n) for n in range(len(warped))])
    assert np.abs(fields.mean(axis=0)).max() < 0.1 * np.abs(fields).max()
    with pytest.raises(g3d.InputError, match="not warped"):
        placed.displacement(0)


def test_a_scan_is_interpolated_once(warped, ageing):
    path = ageing / "scans" / f"{warped.names[3]}.nii.gz"
    raw, inside = nib.load(path).get_fdata(), binary_erosion(warped[3] > 0.1)
    indices = [
        warped.carry(3, volume("", each, nib.load(path).affine)) for each in np.indices(raw.shape)
    ]
    assert pearson(map_coordinates(raw, indices, order=1)[inside], warped[3][inside]) > 0.9999


def test_names_streaming_and_other_processes_change_nothing(ageing, tmp_path, monkeypatch):
    paths = sorted((ageing / "scans").iterdir())[:4]

    def load(paths, cache, **work):
        monkeypatch.setenv("G3DPCA_CACHE", str(tmp_path / cache))
        return finish(load_steps(paths, LoadOptions(align="deformable"), **work))

    plain = load(paths, "a")
    renamed = [shutil.copy(each, tmp_path / f"{9 - n}.nii.gz") for n, each in enumerate(paths)]
    np.testing.assert_allclose(load(sorted(renamed), "b")[::-1], plain, atol=1e-3)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        np.testing.assert_allclose(load(paths, "c", work=Work(pool.map)), plain, atol=1e-3)
    monkeypatch.setattr(memory, "IN_MEMORY", 0)
    streamed = load(paths, "d")
    assert np.array_equal(streamed, plain) and not isinstance(streamed.volumes[0], np.ndarray)
    assert np.array_equal(streamed.volume_change, plain.volume_change)


def test_cancelling_while_warping_leaves_a_load_that_works(ageing, tmp_path, monkeypatch):
    monkeypatch.setenv("G3DPCA_CACHE", str(tmp_path))
    paths = sorted((ageing / "scans").iterdir())[:3]
    steps = load_steps(paths, LoadOptions(align="deformable"))
    next(each for each in steps if each.stage == "Warping scans")
    steps.close()
    assert g3d.load_cohort(paths, align="deformable").displacement(0).any()


@pytest.mark.parametrize("region", [None, ((-35, -50, -30), (45, 40, 30))])
def test_a_saved_model_warps_a_new_scan_and_puts_results_back(ageing, tmp_path, region):
    cohort = g3d.load_cohort(
        ageing / "scans", align="deformable", region=region, template="average"
    )
    g3d.fit(cohort, cohort.shape).save(tmp_path / "model.g3dpca")
    model = g3d.load_model(tmp_path / "model.g3dpca")
    (path,) = save([ageing_head("new", 85, 99, move((9, -4, 3), (4, -5, 2)))], tmp_path, "PSR")
    assert np.abs(model.prepare(path).displacement(0)).max() > 2
    g3d.apply(model, path, tmp_path / "out")
    raw, back = nib.load(path), nib.load(tmp_path / "out" / "new_reconstruction.nii.gz")
    assert np.allclose(raw.affine, back.affine)
    modelled = nib.load(tmp_path / "out" / "new_residual.nii.gz").get_fdata() != 0
    assert pearson(raw.get_fdata()[modelled], back.get_fdata()[modelled]) > 0.97


@pytest.mark.parametrize(
    ("name", "count", "options"),
    [("heads", 4, {}), ("heads", 4, {"spacing": (2, 2, 6)}), ("hippocampi", 8, {}), ("ct", 5, {})],
)
def test_real_labels_overlap_better_and_nothing_folds(data, name, count, options):
    paths, overlaps = sorted((data / name).iterdir())[:count], {}
    for align in ("similarity", "deformable"):
        cohort = g3d.load_cohort(paths, align=align, keep_flagged=True, **options)
        labels = [
            cohort.carry(n, data / f"{name}-labels" / path.name, labels=True)
            for n, path in enumerate(paths)
        ]
        overlaps[align] = np.mean([dice(*pair) for pair in combinations(labels, 2)])
    assert overlaps["deformable"] > overlaps["similarity"] + 0.04
    assert all((jacobian(cohort, n)[each > 0] > 0).all() for n, each in enumerate(labels))


def test_thick_slices_need_no_settings():
    def thick(name, image):
        affine = AFFINE @ np.diag([1, 1, 4, 1])
        return with_data(volume(name, image, affine), image.reshape(56, 68, 13, 4).mean(axis=-1))

    bent = mottled(POINTS + 4 * np.sin(POINTS[..., [1, 0, 2]] / 22) * (1, 1, 0))
    scans = [thick("a", mottled(POINTS)), thick("b", bent)]
    placed, warped = (g3d.load_cohort(scans, align=each) for each in ("similarity", "deformable"))
    assert np.std(warped[0] - warped[1]) < 0.75 * np.std(placed[0] - placed[1])
