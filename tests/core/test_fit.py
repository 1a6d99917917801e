import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import rmse, textured
from tensorly.decomposition import partial_tucker
from tensorly.tenalg import multi_mode_dot

import g3dpca_napari as g3d

RANKS = (5, 4, 3)
FORMS = {
    "float64": lambda v: v,
    "float32": lambda v: v.astype("f4"),
    "int16": lambda v: (v * 150).astype("i2"),
    "big-endian": lambda v: (v * 150).astype(">i2"),
    "uint8": lambda v: v.astype("u1"),
    "bool": lambda v: v > 100,
    "offset float32": lambda v: (v + 1e6).astype("f4"),
    "offset float64": lambda v: v + 1e10,
    "fortran stack": np.asfortranarray,
    "fortran volumes": lambda v: [np.asfortranarray(each) for each in v],
    "flipped": lambda v: v[:, ::-1, :, ::-1],
    "margins": lambda v: np.pad(v, ((0, 0), (3, 1), (0, 2), (2, 2)), constant_values=7),
}


@pytest.mark.parametrize("form", FORMS)
def test_error_equals_the_literal_algorithm_and_tensorly(form):
    volumes = FORMS[form](textured())
    model = g3d.fit(volumes, RANKS)
    centred = np.asarray(volumes, float) - np.mean(volumes, axis=0, dtype=float)
    (core, factors), _ = partial_tucker(centred, RANKS, modes=[1, 2, 3], tol=1e-9)
    assert model.rmse == pytest.approx(reference.algorithm_1(volumes, RANKS)[2], rel=1e-3)
    assert model.rmse == pytest.approx(
        rmse(centred, multi_mode_dot(core, factors, modes=[1, 2, 3])), rel=1e-3
    )
    errors = [rmse(each, model.reconstruct(each)) for each in volumes]
    assert model.rmse == pytest.approx(rmse(errors, 0), rel=1e-4)
    assert model.error_range == pytest.approx((min(errors), max(errors)), rel=1e-4)


@given(st.data())
def test_any_shape_and_ranks(data):
    shape = data.draw(st.lists(st.integers(1, 9), min_size=2, max_size=4))
    ranks = [data.draw(st.integers(1, length)) for length in shape]
    volumes = textured(data.draw(st.integers(2, 5)), shape, data.draw(st.integers(0, 99)))
    model = g3d.fit(volumes, ranks)
    for factor, basis, rank in zip(model.factors, model.bases, ranks, strict=True):
        np.testing.assert_allclose(basis.T @ basis, np.eye(len(basis)), atol=1e-5)
        assert np.array_equal(factor, basis[:, :rank])
        assert (factor.max(axis=0) >= -factor.min(axis=0) - 1e-6).all()
    measured = rmse(volumes, [model.reconstruct(each) for each in volumes])
    assert model.rmse == pytest.approx(measured, rel=1e-3, abs=1e-4)
    assert model.rmse <= reference.algorithm_1(volumes, ranks, sweeps=1)[2] * 1.001 + 1e-4


def test_stopping_within_a_sweep_loses_nothing(monkeypatch):
    random, losses = np.random.default_rng(0), []
    for seed in range(60):
        volumes, ranks = textured(6, (20, 18, 16), seed), random.integers(1, 9, 3)
        early = g3d.fit(volumes, ranks).rmse
        with monkeypatch.context() as patch:
            patch.setattr("g3dpca_napari.core.algorithm.NEGLIGIBLE", -1)
            losses.append(early / g3d.fit(volumes, ranks).rmse - 1)
    assert 0 < max(losses) < 1e-4


def test_threads_give_the_same_model_each_time():
    volumes = textured(5, (64, 56, 32)).astype("f4")
    first, second = (g3d.fit(volumes, (9, 8, 7)) for _ in range(2))
    assert all(map(np.array_equal, first.bases, second.bases, strict=True))
    assert first.rmse == pytest.approx(reference.algorithm_1(volumes, (9, 8, 7), 6)[2], rel=1e-3)


@pytest.mark.parametrize("ranks", [(3, 3, 3), (6, 6, 6)])
def test_nearly_exact_data_keeps_its_small_error(ranks):
    random = np.random.default_rng(1)
    factors = [np.linalg.qr(random.standard_normal((n, 3))).Q.T for n in (14, 12, 10)]
    volumes = np.stack(
        [reference.project(random.normal(size=(3, 3, 3)), factors) for _ in range(6)]
    )
    volumes += 1e-5 * textured() / 10
    assert g3d.fit(volumes, ranks).rmse == pytest.approx(
        reference.algorithm_1(volumes, ranks)[2], rel=2e-3
    )


