from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.mass_univariate import permuted_ols
from preparing.phantoms import VENTRICLE, volume

import g3dpca_napari as g3d
from g3dpca_napari.scans import memory

AS_STORED = {"align": "none", "normalize": "none", "keep_flagged": True}
SHAPE = (9, 8, 7)


def cohort_of(volumes, persons=None, **columns):
    names = [f"scan{n:02}" for n in range(len(volumes))]
    scans = [
        replace(volume(name, each), person=person)
        for name, each, person in zip(names, volumes, persons or names, strict=True)
    ]
    return g3d.load_cohort(scans, **AS_STORED).with_rows(pd.DataFrame(columns))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise(rng, count):
    return rng.normal(10, 1, (count, *SHAPE))


def test_t_equals_nilearns_and_the_slope_least_squares(rng):
    age, weight, male = rng.uniform(20, 80, 20), rng.normal(size=20), np.arange(20) % 2
    volumes = noise(rng, 20)
    volumes[:, 2:5, 2:4, 3] += 0.15 * age[:, None, None]
    cohort = cohort_of(volumes, age=age, weight=weight, sex=np.where(male, "M", "F"))
    effect = g3d.regress(cohort, "age", adjust=["sex", "weight"])
    rows, others = np.reshape(cohort, (20, -1)).astype(float), np.c_[male, weight]
    theirs = permuted_ols(age[:, None], rows, others, n_perm=2000, random_state=0, verbose=0)
    np.testing.assert_allclose(effect.t.ravel(), theirs["t"][0], atol=2e-3)
    np.testing.assert_allclose(effect.p.ravel(), 10 ** -theirs["logp_max_t"][0], atol=0.06)
    slopes = np.linalg.lstsq(np.c_[age, others, np.ones(20)], rows)[0][0]
    np.testing.assert_allclose(effect.slope.ravel(), slopes, atol=1e-5)
    np.testing.assert_allclose(effect.at(80) - effect.at(20), 60 * effect.slope, atol=1e-3)
    planted = np.zeros(SHAPE, bool)
    planted[2:5, 2:4, 3] = True
    assert np.array_equal(effect.p < 0.05, planted)
    assert len(effect.clusters) == 1 and planted[effect.peak_of(0)]


@pytest.mark.slow
@pytest.mark.parametrize(("people", "adjusting"), [(24, 0), (9, 3)])
def test_one_null_run_in_twenty_finds_anything(rng, people, adjusting):
    others = {f"other{n}": rng.normal(size=people) for n in range(adjusting)}
    volumes = noise(rng, people) + 3 * np.reshape(
        sum(others.values(), np.zeros(people)), (-1, 1, 1, 1)
    )
    cohort, found = cohort_of(volumes), []
    for seed in range(400):
        table = pd.DataFrame(others | {"x": rng.normal(size=people)})
        effect = g3d.regress(
            cohort.with_rows(table), "x", adjust=others, permutations=199, seed=seed
        )
        found.append((effect.p.min() < 0.05, effect.p_overall < 0.05))
    assert np.mean(found, axis=0) == pytest.approx([0.05, 0.05], abs=0.03)


def test_people_are_the_unit_and_those_left_out_are_counted(rng):
    volumes, age = noise(rng, 18), rng.uniform(20, 80, 18)
    sex, age[17] = [*"FFMM" * 3, "F", "F", "F", "M", "M", "M"], np.nan
    visits = cohort_of(volumes, [f"p{n // 2}" for n in range(18)], age=age, sex=sex)
    effect = g3d.regress(visits, "age", adjust=["sex"])
    means = volumes[:14].reshape(7, 2, *SHAPE).mean(axis=1)
    people = cohort_of(means, age=age[:14].reshape(7, 2).mean(axis=1), sex=sex[:14:2])
    np.testing.assert_allclose(effect.t, g3d.regress(people, "age", adjust=["sex"]).t, 2e-3, 2e-3)
    assert "7 people (left out: 1 with a missing value, 1 whose group differs" in effect.sentence


