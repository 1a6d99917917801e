import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneOut

import g3dpca_napari as g3d
from g3dpca_napari.core.ridge import PENALTIES, held_out_predictions
from g3dpca_napari.progress import finish

RANKS = (10, 12, 9)


def test_it_equals_scikit_learns_nested_cross_validation():
    rng = np.random.default_rng(0)
    cores = rng.normal(size=(9, 6)) / np.sqrt(6)
    targets = cores @ rng.normal(size=6) + rng.normal(5, 0.3, 9)
    people = [(n,) for n in range(9)]
    ours = finish(held_out_predictions([cores @ cores.T], people, targets[:, None]))
    search = GridSearchCV(
        Ridge(), {"alpha": PENALTIES}, scoring="neg_mean_squared_error", cv=LeaveOneOut()
    )
    for training, held_out in list(LeaveOneOut().split(cores))[:4]:
        theirs = search.fit(cores[training], targets[training]).predict(cores[held_out])
        assert ours[held_out, 0] == pytest.approx(theirs)


def test_a_persons_own_value_has_no_say_in_their_prediction():
    rng = np.random.default_rng(1)
    cores, targets = rng.normal(size=(12, 30)), rng.normal(size=(6, 1))
    people = [(n, n + 6) for n in range(6)]
    before = finish(held_out_predictions([cores @ cores.T], people, targets))
    targets[0] += 100
    after = finish(held_out_predictions([cores @ cores.T], people, targets))
    assert after[:2] == pytest.approx(before[:2]) and after[2:] != pytest.approx(before[2:])


def test_age_is_predicted_and_shuffled_age_is_not(warped):
    table = g3d.predict(warped, "age", ranks=RANKS)
    assert table.attrs["error"] == pytest.approx((table.observed - table.predicted).abs().mean())
    assert table.attrs["error"] < table.attrs["guessing"] / 3
    rng, ages = np.random.default_rng(0), warped.table["age"]
    shuffled = (warped.with_rows(warped.table.assign(age=rng.permutation(ages))) for _ in range(6))
    errors = [g3d.predict(each, "age", ranks=RANKS).attrs["error"] for each in shuffled]
    assert np.mean(errors) > 0.9 * table.attrs["guessing"]


def test_groups_are_predicted_by_name(warped):
    cohort = warped.with_rows(warped.table.assign(old=np.where(warped.table.age > 52, "yes", "no")))
    table = g3d.predict(cohort, "old", ranks=RANKS)
    assert set(table.predicted) == {"yes", "no"}
    assert table.attrs["error"] < 0.25 and table.attrs["guessing"] == 0.5