@pytest.mark.parametrize("volume", [textured()[0], np.zeros((14, 12, 10))])
def test_identical_volumes_have_no_error(volume):
    model = g3d.fit([volume] * 3, RANKS)
    assert model.rmse < 1e-10
    np.testing.assert_allclose(model.reconstruct(volume), volume, atol=1e-10)


def test_full_rank_reconstructs_an_unseen_volume():
    *training, unseen = textured(3)
    model = g3d.fit(training, unseen.shape)
    assert model.rmse == 0
    np.testing.assert_allclose(model.reconstruct(unseen), unseen, atol=1e-3)


def test_too_few_eigenvalues_are_filled_from_the_starting_basis():
    volumes = textured(2)
    factor = g3d.fit(volumes, (8, 1, 1)).factors[0]
    outside = np.eye(14) - np.outer(factor[:, 0], factor[:, 0])
    remainder = [reference.times(each, outside, 0) for each in volumes - volumes.mean(axis=0)]
    overlap = np.abs(np.sum(factor[:, 1:] * reference.leading(remainder, 0, 7), axis=0))
    np.testing.assert_allclose(overlap, 1, atol=1e-3)


@pytest.mark.parametrize(
    ("volumes", "ranks", "message"),
    [
        (textured(1), RANKS, "at least 2 volumes, but got 1"),
        ([], RANKS, "at least 2 volumes, but got 0"),
        ([textured()[0], textured()[0] * np.nan], RANKS, "Volume 1 holds 1680 NaN"),
        ([np.ones((4, 4, 4)), np.ones((4, 4, 5))], (1, 1, 1), r"\(4, 4, 5\).*\(4, 4, 4\)"),
        (textured(), (5, 13, 3), "Rank 13 along axis y must be from 1 to 12"),
        (textured(), (0, 1, 1), "Rank 0 along axis x"),
        (textured(), (2.5, 1, 1), "whole numbers"),
        (textured(), 4, "3 whole numbers"),
        (textured() * 1j, RANKS, "complex"),
        (textured() * 1e25, RANKS, "Scale them down"),
        ("scans/", RANKS, "load_cohort"),
    ],
)
def test_bad_input_is_named(volumes, ranks, message):
    with pytest.raises(g3d.InputError, match=message):
        g3d.fit(volumes, ranks)


def test_model_is_immutable_and_checks_what_it_is_given():
    volumes = textured()
    model = g3d.fit(volumes, RANKS)
    assert np.array_equal(volumes, textured())
    assert not any(each.flags.writeable for each in (model.mean, *model.factors))
    with pytest.raises(AttributeError):
        model.ranks = (1, 1, 1)
    with pytest.raises(g3d.InputError, match=r"\(14, 12, 10\)"):
        model.transform(volumes[0][1:])
    with pytest.raises(g3d.InputError, match=r"\(5, 4, 3\)"):
        model.inverse_transform(np.ones((2, 2, 2)))


def test_no_centred_copy_of_the_stack():
    volumes = np.random.default_rng(0).random((120, 48, 48, 48), np.float32)
    g3d.fit(volumes[:2], RANKS)
    tracemalloc.start()
    g3d.fit(volumes, (20, 20, 20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.4 * volumes.nbytes


def test_the_library_loads_neither_qt_nor_napari():
    program = (
        "import sys, g3dpca_napari as g3d\n"
        "[getattr(g3d, name) for name in g3d.__all__ if name != 'view']\n"
        "sys.exit(bool({'napari', 'qtpy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("order", "CF")
def test_a_volume_that_differs_in_the_shared_margins_is_still_projected_exactly(order):
    rng = np.random.default_rng(0)
    volumes = np.pad(rng.random((5, 7, 6, 5)), [(0, 0), (2, 3), (0, 4), (1, 1)], constant_values=2)
    model = g3d.fit([np.asarray(each, order=order) for each in volumes], RANKS)
    new = rng.random(model.shape)
    core = multi_mode_dot(new - model.mean, model.factors, transpose=True)
    np.testing.assert_allclose(model.transform(new), core, atol=1e-5)
    expected = multi_mode_dot(core, model.factors) + model.mean
    np.testing.assert_allclose(model.reconstruct(new), expected, atol=1e-5)
