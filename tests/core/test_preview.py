import itertools

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import rmse, textured

import g3dpca_napari as g3d
from g3dpca_napari.core.inputs import as_stack
from g3dpca_napari.core.preview import CompleteCore, reconstruct_slice
from g3dpca_napari.core.ranks import PAPER_RANKS, error_table, paper_ranks
from g3dpca_napari.core.variation import cores_of, modes_of_variation
from g3dpca_napari.model.fitting import fit_steps
from g3dpca_napari.progress import finish

VOLUMES = np.pad(textured(7, (9, 8, 6)), ((0, 0), (1, 1), (0, 2), (0, 0))).astype("f4")
UNSEEN = textured(1, (11, 10, 6), seed=3)[0].astype("f4")
FIT = finish(fit_steps(as_stack(VOLUMES), (4, 4, 3), None))
any_ranks = st.tuples(st.integers(1, 11), st.integers(1, 10), st.integers(1, 6))


@given(any_ranks, st.integers(0, 2), st.integers(0, 5))
def test_slices_and_errors_equal_a_whole_reconstruction(ranks, axis, index):
    basis = FIT.model.cut(ranks)
    expected = reference.reconstruct(UNSEEN.astype(float), basis.mean, basis.factors)
    core = CompleteCore(FIT.model, UNSEEN)
    plane = expected.take(index, axis)
    np.testing.assert_allclose(core.slice(ranks, axis, index), plane, atol=1e-3)
    np.testing.assert_allclose(reconstruct_slice(basis, UNSEEN, axis, index), plane, atol=1e-3)
    assert core.rmse(ranks) == pytest.approx(rmse(UNSEEN, expected), abs=1e-4)
    pairs = zip(np.moveaxis(UNSEEN, axis, 0), np.moveaxis(expected, axis, 0), strict=True)
    by_slice = [rmse(*pair) for pair in pairs]
    np.testing.assert_allclose(core.rmse_by_slice(ranks, axis), by_slice, rtol=1e-3, atol=0.03)


@given(any_ranks)
def test_the_table_holds_the_training_error_at_any_ranks(ranks):
    table = finish(error_table(FIT.start.centred, FIT.model.bases))
    measured = rmse(VOLUMES, [FIT.model.cut(ranks).reconstruct(each) for each in VOLUMES])
    assert table.rmse(ranks) == pytest.approx(measured, abs=1e-4)


def test_best_ranks_equal_a_search_of_every_combination():
    errors = {
        ranks: reference.algorithm_1(VOLUMES, ranks, sweeps=0)[2]
        for ranks in itertools.product(range(1, 12), range(1, 11), range(1, 7))
    }
    for budget in (1, 7, 60, 300, 10**12):
        least = min(error for ranks, error in errors.items() if np.prod(ranks) <= budget)
        best = g3d.best_ranks(VOLUMES, coefficients=budget)
        assert np.prod(best) <= budget
        assert errors[best] == pytest.approx(least, abs=1e-5)
    for goal in (100, 5, 1, 1e-9):
        smallest = min(np.prod(ranks) for ranks, error in errors.items() if error <= goal)
        best = g3d.best_ranks(VOLUMES, rmse=goal)
        assert np.prod(best) == smallest
        assert errors[best] <= goal


@pytest.mark.parametrize(
    "goal",
    [{}, {"coefficients": 0}, {"rmse": -1}, {"rmse": np.nan}, {"coefficients": 9, "rmse": 1}],
)
def test_best_ranks_needs_one_sound_goal(goal):
    with pytest.raises(g3d.InputError):
        g3d.best_ranks(VOLUMES, **goal)


def test_the_papers_sizes_on_other_grids():
    assert paper_ranks((256, 256, 26), (1.25, 1.25, 4)) == list(PAPER_RANKS)
    for shape, spacing in [((90, 120, 120), (2, 2, 2)), ((300, 200, 4), (0.5, 0.5, 20))]:
        sets = paper_ranks(shape, spacing)
        shares = [np.prod(ranks) / np.prod(shape) for ranks in sets]
        assert shares == pytest.approx([0.022, 0.066, 0.117], rel=0.05)
        assert all((np.array(ranks) <= shape).all() for ranks in sets)
        assert sets[2][0] / sets[2][1] == pytest.approx(shape[0] / shape[1], rel=0.05)


def test_modes_are_the_pca_of_the_training_cores():
    found = finish(cores_of(as_stack(VOLUMES), FIT.model))
    variation = modes_of_variation([found.gram], range(6))
    cores = np.array([FIT.model.transform(each).ravel() for each in VOLUMES], float)
    cores -= cores[:6].mean(axis=0)
    _, values, modes = np.linalg.svd(cores[:6], full_matrices=False)
    deviations = values[:5] / np.sqrt(5)
    np.testing.assert_allclose(variation.shares, values[:5] ** 2 / np.sum(values**2), atol=1e-5)
    scores = cores @ modes[:5].T / deviations
    np.testing.assert_allclose(np.abs(variation.scores), np.abs(scores), atol=1e-3)
    walked = found.weighted(variation.mean + variation.scores[2] @ variation.weights)
    np.testing.assert_allclose(walked, FIT.model.transform(VOLUMES[2]), atol=1e-2)


@pytest.mark.parametrize("share", [0.5, 0.9, 0.99, 1])
def test_best_ranks_keep_the_share_of_the_variance_that_was_asked_for(share):
    volumes = textured()
    ranks = g3d.best_ranks(volumes, variance=share)
    total = np.var(volumes, axis=0, dtype=float).mean()
    assert 1 - g3d.fit(volumes, ranks).rmse ** 2 / total >= share - 1e-6
    assert ranks == g3d.best_ranks(volumes, rmse=np.sqrt((1 - share) * total))
    with pytest.raises(g3d.InputError, match=r"such as 0\.95, not 95"):
        g3d.best_ranks(volumes, variance=95)