def test_two_of_several_groups_are_compared_in_the_order_given(rng):
    volumes = noise(rng, 12)
    cohort = cohort_of(volumes, site=list("abc" * 4))
    effect = g3d.regress(cohort, "site", groups=("c", "a"))
    np.testing.assert_allclose(effect.at("a"), volumes[0::3].mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(
        effect.slope, (volumes[0::3] - volumes[2::3]).mean(axis=0), atol=1e-4
    )
    assert "(a minus c)" in effect.sentence and "4 in other groups" in effect.sentence
    assert "no voxel passes" in effect.sentence and effect.clusters.empty
    assert "ranks" not in effect.sentence
    assert (
        "at ranks 2×3×2" in g3d.regress(cohort, "site", groups=("c", "a"), ranks=(2, 3, 2)).sentence
    )


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ("same", {}, "same for all"),
        ("age", {"adjust": ["months"]}, "follows entirely from months"),
        ("age", {"adjust": ["age"]}, "adjusted for itself"),
        ("few", {}, "at least 5 people"),
        ("site", {}, "3 groups"),
        ("site", {"groups": ("a", "z")}, "two of site's values"),
        ("Age", {}, "no column Age"),
        ("age", {"permutations": 0}, "whole number"),
    ],
)
def test_a_question_with_no_answer_gets_a_plain_message(rng, column, options, message):
    age = rng.uniform(20, 80, 9)
    few = np.where(np.arange(9) < 4, age, np.nan)
    cohort = cohort_of(
        noise(rng, 9), age=age, months=12 * age, same=1, few=few, site=list("abc" * 3)
    )
    with pytest.raises(g3d.InputError, match=message):
        g3d.regress(cohort, column, **options)


def test_voxels_that_many_lack_are_not_tested(ageing):
    scans = [g3d.read_volume(path) for path in sorted((ageing / "scans").iterdir())]
    scans[:4] = [replace(each, data=each.data[:, :, :22]) for each in scans[:4]]
    cohort = g3d.load_cohort(scans).with_table(ageing / "people.csv")
    effect, covering = g3d.regress(cohort, "age"), sum(map(cohort.covered, range(14)))
    assert (covering == 10).any() and covering[effect.tested].min() == 13
    assert (effect.p[~effect.tested] == 1).all()


def test_at_ranks_it_tests_the_reconstructions(warped):
    model, effect = g3d.fit(warped, (6, 7, 5)), g3d.regress(warped, "age", ranks=(6, 7, 5))
    rebuilt = cohort_of([model.reconstruct(each) for each in warped], age=warped.table["age"])
    clear = effect.tested & (np.std(rebuilt, axis=0) > 1e-3)
    np.testing.assert_allclose(effect.t[clear], g3d.regress(rebuilt, "age").t[clear], 0.01, 0.01)


def test_the_ventricle_grows_in_the_expected_scan_and_in_volume_change(warped, tmp_path):
    effect = g3d.regress(warped, "age", adjust=["sex"])
    x, y, z = np.round(np.linalg.solve(warped.affine, [*VENTRICLE, 1])[:3]).astype(int)
    around = np.s_[x - 4 : x + 5, y - 4 : y + 5, z - 4 : z + 5]
    young, old = ((effect.at(age)[around] < 0.3).sum() for age in (20, 85))
    assert old > 1.5 * young
    change = g3d.regress(warped.volume_change, "age")
    assert change.t[x, y, z] > 0 and change.p[around].min() < 0.01
    change.save(tmp_path)
    np.testing.assert_allclose(nib.load(tmp_path / "t.nii.gz").get_fdata(), change.t, atol=1e-3)
    assert len(pd.read_csv(tmp_path / "clusters.csv")) == len(change.clusters)
    with pytest.raises(g3d.InputError, match="overwrite"):
        change.save(tmp_path)


def test_a_streamed_cohort_gives_the_same(ageing, monkeypatch):
    def run():
        return g3d.regress(
            g3d.load_cohort(ageing / "scans").with_table(ageing / "people.csv"), "age"
        )

    plain = run()
    monkeypatch.setattr(memory, "IN_MEMORY", 0)
    assert np.array_equal(run().p, plain.p)
