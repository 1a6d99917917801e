import numpy as np
import pytest
import scipy.fft
from reference import rmse, textured

import g3dpca_napari as g3d
from g3dpca_napari.core import refits
from g3dpca_napari.core.inputs import as_stack
from g3dpca_napari.core.passes import start_without, starting_scatters, subtract_mean
from g3dpca_napari.core.pca import first_way
from g3dpca_napari.core.ranks import PAPER_RANKS, PAPER_SHAPE
from g3dpca_napari.core.stack import Stack
from g3dpca_napari.model.experiment import leave_one_out_steps, method_sizes, summary
from g3dpca_napari.progress import finish

RANK_SETS = [(5, 4, 3), (9, 1, 1)]


def plain_error(training, volume, method, ranks):
    mean = training.mean(axis=0)
    if method == "G3D-PCA":
        return rmse(volume, g3d.fit(training, ranks).reconstruct(volume))
    if method == "PCA":
        return rmse(volume, first_way(training, volume))
    if method == "mean":
        return rmse(volume, mean)
    kept = scipy.fft.dctn(volume - mean, norm="ortho")[tuple(map(slice, ranks))]
    return rmse(volume, mean + scipy.fft.idctn(kept, s=volume.shape, norm="ortho"))


@pytest.mark.parametrize("persons", ["abcde", "abacb"])
@pytest.mark.parametrize("outlier", [1, 3000])
def test_each_fold_equals_a_plain_refit(persons, outlier):
    volumes = textured(5, (10, 8, 6))
    volumes[3] *= outlier
    stack = Stack(volumes, volumes.shape[1:], volumes.dtype, persons=persons)
    table = g3d.leave_one_out(stack, RANK_SETS)
    assert list(table.columns) == ["volume", "method", "ranks", "coefficients", "rmse"]
    assert len(table) == 5 * 6
    for row in table.itertuples():
        training = volumes[[person != persons[row.volume] for person in persons]]
        expected = plain_error(training, volumes[row.volume], row.method, row.ranks)
        assert row.rmse == pytest.approx(expected, rel=1e-3), row
        counts = {"PCA": len(training) - 1, "mean": 0}
        assert row.coefficients == counts.get(row.method, np.prod(row.ranks or 0))


def test_the_learning_curve_falls_and_stays_below_pca():
    curve = g3d.learning_curve(textured(12), (6, 6, 5))
    means = curve.pivot_table("rmse", "training", "method")
    assert (means.index[0], means.index[-1]) == (2, 11)
    assert (means.iloc[-1] < means.iloc[0]).all()
    assert (means["G3D-PCA"] < means["PCA"]).all()


def test_too_few_scans_get_the_number_needed():
    with pytest.raises(g3d.InputError, match="at least 3"):
        g3d.leave_one_out(textured(2), RANK_SETS)


def test_table_1_at_the_papers_size():
    table = method_sizes(PAPER_SHAPE, 17)
    assert table["bytes"][0] == 10_816 * 2**30
    assert list(table["most_bases"]) == [1_703_936, 16, 1_703_936]
    with pytest.raises(g3d.InputError, match="4,096 voxels"):
        first_way(np.zeros((2, 20, 20, 20)), np.zeros((20, 20, 20)))


def test_the_papers_experiment_on_real_heads(data):
    paths = sorted((data / "heads").iterdir())[:18]
    cohort = g3d.load_cohort(paths, shape=PAPER_SHAPE, spacing=(1.25, 1.25, 4))
    rows = summary(g3d.leave_one_out(cohort, PAPER_RANKS))
    ratios = rows.loc[rows["method"] == "G3D-PCA", "pca_ratio"]
    assert list(ratios) == pytest.approx([2.07, 3.16, 3.51], rel=0.1)


def test_folds_hold_out_groups_and_equal_fits_to_the_rest():
    volumes, ranks = textured(), (3, 3, 3)
    table = g3d.leave_one_out(volumes, ranks, folds=2).query("method == 'G3D-PCA'")
    for subject, error in enumerate(table["rmse"]):
        model = g3d.fit(volumes[1 - subject % 2 :: 2], ranks)
        assert error == pytest.approx(
            rmse(volumes[subject], model.reconstruct(volumes[subject])), 2e-3
        )
    assert g3d.leave_one_out(volumes, ranks, folds=99).equals(g3d.leave_one_out(volumes, ranks))
    with pytest.raises(g3d.InputError, match="2 or more"):
        g3d.leave_one_out(volumes, ranks, folds=1)


def test_folds_that_share_their_sums_equal_refits_and_learn_nothing_of_their_own():
    volumes, ranks = textured(14, (30, 28, 24)), (12, 11, 9)
    refitted = g3d.leave_one_out(volumes, ranks)["rmse"]
    shared = finish(leave_one_out_steps(volumes, ranks, shares=True))["rmse"]
    assert shared.tolist() == pytest.approx(refitted.tolist(), rel=3e-3) and any(shared != refitted)

    def first_fold(volumes):
        start = finish(starting_scatters(finish(subtract_mean(as_stack(volumes)))))
        folds, fold = [(n,) for n in range(14)], finish(start_without(start, [0]))
        return finish(refits.Refits(start, folds, shares=True).factors(0, fold, ranks))

    another = [volumes[0][::-1], *volumes[1:]]
    for ours, theirs in zip(first_fold(volumes), first_fold(another), strict=True):
        np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=2e-3)
